//! NumPy's `.npy`: a header that is a Python dict, and then the elements.

mod code;
mod descr;
mod edit;
mod field;
mod header;
mod literal;
mod read;

pub use self::code::parse_code;
pub use self::edit::Editable;
pub(super) use self::field::read as read_field;
pub use self::header::{MAGIC, header};
pub(super) use self::read::{read, read_elements};
#[cfg(fuzzing)]
pub use self::{descr::item_size, header::parse_header};
use super::sink::Sink;
use super::{Declaration, Entry};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;

/// The header of the file that holds an entry, and what follows it.
pub(super) fn encode(entry: Entry) -> Result<(Vec<u8>, Tensor)> {
    if let Entry::Unsupported {
        shape,
        data: Some(data),
        ..
    } = &entry
        && let Declaration::Npy(descr) = &data.declaration
    {
        return Ok((header::header_for(descr, shape), data.bytes.clone()));
    }
    let tensor = entry.array()?.tensor;
    Ok((header_of(&tensor)?, tensor))
}

fn header_of(tensor: &Tensor) -> Result<Vec<u8>> {
    let dtype = tensor.dtype();
    if dtype.code().is_none() {
        fail!(
            Unsupported,
            ".npy has no name for {dtype}; add 'then cast float16', which loses nothing, or write .safetensors"
        );
    }
    Ok(header(dtype, tensor.shape()))
}

pub(super) fn write(engine: &Engine, sink: &mut Sink, tensor: &Tensor) -> Result<()> {
    sink.put_file(engine, &header_of(tensor)?, tensor)
}
