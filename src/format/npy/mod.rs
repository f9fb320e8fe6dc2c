//! NumPy's `.npy`.

mod code;
mod edit;
mod header;

pub use self::code::parse_code;
use self::code::unsupported_name;
pub use self::edit::Editable;
#[cfg(fuzzing)]
pub use self::header::parse_header;
use self::header::{Description, describe};
pub use self::header::{MAGIC, header};
use super::bytes::Bytes;
use super::{Declaration, Entry, Verbatim};
use crate::engine::{Declared, Engine, Leftover};
use crate::error::{Result, error};

/// `member_size` is the length that an archive states for these bytes.
pub(super) fn read(
    engine: &Engine,
    name: &str,
    mut bytes: Bytes,
    member_size: Option<usize>,
) -> Result<Entry> {
    let Description {
        element,
        layout,
        header_bytes,
    } = describe(name, &mut bytes)?;
    let (dtype, order) = match element {
        Ok(element) => element,
        Err(code) => {
            let why = error!(
                Unsupported,
                "{name} holds {}, which tensor cannot compute on",
                unsupported_name(&code)
            );
            let size = member_size.map(|size| size.saturating_sub(header_bytes));
            bytes.skip(name, header_bytes)?;
            let data = size
                .filter(|_| code != "record" && layout.is_contiguous())
                .and_then(|size| {
                    let declaration = Declaration::Npy(format!("'{code}'"));
                    Verbatim::of(engine, name, bytes, size, declaration)
                });
            return Ok(Entry::Unsupported {
                dtype: code,
                shape: layout.shape().into(),
                bytes: size,
                why,
                data,
            });
        }
    };
    let inflated = member_size.filter(|_| !matches!(bytes, Bytes::Stored(_)));
    let leftover = if inflated.is_some() {
        Leftover::Error
    } else {
        Leftover::Note
    };
    let declared = Declared {
        name: name.into(),
        dtype,
        order,
        layout,
        leftover,
    };
    if let Some(size) = inflated {
        declared.check_size(engine, size.saturating_sub(header_bytes))?;
    }
    bytes.skip(name, header_bytes)?;
    Ok(Entry::Value(bytes.into_tensor(engine, declared)?.into()))
}
