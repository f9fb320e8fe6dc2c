//! What a safetensors header holds, for the reader and the writer alike.

use std::ops::Range;
use std::sync::LazyLock;

use safetensors::Dtype;
use serde::Deserialize;
use serde::de::value::StrDeserializer;

use crate::dtype::DType;
use crate::error::{Result, fail};
use crate::format::MemberOrder;
use crate::phrases::shown;

/// The most bytes in a header, which is the format's own limit.
pub const LONGEST_HEADER: usize = 100_000_000;
/// The one key of a header that names no tensor.
pub const METADATA_KEY: &str = "__metadata__";

/// In the metadata of what `-o -` writes: the header has the members in their order, and this says
/// which kind of order that is.
pub const ORDER_KEY: &str = "__order__";
/// The value of [`ORDER_KEY`] for each kind of order.
pub const ORDERS: [(MemberOrder, &str); 2] = [
    (MemberOrder::Stored, "stored"),
    (MemberOrder::ByName, "by name"),
];

/// The format's name for a dtype, if it has one.
pub fn tag_of(dtype: DType) -> Option<Dtype> {
    Dtype::deserialize(StrDeserializer::<serde::de::value::Error>::new(
        dtype.tag()?,
    ))
    .ok()
}

/// Our dtype for one of the format's, if it can be computed on.
pub fn dtype_of(stored: Dtype) -> Option<DType> {
    static DTYPES: LazyLock<Vec<(DType, Option<Dtype>)>> =
        LazyLock::new(|| DType::all().map(|dtype| (dtype, tag_of(dtype))).collect());
    Some(DTYPES.iter().find(|row| row.1 == Some(stored))?.0)
}

/// What a header says about each tensor, but for the names. There may be a million, so the shapes
/// share one list.
#[derive(Default)]
pub struct HeaderTable {
    pub rows: Vec<HeaderRow>,
    lengths: Vec<usize>,
}

/// One tensor of a header.
pub struct HeaderRow {
    pub dtype: Dtype,
    /// In `lengths`.
    shape: Range<u32>,
    /// In the bytes after the header.
    pub data: Range<usize>,
}

impl HeaderTable {
    /// Adds a tensor, whose bytes lie at `data` after the header.
    pub fn push(&mut self, dtype: Dtype, shape: &[usize], data: Range<usize>) {
        let start = self.lengths.len() as u32;
        self.lengths.extend(shape);
        let shape = start..self.lengths.len() as u32;
        self.rows.push(HeaderRow { dtype, shape, data });
    }

    /// The shape of one of this table's rows.
    pub fn shape(&self, row: &HeaderRow) -> &[usize] {
        &self.lengths[row.shape.start as usize..row.shape.end as usize]
    }

    /// Holds the tensors to lying end to end, and gives the bytes that they take.
    pub fn check(&self, file: &str, names: &[String]) -> Result<usize> {
        let mut by_offset: Vec<_> = self.rows.iter().zip(names).collect();
        by_offset.sort_by_key(|(row, _)| (row.data.start, row.data.end));
        by_offset.into_iter().try_fold(0, |end, (row, name)| {
            if row.data.start != end || row.data.end < end {
                fail!(
                    Damaged,
                    "{file} is damaged: the offsets of '{}' overlap another tensor or leave a gap",
                    shown(name)
                );
            }
            let mut factors = self.shape(row).iter().copied().chain([row.dtype.bitsize()]);
            let bits = factors.try_fold(1, usize::checked_mul);
            if bits.is_none() || bits != row.data.len().checked_mul(8) {
                fail!(
                    Damaged,
                    "{file} is damaged: the shape and dtype of '{}' do not fit its offsets",
                    shown(name)
                );
            }
            Ok(row.data.end)
        })
    }
}
