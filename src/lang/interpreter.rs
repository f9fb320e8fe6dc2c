//! Evaluating the nodes of a script, one after the other.

use super::binding::Arguments;
use super::call::Context;
use super::node::{Node, Operation, Program, Variable};
use super::object::{Object, check_item_count};
use super::{labelled, operators, subscript};

use crate::error::{Result, fail};
use crate::labels::Array;

/// Gives the value of a variable. It is asked once for each.
pub type Load<'a> = &'a dyn Fn(&Variable) -> Result<Array>;

pub struct Interpreter<'a> {
    pub context: Context<'a>,
    pub load: Load<'a>,
    pub text: &'a str,
    pub program: &'a Program,
}

impl Interpreter<'_> {
    /// The script's result.
    pub fn run(&self) -> Result<Object> {
        let Program { nodes, result, .. } = self.program;
        let mut last_use: Vec<_> = (0..nodes.len()).collect();
        for (id, node) in nodes.iter().enumerate() {
            node.operands.iter().for_each(|&it| last_use[it] = id);
        }
        last_use[*result] = nodes.len();
        let mut values: Vec<Object> = Vec::with_capacity(nodes.len());
        for (id, node) in nodes.iter().enumerate() {
            let operands = Vec::from_iter(node.operands.iter().map(|&it| values[it].clone()));
            // A value that is let go in time is not kept for later plans, and holds no memory.
            for &used in node.operands.iter().filter(|&&it| last_use[it] == id) {
                values[used] = Object::None;
            }
            let value = self.evaluate(node, operands);
            let value = value.map_err(|error| node.span.mark(self.text, error))?;
            values.push(if last_use[id] == id {
                Object::None
            } else {
                value
            });
        }
        Ok(values.swap_remove(*result))
    }

    fn evaluate(&self, node: &Node, operands: Vec<Object>) -> Result<Object> {
        let Context {
            engine, subject, ..
        } = self.context;
        let operand = |at: usize| &operands[at];
        if let Some(result) = labelled::evaluate(self.context, &node.operation, &operands) {
            return result;
        }
        match &node.operation {
            Operation::Literal(object) => Ok(object.clone()),
            &Operation::Input(number) => self.input(&self.program.variables[number]),
            &Operation::Prefix(op) => operators::prefix(engine, op, operand(0)),
            &Operation::Infix(op) => operators::infix(engine, op, operand(0), operand(1)),
            &Operation::InPlace(op) => {
                operators::in_place(engine, subject, op, operand(0), operand(1))
            }
            Operation::Attribute(name) => subscript::attribute(engine, operand(0), name),
            Operation::Slice => {
                let bound = |at: usize| match operand(at) {
                    Object::None => Ok(None),
                    given => given.to_integer(engine).map(Some),
                };
                Ok(Object::Slice([bound(0)?, bound(1)?, bound(2)?]))
            }
            Operation::Subscript => subscript::subscript(engine, operand(0), operand(1)),
            Operation::Assign => subscript::assign(engine, subject, [0, 1, 2].map(operand)),
            Operation::Items(form, names) => {
                Object::items(*form, names.clone(), self.spliced(node, &operands)?)
            }
            Operation::Starred => match operand(0).as_sequence() {
                Some(_) => Ok(operand(0).clone()),
                None => fail!(
                    "'*' needs a tuple or a list, not {}",
                    operand(0).described()
                ),
            },
            &Operation::Unpack(names) => {
                let len = match operand(0) {
                    array if let Some(a) = array.tensor() => a.shape().first().copied(),
                    other => other.as_sequence().map(<[_]>::len),
                };
                if len != Some(names) {
                    let value = operand(0).described();
                    fail!("{value} cannot be unpacked into {names} names");
                }
                Ok(operand(0).clone())
            }
            Operation::Call(function) => function.call(self.context, operands),
            Operation::LateCall(call) => {
                let mut positional = self.spliced(node, &operands)?;
                let values = positional.split_off(positional.len() - call.keywords.len());
                let keywords = call
                    .keywords
                    .iter()
                    .map(String::as_str)
                    .zip(values)
                    .collect();
                drop(operands);
                labelled::call(
                    self.context,
                    &call.name,
                    call.is_method,
                    Arguments {
                        positional,
                        keywords,
                    },
                )
            }
            Operation::ToNumber => operand(0).to_number(engine).map(Object::Number),
        }
    }

    /// The operands, with the items of those that are starred in their places.
    fn spliced(&self, node: &Node, operands: &[Object]) -> Result<Vec<Object>> {
        let mut values = Vec::with_capacity(operands.len());
        for (&id, operand) in node.operands.iter().zip(operands) {
            match (&self.program.nodes[id].operation, operand.as_sequence()) {
                (Operation::Starred, Some(items)) => values.extend_from_slice(items),
                _ => values.push(operand.clone()),
            }
            check_item_count(values.len())?;
        }
        Ok(values)
    }

    /// A lone number from text is a Python number. A list is an array.
    fn input(&self, variable: &Variable) -> Result<Object> {
        let array = (self.load)(variable)?;
        let is_number = array.plain().weak_kind().is_some() && array.tensor.rank() == 0;
        match Object::from(array) {
            number if is_number => number.to_number(self.context.engine).map(Object::Number),
            array => Ok(array),
        }
    }
}
