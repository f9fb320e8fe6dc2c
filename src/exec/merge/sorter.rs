//! One worker's buffers, and the sort that both makes runs and merges them.
//!
//! A merge puts parts of its runs one after the other and sorts that. A stable sort keeps ties in
//! the order of their runs, and in vectors it is faster than taking values from a heap.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::frontier::Cut;
use super::level::{INDEX_WIDTH, Level};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::sort::{Order, permute};
use crate::os::Buffer;

/// Values to be sorted, and what came of sorting them.
#[derive(Default)]
pub struct Sorter {
    pub values: Buffer,
    /// For each value that has been read from a run, its index in its lane.
    indices: Buffer,
    keys: Buffer,
    pub sorted_values: Buffer,
    pub sorted_indices: Buffer,
}

impl Sorter {
    /// Gives some ranks of each lane of `len` values: the values, and under [`Order::Indices`]
    /// where in the lane they were. There must be `count` values.
    pub fn sort(
        &mut self,
        (order, dtype): (&Order, DType),
        (count, len): (usize, usize),
        ranks: Range<usize>,
    ) {
        let (width, kept) = (dtype.width(), ranks.len());
        let values = &self.values[..count * width];
        self.keys.reset(order.room(dtype, count, len));
        self.sorted_values.reset(count / len * kept * width);
        if !matches!(order, Order::Indices(_)) {
            let sorting = Order::Values(order.direction());
            return sorting.apply(
                dtype,
                (values, len),
                ranks,
                &mut self.keys,
                &mut self.sorted_values,
            );
        }
        self.sorted_indices.reset(count / len * kept * INDEX_WIDTH);
        order.apply(
            dtype,
            (values, len),
            ranks,
            &mut self.keys,
            &mut self.sorted_indices,
        );
        let picks = cast_slice::<u8, usize>(&self.sorted_indices).chunks_exact(kept);
        let sorted = self.sorted_values.chunks_exact_mut(kept * width);
        for ((lane, picks), sorted) in values.chunks_exact(len * width).zip(picks).zip(sorted) {
            permute(width, lane, picks, sorted);
        }
    }

    /// Makes the sorted indices count from the start of the lane, after a sort of a block of it.
    pub fn offset_indices(&mut self, first: usize) {
        let indices: &mut [usize] = cast_slice_mut(&mut self.sorted_indices);
        indices.iter_mut().for_each(|index| *index += first);
    }

    /// Makes the sorted indices count from the start of the lane, after a sort of what was read
    /// from runs.
    pub fn look_up_indices(&mut self) {
        let known: &[usize] = cast_slice(&self.indices);
        let indices: &mut [usize] = cast_slice_mut(&mut self.sorted_indices);
        indices.iter_mut().for_each(|index| *index = known[*index]);
    }

    /// Reads the values between two cuts, run after run, and gives their ranks in the group. With a
    /// stride more of each run, they must not be over `most`.
    pub fn read_between(
        &mut self,
        level: &Level,
        [from, to]: &[Cut; 2],
        (stride, most): (usize, usize),
    ) -> Result<Range<usize>> {
        let (width, mut first_rank, mut count) = (level.width, from.passed, 0);
        self.values.reset(most * width);
        self.indices
            .reset(level.indices.as_ref().map_or(0, |_| most * INDEX_WIDTH));
        for (run, (early, late)) in from.unpassed.iter().zip(&to.unpassed).enumerate() {
            let positions = early.start..late.end.min(late.start + stride - 1);
            let part = &mut self.values[count * width..][..positions.len() * width];
            level.values.read_at(part, positions.start * width)?;
            let [start, end] = [from, to].map(|cut| match cut.after {
                Some(splitter) if splitter.1 != run => {
                    level.keying.count_while(part, |key| (key, run) < splitter)
                }
                _ => cut.unpassed[run].start - positions.start,
            });
            part.copy_within(start * width..end * width, 0);
            if let Some(indices) = &level.indices {
                let part = &mut self.indices[count * INDEX_WIDTH..][..(end - start) * INDEX_WIDTH];
                indices.read_at(part, (positions.start + start) * INDEX_WIDTH)?;
            }
            (first_rank, count) = (first_rank + start, count + end - start);
        }
        Ok(first_rank..first_rank + count)
    }
}
