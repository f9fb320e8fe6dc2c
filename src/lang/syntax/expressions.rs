//! Operators, suffixes, displays, comprehensions and lambdas.

use std::sync::Arc;

use super::cursor::ScriptParser;
use super::lexer::Token;
use super::tree::{
    Argument, AttributeName, Clause, Code, CodeBody, Comprehension, Container, Declarations,
    Expression, Identifier, Infix, Link, Prefix, Relation, SyntaxTerm,
};
use crate::error::Result;
use crate::lang::span::TextSpan;
use crate::ops::elementwise::{Binary, Comparison};
use crate::ops::number::Number;

/// How tightly an arithmetic operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Loosest,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    Product,
    Power,
}

/// The arithmetic operator that a symbol stands for, with its precedence.
pub fn infix_operator(symbol: &str) -> Option<(Infix, Precedence)> {
    let binary = |op, precedence| (Infix::Binary(op), precedence);
    Some(match symbol {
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

type Read<'a> = fn(&mut ScriptParser<'a>) -> Result<Expression>;

impl SyntaxTerm {
    /// The term as an expression whose errors point at `span`.
    pub(super) fn at(self, span: TextSpan) -> Expression {
        Expression { term: self, span }
    }
}

impl<'a> ScriptParser<'a> {
    /// One expression, or a tuple of several without brackets.
    pub fn expressions(&mut self) -> Result<Expression> {
        self.tuple_of(Self::item)
    }

    /// What stands between `for` and `in`.
    pub fn loop_target(&mut self) -> Result<Expression> {
        self.tuple_of(|parser| parser.starred(Self::arithmetic))
    }

    fn tuple_of(&mut self, item: Read<'a>) -> Result<Expression> {
        let start = self.here();
        let first = item(self)?;
        self.rest_of_tuple(first, start, item)
    }

    fn rest_of_tuple(
        &mut self,
        first: Expression,
        start: TextSpan,
        item: Read<'a>,
    ) -> Result<Expression> {
        if !self.sees(",") && !matches!(first.term, SyntaxTerm::Starred(_)) {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.accept(",") {
            match self.peek() {
                Token::End | Token::Line(_) | Token::Symbol(")" | "]" | ";" | "=" | "in") => break,
                _ => items.push(item(self)?),
            }
        }
        Ok(SyntaxTerm::Tuple(items).at(self.since(start)))
    }

    /// An item of a tuple, a list or a call, which may be starred.
    fn item(&mut self) -> Result<Expression> {
        self.starred(Self::expression)
    }

    fn starred(&mut self, read: Read<'a>) -> Result<Expression> {
        let span = self.here();
        match self.accept("*") {
            true => Ok(SyntaxTerm::Starred(read(self)?.into()).at(span)),
            false => read(self),
        }
    }

    /// One expression, up to a comma.
    pub fn expression(&mut self) -> Result<Expression> {
        self.nested(Self::conditional)
    }

    fn conditional(&mut self) -> Result<Expression> {
        let start = self.here();
        if self.accept("lambda") {
            return self.function("lambda", ":", |it| it.expression().map(CodeBody::Lambda));
        }
        if let (Token::Name(name), Token::Symbol(":=")) = (self.peek(), self.ahead(1)) {
            self.advance();
            self.advance();
            self.declared.bound.push(name.into());
            return Ok(
                SyntaxTerm::Named(Identifier::new(name), self.expression()?.into()).at(start),
            );
        }
        let value = self.disjunction()?;
        let span = self.here();
        if !self.accept("if") {
            return Ok(value);
        }
        let condition = self.disjunction()?;
        self.expect("else")?;
        Ok(SyntaxTerm::Conditional([condition, value, self.expression()?].into()).at(span))
    }

    fn disjunction(&mut self) -> Result<Expression> {
        self.joined("or", SyntaxTerm::Or, |it| {
            it.joined("and", SyntaxTerm::And, Self::negation)
        })
    }

    /// Operands with a keyword between them. Each link has the place of the keyword after it.
    fn joined(
        &mut self,
        keyword: &'static str,
        term: fn(Vec<Link<()>>) -> SyntaxTerm,
        read: Read<'a>,
    ) -> Result<Expression> {
        let (mut operand, mut links) = (read(self)?, Vec::new());
        if !self.sees(keyword) {
            return Ok(operand);
        }
        let first = self.here();
        loop {
            links.push(Link {
                operator: (),
                span: self.here(),
                operand,
            });
            if !self.accept(keyword) {
                return Ok(term(links).at(first));
            }
            operand = read(self)?;
        }
    }

    fn negation(&mut self) -> Result<Expression> {
        let span = self.here();
        match self.accept("not") {
            true => Ok(SyntaxTerm::Not(self.nested(Self::negation)?.into()).at(span)),
            false => self.relations(),
        }
    }

    fn relation(&mut self) -> Option<Relation> {
        let Token::Symbol(symbol) = self.peek() else {
            return None;
        };
        let relation = match (symbol, self.ahead(1)) {
            ("==", _) => Relation::Compare(Comparison::Eq),
            ("!=", _) => Relation::Compare(Comparison::Ne),
            ("<", _) => Relation::Compare(Comparison::Lt),
            ("<=", _) => Relation::Compare(Comparison::Le),
            (">", _) => Relation::Compare(Comparison::Gt),
            (">=", _) => Relation::Compare(Comparison::Ge),
            ("in", _) => Relation::In,
            ("not", Token::Symbol("in")) => Relation::NotIn,
            ("is", Token::Symbol("not")) => Relation::IsNot,
            ("is", _) => Relation::Is,
            _ => return None,
        };
        if matches!(relation, Relation::NotIn | Relation::IsNot) {
            self.advance();
        }
        self.advance();
        Some(relation)
    }

    fn relations(&mut self) -> Result<Expression> {
        let (first, mut links) = (self.arithmetic()?, Vec::new());
        while let (span, Some(operator)) = (self.here(), self.relation()) {
            let operand = self.arithmetic()?;
            links.push(Link {
                operator,
                span,
                operand,
            });
        }
        Ok(match links.last().map(|link| link.span) {
            Some(span) => SyntaxTerm::Relations(first.into(), links).at(span),
            None => first,
        })
    }

    fn arithmetic(&mut self) -> Result<Expression> {
        self.tighter_than(Precedence::Loosest)
    }

    /// Operands, with the operators between them that bind more tightly than `floor`.
    fn tighter_than(&mut self, floor: Precedence) -> Result<Expression> {
        let (first, mut links) = (self.signed()?, Vec::new());
        while let Token::Symbol(symbol) = self.peek()
            && let Some((operator, precedence)) = infix_operator(symbol)
            && precedence > floor
        {
            let span = self.advance();
            // A power groups from the right, and its exponent may have a sign.
            let floor = precedence.min(Precedence::Product);
            let operand = self.nested(|it| it.tighter_than(floor))?;
            links.push(Link {
                operator,
                span,
                operand,
            });
        }
        Ok(match links.last().map(|link| link.span) {
            Some(span) => SyntaxTerm::Chain(first.into(), links).at(span),
            None => first,
        })
    }

    fn signed(&mut self) -> Result<Expression> {
        let op = match self.peek() {
            Token::Symbol("+") => Prefix::Plus,
            Token::Symbol("-") => Prefix::Minus,
            Token::Symbol("~") => Prefix::Invert,
            _ => return self.suffixed(),
        };
        let span = self.advance();
        let operand = self.nested(|parser| parser.tighter_than(Precedence::Product))?;
        let term = match (op, &operand.term) {
            (Prefix::Minus, &SyntaxTerm::Number(Number::Int(whole))) => {
                SyntaxTerm::Number(Number::Int(-whole))
            }
            _ => SyntaxTerm::Prefix(op, operand.into()),
        };
        Ok(term.at(span))
    }

    /// An atom with its subscripts, attributes and calls.
    fn suffixed(&mut self) -> Result<Expression> {
        let (mut base, depth) = (self.atom()?, self.depth);
        loop {
            let start = self.here();
            base = if self.accept("[") {
                let index = self.tuple_of(Self::slice_or_item)?;
                self.expect("]")?;
                SyntaxTerm::Subscript([base, index].into()).at(self.since(start))
            } else if self.accept(".") {
                let (span, text) = (self.here(), self.name()?.into());
                SyntaxTerm::Attribute(base.into(), AttributeName { text, site: 0 }).at(span)
            } else if self.accept("(") {
                let span = base.span;
                SyntaxTerm::Call(base.into(), self.arguments()?).at(span)
            } else {
                self.depth = depth;
                return Ok(base);
            };
            self.descend()?;
        }
    }

    /// What follows the `(` of a call, with the `)`.
    pub fn arguments(&mut self) -> Result<Vec<Argument>> {
        let mut has_keyword = false;
        self.list(")", |parser| {
            if parser.accept("**") {
                has_keyword = true;
                return parser.expression().map(Argument::Keywords);
            }
            if parser.ahead(1) == Token::Symbol("=") {
                let keyword = parser.name()?.into();
                parser.advance();
                has_keyword = true;
                return Ok(Argument::Keyword(keyword, parser.expression()?));
            }
            if has_keyword && !parser.sees("*") {
                return Err(parser.unexpected("another name=value"));
            }
            let value = parser.item()?;
            match parser.sees("for") {
                true => parser.generator(value).map(Argument::Positional),
                false => Ok(Argument::Positional(value)),
            }
        })
    }

    fn slice_or_item(&mut self) -> Result<Expression> {
        let start = self.here();
        let first = match self.sees(":") {
            true => SyntaxTerm::None.at(start),
            false => self.item()?,
        };
        if !self.sees(":") {
            return Ok(first);
        }
        let mut part = || match self.accept(":") {
            true if !matches!(self.peek(), Token::Symbol(":" | "," | "]")) => self.expression(),
            _ => Ok(SyntaxTerm::None.at(start)),
        };
        let parts = [first, part()?, part()?];
        Ok(SyntaxTerm::Slice(parts.into()).at(self.since(start)))
    }

    fn atom(&mut self) -> Result<Expression> {
        let start = self.here();
        let term = match self.peek() {
            Token::Text(_) => return self.strings(),
            Token::Number(number) => SyntaxTerm::Number(number),
            Token::Name(name) => SyntaxTerm::Name(Identifier::new(name)),
            Token::Symbol("...") => SyntaxTerm::Ellipsis,
            Token::Symbol("None") => SyntaxTerm::None,
            Token::Symbol(word @ ("True" | "False")) => {
                SyntaxTerm::Number(Number::Bool(word == "True"))
            }
            _ if self.accept("(") => return self.bracketed(start),
            _ if self.accept("[") => return self.list_display(start),
            _ if self.accept("{") => return self.braced(start),
            _ => return Err(self.unexpected("a value")),
        };
        Ok(term.at(self.advance()))
    }

    fn bracketed(&mut self, start: TextSpan) -> Result<Expression> {
        if self.accept(")") {
            return Ok(SyntaxTerm::Tuple(Vec::new()).at(self.since(start)));
        }
        let first = self.item()?;
        let inner = match self.sees("for") {
            true => self.generator(first)?,
            false => self.rest_of_tuple(first, start, Self::item)?,
        };
        self.expect(")").map(|()| inner)
    }

    fn list_display(&mut self, start: TextSpan) -> Result<Expression> {
        if self.accept("]") {
            return Ok(SyntaxTerm::List(Vec::new()).at(self.since(start)));
        }
        let first = self.item()?;
        let term = match self.sees("for") {
            true => self.comprehension(Container::List, first, "]")?,
            false => SyntaxTerm::List(self.after_first(first, "]", Self::item)?),
        };
        Ok(term.at(self.since(start)))
    }

    /// A dict or a set.
    fn braced(&mut self, start: TextSpan) -> Result<Expression> {
        if self.sees("}") || self.sees("**") {
            let entries = self.list("}", Self::dict_entry)?;
            return Ok(SyntaxTerm::Dict(entries).at(self.since(start)));
        }
        let first = self.item()?;
        let value = self.accept(":").then(|| self.expression()).transpose()?;
        let term = match (value, self.sees("for")) {
            (None, true) => self.comprehension(Container::Set, first, "}")?,
            (None, false) => SyntaxTerm::Set(self.after_first(first, "}", Self::item)?),
            (Some(value), true) => {
                let pair = SyntaxTerm::Tuple(vec![first, value]).at(start);
                self.comprehension(Container::Dict, pair, "}")?
            }
            (Some(value), false) => {
                SyntaxTerm::Dict(self.after_first((Some(first), value), "}", Self::dict_entry)?)
            }
        };
        Ok(term.at(self.since(start)))
    }

    /// The items of a display up to `close`, of which the first has been read.
    fn after_first<T>(
        &mut self,
        first: T,
        close: &'static str,
        item: fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.end_item(close)?;
        let mut items = self.list(close, item)?;
        items.insert(0, first);
        Ok(items)
    }

    fn dict_entry(&mut self) -> Result<(Option<Expression>, Expression)> {
        if self.accept("**") {
            return Ok((None, self.expression()?));
        }
        let key = self.expression()?;
        self.expect(":")?;
        Ok((Some(key), self.expression()?))
    }

    /// From the first `for` on. Gives the first iterable apart.
    fn clauses(&mut self, element: Expression) -> Result<(Box<Expression>, Comprehension)> {
        let mut clauses = Vec::new();
        while self.accept("for") {
            let target = self.nested(Self::loop_target)?;
            self.check_target(&target, &mut Vec::new())?;
            self.expect("in")?;
            let (iterable, mut conditions) = (Some(self.nested(Self::disjunction)?), Vec::new());
            while self.accept("if") {
                conditions.push(self.nested(Self::disjunction)?);
            }
            clauses.push(Clause {
                target,
                iterable,
                conditions,
            });
        }
        let first = clauses[0].iterable.take().expect("the caller saw a 'for'");
        let comprehension = Comprehension {
            element,
            clauses,
            slots: 0..0,
        };
        Ok((first.into(), comprehension))
    }

    fn comprehension(
        &mut self,
        container: Container,
        element: Expression,
        close: &'static str,
    ) -> Result<SyntaxTerm> {
        let (first, rest) = self.clauses(element)?;
        self.expect(close)?;
        Ok(SyntaxTerm::Comprehension(container, first, rest.into()))
    }

    fn generator(&mut self, element: Expression) -> Result<Expression> {
        let span = self.here();
        let (first, rest) = self.clauses(element)?;
        let code = Code {
            signature: "a generator".into(),
            parameters: Vec::new(),
            body: CodeBody::Generator(rest),
            declared: Declarations::default(),
            slots: 0,
            captures: Vec::new(),
        };
        Ok(SyntaxTerm::Generator(first, Arc::new(code)).at(span))
    }
}
