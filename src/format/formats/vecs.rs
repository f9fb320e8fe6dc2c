//! `.fvecs`, `.ivecs` and `.bvecs`: vectors end to end, each after its length in four bytes.
//!
//! They are read where they lie, as a view that passes over the lengths. Only the first length, the last
//! and the size of the file are compared.

use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::input::incoming::Incoming;
use crate::format::{Contents, Entry};
use crate::graph::Tensor;
use crate::layout::Layout;
use crate::storage::{Declared, Leftover};

const LENGTH_BYTES: usize = 4;

/// Reads vectors of this dtype as the rows of a matrix.
pub fn read(
    engine: &Engine,
    Incoming { name, bytes, .. }: Incoming,
    dtype: DType,
) -> Result<Contents> {
    let file = bytes.into_storage(engine, name)?;
    let length_at = |offset: usize| {
        let bytes = file.read_vec(offset..offset + LENGTH_BYTES);
        bytes.map(|it| ByteOrder::Little.unsigned(&it))
    };
    let columns = length_at(0)?;
    let row_bytes = LENGTH_BYTES + columns * dtype.width();
    let rows = file.len() / row_bytes;
    if rows == 0 || rows * row_bytes != file.len() || length_at(file.len() - row_bytes)? != columns
    {
        fail!(
            Damaged,
            "{name} is cut short, or its vectors do not all have the {columns} values of the first"
        );
    }
    let skipped = LENGTH_BYTES / dtype.width();
    let declared = Declared {
        name: name.into(),
        dtype,
        order: ByteOrder::Little,
        layout: Layout::contiguous(&[rows, skipped + columns]),
        leftover: Leftover::Error,
    };
    let vectors =
        Tensor::declared(engine, declared, &file)?.narrowed(1, skipped..skipped + columns);
    Ok(Contents::Single(Entry::Array(vectors.into())))
}
