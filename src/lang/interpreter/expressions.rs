//! Evaluating expressions and operators.

use std::rc::Rc;

use super::Interpreter;
use super::schedule::order_of_result;
use crate::error::{Result, fail};
use crate::lang::binding::{CallArguments, Objects};
use crate::lang::labelled::{self, LabelledOperation};
use crate::lang::object::{
    Closure, Dict, DictPart, Iteration, Mutable, Object, RunFrame, check_item_count,
};
use crate::lang::syntax::tree::{Expression, Fragment, Infix, Link, Prefix, Relation, SyntaxTerm};
use crate::lang::{catalogue, compare, operators, quick, subscript, text};
use crate::ops::elementwise::{Binary, Comparison, Unary};
use crate::ops::reduce::{Reduction, reduce};

impl Interpreter<'_> {
    /// The value of an expression. An error is placed at the innermost expression of the user's that it
    /// passes.
    #[inline]
    pub(super) fn evaluate(&self, frame: &mut RunFrame, expression: &Expression) -> Result<Object> {
        let result = match &expression.term {
            &SyntaxTerm::Number(number) => return Ok(Object::Number(number)),
            SyntaxTerm::Name(name) => self.read(frame, name),
            SyntaxTerm::Chain(first, links) => self.chain(frame, first, links),
            SyntaxTerm::Subscript(parts) => self.subscript(frame, parts),
            SyntaxTerm::Relations(first, links) => self.relations(frame, first, links),
            SyntaxTerm::Call(callee, arguments) => self.call_expression(frame, callee, arguments),
            other => self.other_term(frame, other),
        };
        result.map_err(|error| self.placed(frame, expression.span, error))
    }

    fn other_term(&self, frame: &mut RunFrame, term: &SyntaxTerm) -> Result<Object> {
        match term {
            SyntaxTerm::None => Ok(Object::None),
            SyntaxTerm::Ellipsis => Ok(Object::Ellipsis),
            SyntaxTerm::Text(text) => Ok(Object::Text(text.clone())),
            SyntaxTerm::Tuple(items) => Object::tuple(self.evaluate_each(frame, items)?),
            SyntaxTerm::List(items) => Object::list(self.evaluate_each(frame, items)?),
            SyntaxTerm::Prefix(op, operand) => self.prefix(*op, self.evaluate(frame, operand)?),
            SyntaxTerm::Not(operand) => Ok((!self
                .evaluate(frame, operand)?
                .is_true(self.context.engine)?)
            .into()),
            SyntaxTerm::And(links) => self.first_that_is(false, frame, links),
            SyntaxTerm::Or(links) => self.first_that_is(true, frame, links),
            SyntaxTerm::Conditional(parts) => {
                let chosen = if self.holds(frame, &parts[0])? { 1 } else { 2 };
                self.evaluate(frame, &parts[chosen])
            }
            SyntaxTerm::Attribute(base, name) => {
                let base = self.evaluate(frame, base)?;
                self.attribute(&frame.unit, base, name)
            }
            SyntaxTerm::Slice(parts) => {
                let mut part = |at: usize| self.evaluate(frame, &parts[at]);
                Object::slice(self.context.engine, [part(0)?, part(1)?, part(2)?])
            }
            other => self.rare_term(frame, other),
        }
    }

    fn rare_term(&self, frame: &mut RunFrame, term: &SyntaxTerm) -> Result<Object> {
        let engine = self.context.engine;
        match term {
            SyntaxTerm::Formatted(fragments) => self.formatted(frame, fragments).map(Object::from),
            SyntaxTerm::Set(items) => {
                let mut set = Dict::default();
                for item in self.evaluate_each(frame, items)? {
                    set.insert(engine, item, Object::None)?;
                }
                Ok(Object::Set(Mutable::shared(set)))
            }
            SyntaxTerm::Dict(entries) => self.dict(frame, entries),
            SyntaxTerm::Named(name, value) => {
                let value = self.evaluate(frame, value)?;
                self.write(frame, name, Some(value.clone()));
                Ok(value)
            }
            SyntaxTerm::Function(code, defaults) => {
                let default = |it: &Option<_>| {
                    it.as_ref()
                        .map_or(Ok(Object::None), |it| self.evaluate(frame, it))
                };
                let defaults = defaults.iter().map(default).collect::<Result<_>>()?;
                let captured = code
                    .captures
                    .iter()
                    .map(|&(outer, _)| frame.slots[outer].capture());
                Ok(Object::Function(Rc::new(Closure {
                    code: code.clone(),
                    captured: captured.collect(),
                    unit: frame.unit.clone(),
                    defaults: Mutable::shared(defaults),
                })))
            }
            SyntaxTerm::Comprehension(container, first, rest) => {
                self.comprehension(frame, *container, first, rest)
            }
            SyntaxTerm::Generator(first, code) => self.generator(frame, first, code),
            _ => fail!("'*' spreads items only in a tuple, a list or a call"),
        }
    }

    /// The truth of a condition.
    #[inline]
    pub(super) fn holds(&self, frame: &mut RunFrame, condition: &Expression) -> Result<bool> {
        let truth = self
            .evaluate(frame, condition)?
            .is_true(self.context.engine);
        truth.map_err(|error| self.placed(frame, condition.span, error))
    }

    /// The values of some items, with those of a starred one in its place.
    pub(super) fn evaluate_each(
        &self,
        frame: &mut RunFrame,
        items: &[Expression],
    ) -> Result<Objects> {
        let mut values = Objects::new();
        for item in items {
            self.evaluate_into(frame, item, &mut values)?;
        }
        Ok(values)
    }

    /// Adds the value of an item to `values`, or all the values of a starred one.
    #[inline]
    pub(super) fn evaluate_into(
        &self,
        frame: &mut RunFrame,
        item: &Expression,
        values: &mut Objects,
    ) -> Result<()> {
        match &item.term {
            SyntaxTerm::Starred(inner) => self.drain(self.iteration(frame, inner)?, values),
            _ => self.evaluate(frame, item).map(|value| values.push(value)),
        }
    }

    fn dict(
        &self,
        frame: &mut RunFrame,
        entries: &[(Option<Expression>, Expression)],
    ) -> Result<Object> {
        let (engine, mut dict) = (self.context.engine, Dict::default());
        for (key, value) in entries {
            let key = key
                .as_ref()
                .map(|it| self.evaluate(frame, it))
                .transpose()?;
            match (key, self.evaluate(frame, value)?) {
                (Some(key), value) => dict.insert(engine, key, value)?,
                (None, Object::Dict(other)) => {
                    for [key, value] in other.borrow().entries() {
                        dict.insert(engine, key.clone(), value.clone())?;
                    }
                }
                (None, other) => fail!("'**' needs a dict, not {}", other.described()),
            }
        }
        Ok(dict.into())
    }

    fn formatted(&self, frame: &mut RunFrame, fragments: &[Fragment]) -> Result<String> {
        let (engine, mut result) = (self.context.engine, String::new());
        for fragment in fragments {
            match fragment {
                Fragment::Literal(text) => result += text,
                Fragment::Field {
                    value,
                    conversion,
                    spec,
                } => {
                    let value = text::converted(engine, self.evaluate(frame, value)?, conversion)?;
                    result += &text::formatted(engine, &value, &self.formatted(frame, spec)?)?;
                }
            }
            check_item_count(result.len())?;
        }
        Ok(result)
    }

    /// The first operand whose truth is `wanted`, or else the last.
    fn first_that_is(
        &self,
        wanted: bool,
        frame: &mut RunFrame,
        links: &[Link<()>],
    ) -> Result<Object> {
        let (last, earlier) = links.split_last().expect("there are operands");
        for link in earlier {
            let value = self.evaluate(frame, &link.operand)?;
            if value
                .is_true(self.context.engine)
                .map_err(|it| self.placed(frame, link.span, it))?
                == wanted
            {
                return Ok(value);
            }
        }
        self.evaluate(frame, &last.operand)
    }

    fn chain(
        &self,
        frame: &mut RunFrame,
        first: &Expression,
        links: &[Link<Infix>],
    ) -> Result<Object> {
        let mut value = self.evaluate(frame, first)?;
        for link in links {
            let operand = self.evaluate(frame, &link.operand)?;
            value = self
                .infix(link.operator, value, operand)
                .map_err(|it| self.placed(frame, link.span, it))?;
        }
        Ok(value)
    }

    fn relations(
        &self,
        frame: &mut RunFrame,
        first: &Expression,
        links: &[Link<Relation>],
    ) -> Result<Object> {
        let (last, earlier) = links.split_last().expect("there is an operator");
        let mut left = self.evaluate(frame, first)?;
        for link in earlier {
            let right = self.evaluate(frame, &link.operand)?;
            let result = self.relation(link.operator, left, right.clone())?;
            if !result.is_true(self.context.engine)? {
                return Ok(result);
            }
            left = right;
        }
        self.relation(last.operator, left, self.evaluate(frame, &last.operand)?)
    }

    #[inline]
    fn relation(&self, relation: Relation, left: Object, right: Object) -> Result<Object> {
        match relation {
            Relation::Compare(op) => self.infix(Infix::Compare(op), left, right),
            Relation::Is | Relation::IsNot => {
                Ok((left.is(&right) == (relation == Relation::Is)).into())
            }
            Relation::In | Relation::NotIn => {
                Ok((self.contains(right, left)? == (relation == Relation::In)).into())
            }
        }
    }

    fn contains(&self, container: Object, item: Object) -> Result<bool> {
        let engine = self.context.engine;
        match &container {
            Object::Text(text) => return Ok(text.contains(item.to_text()?)),
            Object::Dict(dict) if dict.borrow().is_input && item.is_numeric() => {
                fail!(
                    "'in' looks among the names of a collection's members; for a value in each, write (x == value).any()"
                )
            }
            Object::Dict(dict) | Object::Set(dict) | Object::Entries(dict, DictPart::Keys) => {
                return Ok(dict.borrow().get(engine, &item)?.is_some());
            }
            Object::Array(_) => {
                let matches = self
                    .infix(Infix::Compare(Comparison::Eq), container, item)?
                    .to_array(engine)?;
                return Object::from(reduce(Reduction::Any, &matches, None, false)?)
                    .is_true(engine);
            }
            _ => {}
        }
        let mut iteration = Iteration::over(container)?;
        while let Some(own) = self.next(&mut iteration)? {
            if compare::is_same_item(engine, &own, &item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn prefix(&self, op: Prefix, operand: Object) -> Result<Object> {
        let engine = self.context.engine;
        self.prepare(&operand)?;
        match operand {
            Object::Number(_) => return operators::prefix(engine, op, &operand),
            _ if !operand.is_numeric() => fail!(
                "a sign needs a number or an array, not {}",
                operand.described()
            ),
            _ if op == Prefix::Minus
                && let Some(result) = quick::unary(engine, Unary::Neg, &operand) =>
            {
                return Ok(result);
            }
            _ => {}
        }
        let order = order_of_result([&operand].into_iter());
        let operands = [operand.snapshot(engine)?];
        let result = labelled::evaluate(self.context, &LabelledOperation::Prefix(op), &operands)
            .unwrap_or_else(|| operators::prefix(engine, op, &operands[0]))?;
        self.settled_in_order(result, order.as_deref())
    }

    /// `left op right`, by NumPy's rules if an operand is NumPy's, and otherwise by Python's.
    #[inline(always)]
    pub(super) fn infix(&self, op: Infix, left: Object, right: Object) -> Result<Object> {
        match quick::of_scalars(op, &left, &right) {
            Some(result) => Ok(result),
            None => self.general_infix(op, left, right),
        }
    }

    fn general_infix(&self, op: Infix, left: Object, right: Object) -> Result<Object> {
        let engine = self.context.engine;
        if !operators::is_numpys(op, &left, &right)
            || (matches!(left, Object::Text(_)) && op == Infix::Binary(Binary::Mod))
        {
            return operators::without_arrays(engine, op, &left, &right);
        }
        self.prepare(&left).and(self.prepare(&right))?;
        if let Some(result) = quick::infix(engine, op, &left, &right) {
            return Ok(result);
        }
        let ordering = match op {
            Infix::Compare(Comparison::Lt) => Some("less"),
            Infix::Compare(Comparison::Le) => Some("less_equal"),
            Infix::Compare(Comparison::Gt) => Some("greater"),
            Infix::Compare(Comparison::Ge) => Some("greater_equal"),
            _ => None,
        };
        if let Some(name) = ordering.filter(|_| left.is_complex() || right.is_complex()) {
            let function = catalogue::function("numpy", name).expect("NumPy has the comparison");
            return self.call(&Object::Builtin(function), CallArguments::of([left, right]));
        }
        let order = order_of_result([&left, &right].into_iter()).filter(|_| op != Infix::Matmul);
        let operands = [left.snapshot(engine)?, right.snapshot(engine)?];
        let result = labelled::evaluate(self.context, &LabelledOperation::Infix(op), &operands)
            .unwrap_or_else(|| operators::infix(engine, op, &operands[0], &operands[1]))?;
        drop(operands);
        self.settled_in_order(result, order.as_deref())
    }

    /// What `target` is after `target op= operand`. An array, a list, a dict or a set stays itself.
    #[inline]
    pub(super) fn in_place(&self, op: Infix, target: Object, operand: Object) -> Result<Object> {
        if matches!(target, Object::Number(_) | Object::Scalar(..)) {
            return self.infix(op, target, operand);
        }
        let (engine, subject) = (self.context.engine, &*self.subject());
        if let (Object::List(list), Infix::Binary(Binary::Add)) = (&target, op)
            && operand.shape().is_none()
        {
            let mut more = Objects::new();
            self.drain(Iteration::over(operand)?, &mut more)?;
            list.borrow_mut().extend(more);
            check_item_count(list.borrow().len())?;
            return Ok(target);
        }
        match (&target, self.infix(op, target.clone(), operand)?) {
            (Object::Array(array), result) if !array.is_scalar() => {
                let old = (array.dtype(), array.shape());
                match result {
                    Object::Array(new)
                        if (new.dtype(), new.shape()) == old && !new.has_labels() =>
                    {
                        subscript::fill(engine, subject, array, Object::Array(new))?;
                    }
                    other => {
                        let new = other.snapshot(engine)?.to_labelled(engine)?;
                        array.write(engine, operators::in_place(subject, &new.tensor, old)?)?;
                        if array.has_labels() && new.is_labelled() {
                            array.set_labels(new)?;
                        }
                    }
                }
                self.schedule(array)?;
            }
            (Object::List(list), Object::List(new)) => list.swap(&new),
            (Object::Dict(dict), Object::Dict(new)) | (Object::Set(dict), Object::Set(new)) => {
                dict.swap(&new)
            }
            (_, result) => return Ok(result),
        }
        Ok(target)
    }
}
