//! The header of an `.npy` file, read as `np.load` reads it and written as `np.save` writes it.

use std::cell::RefCell;

use super::literal::Literal;
use crate::dtype::DType;
use crate::error::{About, Result, fail};
use crate::format::files::bytes::Bytes;
use crate::layout::{Layout, check_shape};
use crate::phrases::quoted;

/// What every `.npy` file begins with.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own default refuses headers over 10,000 bytes.
const LONGEST_HEADER: usize = 1 << 20;

/// What a header says, whether or not we can compute on it.
#[derive(Clone)]
pub struct NpyDescription {
    pub descr: Literal,
    pub layout: Layout,
    pub header_bytes: usize,
}

impl NpyDescription {
    /// NumPy's code for the dtype, or `record`.
    pub fn code(&self) -> &str {
        match &self.descr {
            Literal::Text(code) => code,
            _ => "record",
        }
    }
}

/// Reads the header at the front of `bytes`, which stays there.
pub fn describe(name: &str, bytes: &mut Bytes) -> Result<NpyDescription> {
    thread_local! {
        /// The members of a collection often have one header, and parsing it is much of what a
        /// small one costs.
        static LATEST: RefCell<Option<(Vec<u8>, NpyDescription)>> = const { RefCell::new(None) };
    }
    let header = header_bytes(name, bytes)?;
    LATEST.with_borrow_mut(|latest| match latest {
        Some((known, description)) if *known == header => Ok(description.clone()),
        _ => {
            let description = parse(name, &header)?;
            *latest = Some((header, description.clone()));
            Ok(description)
        }
    })
}

/// The whole header, from its signature on.
fn header_bytes(name: &str, bytes: &mut Bytes) -> Result<Vec<u8>> {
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
    Ok(header)
}

fn parse(name: &str, header: &[u8]) -> Result<NpyDescription> {
    let latin_1 = |text: &[u8]| text.iter().copied().map(char::from).collect();
    let text = match header[MAGIC.len()] {
        1 => latin_1(&header[10..]),
        2 => latin_1(&header[12..]),
        _ => String::from_utf8_lossy(&header[12..]).into_owned(),
    };
    let (descr, fortran, shape) = parse_header(&text).about(format_args!(
        "{name} has a damaged header ({})",
        quoted(text.trim_end().as_bytes())
    ))?;
    check_shape(&shape).about(name)?;
    let layout = if fortran {
        Layout::fortran(&shape)
    } else {
        Layout::contiguous(&shape)
    };
    Ok(NpyDescription {
        descr,
        layout,
        header_bytes: header.len(),
    })
}

/// Parses a header's dict to the dtype, whether the order is Fortran's, and the shape.
pub fn parse_header(text: &str) -> Result<(Literal, bool, Vec<usize>)> {
    let Literal::Dict(pairs) = Literal::parse(text)? else {
        fail!(Damaged, "it is not a Python dict");
    };
    let (mut descr, mut fortran, mut shape) = (None, None, None);
    for (key, value) in pairs {
        match (&key, value) {
            (Literal::Text(key), value) if key == "descr" => descr = Some(value),
            (Literal::Text(key), Literal::Bool(truth)) if key == "fortran_order" => {
                fortran = Some(truth)
            }
            (Literal::Text(key), value) if key == "shape" && value.shape().is_some() => {
                shape = value.shape()
            }
            (_, value) => {
                let pair = quoted(format!("{key}: {value}").as_bytes());
                fail!(
                    Damaged,
                    "{pair} is not a dtype, an order or a tuple of lengths"
                )
            }
        }
    }
    match (descr, fortran, shape) {
        (Some(descr), Some(fortran), Some(shape)) => Ok((descr, fortran, shape)),
        _ => fail!(
            Damaged,
            "it needs the keys 'descr', 'fortran_order' and 'shape'"
        ),
    }
}

/// The header that `np.save` writes, to the byte. A dtype that NumPy has no code for goes by its
/// name, which serves a hash but no file.
pub fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    let order = if dtype.width() == 1 { '|' } else { '<' };
    header_for(
        &format!("'{order}{}'", dtype.code().unwrap_or(dtype.name())),
        shape,
    )
}

/// The header that `np.save` writes for any `descr`, in the lowest version that holds it.
pub fn header_for(descr: &str, shape: &[usize]) -> Vec<u8> {
    const ALIGNMENT: usize = 64;
    // NumPy leaves room for the first length to grow to this many digits.
    const GROWTH_DIGITS: usize = 21;
    let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
    let comma = if shape.len() == 1 { "," } else { "" };
    let mut dict = format!(
        "{{'descr': {descr}, 'fortran_order': False, 'shape': ({}{comma}), }}",
        lengths.join(", ")
    );
    dict += &" ".repeat(
        lengths
            .first()
            .map_or(0, |first| GROWTH_DIGITS - first.len()),
    );
    let latin_1: Option<Vec<u8>> = dict.chars().map(|c| c.try_into().ok()).collect();
    let (version, length_bytes, mut text) = match latin_1 {
        Some(text) if text.len() + ALIGNMENT < u16::MAX.into() => (1, 2, text),
        Some(text) => (2, 4, text),
        None => (3, 4, dict.into_bytes()),
    };
    let unpadded = MAGIC.len() + 2 + length_bytes + text.len() + 1;
    text.resize(text.len() + ALIGNMENT - unpadded % ALIGNMENT, b' ');
    text.push(b'\n');
    [
        MAGIC,
        &[version, 0],
        &text.len().to_le_bytes()[..length_bytes],
        &text,
    ]
    .concat()
}
