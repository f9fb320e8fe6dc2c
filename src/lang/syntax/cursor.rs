//! The state of the parser: where it stands, how deep it is, and which names have been bound.

use std::ops::Range;

use super::lexer::{Token, tokens};
use super::tree::Declarations;
use crate::error::{Error, Result, error};
use crate::lang::span::TextSpan;

/// Levels of brackets, signs, suffixes and blocks. Each takes a few frames of the stack.
const MOST_DEPTH: usize = 100;

/// What to write instead of the parts of Python, and of other languages, that are not here.
#[rustfmt::skip]
const ABSENT: &[(&[&str], &str)] = &[
    (&["&&"], "for '&&' write '&', with each comparison in brackets: (a > 1) & (a < 5)"),
    (&["||"], "for '||' write '|', with each comparison in brackets: (a < 1) | (a > 5)"),
    (&["!"], "for '!' write '~', with a comparison in brackets: ~(a > 1)"),
    (&["class"], "there are no classes; keep the state in a dict, and pass that to functions"),
    (&["try", "except", "finally"], "there is no 'try', since any error ends the script; test with 'if' instead"),
    (&["yield"], "there is no 'yield'; return a list, or a generator expression"),
    (&["async", "await"], "there are no coroutines; write a plain function"),
];

/// A reader of tokens by recursive descent, whose depth is limited.
pub struct ScriptParser<'a> {
    pub text: &'a str,
    tokens: Vec<(Token<'a>, TextSpan)>,
    next: usize,
    pub depth: usize,
    /// Of the function that is being read, or of the top level.
    pub declared: Declarations,
    /// The loops around the statement that is being read, within its function.
    pub loops: usize,
    pub is_in_function: bool,
}

impl<'a> ScriptParser<'a> {
    /// A parser for a part of a text that begins inside so many brackets.
    pub fn new(text: &'a str, part: Range<usize>, open_brackets: usize) -> Result<Self> {
        let tokens = tokens(text, part, open_brackets)?;
        for &(token, span) in &tokens {
            if let Token::Symbol(word) = token
                && let Some((_, advice)) = ABSENT.iter().find(|(words, _)| words.contains(&word))
            {
                return Err(span.mark(text, error!(Unsupported, "{advice}")));
            }
        }
        Ok(Self {
            text,
            tokens,
            next: 0,
            depth: 0,
            declared: Declarations::default(),
            loops: 0,
            is_in_function: false,
        })
    }

    /// The token so many after the next.
    pub fn ahead(&self, skipped: usize) -> Token<'a> {
        let token = self.tokens.get(self.next + skipped);
        token.map_or(Token::End, |&(token, _)| token)
    }

    /// The next token, which is not taken.
    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    /// Whether the next token is a symbol.
    pub fn sees(&self, symbol: &'static str) -> bool {
        self.peek() == Token::Symbol(symbol)
    }

    /// The place of the next token.
    pub fn here(&self) -> TextSpan {
        self.tokens[self.next].1
    }

    /// From `start` to the last token that was taken.
    pub fn since(&self, start: TextSpan) -> TextSpan {
        let last = self.tokens[self.next.saturating_sub(1)].1;
        start.to(if last.end < start.end { start } else { last })
    }

    /// Takes the next token, and gives its place.
    pub fn advance(&mut self) -> TextSpan {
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

    /// Takes the next token, which must be this symbol.
    pub fn expect(&mut self, symbol: &'static str) -> Result<()> {
        match self.accept(symbol) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("'{symbol}'"))),
        }
    }

    /// Takes the next token, which must be a name.
    pub fn name(&mut self) -> Result<&'a str> {
        match self.peek() {
            Token::Name(name) => {
                self.advance();
                Ok(name)
            }
            _ => Err(self.unexpected("a name")),
        }
    }

    /// An error at a place.
    pub fn refuse<T>(&self, span: TextSpan, message: &str) -> Result<T> {
        Err(span.mark(self.text, error!("{message}")))
    }

    /// The error for a next token that is not what the grammar `wants`.
    pub fn unexpected(&self, wants: &str) -> Error {
        let error = match self.peek() {
            Token::End => error!("the expression ends where {wants} should follow"),
            Token::Line(_) => error!("the line ends where {wants} should follow"),
            _ => error!("{wants} should stand here"),
        };
        self.here().mark(self.text, error)
    }

    /// Goes one level deeper.
    pub fn descend(&mut self) -> Result<()> {
        if self.depth > MOST_DEPTH {
            let error = error!(
                Limit,
                "this nests over {MOST_DEPTH} deep; give its parts names"
            );
            return Err(self.here().mark(self.text, error));
        }
        self.depth += 1;
        Ok(())
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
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
            self.end_item(close)?;
        }
        Ok(items)
    }

    /// Takes the comma after an item, which the last one before `close` may lack.
    pub fn end_item(&mut self, close: &'static str) -> Result<()> {
        match self.accept(",") || self.sees(close) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("',' or '{close}'"))),
        }
    }
}
