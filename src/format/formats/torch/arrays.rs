//! NumPy arrays inside a pickle. Their elements lie in the pickle itself, as bytes or, under
//! protocol 2, as text with a character for each byte.

use super::pickle::{Id, Pickle, PickleCall, PickleObject};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::Entry;
use crate::format::files::bytes::Bytes;
use crate::format::formats::npy;
use crate::layout::Dims;
use crate::storage::{Scratch, Storage};

/// Bytes of text that are decoded at a time.
const DECODED_BYTES: usize = 64 << 10;

/// A NumPy array whose elements have a fixed size.
pub struct PickledArray {
    /// NumPy's code for the dtype, such as `<f4`.
    code: String,
    shape: Dims,
    is_fortran: bool,
    elements: Storage,
    /// Whether `elements` is UTF-8 that has a character for each byte.
    is_text: bool,
}

/// The kind of array that a call of this function of NumPy's, or of a like library, rebuilds.
pub fn kind_of_array(module: &str, function: &str) -> Option<&'static str> {
    let package = module.split('.').next()?;
    match (package, function) {
        ("numpy", "_reconstruct" | "_frombuffer") => Some("NumPy object, date or record"),
        ("numpy", "_mareconstruct" | "_mrreconstruct") => Some("NumPy masked"),
        ("jax", "_reconstruct_array" | "reconstruct_device_array") => Some("JAX"),
        ("array", "array" | "_array_reconstructor") => Some("Python array.array"),
        _ => None,
    }
}

impl PickledArray {
    /// The array that a call rebuilds, if its elements are numbers or strings.
    pub fn of(pickle: &Pickle, call: &PickleCall) -> Option<Self> {
        let (shape, dtype, is_fortran, data) = match pickle.global(call.callee)?.1 {
            "_reconstruct" => match *pickle.sequence(call.state?)? {
                [.., shape, dtype, order, data] => (shape, dtype, pickle.flag(order)?, data),
                _ => return None,
            },
            "_frombuffer" => match *pickle.sequence(call.arguments)? {
                [data, dtype, shape, order] => (shape, dtype, pickle.text(order)? == "F", data),
                _ => return None,
            },
            _ => return None,
        };
        let (data, is_text) = match pickle.call(data) {
            Some(call) => match pickle.global(call.callee)? {
                ("_codecs", "encode") => (Some(*pickle.sequence(call.arguments)?.first()?), true),
                // This is how no bytes at all are pickled.
                (_, "bytes") => (None, false),
                _ => return None,
            },
            None => (Some(data), false),
        };
        let elements = match data.map(|data| &pickle[data]) {
            Some(PickleObject::Text(text, start)) => pickle.source.part(*start..start + text.len()),
            Some(PickleObject::Span(range)) => pickle.source.part(range.clone()),
            Some(_) => return None,
            None => Storage::small(Vec::new()),
        };
        Some(Self {
            code: dtype_code(pickle, dtype)?,
            shape: pickle.sizes(shape)?,
            is_fortran,
            elements,
            is_text,
        })
    }

    /// The bytes of memory that the description takes. The elements stay in the file.
    pub fn held_bytes(&self) -> usize {
        self.code.len() + size_of_val(&self.shape[..])
    }

    /// Reads the array. `label` names it in messages.
    pub fn load(&self, engine: &Engine, label: &str) -> Result<Entry> {
        let elements = match self.is_text {
            true => bytes_of_latin_1(engine, label, &self.elements)?,
            false => self.elements.clone(),
        };
        let arrangement = (&self.shape[..], self.is_fortran);
        npy::read_elements(
            engine,
            label,
            &self.code,
            arrangement,
            Bytes::Stored(elements),
        )
    }
}

/// The code of a pickled `numpy.dtype` of numbers or strings, with its byte order.
fn dtype_code(pickle: &Pickle, dtype: Id) -> Option<String> {
    let call = pickle.call(dtype)?;
    let name = pickle.text(*pickle.sequence(call.arguments)?.first()?)?;
    let order = pickle.text(*pickle.sequence(call.state?)?.get(1)?)?;
    let size = name.strip_prefix(['b', 'i', 'u', 'f', 'c', 'S', 'U'])?;
    let is_sound = size.parse::<u32>().is_ok() && matches!(order, "<" | ">" | "|");
    is_sound.then(|| format!("{order}{name}"))
}

/// The bytes whose values are the code points of a text in UTF-8.
fn bytes_of_latin_1(engine: &Engine, label: &str, text: &Storage) -> Result<Storage> {
    let (mut bytes, mut lead) = (Scratch::new(), None);
    for start in (0..text.len()).step_by(DECODED_BYTES) {
        let mut decoded = Vec::with_capacity(DECODED_BYTES);
        for byte in text.read_vec(start..start + DECODED_BYTES)? {
            match (lead.take(), byte) {
                (None, ..0x80) => decoded.push(byte),
                (None, 0xc2 | 0xc3) => lead = Some(byte),
                (Some(lead), 0x80..0xc0) => decoded.push(lead << 6 | byte & 0x3f),
                _ => fail!(Damaged, "{label} is damaged: its elements are no bytes"),
            }
        }
        bytes.append(engine, &decoded)?;
    }
    bytes.into_storage(engine)
}
