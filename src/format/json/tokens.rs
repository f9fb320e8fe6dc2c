//! One chunk of JSON as values and the marks between them. A chunk knows nothing of the others.

use crate::dtype::Decimal;
use crate::format::text::Target;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Open,
    Close,
    Comma,
    /// This many values, with commas between them.
    Values(u32),
    /// A word that is no value of the target dtype. It ends the chunk.
    Refused,
}

#[derive(Default)]
pub struct Tokens {
    pub values: Vec<u8>,
    /// Each with its offset in the chunk.
    pub marks: Vec<(Mark, u32)>,
}

#[inline(always)]
pub fn ends_word(byte: u8) -> bool {
    matches!(
        byte,
        b',' | b']' | b'[' | b'}' | b' ' | b'\n' | b'\r' | b'\t'
    )
}

/// The number that `null`, or a quoted NaN or infinity, stands for.
pub fn not_finite(word: &[u8]) -> Option<&[u8]> {
    match word {
        b"null" => Some(b"NaN"),
        [b'"', inner @ .., b'"']
            if !inner.iter().any(u8::is_ascii_digit)
                && fast_float2::parse::<f64, _>(inner).is_ok() =>
        {
            Some(inner)
        }
        _ => None,
    }
}

/// The word at the start of `text`, as a number would be read from it, and its length.
pub fn word(text: &[u8]) -> (&[u8], usize) {
    let in_quotes = text.first() == Some(&b'"');
    let end = text.iter().skip(1).position(|&byte| {
        if in_quotes {
            byte == b'"'
        } else {
            ends_word(byte)
        }
    });
    let word = &text[..end.map_or(text.len(), |end| end + 1 + usize::from(in_quotes))];
    (not_finite(word).unwrap_or(word), word.len())
}

pub fn tokenize<T: Decimal>(text: &[u8], target: Target, tokens: &mut Tokens) {
    tokens.values.clear();
    tokens.marks.clear();
    let (mut at, trusted) = (0, target.trusts_prefixes());
    while let Some(&byte) = text.get(at) {
        let mark = match byte {
            b'[' => Some(Mark::Open),
            b']' => Some(Mark::Close),
            b',' => Some(Mark::Comma),
            b' ' | b'\n' | b'\r' | b'\t' => None,
            _ => {
                let (start, mut count, mut next) = (at, 0, at);
                // `at` stays at the end of the latest value, and `next` looks ahead for another.
                while let Some((value, len)) = value::<T>(&text[next..], target, trusted) {
                    tokens.values.extend_from_slice(bytemuck::bytes_of(&value));
                    (count, at) = (count + 1, next + len);
                    if text.get(at) != Some(&b',') {
                        break;
                    }
                    next = at + 1;
                    while text
                        .get(next)
                        .is_some_and(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'))
                    {
                        next += 1;
                    }
                }
                if count == 0 {
                    return tokens.marks.push((Mark::Refused, start as u32));
                }
                tokens.marks.push((Mark::Values(count), start as u32));
                continue;
            }
        };
        tokens.marks.extend(mark.map(|mark| (mark, at as u32)));
        at += 1;
    }
}

#[inline(always)]
fn value<T: Decimal>(text: &[u8], target: Target, trusted: bool) -> Option<(T, usize)> {
    match T::parse_prefix(text) {
        Some((value, len)) if trusted && text.get(len).is_none_or(|&byte| ends_word(byte)) => {
            Some((value, len))
        }
        _ if text.first().is_none_or(|&byte| ends_word(byte)) => None,
        _ => {
            let (word, len) = word(text);
            Some((target.parse(word)?, len))
        }
    }
}
