//! The header of an `.npy` file, read as `np.load` reads it and written as `np.save` writes it.

use ndarray_npy::npy::header::{Header, ReadHeaderError};

use super::code::parse_code;
use crate::dtype::{ByteOrder, DType};
use crate::error::{About, Result, error, fail};
use crate::format::bytes::Bytes;
use crate::layout::{Layout, MAX_RANK, check_shape};
use crate::phrases::{quoted, shown};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own default refuses headers over 10,000 bytes.
const LONGEST_HEADER: usize = 1 << 20;
/// Of a header without its padding. One of rank 64 has under 1,500 bytes.
const LONGEST_DICT: usize = 4 << 10;

/// What a header says, whether or not we can compute on it.
pub struct Description {
    /// The code, if it names no dtype of ours.
    pub element: Result<(DType, ByteOrder), String>,
    pub layout: Layout,
    pub header_bytes: usize,
}

pub fn describe(name: &str, bytes: &mut Bytes) -> Result<Description> {
    let start = bytes.peek(name, 12)?;
    let (prefix, length) = match start.strip_prefix(MAGIC) {
        None => fail!(
            Damaged,
            "{name} is not an .npy file: it begins with {}, not with the signature",
            quoted(&start)
        ),
        Some(&[1, 0, a, b, ..]) => (10, u16::from_le_bytes([a, b]).into()),
        Some(&[2 | 3, 0, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        Some(&[major, minor, _, _, _, _]) => {
            fail!(
                Unsupported,
                "{name} has .npy version {major}.{minor}; 1.0, 2.0 and 3.0 are known"
            )
        }
        Some(_) => fail!(Damaged, "{name} is cut short in its header"),
    };
    if length > LONGEST_HEADER {
        fail!(
            Limit,
            "{name} claims a header of {length} bytes; the limit is {LONGEST_HEADER}"
        );
    }
    let header = bytes.peek(name, prefix + length)?;
    if header.len() < prefix + length {
        fail!(
            Damaged,
            "{name} is cut short in its header: it needs {} bytes, found {}",
            prefix + length,
            header.len()
        );
    }
    let (code, fortran, shape) =
        parse_header(&header[prefix..]).about(format_args!("{name} has a damaged header"))?;
    check_shape(&shape).about(name)?;
    let layout = if fortran {
        Layout::fortran(&shape)
    } else {
        Layout::contiguous(&shape)
    };
    Ok(Description {
        element: parse_code(&code).ok_or(code),
        layout,
        header_bytes: header.len(),
    })
}

/// The dtype's code, whether the order is Fortran's, and the shape.
pub fn parse_header(text: &[u8]) -> Result<(String, bool, Vec<usize>)> {
    let dict = tidy(text)?;
    let file = [
        MAGIC,
        &[3, 0],
        &(dict.len() as u32 + 1).to_le_bytes(),
        dict.as_bytes(),
        b"\n",
    ]
    .concat();
    let header = Header::from_reader(&mut &file[..]).map_err(|error| {
        let detail = match error {
            ReadHeaderError::Parse(error) => error.to_string(),
            ReadHeaderError::Io(error) => error.to_string(),
        };
        // The parser's syntax errors are drawings of several lines.
        let detail = if detail.contains('\n') {
            "it is not a Python dict"
        } else {
            &detail
        };
        error!(Damaged, "{} ({})", shown(detail), quoted(dict.as_bytes()))
    })?;
    let code = header
        .type_descriptor
        .as_string()
        .cloned()
        .unwrap_or_else(|| "record".into());
    Ok((code, header.layout.is_fortran(), header.shape))
}

/// Brings a header to a form that the parser accepts and finishes quickly: it is exponential in the
/// depth of brackets, and knows neither comments nor Python 2's `3L` and `u''`. The fields of a
/// record are of no use to us, and go.
fn tidy(text: &[u8]) -> Result<String> {
    let (mut dict, mut depth, mut lists) = (String::new(), 0usize, 0usize);
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let (before, hidden) = (dict.len(), lists > 0);
        match byte {
            b'\'' | b'"' => {
                dict.push(byte.into());
                while let Some(next) = bytes.next() {
                    dict.push(next.into());
                    match next {
                        b'\\' => dict.extend(bytes.next().map(char::from)),
                        _ if next == byte => break,
                        _ => {}
                    }
                }
            }
            b'#' => while bytes.next_if(|&next| next != b'\n').is_some() {},
            b'L' | b'l' if dict.ends_with(|c: char| c.is_ascii_digit()) => {}
            b'u' | b'U' if matches!(bytes.peek(), Some(b'\'' | b'"')) => {}
            _ if byte.is_ascii_whitespace() || byte == 0 => {
                // Only between two words does a space mean anything.
                if dict.ends_with(char::is_alphanumeric)
                    && bytes.peek().is_some_and(u8::is_ascii_alphanumeric)
                {
                    dict.push(' ');
                }
            }
            _ => dict.push(byte.into()),
        }
        match byte {
            b'[' if hidden || dict.ends_with("descr':[") || dict.ends_with("descr\":[") => {
                lists += 1
            }
            b']' if hidden => lists -= 1,
            b'(' | b'[' | b'{' if !hidden => depth += 1,
            b')' | b']' | b'}' if !hidden => depth = depth.saturating_sub(1),
            _ => {}
        }
        if hidden && lists > 0 {
            dict.truncate(before);
        }
        if depth > 3 || dict.len() > LONGEST_DICT {
            fail!(
                Limit,
                "it is nested too deeply, or too long for a shape of rank {MAX_RANK}"
            );
        }
    }
    Ok(dict)
}

/// The header that `np.save` writes, to the byte.
pub fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    const ALIGNMENT: usize = 64;
    // NumPy leaves room for the first length to grow to this many digits.
    const GROWTH_DIGITS: usize = 21;
    let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
    let (order, comma) = (
        if dtype.width() == 1 { '|' } else { '<' },
        if shape.len() == 1 { "," } else { "" },
    );
    let mut dict = format!(
        "{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({}{comma}), }}",
        dtype.code(),
        lengths.join(", ")
    );
    dict += &" ".repeat(
        lengths
            .first()
            .map_or(0, |first| GROWTH_DIGITS - first.len()),
    );
    dict += &" ".repeat(ALIGNMENT - (MAGIC.len() + 4 + dict.len() + 1) % ALIGNMENT);
    [
        MAGIC,
        &[1, 0],
        &(dict.len() as u16 + 1).to_le_bytes(),
        dict.as_bytes(),
        b"\n",
    ]
    .concat()
}
