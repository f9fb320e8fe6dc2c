//! String literals: their escapes, and the fields of f-strings.

use std::ops::Range;

use super::cursor::ScriptParser;
use super::lexer::{Quoted, Token};
use super::tree::{Expression, Fragment, SyntaxTerm};
use crate::error::{Result, error};
use crate::lang::span::TextSpan;

impl ScriptParser<'_> {
    /// One literal, or several that stand side by side.
    pub fn strings(&mut self) -> Result<Expression> {
        let (start, mut fragments) = (self.here(), Vec::new());
        while let Token::Text(quoted) = self.peek() {
            let body = quoted.body.start..quoted.body.end;
            match quoted.is_formatted {
                true => fragments.extend(self.fragments(quoted, body)?),
                false => fragments.push(self.literal(quoted, body)?),
            }
            self.advance();
        }
        let plain = fragments.iter().map(|fragment| match fragment {
            Fragment::Literal(text) => Some(text.as_str()),
            Fragment::Field { .. } => None,
        });
        let term = match plain.collect::<Option<String>>() {
            Some(text) => SyntaxTerm::Text(text.into()),
            None => SyntaxTerm::Formatted(fragments),
        };
        Ok(term.at(self.since(start)))
    }

    fn literal(&self, quoted: Quoted, part: Range<usize>) -> Result<Fragment> {
        let text = match quoted.is_raw {
            true => Ok(self.text[part].into()),
            false => unescaped(&self.text[part]),
        };
        text.map(Fragment::Literal)
            .map_err(|error| quoted.body.mark(self.text, error))
    }

    /// A part of an f-string: all of its body, or a field's format.
    fn fragments(&mut self, quoted: Quoted, part: Range<usize>) -> Result<Vec<Fragment>> {
        let (text, mut start, mut fragments) = (&self.text[..part.end], part.start, Vec::new());
        while let Some(at) = text[start..].find(['{', '}']).map(|found| start + found) {
            let is_doubled = text[at..].starts_with("{{") || text[at..].starts_with("}}");
            fragments.push(self.literal(quoted, start..at + usize::from(is_doubled))?);
            if is_doubled {
                start = at + 2;
                continue;
            }
            let Some((value_end, end)) = field_ends(text, at) else {
                let brace = TextSpan {
                    start: at,
                    end: at + 1,
                };
                return self.refuse(brace, "this brace has no partner; double it to print it");
            };
            fragments.extend(self.nested(|it| it.field(quoted, at + 1..value_end, end))?);
            start = end + 1;
        }
        fragments.push(self.literal(quoted, start..part.end)?);
        Ok(fragments)
    }

    /// The field whose expression is at `value`, and whose closing brace is at `end`.
    fn field(&mut self, quoted: Quoted, value: Range<usize>, end: usize) -> Result<Vec<Fragment>> {
        let (written, suffix) = (&self.text[value.clone()], &self.text[value.end..end]);
        let without_label = written.trim_end().strip_suffix('=');
        let len = without_label.unwrap_or(written).len();
        let mut inner = ScriptParser::new(self.text, value.start..value.start + len, 1)?;
        inner.depth = self.depth;
        let expression = inner.expressions()?;
        if inner.peek() != Token::End {
            return Err(inner.unexpected("'}'"));
        }
        self.declared.bound.append(&mut inner.declared.bound);
        let (conversion, spec) = suffix.split_once(':').unwrap_or((suffix, ""));
        let conversion = match conversion {
            "" if without_label.is_some() && suffix.is_empty() => "r",
            "" => "",
            "!r" => "r",
            "!s" => "s",
            _ => return self.refuse(quoted.body, "a field's conversion is !s or !r"),
        };
        let field = Fragment::Field {
            value: expression,
            conversion,
            spec: self.fragments(quoted, end - spec.len()..end)?,
        };
        let label = without_label.map(|_| Fragment::Literal(written.into()));
        Ok(label.into_iter().chain([field]).collect())
    }
}

/// For the field that opens at a byte: where its expression ends, and where its closing brace is.
fn field_ends(text: &str, open: usize) -> Option<(usize, usize)> {
    let bytes = text.as_bytes();
    let (mut depth, mut quote, mut value_end) = (0usize, None, None);
    if bytes[open] != b'{' {
        return None;
    }
    for (at, &byte) in bytes.iter().enumerate().skip(open + 1) {
        let is_in_value = value_end.is_none();
        match byte {
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != byte),
            b'}' if depth == 0 => return Some((value_end.unwrap_or(at), at)),
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ if !is_in_value => {}
            b'\'' | b'"' => quote = Some(byte),
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.checked_sub(1)?,
            b':' if depth == 0 => value_end = Some(at),
            b'!' if depth == 0 && bytes.get(at + 1) != Some(&b'=') => value_end = Some(at),
            _ => {}
        }
    }
    None
}

/// The string that a text with Python's escapes stands for.
fn unescaped(text: &str) -> Result<String> {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        plain += before;
        let octal_len = escape
            .bytes()
            .take(3)
            .take_while(|it| matches!(it, b'0'..=b'7'));
        let coded = |digits: Range<usize>, radix| {
            let code = u32::from_str_radix(escape.get(digits.clone())?, radix).ok()?;
            Some((Some(char::from_u32(code)?), digits.end))
        };
        let meaning = match escape.chars().next() {
            Some('0'..='7') => coded(0..octal_len.count(), 8),
            Some('x') => coded(1..3, 16),
            Some('u') => coded(1..5, 16),
            Some('U') => coded(1..9, 16),
            Some('N') => None,
            Some('\n') => Some((None, 1)),
            Some(c) if let Some(at) = "\\'\"abfnrtv".find(c) => {
                Some(("\\'\"\x07\x08\x0c\n\r\t\x0b".chars().nth(at), 1))
            }
            _ => Some((Some('\\'), 0)),
        };
        let (c, len) =
            meaning.ok_or_else(|| error!("this string has an escape that is not known"))?;
        plain.extend(c);
        rest = &escape[len..];
    }
    Ok(plain + rest)
}
