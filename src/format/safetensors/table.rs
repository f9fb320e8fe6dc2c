//! What a safetensors header holds, for the reader and the writer alike.

use std::ops::Range;

use safetensors::Dtype;

use crate::dtype::DType;
use crate::error::{Result, fail};
use crate::phrases::shown;

/// The format's own limit.
pub const LONGEST_HEADER: usize = 100_000_000;
pub const METADATA_KEY: &str = "__metadata__";

pub const DTYPES: [(DType, Dtype); 14] = [
    (DType::Bool, Dtype::BOOL),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
    (DType::C64, Dtype::C64),
];

/// What a header says about each tensor, but for the names. There may be a million, so the shapes
/// share one list.
#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    lengths: Vec<usize>,
}

pub struct Row {
    pub dtype: Dtype,
    /// In `lengths`.
    shape: Range<u32>,
    /// In the bytes after the header.
    pub data: Range<usize>,
}

impl Table {
    pub fn push(&mut self, dtype: Dtype, shape: &[usize], data: Range<usize>) {
        let start = self.lengths.len() as u32;
        self.lengths.extend(shape);
        let shape = start..self.lengths.len() as u32;
        self.rows.push(Row { dtype, shape, data });
    }

    pub fn shape(&self, row: &Row) -> &[usize] {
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
