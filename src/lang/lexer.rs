//! From text to Python's tokens. Indentation means nothing, since there are no blocks.

use num_complex::Complex64;

use super::span::Span;
use crate::error::{Result, error, fail};
use crate::ops::number::Number;
use crate::phrases::quoted;

/// A symbol comes before those that it begins with.
const SYMBOLS: [&str; 49] = [
    "**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=", "@=", "&&", "||", ":=", "+", "-", "*", "/", "%", "@", "&",
    "|", "^", "~", "<", ">", "=", "(", ")", "[", "]", "{", "}", ",", ":", ".", ";", "!",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(Number),
    /// What stands between the quotes, escapes included.
    Text(&'a str),
    /// The end of a line counts as `;`, except inside brackets.
    Symbol(&'static str),
    End,
}

/// The tokens of a text, of which the last is `End`.
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, Span)>> {
    let (mut tokens, mut start, mut open_brackets) = (Vec::new(), 0, 0usize);
    loop {
        start += blank_len(&text[start..], open_brackets > 0);
        let (token, len) = next_token(&text[start..]).map_err(|error| {
            let end = start + 1;
            Span { start, end }.mark(text, error)
        })?;
        let end = start + len;
        match token {
            Token::Symbol("(" | "[" | "{") => open_brackets += 1,
            Token::Symbol(")" | "]" | "}") => open_brackets = open_brackets.saturating_sub(1),
            Token::End => {
                let start = text.trim_end().len();
                tokens.push((token, Span { start, end: start }));
                return Ok(tokens);
            }
            _ => {}
        }
        tokens.push((token, Span { start, end }));
        start = end;
    }
}

/// The bytes of space, comments and continued line ends with which a text begins.
fn blank_len(text: &str, joins_lines: bool) -> usize {
    let is_blank = |c: char| (c.is_whitespace() || c == '\u{feff}') && (joins_lines || c != '\n');
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_blank);
        if rest.starts_with('#') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if let Some(next) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
            rest = next;
        } else {
            return text.len() - rest.len();
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a word could name a variable.
pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_') && word.chars().all(is_in_name)
}

/// The token with which a text begins, and its bytes.
fn next_token(text: &str) -> Result<(Token<'_>, usize)> {
    let Some(first) = text.chars().next() else {
        return Ok((Token::End, 0));
    };
    let digits = text.strip_prefix('.').unwrap_or(text);
    if digits.starts_with(|c: char| c.is_ascii_digit()) {
        let len = number_len(text);
        return Ok((Token::Number(number(&text[..len])?), len));
    }
    match first {
        '\n' => Ok((Token::Symbol(";"), 1)),
        '\'' | '"' => {
            let len = text_len(&text[1..], first)?;
            Ok((Token::Text(&text[1..=len]), len + 2))
        }
        _ if first.is_alphabetic() || first == '_' => {
            let len = text.find(|c| !is_in_name(c)).unwrap_or(text.len());
            Ok((Token::Name(&text[..len]), len))
        }
        _ => match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
            Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
            None => fail!("'{}' has no meaning here", first.escape_debug()),
        },
    }
}

/// Letters that follow a number are taken too, so that `2x` is one fault.
fn number_len(text: &str) -> usize {
    let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let (mut previous, mut has_point) = (' ', false);
    let ends_it = |c: char| {
        let goes_on = match c {
            '.' => !std::mem::replace(&mut has_point, true),
            '+' | '-' => matches!(previous, 'e' | 'E') && !is_hexadecimal,
            _ => is_in_name(c),
        };
        previous = c;
        !goes_on
    };
    text.find(ends_it).unwrap_or(text.len())
}

fn number(word: &str) -> Result<Number> {
    let plain = word.replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match plain.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, &*plain),
    };
    let word = quoted(word.as_bytes());
    if !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)) {
        return i128::from_str_radix(digits, radix)
            .map(Number::Int)
            .map_err(|_| error!(Limit, "{word} is beyond 128 bits; write it as a float"));
    }
    let parsed = match plain.strip_suffix('j') {
        Some(imaginary) => imaginary
            .parse()
            .map(|imaginary| Number::Complex(Complex64::new(0.0, imaginary))),
        None => plain.parse().map(Number::Float),
    };
    parsed.map_err(|_| error!("{word} is not a number; a product needs its '*'"))
}

/// The bytes before the closing quote.
fn text_len(text: &str, quote: char) -> Result<usize> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' => break,
            '\\' if !matches!(chars.next(), Some((_, '\\' | '\'' | '"'))) => {
                fail!("in a string, a backslash may only escape a quote or a backslash")
            }
            _ if c == quote => return Ok(at),
            _ => {}
        }
    }
    fail!("this string has no closing quote")
}

/// The string that a `Token::Text` stands for.
pub fn unescaped(text: &str) -> String {
    let (mut chars, mut plain) = (text.chars(), String::new());
    while let Some(c) = chars.next() {
        plain.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    plain
}
