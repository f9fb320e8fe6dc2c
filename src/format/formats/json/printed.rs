//! Arrays as NumPy and PyTorch print them: `[[1. 2.]`, or `array([1., 2.], dtype=float32)`.
//!
//! The brackets nest as JSON's do, so only the words differ (`tokens`). What is read here is the
//! call around them. Several arrays in a row are stacked.

use super::document::Lines;
use super::nesting::{Grammar, Until, read_body};
use super::typed::dtype_named;
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::format::text::{Attempt, ParseTarget, Parsed, Scanner, Text, read_value};
use crate::layout::Dims;
use crate::phrases::{listed, quoted, shown};
use crate::storage::Scratch;

/// What PyTorch prints above a model's weights.
const PARAMETER: &[u8] = b"Parameter containing:";
/// Enough to hold the first value.
const HEAD: usize = 4 << 10;
const LONGEST_OPENING: usize = 64;
const LONGEST_KEYWORDS: usize = 4 << 10;

/// The beginning of a call, up to its bracket.
struct Opening {
    len: usize,
    is_torch: bool,
    /// From a NumPy scalar such as `np.float32(1.5)`.
    dtype: Option<DType>,
}

impl Opening {
    fn of(head: &[u8]) -> Option<Self> {
        let call = head.strip_prefix(PARAMETER).unwrap_or(head);
        let name_len = memchr::memchr(b'(', call)?;
        let name = str::from_utf8(call[..name_len].trim_ascii_start()).ok()?;
        let is_torch = matches!(name, "tensor" | "torch.tensor");
        let dtype = match name {
            "array" | "np.array" | "matrix" | "memmap" | "Array" | "tf.Tensor" => None,
            _ if is_torch => None,
            _ if name.starts_with("np.") => Some(dtype_named(name).ok()?),
            _ => return None,
        };
        Some(Self {
            len: head.len() - call.len() + name_len + 1,
            is_torch,
            dtype,
        })
    }
}

/// Whether a text that begins with `head` is an array inside a call.
pub fn is_call(head: &[u8]) -> bool {
    let argument = Opening::of(head).map(|opening| head[opening.len..].trim_ascii_start());
    argument.is_some_and(|argument| {
        let word = argument.split(|byte| b",)".contains(byte)).next();
        argument.starts_with(b"[") || word.is_some_and(super::tokens::is_printed_value)
    })
}

/// What a call says beside its values.
#[derive(Clone, PartialEq)]
struct PrintedCall {
    is_torch: bool,
    dtype: Option<DType>,
    shape: Option<Dims>,
}

/// Passes over a call. Also gives where its values begin and end.
fn read_call(text: &Text, scanner: &mut Scanner) -> Result<(PrintedCall, usize, usize)> {
    let head = scanner.bytes(scanner.at..scanner.at + LONGEST_OPENING)?;
    let Some(opening) = Opening::of(&head) else {
        let problem = format!("expected another array, found {}", quoted(&head));
        return Err(text.error_at(scanner.at, problem));
    };
    scanner.at += opening.len;
    let start = scanner.at;
    let mut pass_to = |ends: &[u8]| {
        let mut depth = 0usize;
        let end = scanner.advance_to(|byte| {
            let is_end = depth == 0 && ends.contains(&byte);
            depth += usize::from(matches!(byte, b'[' | b'('));
            depth = depth.saturating_sub(matches!(byte, b']' | b')').into());
            is_end
        })?;
        let cut_short = || text.error_at(text.len(), "the text is cut short: expected ')'");
        end.map(|_| scanner.at).ok_or_else(cut_short)
    };
    let (end, closing) = (pass_to(b",)")?, pass_to(b")")?);
    let keywords = scanner.bytes(end..closing.min(end + LONGEST_KEYWORDS))?;
    scanner.at += 1;
    let keywords = String::from_utf8_lossy(&keywords);
    let value_of = |keyword: &str| Some(keywords.split_once(keyword)?.1);
    let fault = |problem: &str| text.error_at(end, shown(problem));
    let dtype = value_of("dtype=").map(|rest| {
        let name = rest.split(',').next().unwrap_or_default();
        dtype_named(name.trim().trim_matches(['\'', '"'])).map_err(|why| fault(&why.to_string()))
    });
    let shape = value_of("shape=(").or(value_of("size=(")).map(|rest| {
        let lengths = rest.split(')').next().unwrap_or_default();
        let lengths = lengths.split_terminator(',').map(|len| len.trim().parse());
        (lengths.collect::<Result<Dims, _>>()).map_err(|_| fault("expected a shape such as (2, 3)"))
    });
    // In `array([1], [2])` or `array(1, 2)`, values would go unread.
    let first = keywords.trim_start_matches([',', ' ', '\r', '\n']);
    if !first.is_empty() && !first.starts_with(char::is_alphabetic) {
        let found = quoted(first.as_bytes());
        return Err(fault(&format!(
            "expected a keyword such as dtype=, found {found}"
        )));
    }
    let call = PrintedCall {
        is_torch: opening.is_torch,
        dtype: dtype.transpose()?.or(opening.dtype),
        shape: shape.transpose()?,
    };
    Ok((call, start, end))
}

/// Reads a text that holds nothing but printed arrays.
pub fn read(engine: &Engine, text: &Text, read_as: Option<DType>) -> Result<Value> {
    let mut scanner = Scanner::new(&text.bytes, 0);
    scanner.peek_word()?;
    let is_bare = !is_call(&scanner.bytes(scanner.at..scanner.at + HEAD)?);
    let (call, start, end) = match is_bare {
        true => (None, 0, text.len()),
        false => {
            read_call(text, &mut scanner).map(|(call, start, end)| (Some(call), start, end))?
        }
    };
    // Every complex value is printed with its imaginary part.
    let head = text.bytes.read_vec(start..end.min(start + HEAD))?;
    let has_imaginary = head
        .windows(2)
        .any(|pair| pair[1] == b'j' && pair[0] != b'b');
    // PyTorch names every dtype but its defaults.
    let is_torch = call.as_ref().is_some_and(|call| call.is_torch);
    let complex = if is_torch { DType::C64 } else { DType::C128 };
    let named = call.as_ref().and_then(|call| call.dtype);
    let dtype = named.or(read_as).or(has_imaginary.then_some(complex));
    let grammar = match dtype {
        Some(dtype) if dtype.kind() == Kind::Complex => Grammar::PrintedComplex,
        Some(dtype) if has_imaginary => {
            fail!("{} holds complex values, which {dtype} cannot", text.name)
        }
        _ => Grammar::Printed,
    };
    let read_in = |dtype: Option<DType>| {
        let (whole, call) = (text.clone(), call.clone());
        read_value(engine, &text.name, dtype, false, move |engine, target| {
            read_arrays(engine, &whole, call.as_ref(), grammar, target)
        })
    };
    let value = read_in(dtype)?;
    match is_torch && dtype.is_none() && value.tensor.dtype() == DType::F64 {
        true => read_in(Some(DType::F32)),
        false => Ok(value),
    }
}

/// `first` is the call that every array must repeat, unless they are bare.
fn read_arrays(
    engine: &Engine,
    text: &Text,
    first: Option<&PrintedCall>,
    grammar: Grammar,
    target: ParseTarget,
) -> Result<Attempt<Parsed>> {
    let mut scanner = Scanner::new(&text.bytes, 0);
    let (mut values, mut rounded, mut arrays) = (Scratch::new(), None, 0);
    let mut first_shape = None;
    while scanner.peek_word()?.is_some() {
        let (call, start, end) = match first {
            Some(_) => read_call(text, &mut scanner).map(|(call, a, b)| (Some(call), a, b))?,
            None => (
                None,
                std::mem::replace(&mut scanner.at, text.len()),
                text.len(),
            ),
        };
        let (part, until) = (text.up_to(end), Until::EndOfText);
        let body = match read_body(engine, &part, start, grammar, until, target, &mut values)? {
            Attempt::Retry(wider) => return Ok(Attempt::Retry(wider)),
            Attempt::Done(body) => body,
        };
        let shape = first_shape.get_or_insert_with(|| body.shape.clone());
        if call.as_ref() != first || body.shape != *shape {
            let problem = "to be stacked, this array must have the dtype and shape of the first";
            return Err(text.error_at(start, problem));
        }
        arrays += body.top_level_values;
        rounded = rounded.or(body.rounded);
    }
    let mut shape = first_shape.unwrap_or_default();
    if let Some(stated) = first.and_then(|call| call.shape.as_ref()) {
        let parts = usize::from(grammar == Grammar::PrintedComplex && !shape.contains(&0));
        let found = &shape[..shape.len() - parts];
        if found.contains(&0) && stated.contains(&0) {
            shape = stated.clone();
        } else if found != &stated[..] {
            let (name, stated, found) = (&text.name, listed(stated), listed(found));
            fail!("{name}: the shape is given as {stated}, but the values have shape {found}");
        }
    }
    Ok(Attempt::Done(Parsed {
        shape: Lines::IfSeveral.stacked(arrays, &shape),
        values,
        rounded,
    }))
}
