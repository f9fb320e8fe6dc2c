//! Operators, subscripts, literals and names.

use super::advice;
use super::cursor::{Callee, Parser};
use crate::error::{Result, error};
use crate::lang::functions;
use crate::lang::lexer::{Token, unescaped};
use crate::lang::node::{NodeId, Operation, Variable};
use crate::lang::object::{Form, Object};
use crate::lang::operators::{Infix, Prefix};
use crate::lang::span::Span;
use crate::ops::elementwise::{Binary, Comparison};
use crate::phrases::{closest, shown};

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Loosest,
    Comparison,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    Product,
    Power,
}

pub fn infix_operator(symbol: &str) -> Option<(Infix, Precedence)> {
    let binary = |op, precedence| (Infix::Binary(op), precedence);
    let comparison = |op| (Infix::Compare(op), Precedence::Comparison);
    Some(match symbol {
        "==" => comparison(Comparison::Eq),
        "!=" => comparison(Comparison::Ne),
        "<" => comparison(Comparison::Lt),
        "<=" => comparison(Comparison::Le),
        ">" => comparison(Comparison::Gt),
        ">=" => comparison(Comparison::Ge),
        "|" => binary(Binary::Or, Precedence::Or),
        "^" => binary(Binary::Xor, Precedence::Xor),
        "&" => binary(Binary::And, Precedence::And),
        "<<" => binary(Binary::LeftShift, Precedence::Shift),
        ">>" => binary(Binary::RightShift, Precedence::Shift),
        "+" => binary(Binary::Add, Precedence::Sum),
        "-" => binary(Binary::Sub, Precedence::Sum),
        "*" => binary(Binary::Mul, Precedence::Product),
        "/" => binary(Binary::Div, Precedence::Product),
        "//" => binary(Binary::FloorDiv, Precedence::Product),
        "%" => binary(Binary::Mod, Precedence::Product),
        "@" => (Infix::Matmul, Precedence::Product),
        "**" => binary(Binary::Power, Precedence::Power),
        _ => return None,
    })
}

/// Modules whose names may stand before a function or a constant, and add nothing to it.
const MODULES: [&str; 7] = [
    "np",
    "numpy",
    "math",
    "scipy",
    "special",
    "lib",
    "stride_tricks",
];
/// Those that are part of the name.
const SUBMODULES: [&str; 5] = ["builtins", "linalg", "random", "fft", "torch"];

impl<'a> Parser<'a> {
    /// One expression, or a tuple of several without brackets.
    pub fn expressions(&mut self) -> Result<NodeId> {
        self.tuple_of(Self::item)
    }

    fn tuple_of(&mut self, item: fn(&mut Self) -> Result<NodeId>) -> Result<NodeId> {
        let start = self.here();
        let mut items = vec![item(self)?];
        if !self.sees(",") && !self.is_starred(items[0]) {
            return Ok(items[0]);
        }
        while self.accept(",")
            && !matches!(self.peek(), Token::End | Token::Symbol(")" | "]" | ";"))
        {
            items.push(item(self)?);
        }
        self.items(Form::Tuple, items, start)
    }

    pub fn items(&mut self, form: Form, items: Vec<NodeId>, start: Span) -> Result<NodeId> {
        self.add(Operation::Items(form, Vec::new()), items, self.since(start))
    }

    /// An item of a tuple, a list or a call, which may be starred.
    pub fn item(&mut self) -> Result<NodeId> {
        let span = self.here();
        if !self.accept("*") {
            return self.expression();
        }
        let items = self.expression()?;
        self.add(Operation::Starred, vec![items], span)
    }

    pub fn is_starred(&self, node: NodeId) -> bool {
        matches!(self.nodes[node].operation, Operation::Starred)
    }

    pub fn expression(&mut self) -> Result<NodeId> {
        self.nested(|parser| parser.tighter_than(Precedence::Loosest))
    }

    /// Operands, with the operators between them that bind more tightly than `floor`.
    fn tighter_than(&mut self, floor: Precedence) -> Result<NodeId> {
        let (mut left, mut has_compared) = (self.signed()?, false);
        while let Token::Symbol(symbol) = self.peek()
            && let Some((op, precedence)) = infix_operator(symbol)
            && precedence > floor
        {
            let span = self.advance();
            if precedence == Precedence::Comparison && std::mem::replace(&mut has_compared, true) {
                let error = error!(
                    "comparisons do not chain, and '&' binds before them; write (1 < a) & (a < 5)"
                );
                return Err(self.error_at(span, error));
            }
            let right = match precedence {
                // It groups from the right, and its exponent may have a sign.
                Precedence::Power => self.nested(|it| it.tighter_than(Precedence::Product))?,
                _ => self.tighter_than(precedence)?,
            };
            left = self.add(Operation::Infix(op), vec![left, right], span)?;
        }
        Ok(left)
    }

    fn signed(&mut self) -> Result<NodeId> {
        let op = match self.peek() {
            Token::Symbol("+") => Prefix::Plus,
            Token::Symbol("-") => Prefix::Minus,
            Token::Symbol("~") => Prefix::Invert,
            _ => return self.suffixed(),
        };
        let span = self.advance();
        let operand = self.nested(|parser| parser.tighter_than(Precedence::Product))?;
        self.add(Operation::Prefix(op), vec![operand], span)
    }

    /// An atom with its subscripts, attributes and method calls.
    fn suffixed(&mut self) -> Result<NodeId> {
        let mut node = self.atom()?;
        loop {
            let start = self.here();
            node = if self.accept("[") {
                let index = self.index()?;
                self.add(Operation::Subscript, vec![node, index], self.since(start))?
            } else if self.accept(".") {
                self.attribute_or_method(node)?
            } else {
                return Ok(node);
            };
        }
    }

    /// What follows a `[`, with the `]`.
    pub fn index(&mut self) -> Result<NodeId> {
        let index = self.tuple_of(Self::slice_or_expression)?;
        self.expect("]")?;
        Ok(index)
    }

    fn slice_or_expression(&mut self) -> Result<NodeId> {
        let start = self.here();
        let first = match self.sees(":") {
            true => self.literal(Object::None, start)?,
            false => self.expression()?,
        };
        if !self.sees(":") {
            return Ok(first);
        }
        let mut parts = vec![first];
        while parts.len() < 3 {
            let is_given =
                self.accept(":") && !matches!(self.peek(), Token::Symbol(":" | "," | "]"));
            parts.push(match is_given {
                true => self.expression()?,
                false => self.literal(Object::None, start)?,
            });
        }
        self.add(Operation::Slice, parts, self.since(start))
    }

    fn atom(&mut self) -> Result<NodeId> {
        let start = self.here();
        let object = match self.peek() {
            Token::Number(number) => Object::Number(number),
            Token::Text(text) => Object::Text(unescaped(text).into()),
            Token::Symbol("...") => Object::Ellipsis,
            Token::Name(_) => return self.named(),
            _ if self.accept("(") => {
                if self.accept(")") {
                    return self.items(Form::Tuple, Vec::new(), start);
                }
                let inner = self.expressions()?;
                return self.expect(")").map(|()| inner);
            }
            _ if self.accept("[") => {
                let items = self.list("]", Self::item)?;
                return self.items(Form::List, items, start);
            }
            _ if self.accept("{") => {
                let entries = self.list("}", Self::dict_entry)?;
                return self.dict(entries, start);
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.advance();
        self.literal(object, start)
    }

    fn dict_entry(&mut self) -> Result<(String, NodeId)> {
        let Token::Text(key) = self.peek() else {
            return Err(self.unexpected("a key in quotes"));
        };
        self.advance();
        self.expect(":")?;
        Ok((unescaped(key), self.expression()?))
    }

    pub fn dict(&mut self, entries: Vec<(String, NodeId)>, start: Span) -> Result<NodeId> {
        let (keys, values): (Vec<_>, _) = entries.into_iter().unzip();
        let (span, mut seen) = (self.since(start), std::collections::HashSet::new());
        if let Some(twice) = keys.iter().find(|&key| !seen.insert(key)) {
            let error = error!("the key '{}' stands twice in this dict", shown(twice));
            return Err(self.error_at(span, error));
        }
        self.add(Operation::Items(Form::Dict, keys), values, span)
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.assigned.contains_key(name) || self.known.contains(&name)
    }

    /// A variable, a constant or a call, which may begin with modules.
    fn named(&mut self) -> Result<NodeId> {
        let start = self.here();
        let first = self.name()?;
        // A variable does not hide a function, since it could not be called.
        if self.is_variable(first) && !self.sees("(") {
            return self.member_or_variable(first, start);
        }
        let (mut name, mut last) = (String::new(), first);
        while (MODULES.contains(&last) || SUBMODULES.contains(&last)) && self.accept(".") {
            if SUBMODULES.contains(&last) {
                name += &format!("{last}.");
            }
            last = self.name()?;
        }
        name += last;
        let span = self.since(start);
        if self.sees("(") {
            let callee = if first == last {
                Callee::Bare
            } else {
                Callee::OfModule
            };
            let result = self.call(&name, callee, span)?;
            return match first {
                "math" => self.as_in_math(&name, result, span),
                _ => Ok(result),
            };
        }
        match functions::constant(&name) {
            Some(object) => self.literal(object, span),
            None => Err(self.error_at(span, self.unknown_name(&name, first == last))),
        }
    }

    fn member_or_variable(&mut self, name: &str, start: Span) -> Result<NodeId> {
        let (Token::Symbol("["), Token::Text(member), Token::Symbol("]"), false) = (
            self.ahead(0),
            self.ahead(1),
            self.ahead(2),
            self.assigned.contains_key(name),
        ) else {
            return self.variable(name, start);
        };
        for _ in 0..3 {
            self.advance();
        }
        let (name, member) = (name.into(), Some(unescaped(member)));
        self.input(Variable { name, member }, self.since(start))
    }

    /// The latest value of a name.
    pub fn variable(&mut self, name: &str, span: Span) -> Result<NodeId> {
        match self.assigned.get(name) {
            Some(&node) => Ok(node),
            None if self.known.contains(&name) => {
                let (name, member) = (name.into(), None);
                self.input(Variable { name, member }, span)
            }
            None => Err(self.error_at(span, self.unknown_name(name, true))),
        }
    }

    fn unknown_name(&self, name: &str, is_bare: bool) -> crate::error::Error {
        let is_function = functions::named(name).next().is_some();
        if !is_bare && is_function {
            return error!("'{name}' is a function; call it, as in {name}(x)");
        }
        if !is_bare {
            return error!("unknown name '{name}'; {}", advice::about_function(name));
        }
        let mut names = Vec::from_iter(self.assigned.keys().chain(self.known).copied());
        names.sort_unstable();
        names.extend(functions::constant_names());
        // Any two names of one letter are a slip apart.
        let is_alike = |other: &&str| name.len() > 1 || other.eq_ignore_ascii_case(name);
        let advice = match closest(name, names.into_iter().filter(is_alike)) {
            _ if is_function => format!(", or call the function: {name}(x)"),
            Some(nearest) => format!(", or did you mean '{nearest}'?"),
            None => String::new(),
        };
        error!("'{name}' has no value; give it one after the expression, as in {name}=FILE{advice}")
    }
}
