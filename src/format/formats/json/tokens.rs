//! One chunk of JSON, or of a printed array, as values and the marks between them. A chunk knows
//! nothing of the others.

use std::ops::Range;

use crate::dtype::{Decimal, Spelling};
use crate::format::text::{ParseTarget, WordParser};

/// What a chunk has at some offset, as far as it bears on the nesting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonMark {
    Open,
    Close,
    Comma,
    /// This many values, with commas between them.
    Values(u32),
    /// A word of this length that is no value of the target dtype. It ends the chunk.
    Refused(u32),
}

/// One parsed chunk: the bytes of its values end to end, and its marks in order.
#[derive(Default)]
pub struct Tokens {
    pub values: Vec<u8>,
    /// Each with its offset in the chunk.
    pub marks: Vec<(JsonMark, u32)>,
    /// The offset of the first word for which `Target::rounds` holds.
    pub rounded: Option<usize>,
}

impl Tokens {
    fn clear(&mut self) {
        self.values.clear();
        self.marks.clear();
        self.rounded = None;
    }

    /// `word` is at `offset` in the chunk.
    #[inline(always)]
    fn push_value<T: Decimal>(
        &mut self,
        value: T,
        target: ParseTarget,
        word: &[u8],
        offset: usize,
    ) {
        self.values.extend_from_slice(bytemuck::bytes_of(&value));
        if value.may_be_rounded_integer() && self.rounded.is_none() && target.rounds(word) {
            self.rounded = Some(offset);
        }
    }
}

/// Whether a byte ends a number or another bare word.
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

/// Replaces `tokens` with those of a chunk of JSON, as far as its first refused word.
pub fn tokenize<T: Decimal>(text: &[u8], target: ParseTarget, tokens: &mut Tokens) {
    tokens.clear();
    let (mut at, trusted) = (0, target.trusts_prefixes());
    while let Some(&byte) = text.get(at) {
        let mark = match byte {
            b'[' => Some(JsonMark::Open),
            b']' => Some(JsonMark::Close),
            b',' => Some(JsonMark::Comma),
            b' ' | b'\n' | b'\r' | b'\t' => None,
            _ => {
                let (start, mut count, mut next) = (at, 0, at);
                // `at` stays at the end of the latest value, and `next` looks ahead for another.
                while let Some((value, len)) = value::<T>(&text[next..], target, trusted) {
                    tokens.push_value(value, target, &text[next..next + len], next);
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
                    let refused = JsonMark::Refused(word(&text[start..]).1 as u32);
                    return tokens.marks.push((refused, start as u32));
                }
                tokens.marks.push((JsonMark::Values(count), start as u32));
                continue;
            }
        };
        tokens.marks.extend(mark.map(|mark| (mark, at as u32)));
        at += 1;
    }
}

#[inline(always)]
fn value<T: Decimal>(text: &[u8], target: ParseTarget, trusted: bool) -> Option<(T, usize)> {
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

/// Where the number lies in a printed word, which in a list of NumPy's scalars is a call such as
/// `np.float64(1.5)`.
fn printed_number(word: &[u8]) -> Range<usize> {
    match (word, memchr::memchr(b'(', word)) {
        ([b'n', b'p', b'.', .., b')'], Some(bracket)) => bracket + 1..word.len() - 1,
        ([b'n', b'p', b'.', .., b'_'], None) => 3..word.len() - 1,
        _ => 0..word.len(),
    }
}

/// Where the imaginary part begins in `1.5-2.e-03j`, with its sign.
fn imaginary_start(number: &[u8]) -> Option<usize> {
    let is_sign = |pair: &[u8]| matches!(pair[1], b'+' | b'-') && !matches!(pair[0], b'e' | b'E');
    let digits = number.strip_suffix(b"j")?;
    Some(digits.windows(2).rposition(is_sign).map_or(0, |at| at + 1))
}

/// Whether a printed array could begin with this word.
pub fn is_printed_value(word: &[u8]) -> bool {
    let number = &word[printed_number(word)];
    let real = &number[..imaginary_start(number).unwrap_or(number.len())];
    word == b"..." || Spelling::of(real.trim_ascii()).is_some()
}

/// Does what [`tokenize`] does, for values that white space may separate. A complex value is given
/// as a list of its two parts.
pub fn tokenize_printed(text: &[u8], target: ParseTarget, is_complex: bool, tokens: &mut Tokens) {
    tokens.clear();
    let words = WordParser::new(target);
    let word_at = |at: usize| {
        text[at..]
            .split(|&byte| ends_word(byte))
            .next()
            .unwrap_or_default()
    };
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let start = at as u32;
        let mark = match byte {
            b'[' => Some(JsonMark::Open),
            b']' => Some(JsonMark::Close),
            b',' => Some(JsonMark::Comma),
            b'}' => Some(JsonMark::Refused(1)),
            _ => None,
        };
        if ends_word(byte) {
            tokens.marks.extend(mark.map(|mark| (mark, start)));
            at += 1;
            continue;
        }
        let word = word_at(at);
        let number = printed_number(word);
        let mut parts = [Some(at + number.start..at + number.end), None];
        at += word.len();
        if is_complex && let Some(real) = &mut parts[0] {
            // NumPy pads between the parts to align them.
            let next = at + text[at..].iter().take_while(|&&byte| byte == b' ').count();
            if let Some(split) = imaginary_start(&text[real.clone()]).filter(|&split| split > 0) {
                let imaginary = real.start + split..real.end - 1;
                real.end = imaginary.start;
                parts[1] = Some(imaginary);
            } else if let padded @ [b'+' | b'-', ..] = word_at(next)
                && imaginary_start(padded) == Some(0)
            {
                at = next + padded.len();
                parts[1] = Some(next..at - 1);
            }
        }
        for part in parts.into_iter().take(1 + usize::from(is_complex)) {
            let word = part.clone().map_or(&b"0"[..], |part| &text[part]);
            let offset = part.map_or(start as usize, |part| part.start);
            let Some(value) = words.append(not_finite(word).unwrap_or(word), &mut tokens.values)
            else {
                return (tokens.marks).push((JsonMark::Refused(word.len() as u32), offset as u32));
            };
            if value.may_be_rounded && tokens.rounded.is_none() && target.rounds(word) {
                tokens.rounded = Some(offset);
            }
        }
        let marks: &[JsonMark] = match is_complex {
            true => &[JsonMark::Open, JsonMark::Values(2), JsonMark::Close],
            false => &[JsonMark::Values(1)],
        };
        tokens.marks.extend(marks.iter().map(|&mark| (mark, start)));
    }
}
