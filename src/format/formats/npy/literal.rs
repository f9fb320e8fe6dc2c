//! The Python literals that an `.npy` header is written in: as much of `ast.literal_eval` as a
//! header can use, with Python 2's `3L` and `u''`.
//!
//! Parsing takes linear time and bounded depth. The crates for this are exponential in the depth of
//! brackets, which the fields of a record reach.

use std::fmt::{self, Display, Write};
use std::iter::Peekable;
use std::str::Chars;

use crate::error::{Error, Result, error, fail};

/// Each level of a nested record takes two.
const DEEPEST: usize = 64;

/// A Python value of the kinds that a header can hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Literal {
    Text(String),
    Int(i64),
    Bool(bool),
    Tuple(Vec<Literal>),
    List(Vec<Literal>),
    Dict(Vec<(Literal, Literal)>),
}

impl Literal {
    /// Parses one literal, around which spaces, comments and NUL bytes may stand.
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = LiteralParser(text.chars().peekable());
        let literal = parser.literal(0)?;
        match parser.peek() {
            None => Ok(literal),
            Some(_) => Err(syntax()),
        }
    }

    /// The lengths in a tuple of integers, none of which is negative.
    pub fn shape(&self) -> Option<Vec<usize>> {
        let Self::Tuple(lengths) = self else {
            return None;
        };
        let length = |item: &Self| match *item {
            Self::Int(length) => length.try_into().ok(),
            _ => None,
        };
        lengths.iter().map(length).collect()
    }
}

fn syntax() -> Error {
    error!(Damaged, "it is not a Python dict")
}

struct LiteralParser<'a>(Peekable<Chars<'a>>);

impl LiteralParser<'_> {
    /// The next character that means anything.
    fn peek(&mut self) -> Option<char> {
        loop {
            match *self.0.peek()? {
                '#' => while self.0.next_if(|&c| c != '\n').is_some() {},
                c if c.is_ascii_whitespace() || c == '\0' || c == '\\' => _ = self.0.next(),
                c => return Some(c),
            }
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && self.0.next().is_some()
    }

    fn literal(&mut self, depth: usize) -> Result<Literal> {
        if depth > DEEPEST {
            fail!(Limit, "it is nested too deeply");
        }
        let item = |parser: &mut Self| parser.literal(depth + 1);
        if self.eat('[') {
            Ok(Literal::List(self.items(']', item)?.0))
        } else if self.eat('(') {
            Ok(match self.items(')', item)? {
                (mut alone, false) if alone.len() == 1 => alone.remove(0),
                (items, _) => Literal::Tuple(items),
            })
        } else if self.eat('{') {
            let pair = |parser: &mut Self| match (item(parser)?, parser.eat(':')) {
                (key, true) => Ok((key, item(parser)?)),
                (_, false) => Err(syntax()),
            };
            Ok(Literal::Dict(self.items('}', pair)?.0))
        } else {
            self.atom()
        }
    }

    /// The items before `close`, and whether there was any comma.
    fn items<T>(
        &mut self,
        close: char,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<(Vec<T>, bool)> {
        let (mut items, mut has_comma) = (Vec::new(), false);
        while !self.eat(close) {
            items.push(item(self)?);
            if self.eat(',') {
                has_comma = true;
            } else if self.peek() != Some(close) {
                return Err(syntax());
            }
        }
        Ok((items, has_comma))
    }

    fn atom(&mut self) -> Result<Literal> {
        let sign = if self.eat('-') { -1 } else { 1 };
        self.eat('+');
        self.peek();
        let is_word = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        let word: String = std::iter::from_fn(|| self.0.next_if(is_word)).collect();
        match word.as_str() {
            "True" => Ok(Literal::Bool(true)),
            "False" => Ok(Literal::Bool(false)),
            "" | "u" | "U" | "r" | "R" if matches!(self.0.peek(), Some('\'' | '"')) => self.text(),
            _ => Ok(Literal::Int(sign * integer(&word).ok_or_else(syntax)?)),
        }
    }

    /// Strings that follow each other are one.
    fn text(&mut self) -> Result<Literal> {
        let mut text = String::new();
        while let Some(quote @ ('\'' | '"')) = self.peek() {
            self.0.next();
            loop {
                match self.0.next().ok_or_else(syntax)? {
                    '\\' => text.push(self.escape().ok_or_else(syntax)?),
                    c if c == quote => break,
                    c => text.push(c),
                }
            }
        }
        Ok(Literal::Text(text))
    }

    /// Those that Python's `repr` writes.
    fn escape(&mut self) -> Option<char> {
        let digits = match self.0.next()? {
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            c => return matches!(c, '\\' | '\'' | '"').then_some(c),
        };
        let hex: String = self.0.by_ref().take(digits).collect();
        char::from_u32(u32::from_str_radix(&hex, 16).ok()?)
    }
}

fn integer(word: &str) -> Option<i64> {
    let digits = word.to_ascii_lowercase().replace('_', "");
    let digits = digits.strip_suffix('l').unwrap_or(&digits);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((digits, 10));
    i64::from_str_radix(digits, radix).ok()
}

/// As Python's `repr` writes it, but that a string is always in single quotes.
impl Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let joined = |items: &[Self]| {
            items
                .iter()
                .map(Self::to_string)
                .collect::<Vec<_>>()
                .join(", ")
        };
        match self {
            Self::Text(text) => {
                f.write_char('\'')?;
                for c in text.chars() {
                    match c {
                        '\\' | '\'' => write!(f, "\\{c}")?,
                        _ if c.is_control() => write!(f, "\\x{:02x}", u32::from(c))?,
                        _ => f.write_char(c)?,
                    }
                }
                f.write_char('\'')
            }
            Self::Int(number) => write!(f, "{number}"),
            Self::Bool(truth) => f.write_str(if *truth { "True" } else { "False" }),
            Self::Tuple(items) if items.len() == 1 => write!(f, "({},)", items[0]),
            Self::Tuple(items) => write!(f, "({})", joined(items)),
            Self::List(items) => write!(f, "[{}]", joined(items)),
            Self::Dict(pairs) => {
                let pairs = pairs.iter().map(|(key, value)| format!("{key}: {value}"));
                write!(f, "{{{}}}", pairs.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_comes_to_one() {
        for (text, want) in [
            ("(2L, 0x10,1_000 ,+ 3, -1)", "(2, 16, 1000, 3, -1)"),
            ("((2),) # two\n\0", "(2,)"),
            ("{u'a':True,\"b\" 'c':[(),],}", "{'a': True, 'bc': [()]}"),
            (r#""it's \xe9\u4e2d\n\\""#, r"'it\'s é中\x0a\\'"),
        ] {
            let literal = Literal::parse(text).unwrap();
            assert_eq!(literal.to_string(), want);
            assert_eq!(Literal::parse(want), Ok(literal));
        }
        for text in ["", "(1 2)", "'a", "{1}", "1.5", "[,]", "() ()", "print(1)"] {
            assert_eq!(Literal::parse(text), Err(syntax()), "{text}");
        }
    }
}
