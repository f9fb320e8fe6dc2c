//! What MATLAB 7.3 means by the datasets and groups that it writes, which their attributes say.

use crate::dtype::DType;
use crate::labels::{Attribute, Attributes};

/// What a variable is, where that is more than the numbers that are stored.
pub enum MatlabClass {
    /// An array without elements, which is stored as the list of its lengths.
    Empty(DType),
    /// Text, as UTF-16.
    Characters,
    /// Something of this name that is not read.
    Other(&'static str),
}

/// Whether a file begins with MATLAB's header, whose text may name any version.
pub fn has_header(head: &[u8]) -> bool {
    matches!(head.get(124..128), Some(b"\0\x02IM" | b"\x02\0MI"))
}

impl MatlabClass {
    /// `None` for plain numbers, for a struct, and for whatever MATLAB did not write.
    pub fn of(attributes: &Attributes) -> Option<Self> {
        use DType::*;
        let class = attributes.text("MATLAB_class")?;
        let has = |name| attributes.get(name).is_some();
        let is_set = |name| match attributes.get(name) {
            Some(Attribute::Numbers(_, flags)) => flags.iter().any(|it| it.real() != 0.0),
            _ => false,
        };
        Some(match class {
            _ if has("MATLAB_sparse") => Self::Other("a sparse matrix of MATLAB"),
            _ if is_set("MATLAB_empty") => Self::Empty(match class {
                "single" => F32,
                "logical" => U8,
                "char" => U16,
                integer => DType::all().find(|it| it.name() == integer).unwrap_or(F64),
            }),
            _ if has("MATLAB_object_decode") => Self::Other("an object of MATLAB"),
            "char" => Self::Characters,
            _ => return None,
        })
    }
}
