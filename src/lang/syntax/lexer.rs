//! From text to Python's tokens. Each logical line begins with one that holds its indentation.

use std::ops::Range;

use num_complex::Complex64;

use crate::error::{Result, error, fail};
use crate::lang::span::TextSpan;
use crate::ops::number::Number;
use crate::phrases::quoted;

/// A symbol comes before those that it begins with.
const SYMBOLS: [&str; 50] = [
    "**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=", "@=", "&&", "||", ":=", "->", "+", "-", "*", "/", "%", "@",
    "&", "|", "^", "~", "<", ">", "=", "(", ")", "[", "]", "{", "}", ",", ":", ".", ";", "!",
];

const KEYWORDS: [&str; 35] = [
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while",
    "with", "yield",
];

/// The columns from one tab stop to the next.
const TAB: usize = 8;

/// One of Python's tokens. Comments and blank lines give none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(Number),
    Text(Quoted),
    /// A keyword, an operator or a bracket.
    Symbol(&'static str),
    /// The start of a line that is indented by so many columns.
    Line(usize),
    End,
}

/// A string as it is written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quoted {
    /// What stands between the quotes, escapes included.
    pub body: TextSpan,
    pub is_raw: bool,
    pub is_formatted: bool,
}

/// The tokens of a part of a text, of which the last is `End`. Lines mean nothing inside brackets,
/// of which so many are open at the start.
pub fn tokens(
    whole: &str,
    part: Range<usize>,
    mut open_brackets: usize,
) -> Result<Vec<(Token<'_>, TextSpan)>> {
    let (text, mut start) = (&whole[..part.end], part.start);
    let (mut tokens, mut previous_end) = (Vec::new(), start);
    loop {
        let (blank, has_line_end) = blank_len(&text[start..]);
        start += blank;
        let (token, len) = next_token(text, start).map_err(|error| {
            let end = start + 1;
            TextSpan { start, end }.mark(whole, error)
        })?;
        let after_previous = TextSpan {
            start: previous_end,
            end: previous_end,
        };
        if token == Token::End {
            tokens.push((token, after_previous));
            return Ok(tokens);
        }
        if open_brackets == 0 && (has_line_end || tokens.is_empty()) {
            tokens.push((Token::Line(indentation(&text[..start])), after_previous));
        }
        match token {
            Token::Symbol("(" | "[" | "{") => open_brackets += 1,
            Token::Symbol(")" | "]" | "}") => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        let end = start + len;
        tokens.push((token, TextSpan { start, end }));
        (start, previous_end) = (end, end);
    }
}

/// The columns of the last line of a text, which is blank.
fn indentation(before: &str) -> usize {
    let line = before.rsplit('\n').next().unwrap_or_default();
    line.chars().fold(0, |column, c| match c {
        '\t' => (column / TAB + 1) * TAB,
        '\u{feff}' | '\u{c}' => column,
        _ => column + 1,
    })
}

/// The bytes of space and comments with which a text begins, and whether a line ends among them.
fn blank_len(text: &str) -> (usize, bool) {
    let is_blank = |c: char| (c.is_whitespace() || c == '\u{feff}') && c != '\n';
    let (mut rest, mut has_line_end) = (text, false);
    loop {
        rest = rest.trim_start_matches(is_blank);
        if rest.starts_with('#') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if let Some(next) = rest.strip_prefix('\n') {
            (rest, has_line_end) = (next, true);
        } else if let Some(next) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
            rest = next;
        } else {
            return (text.len() - rest.len(), has_line_end);
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a word is spelled as the name of a variable is.
pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_') && word.chars().all(is_in_name)
}

/// The token that begins at a byte of a text, and its length.
fn next_token(whole: &str, start: usize) -> Result<(Token<'_>, usize)> {
    let text = &whole[start..];
    let Some(first) = text.chars().next() else {
        return Ok((Token::End, 0));
    };
    let digits = text.strip_prefix('.').unwrap_or(text);
    if digits.starts_with(|c: char| c.is_ascii_digit()) {
        let len = number_len(text);
        return Ok((Token::Number(number(&text[..len])?), len));
    }
    let (word, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
    let is_prefix = word.len() <= 2 && word.chars().all(|c| "rfubRFUB".contains(c));
    if is_prefix && rest.starts_with(['\'', '"']) {
        return string(word, rest, start);
    }
    if !word.is_empty() {
        let keyword = KEYWORDS.into_iter().find(|&keyword| keyword == word);
        return Ok((keyword.map_or(Token::Name(word), Token::Symbol), word.len()));
    }
    match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
        None => fail!("'{}' has no meaning here", first.escape_debug()),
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
    let shown = || quoted(word.as_bytes());
    if !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)) {
        return i128::from_str_radix(digits, radix)
            .map(Number::Int)
            .map_err(|_| error!(Limit, "{} is beyond 128 bits; write it as a float", shown()));
    }
    let parsed = match plain.strip_suffix('j') {
        Some(imaginary) => imaginary
            .parse()
            .map(|imaginary| Number::Complex(Complex64::new(0.0, imaginary))),
        None => plain.parse().map(Number::Float),
    };
    parsed.map_err(|_| error!("{} is not a number; a product needs its '*'", shown()))
}

/// The string that begins at the byte `start` with a `prefix`, after which `text` has its quote.
fn string<'a>(prefix: &str, text: &str, start: usize) -> Result<(Token<'a>, usize)> {
    if prefix.contains(['b', 'B']) {
        fail!(Unsupported, "there are no bytes; use an array of uint8");
    }
    let is_long = text.starts_with("'''") || text.starts_with("\"\"\"");
    let (quote, rest) = text.split_at(if is_long { 3 } else { 1 });
    let mut chars = rest.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' if !is_long => break,
            '\\' => drop(chars.next()),
            _ if rest[at..].starts_with(quote) => {
                let first = start + prefix.len() + quote.len();
                let quoted = Quoted {
                    body: TextSpan {
                        start: first,
                        end: first + at,
                    },
                    is_raw: prefix.contains(['r', 'R']),
                    is_formatted: prefix.contains(['f', 'F']),
                };
                return Ok((Token::Text(quoted), prefix.len() + at + 2 * quote.len()));
            }
            _ => {}
        }
    }
    fail!("this string has no closing quote")
}
