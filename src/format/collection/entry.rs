//! One array of a file, which may be of a dtype that can only be listed, compared and copied.

use crate::dtype::{ByteOrder, DType, Kind};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error};
use crate::format::files::bytes::{Bytes, Rereadable};
use crate::graph::Tensor;
use crate::labels::{Array, Labels};
use crate::layout::{Layout, check_shape};
use crate::storage::{Declared, Leftover};

/// An array as its header describes it.
#[derive(Clone)]
pub enum Entry {
    Array(Array),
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
    pub fn of_other_file(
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

    /// The shape that the header gives, which is known even if the values cannot be read.
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Array(array) => array.tensor.shape(),
            Self::Unsupported { shape, .. } => shape,
        }
    }

    /// Strings of `width` bytes each, padded with zeros.
    pub fn of_strings(name: &str, shape: &[usize], width: usize, bytes: Tensor) -> Self {
        let bytes = bytes.reshaped(&[shape, &[width]].concat());
        Self::of_array(name, Array::of_string_bytes(bytes, Labels::default()))
    }

    /// An array of numbers, or one of strings, which can be compared and copied as NumPy's.
    /// `name` is for the error of a step that would compute on strings.
    pub fn of_array(name: &str, array: Array) -> Self {
        let bytes = &array.tensor;
        let Some(width) = bytes.shape().last().filter(|_| array.labels().is_text) else {
            return Self::Array(array);
        };
        let code = format!("|S{width}");
        Self::Unsupported {
            shape: array.shape().into(),
            bytes: Some(bytes.count()),
            why: error!(
                Unsupported,
                "{name} holds strings, which tensor cannot compute on; --exclude leaves it out"
            ),
            data: Some(Verbatim {
                bytes: bytes.reshaped(&[bytes.count()]),
                declaration: Declaration::Npy(format!("'{code}'")),
                records: None,
                strings: Some(array.into()),
            }),
            dtype: code,
        }
    }

    /// The array of numbers or of strings, if the entry is either.
    pub fn any_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            Self::Unsupported { data, .. } => data.as_ref()?.strings.as_deref(),
        }
    }

    /// The array, for an output that can hold strings too.
    pub fn array_or_text(self) -> Result<Array> {
        self.any_array().cloned().map_or_else(|| self.array(), Ok)
    }

    /// The entry after a change to the labels of its numbers or strings. Any other stays as it is.
    pub fn relabelled(self, name: &str, change: impl FnOnce(Array) -> Array) -> Self {
        match self {
            Self::Array(array) => Self::Array(change(array)),
            other => other
                .any_array()
                .cloned()
                .map_or(other, |strings| Self::of_array(name, change(strings))),
        }
    }

    /// An array that can only be listed.
    pub fn unreadable(dtype: String, shape: Vec<usize>, why: Error) -> Self {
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
            Self::Array(array) => array.tensor.dtype().kind() == Kind::Float,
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
            Self::Array(array) => array.tensor.is_small(),
            Self::Unsupported { data, .. } => data.iter().all(|data| data.bytes.is_small()),
        }
    }

    /// The array, for a command that computes on its values.
    pub fn array(self) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array),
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
    pub records: Option<Rereadable>,
    /// For strings, the same bytes with their labels.
    pub strings: Option<Box<Array>>,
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
    /// Takes exactly `len` bytes, which are in row-major order already.
    pub fn of(
        engine: &Engine,
        name: &str,
        bytes: Bytes,
        len: usize,
        declaration: Declaration,
    ) -> Result<Self> {
        Self::followed_by(engine, name, bytes, (len, Leftover::Error), declaration)
    }

    /// Takes the first `len` of some bytes. `leftover` is what any more deserve.
    pub fn followed_by(
        engine: &Engine,
        name: &str,
        bytes: Bytes,
        (len, leftover): (usize, Leftover),
        declaration: Declaration,
    ) -> Result<Self> {
        check_shape(&[len]).about(name)?;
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
            strings: None,
        })
    }
}
