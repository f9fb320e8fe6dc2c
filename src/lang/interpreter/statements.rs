//! Running statements.

use super::Interpreter;
use crate::error::{Error, ErrorKind, Result, fail};
use crate::lang::binding::Objects;
use crate::lang::object::{Iteration, Object, RunFrame};
use crate::lang::syntax::tree::{Expression, Infix, Link, Statement, StatementKind, SyntaxTerm};
use crate::lang::{python, text};
use crate::phrases::counted;

/// How a statement has ended.
pub enum Jump {
    Onward,
    Break,
    Continue,
    Return(Object),
}

impl Interpreter<'_> {
    /// Runs statements in order, until one of them jumps.
    pub(super) fn block(&self, frame: &mut RunFrame, body: &[Statement]) -> Result<Jump> {
        for statement in body {
            self.enter(frame, statement.span);
            match self.statement(frame, &statement.action) {
                Ok(Jump::Onward) => {}
                Ok(jump) => return Ok(jump),
                Err(error) => return Err(self.placed(frame, statement.span, error)),
            }
        }
        Ok(Jump::Onward)
    }

    fn statement(&self, frame: &mut RunFrame, action: &StatementKind) -> Result<Jump> {
        match action {
            StatementKind::Evaluate(value) => drop(self.evaluate(frame, value)?),
            StatementKind::Assign(targets, value) => self.assign_all(frame, targets, value)?,
            StatementKind::Update(target, link) => self.update(frame, target, link)?,
            StatementKind::If(branches, otherwise) => {
                for (condition, body) in branches {
                    if self.holds(frame, condition)? {
                        return self.block(frame, body);
                    }
                }
                return self.block(frame, otherwise);
            }
            StatementKind::While {
                condition,
                body,
                otherwise,
            } => {
                return self.repeat(frame, body, otherwise, |frame| self.holds(frame, condition));
            }
            StatementKind::For {
                target,
                iterable,
                body,
                otherwise,
            } => {
                let mut iteration = self.iteration(frame, iterable)?;
                return self.repeat(frame, body, otherwise, |frame| {
                    match self.next(&mut iteration)? {
                        Some(item) => self.assign(frame, target, item).map(|()| true),
                        None => Ok(false),
                    }
                });
            }
            StatementKind::Return(value) => return self.evaluate(frame, value).map(Jump::Return),
            StatementKind::Break => return Ok(Jump::Break),
            StatementKind::Continue => return Ok(Jump::Continue),
            other => return self.rare_statement(frame, other),
        }
        Ok(Jump::Onward)
    }

    fn rare_statement(&self, frame: &mut RunFrame, action: &StatementKind) -> Result<Jump> {
        match action {
            StatementKind::With(managers, body) => {
                self.evaluate_each(frame, managers)?;
                return self.block(frame, body);
            }
            StatementKind::Assert(condition, message) if !self.holds(frame, condition)? => {
                return Err(self.raised(frame, "AssertionError", message.as_ref())?);
            }
            StatementKind::Raise(name, message) => {
                return Err(self.raised(frame, name, message.as_ref())?);
            }
            StatementKind::Delete(targets) => {
                targets.iter().try_for_each(|it| self.delete(frame, it))?
            }
            StatementKind::Import(imports) => {
                for import in imports {
                    self.import(frame, import)
                        .map_err(|it| self.placed(frame, import.span, it))?;
                }
            }
            StatementKind::ImportAll(path) => self.import_all(&frame.unit, path)?,
            _ => {}
        }
        Ok(Jump::Onward)
    }

    /// Runs a loop's body for as long as `goes_on`, which is asked before each round.
    #[inline]
    fn repeat(
        &self,
        frame: &mut RunFrame,
        body: &[Statement],
        otherwise: &[Statement],
        mut goes_on: impl FnMut(&mut RunFrame) -> Result<bool>,
    ) -> Result<Jump> {
        while goes_on(frame)? {
            match self.block(frame, body)? {
                Jump::Onward | Jump::Continue => self.end_round()?,
                Jump::Break => return Ok(Jump::Onward),
                returned @ Jump::Return(_) => return Ok(returned),
            }
        }
        self.block(frame, otherwise)
    }

    /// The error that ends the script when an exception is raised.
    fn raised(
        &self,
        frame: &mut RunFrame,
        name: &str,
        message: Option<&Expression>,
    ) -> Result<Error> {
        let message = message.map(|it| self.evaluate(frame, it)).transpose()?;
        if name == "SystemExit" {
            return self.exit(message.unwrap_or_default());
        }
        let message = message
            .map(|it| text::plain(self.context.engine, &it))
            .transpose()?;
        let (kind, lead) = match name {
            "AssertionError" => (ErrorKind::Assertion, "the assertion fails"),
            _ => (ErrorKind::Invalid, name),
        };
        let message = match message {
            Some(message) if frame.unit.module.is_some() => message,
            Some(message) => format!("{lead}: {message}"),
            None => lead.into(),
        };
        Ok(Error::new(kind, message))
    }

    /// The error that `sys.exit(status)` unwinds with. For a status of success, [`Self::run`] makes it a
    /// plain end.
    fn exit(&self, status: Object) -> Result<Error> {
        let engine = self.context.engine;
        let status = status.snapshot(engine)?;
        let is_success =
            matches!(status, Object::None) || (status.is_numeric() && !status.is_true(engine)?);
        let kind = match is_success {
            true => ErrorKind::NoResult,
            false => ErrorKind::Assertion,
        };
        let status = text::plain(engine, &status)?;
        Ok(Error::new(kind, format!("the script exits with {status}")))
    }

    fn assign_all(
        &self,
        frame: &mut RunFrame,
        targets: &[Expression],
        value: &Expression,
    ) -> Result<()> {
        // `a, b = b, a` needs no tuple.
        if let (
            [
                Expression {
                    term: SyntaxTerm::Tuple(names),
                    ..
                },
            ],
            SyntaxTerm::Tuple(values),
        ) = (targets, &value.term)
        {
            let values = self.evaluate_each(frame, values)?;
            return self.distribute(frame, names, values);
        }
        let value = self.evaluate(frame, value)?;
        let (last, earlier) = targets.split_last().expect("an assignment has a target");
        for target in earlier {
            self.assign(frame, target, value.clone())?;
        }
        self.assign(frame, last, value)
    }

    /// Gives a value to a name, a subscript or an attribute, or unpacks it into several of those.
    #[inline]
    pub(super) fn assign(
        &self,
        frame: &mut RunFrame,
        target: &Expression,
        value: Object,
    ) -> Result<()> {
        if let SyntaxTerm::Name(name) = &target.term {
            self.write(frame, name, Some(value));
            return Ok(());
        }
        self.assign_into(frame, target, value)
            .map_err(|it| self.placed(frame, target.span, it))
    }

    fn assign_into(&self, frame: &mut RunFrame, target: &Expression, value: Object) -> Result<()> {
        match &target.term {
            SyntaxTerm::Subscript(parts) => {
                let (base, owner) = self.assigned_base(frame, &parts[0])?;
                self.set_item(&base, self.index(frame, &parts[1])?, value)?;
                self.write_back(base, owner)
            }
            SyntaxTerm::Attribute(base, name) if &*name.text == "shape" => {
                self.set_shape(frame, base, value)
            }
            SyntaxTerm::Attribute(base, name) => {
                self.set_attribute(self.evaluate(frame, base)?, &name.text, value)
            }
            SyntaxTerm::Tuple(targets) | SyntaxTerm::List(targets) => {
                let has_rest = targets
                    .iter()
                    .any(|it| matches!(it.term, SyntaxTerm::Starred(_)));
                if !has_rest && value.length().is_some_and(|len| len != targets.len()) {
                    fail!(
                        "{} cannot be unpacked into {}",
                        value.described(),
                        counted(targets.len(), "name")
                    );
                }
                let mut values = Objects::new();
                self.drain(Iteration::over(value)?, &mut values)?;
                self.distribute(frame, targets, values)
            }
            _ => fail!("a name with '*' takes the rest of several"),
        }
    }

    /// Gives each target its value, and a starred one those that are left.
    fn distribute(
        &self,
        frame: &mut RunFrame,
        targets: &[Expression],
        values: Objects,
    ) -> Result<()> {
        let stars = targets
            .iter()
            .filter(|it| matches!(it.term, SyntaxTerm::Starred(_)))
            .count();
        let spare = (values.len() + stars).checked_sub(targets.len());
        let Some(spare) = spare.filter(|&spare| stars > 0 || spare == 0) else {
            fail!(
                "{} cannot be unpacked into {}",
                counted(values.len(), "value"),
                counted(targets.len(), "name")
            );
        };
        let mut values = values.into_iter();
        for target in targets {
            match &target.term {
                SyntaxTerm::Starred(rest) => {
                    self.assign(frame, rest, Object::list(values.by_ref().take(spare))?)?
                }
                _ => self.assign(frame, target, values.next().unwrap_or_default())?,
            }
        }
        Ok(())
    }

    /// `target op= operand`.
    fn update(&self, frame: &mut RunFrame, target: &Expression, link: &Link<Infix>) -> Result<()> {
        let updated = |frame: &mut RunFrame, old: Object| {
            let operand = self.evaluate(frame, &link.operand)?;
            self.in_place(link.operator, old, operand)
                .map_err(|it| self.placed(frame, link.span, it))
        };
        match &target.term {
            SyntaxTerm::Subscript(parts) => {
                let (base, owner) = self.assigned_base(frame, &parts[0])?;
                let index = self.index(frame, &parts[1])?;
                let old = self
                    .item(&base, index.clone())
                    .map_err(|it| self.placed(frame, target.span, it))?;
                let is_view = matches!((&base, &old), (Object::Array(whole), Object::Array(part)) if part.shares_buffer(whole));
                let new = updated(frame, old)?;
                if !is_view {
                    self.set_item(&base, index, new)?;
                }
                self.write_back(base, owner)
            }
            SyntaxTerm::Attribute(base, name) => {
                let base = self.evaluate(frame, base)?;
                let old = self.attribute(&frame.unit, base.clone(), name)?;
                let new = self.infix(link.operator, old, self.evaluate(frame, &link.operand)?)?;
                self.set_attribute(base, &name.text, new)
            }
            _ => {
                let old = self.evaluate(frame, target)?;
                let new = updated(frame, old)?;
                self.assign(frame, target, new)
            }
        }
    }

    fn delete(&self, frame: &mut RunFrame, target: &Expression) -> Result<()> {
        match &target.term {
            SyntaxTerm::Name(name) => self.write(frame, name, None),
            SyntaxTerm::Subscript(parts) => {
                let (base, index) = (
                    self.evaluate(frame, &parts[0])?,
                    self.evaluate(frame, &parts[1])?,
                );
                python::remove_item(self.context.engine, &base, &index)?;
            }
            _ => fail!("only a name or an item can be deleted"),
        }
        Ok(())
    }
}
