//! Chunks that are read where they lie.
//!
//! A chunk without filters that is whole on the last axes is one run of the array's row-major bytes. Most
//! NetCDF variables along an unlimited dimension are stored so. They need no cache of decoded chunks.

use super::chunks::DatasetChunks;
use crate::error::Result;
use crate::layout::{Dims, count, unravel};
use crate::storage::ReadAt;

/// The row-major bytes of a dataset whose chunks are runs of them.
pub struct Slabs {
    chunks: DatasetChunks,
    shape: Dims,
    /// The axis that the chunks cut. They are one index thick on those before it.
    axis: usize,
    /// The indices of that axis in a chunk.
    thickness: usize,
    /// The bytes of one index of that axis.
    row_bytes: usize,
}

impl Slabs {
    /// For a dataset of this shape and elements of `size` bytes. Gives the chunks back if they are no slabs.
    pub fn of(
        chunks: DatasetChunks,
        shape: &[usize],
        size: usize,
    ) -> Result<Self, Box<DatasetChunks>> {
        let sides = chunks.sides();
        let axis = (0..shape.len())
            .rfind(|&axis| sides[axis] != shape[axis])
            .unwrap_or(0);
        if shape.is_empty()
            || count(shape) == 0
            || !chunks.lie_plainly()
            || sides[..axis].iter().any(|&side| side != 1)
        {
            return Err(chunks.into());
        }
        Ok(Self {
            chunks,
            shape: shape.into(),
            axis,
            thickness: sides[axis],
            row_bytes: count(&shape[axis + 1..]) * size,
        })
    }
}

impl ReadAt for Slabs {
    fn len(&self) -> usize {
        count(&self.shape[..=self.axis]) * self.row_bytes
    }

    fn is_distant(&self) -> bool {
        false
    }

    fn read_at(&self, mut buffer: &mut [u8], mut offset: usize) -> Result<()> {
        while !buffer.is_empty() {
            let mut index = unravel(offset / self.row_bytes, &self.shape[..=self.axis]);
            let (row, within_row) = (index[self.axis], offset % self.row_bytes);
            let rows_left =
                (self.thickness - row % self.thickness).min(self.shape[self.axis] - row);
            let len = buffer.len().min(rows_left * self.row_bytes - within_row);
            index[self.axis] /= self.thickness;
            index.resize(self.shape.len(), 0);
            let part = buffer.split_off_mut(..len).unwrap_or_default();
            self.chunks.read_part(
                &index,
                row % self.thickness * self.row_bytes + within_row,
                part,
            )?;
            offset += len;
        }
        Ok(())
    }
}
