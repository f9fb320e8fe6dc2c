//! One array of a file, which may be of a dtype that can only be listed, compared and copied.

use super::bytes::{Bytes, Rereadable};
use crate::dtype::{ByteOrder, DType, Kind};
use crate::engine::Engine;
use crate::error::{Error, Result, error};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::layout::Layout;
use crate::storage::{Declared, Leftover};

/// An array as its header describes it.
#[derive(Clone)]
pub enum Entry {
    Value(Value),
    /// Of a dtype that cannot be computed on.
    Unsupported {
        dtype: String,
        shape: Vec<usize>,
        bytes: Option<usize>,
        /// The error for a command that needs the values.
        why: Error,
        /// `None` where the header does not say how long the data is, or it is not all there.
        data: Option<Verbatim>,
    },
}

impl Entry {
    /// A file of `len` bytes, in an archive or a folder, that cannot be read as an array.
    pub(super) fn of_other_file(
        engine: &Engine,
        name: &str,
        bytes: Bytes,
        len: usize,
        why: Error,
    ) -> Self {
        Self::Unsupported {
            dtype: "bytes".into(),
            shape: vec![len],
            bytes: Some(len),
            why,
            data: Verbatim::of(engine, name, bytes, len, Declaration::File).ok(),
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Value(value) => value.tensor.shape(),
            Self::Unsupported { shape, .. } => shape,
        }
    }

    /// Strings of `width` bytes each, padded with zeros. They can be compared, and copied as NumPy's.
    pub(super) fn of_strings(name: &str, shape: &[usize], width: usize, bytes: Tensor) -> Self {
        let code = format!("|S{width}");
        Self::Unsupported {
            shape: shape.into(),
            bytes: Some(bytes.count()),
            why: error!(
                Unsupported,
                "{name} holds strings, which tensor cannot compute on; --exclude leaves it out"
            ),
            data: Some(Verbatim {
                bytes: bytes.reshaped(&[bytes.count()]),
                declaration: Declaration::Npy(format!("'{code}'")),
                records: None,
            }),
            dtype: code,
        }
    }

    /// An array that can only be listed.
    pub(super) fn unreadable(dtype: String, shape: Vec<usize>, why: Error) -> Self {
        Self::Unsupported {
            dtype,
            shape,
            bytes: None,
            why,
            data: None,
        }
    }

    /// Whether the elements are floats, even of a width that cannot be computed on.
    pub fn holds_floats(&self) -> bool {
        match self {
            Self::Value(value) => value.tensor.dtype().kind() == Kind::Float,
            // NumPy's long doubles, and the narrow floats of safetensors.
            Self::Unsupported { dtype, .. } => dtype
                .trim_start_matches(['<', '>', '=', '|'])
                .starts_with(['f', 'g', 'F']),
        }
    }

    /// Whether the elements are strings, dates or records, which have no range or mean.
    pub fn holds_no_numbers(&self) -> bool {
        let Self::Unsupported { dtype, data, .. } = self else {
            return false;
        };
        let code = dtype.trim_start_matches(['<', '>', '=', '|']);
        let is_sized = code
            .get(1..2)
            .is_some_and(|next| next.parse::<u8>().is_ok());
        let lowercase = dtype.to_lowercase();
        (is_sized && code.starts_with(['U', 'S', 'a', 'M', 'm']))
            || ["string", "record", "struct", "utf"]
                .iter()
                .any(|word| lowercase.contains(word))
            || data
                .as_ref()
                .is_some_and(|data| data.declaration == Declaration::File)
    }

    /// The entry, unless its elements cannot even be compared. A verdict must not go by its header
    /// alone, which may be incomplete too.
    pub fn readable(self) -> Result<Self> {
        match self {
            Self::Unsupported {
                data: None, why, ..
            } => Err(why),
            entry => Ok(entry),
        }
    }

    /// Whether reading it is too little work to share among threads.
    pub fn is_small(&self) -> bool {
        match self {
            Self::Value(value) => value.tensor.is_small(),
            Self::Unsupported { data, .. } => data.iter().all(|data| data.bytes.is_small()),
        }
    }

    /// The values, for a command that computes on them.
    pub fn value(self) -> Result<Value> {
        match self {
            Self::Value(value) => Ok(value),
            Self::Unsupported { why, .. } => Err(why),
        }
    }
}

/// Elements that are not understood. Two arrays are the same if their shapes, declarations and
/// bytes are.
#[derive(Clone)]
pub struct Verbatim {
    /// `uint8` of rank 1: the elements' bytes, in row-major order.
    pub bytes: Tensor,
    pub declaration: Declaration,
    /// For a record array, its whole `.npy` file, from which a field can be read.
    pub(super) records: Option<Rereadable>,
}

/// What a format says about such elements, in full, so that it can say it again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Declaration {
    /// The `descr` of an `.npy` header, as a Python literal.
    Npy(String),
    Safetensors(safetensors::Dtype),
    /// A file that is no array at all.
    File,
}

impl Verbatim {
    /// From `len` bytes that are in row-major order already.
    pub(super) fn of(
        engine: &Engine,
        name: &str,
        bytes: Bytes,
        len: usize,
        declaration: Declaration,
    ) -> Result<Self> {
        Self::followed_by(engine, name, bytes, (len, Leftover::Error), declaration)
    }

    /// From the first `len` of some bytes. `leftover` is what any more deserve.
    pub(super) fn followed_by(
        engine: &Engine,
        name: &str,
        bytes: Bytes,
        (len, leftover): (usize, Leftover),
        declaration: Declaration,
    ) -> Result<Self> {
        let declared = Declared {
            name: name.into(),
            dtype: DType::U8,
            order: ByteOrder::Little,
            layout: Layout::contiguous(&[len]),
            leftover,
        };
        let bytes = bytes.into_tensor(engine, declared)?;
        Ok(Self {
            bytes,
            declaration,
            records: None,
        })
    }
}
