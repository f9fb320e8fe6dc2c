//! Assignments, and last the result. An assignment only gives a name to a node, so no other name
//! can see it, not even that of a view.

use super::cursor::{Callee, Parser};
use super::expressions::infix_operator;
use crate::error::{Result, error};
use crate::lang::lexer::Token;
use crate::lang::node::{NodeId, Operation};
use crate::lang::operators::Infix;
use crate::lang::span::Span;

/// As many as the steps of a chain.
const MOST_ASSIGNMENTS: usize = 10_000;

/// The operator of `+=` and its like.
fn augmented_operator(token: Token) -> Option<Infix> {
    let Token::Symbol(symbol) = token else {
        return None;
    };
    let (op, _) = infix_operator(symbol.strip_suffix('=')?)?;
    (!matches!(op, Infix::Compare(_))).then_some(op)
}

impl<'a> Parser<'a> {
    /// All of the text. Gives the result.
    pub fn script(&mut self) -> Result<NodeId> {
        let mut last_name = None;
        for _ in 0..=MOST_ASSIGNMENTS {
            while self.accept(";") {}
            if let (Token::End, Some(name)) = (self.peek(), last_name) {
                let error = error!("the result must come last; add '; {name}'");
                return Err(self.error_at(self.here(), error));
            }
            last_name = Some(match self.peek() {
                Token::Name(name) if self.sorts_in_place() => self.sort_in_place(name)?,
                _ if self.is_at_assignment() => self.assignment()?,
                _ => return self.result(),
            });
            self.end_statement()?;
        }
        let error = error!(Limit, "there are over {MOST_ASSIGNMENTS} assignments");
        Err(self.error_at(self.here(), error))
    }

    fn end_statement(&mut self) -> Result<()> {
        match self.peek() {
            Token::End | Token::Symbol(";") => Ok(()),
            _ => Err(self.unexpected("an operator")),
        }
    }

    fn result(&mut self) -> Result<NodeId> {
        let start = self.here();
        let result = self.expressions()?;
        let span = self.since(start);
        self.end_statement()?;
        while self.accept(";") {}
        if self.peek() != Token::End {
            let error = error!("this value is not used; give it a name, or put it last");
            return Err(self.error_at(span, error));
        }
        Ok(result)
    }

    /// Whether the statement has an `=` or the like outside all brackets.
    fn is_at_assignment(&self) -> bool {
        let mut depth = 0;
        for token in (0..).map(|skipped| self.ahead(skipped)) {
            match token {
                Token::End | Token::Symbol(";") => break,
                Token::Symbol("(" | "[" | "{") => depth += 1,
                Token::Symbol(")" | "]" | "}") => depth -= 1,
                Token::Symbol("=") if depth == 0 => return true,
                _ if depth == 0 && augmented_operator(token).is_some() => return true,
                _ => {}
            }
        }
        false
    }

    fn sorts_in_place(&self) -> bool {
        let method = [Token::Symbol("."), Token::Name("sort"), Token::Symbol("(")];
        let is_variable = matches!(self.peek(), Token::Name(name) if self.is_variable(name));
        is_variable && [1, 2, 3].map(|skipped| self.ahead(skipped)) == method
    }

    /// `name.sort(...)`, which changes the array.
    fn sort_in_place(&mut self, name: &'a str) -> Result<&'a str> {
        let span = self.advance();
        let array = self.variable(name, span)?;
        self.expect(".")?;
        let span = self.advance();
        let sorted = self.call("sort", Callee::MethodOf(array), span)?;
        self.assigned.insert(name, sorted);
        Ok(name)
    }

    /// Gives the name that is assigned, or the first of them.
    fn assignment(&mut self) -> Result<&'a str> {
        let start = self.here();
        let name = self.name()?;
        if self.sees(",") {
            self.unpacking(name, start)?;
            return Ok(name);
        }
        let index = self.accept("[").then(|| self.index()).transpose()?;
        let (target, op) = (self.since(start), augmented_operator(self.peek()));
        if op.is_none() && !self.sees("=") {
            return Err(self.unexpected("'=', after a name or name[index],"));
        }
        let operator = self.advance();
        let mut value = self.expressions()?;
        if let Some(op) = op {
            let mut old = self.variable(name, start)?;
            if let Some(index) = index {
                old = self.add(Operation::Subscript, vec![old, index], target)?;
            }
            value = self.add(Operation::InPlace(op), vec![old, value], operator)?;
        }
        if let Some(index) = index {
            let base = self.variable(name, start)?;
            value = self.add(Operation::Assign, vec![base, index, value], target)?;
        }
        self.assigned.insert(name, value);
        Ok(name)
    }

    /// `first, second = value`.
    fn unpacking(&mut self, first: &'a str, start: Span) -> Result<()> {
        self.expect(",")?;
        let names = [vec![first], self.list("=", Self::name)?].concat();
        let span = self.since(start);
        let value = self.expressions()?;
        let items = self.add(Operation::Unpack(names.len()), vec![value], span)?;
        for (position, name) in names.into_iter().enumerate() {
            let index = self.literal(position.into(), span)?;
            let item = self.add(Operation::Subscript, vec![items, index], span)?;
            self.assigned.insert(name, item);
        }
        Ok(())
    }
}
