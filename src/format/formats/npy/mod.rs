//! NumPy's `.npy`: a header that is a Python dict, and then the elements.

mod code;
mod descr;
mod edit;
mod field;
mod header;
mod literal;
mod read;

pub use self::code::parse_code;
#[cfg(fuzzing)]
pub use self::descr::item_size;
pub use self::edit::Editable;
pub use self::field::read as read_field;
#[cfg(fuzzing)]
pub use self::header::parse_header;
pub use self::header::{MAGIC, header};
pub use self::read::{read, read_elements};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::output::sink::Sink;
use crate::format::{Declaration, Entry};
use crate::graph::Tensor;

/// The header of the file that holds an entry, and what follows it.
pub fn encode(entry: Entry) -> Result<(Vec<u8>, Tensor)> {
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

/// Writes a tensor as `np.save` would, to the byte. Fails for a dtype that NumPy has no code for.
pub fn write(engine: &Engine, sink: &mut Sink, tensor: &Tensor) -> Result<()> {
    sink.put_file(engine, &header_of(tensor)?, tensor)
}
