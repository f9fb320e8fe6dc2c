//! The state of the parser: where it stands, what it has made, and what the names mean so far.

use std::collections::HashMap;

use super::advice;
use crate::error::{Error, Result, error};
use crate::lang::lexer::{Token, tokens};
use crate::lang::node::{Node, NodeId, Operation, Program, Variable};
use crate::lang::object::Object;
use crate::lang::span::Span;

/// Levels of brackets, signs and powers. Each takes a few frames of the stack.
const MOST_DEPTH: usize = 100;
/// Operators, subscripts and calls. Each is a node of a graph, which the budget does not cover.
const MOST_OPERATIONS: usize = 50_000;

/// What stands before a function's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callee {
    Bare,
    OfModule,
    MethodOf(NodeId),
}

pub struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, Span)>,
    next: usize,
    depth: usize,
    operations: usize,
    pub nodes: Vec<Node>,
    /// The names that have values from outside.
    pub known: &'a [&'a str],
    /// The latest value of each name that has been assigned.
    pub assigned: HashMap<&'a str, NodeId>,
    variables: Vec<Variable>,
    inputs: HashMap<Variable, NodeId>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, known: &'a [&'a str]) -> Result<Self> {
        let tokens = tokens(text)?;
        // A keyword says more than the names before it that have no value, as in a comprehension.
        for &(token, span) in &tokens {
            if let Some(advice) = advice::about_token(token) {
                return Err(span.mark(text, error!(Unsupported, "{advice}")));
            }
        }
        Ok(Self {
            text,
            tokens,
            next: 0,
            depth: 0,
            operations: 0,
            nodes: Vec::new(),
            known,
            assigned: HashMap::new(),
            variables: Vec::new(),
            inputs: HashMap::new(),
        })
    }

    pub fn finish(self, result: NodeId) -> Program {
        Program {
            nodes: self.nodes,
            result,
            variables: self.variables,
        }
    }

    /// The token so many after the next.
    pub fn ahead(&self, skipped: usize) -> Token<'a> {
        let token = self.tokens.get(self.next + skipped);
        token.map_or(Token::End, |&(token, _)| token)
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn sees(&self, symbol: &'static str) -> bool {
        self.peek() == Token::Symbol(symbol)
    }

    /// The place of the next token.
    pub fn here(&self) -> Span {
        self.tokens[self.next].1
    }

    /// From `start` to the last token that was taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next - 1].1)
    }

    /// Takes the next token, and gives its place.
    pub fn advance(&mut self) -> Span {
        let span = self.here();
        self.next += usize::from(self.peek() != Token::End);
        span
    }

    /// Takes the next token if it is this symbol.
    pub fn accept(&mut self, symbol: &'static str) -> bool {
        let is_there = self.sees(symbol);
        self.next += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, symbol: &'static str) -> Result<()> {
        match self.accept(symbol) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("'{symbol}'"))),
        }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        match self.peek() {
            Token::Name(name) => {
                self.advance();
                Ok(name)
            }
            _ => Err(self.unexpected("a name")),
        }
    }

    pub fn error_at(&self, span: Span, error: Error) -> Error {
        span.mark(self.text, error)
    }

    /// The error for a next token that is not what the grammar `wants`.
    pub fn unexpected(&self, wants: &str) -> Error {
        let error = match self.peek() {
            Token::End => error!("the expression ends where {wants} should follow"),
            _ => error!("{wants} should stand here"),
        };
        self.error_at(self.here(), error)
    }

    /// Runs `parse` one level deeper.
    pub fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<NodeId>) -> Result<NodeId> {
        if self.depth > MOST_DEPTH {
            let error = error!(
                Limit,
                "this nests over {MOST_DEPTH} deep; give its parts names"
            );
            return Err(self.error_at(self.here(), error));
        }
        self.depth += 1;
        let node = parse(self);
        self.depth -= 1;
        node
    }

    /// Items with commas between them, up to and including the symbol `close`.
    pub fn list<T>(
        &mut self,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close) {
            items.push(item(self)?);
            if !self.accept(",") && !self.sees(close) {
                return Err(self.unexpected(&format!("',' or '{close}'")));
            }
        }
        Ok(items)
    }

    pub fn add(
        &mut self,
        operation: Operation,
        operands: Vec<NodeId>,
        span: Span,
    ) -> Result<NodeId> {
        let is_literal = |&id: &NodeId| matches!(self.nodes[id].operation, Operation::Literal(_));
        // A long list of numbers, some with signs, is data.
        self.operations += usize::from(!operands.iter().all(is_literal));
        if self.operations > MOST_OPERATIONS {
            let error = error!(Limit, "there are over {MOST_OPERATIONS} operations");
            return Err(self.error_at(span, error));
        }
        self.nodes.push(Node {
            operation,
            operands,
            span,
        });
        Ok(self.nodes.len() - 1)
    }

    pub fn literal(&mut self, object: Object, span: Span) -> Result<NodeId> {
        self.add(Operation::Literal(object), Vec::new(), span)
    }

    /// The one node that reads a variable.
    pub fn input(&mut self, variable: Variable, span: Span) -> Result<NodeId> {
        if let Some(&node) = self.inputs.get(&variable) {
            return Ok(node);
        }
        let node = self.add(Operation::Input(self.variables.len()), Vec::new(), span)?;
        self.variables.push(variable.clone());
        self.inputs.insert(variable, node);
        Ok(node)
    }
}
