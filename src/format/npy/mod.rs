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
pub(super) use self::read::read;
#[cfg(fuzzing)]
pub use self::{descr::item_size, header::parse_header};
use super::{Declaration, Entry};
use crate::error::Result;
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
    let tensor = entry.value()?.tensor;
    Ok((header(tensor.dtype(), tensor.shape()), tensor))
}
