//! A reduction that takes its input a run at a time, in row-major order.

use std::ops::Range;

use super::results::Results;
use crate::error::Result;
use crate::exec::operators::reduce::AxisFold;
use crate::graph::Folding;
use crate::kernel::fold::PIECE;
use crate::kernel::reducer::Slab;
use crate::layout::Region;
use crate::os::Buffer;

/// The states of whole slabs that are folded at once, unless one slab has more.
const BATCH_BYTES: usize = 16 << 10;

/// The open lanes of a reduction. Each result is appended once its lane is complete.
pub struct FedLanes<'a> {
    folder: AxisFold,
    /// The outer, reduced and inner length of the input.
    dims: [usize; 3],
    /// The states of the open slab's finished segments, and of its open one.
    total: Buffer,
    segment: Buffer,
    /// The start of a piece whose end is still to come.
    unfinished: Buffer,
    results: Results<'a>,
}

impl<'a> FedLanes<'a> {
    /// Starts a reduction, before its first value.
    pub fn new(folding: &Folding, results: Results<'a>) -> Self {
        let (folder, mut unfinished) = (AxisFold::of(folding), Buffer::default());
        unfinished.reset(PIECE * folder.reducer.input.width());
        Self {
            folder,
            dims: Region::whole(&folding.shapes[0]).around(folding.axis()),
            total: Buffer::default(),
            segment: Buffer::default(),
            unfinished,
            results,
        }
    }

    /// Takes the values at the next row-major positions.
    pub fn take(&mut self, positions: Range<usize>, mut values: &[u8]) -> Result<()> {
        let (dims, width) = (self.dims, self.folder.reducer.input.width());
        for part in Region::covering(&dims, positions) {
            let own;
            (own, values) = values.split_at(part.count() * width);
            match dims[2] {
                _ if part.shape[1..] == dims[1..] => self.take_slabs(own)?,
                1 => self.take_pieces(part.range(1), own)?,
                _ => self.take_rows(part.range(1), part.range(2), own)?,
            }
        }
        Ok(())
    }

    fn take_slabs(&mut self, values: &[u8]) -> Result<()> {
        let ([_, len, inner], reducer) = (self.dims, self.folder.reducer);
        let slab_bytes = len * inner * reducer.input.width();
        let batch = (BATCH_BYTES / (inner * reducer.state_width)).max(1);
        for slabs in values.chunks(batch.saturating_mul(slab_bytes)) {
            let outer = slabs.len() / slab_bytes;
            for states in [&mut self.total, &mut self.segment] {
                states.reset(outer * inner * reducer.state_width);
            }
            let states = [&mut *self.total, &mut *self.segment];
            self.folder.fold_whole(slabs, [outer, len, inner], states);
            let finish = |out: &mut [u8]| (reducer.finish)(&self.total, len, out);
            self.results.append(outer * inner, finish)?;
        }
        Ok(())
    }

    /// Takes a part of a lane on the last axis, which must be folded in whole pieces.
    fn take_pieces(&mut self, mut rows: Range<usize>, mut values: &[u8]) -> Result<()> {
        let (len, width) = (self.dims[1], self.folder.reducer.input.width());
        while !rows.is_empty() {
            let piece_start = rows.start - rows.start % PIECE;
            let piece_end = len.min(piece_start + PIECE);
            let is_whole = piece_start == rows.start && piece_end <= rows.end;
            let end = match is_whole {
                true if rows.end == len => len,
                true => rows.end - rows.end % PIECE,
                false => piece_end.min(rows.end),
            };
            let own;
            (own, values) = values.split_at((end - rows.start) * width);
            if is_whole {
                self.take_rows(rows.start..end, 0..1, own)?;
            } else {
                let mut piece = std::mem::take(&mut self.unfinished);
                piece[(rows.start - piece_start) * width..][..own.len()].copy_from_slice(own);
                if end == piece_end {
                    self.take_rows(
                        piece_start..end,
                        0..1,
                        &piece[..(end - piece_start) * width],
                    )?;
                }
                self.unfinished = piece;
            }
            rows.start = end;
        }
        Ok(())
    }

    /// Takes some whole rows of the open slab, or some columns of one row.
    fn take_rows(
        &mut self,
        mut rows: Range<usize>,
        columns: Range<usize>,
        mut values: &[u8],
    ) -> Result<()> {
        let (
            [_, len, inner],
            AxisFold {
                reducer, segment, ..
            },
        ) = (self.dims, self.folder);
        let state_width = reducer.state_width;
        while !rows.is_empty() {
            let segment_end = len.min((rows.start + 1).next_multiple_of(segment));
            let (row, end) = (rows.start, segment_end.min(rows.end));
            let own;
            (own, values) = values.split_at((end - row) * columns.len() * reducer.input.width());
            let slab = Slab {
                values: own,
                dims: [1, end - row, columns.len()],
                row,
                fresh: row.is_multiple_of(segment),
                in_pieces: inner == 1,
            };
            self.segment.reset(inner * state_width);
            let states = &mut self.segment[columns.start * state_width..columns.end * state_width];
            (reducer.absorb)(states, slab);
            rows.start = end;
            if end < segment_end || columns.end < inner {
                continue;
            }
            match end <= segment {
                true => std::mem::swap(&mut self.total, &mut self.segment),
                false => (reducer.merge)(&mut self.total, &self.segment),
            }
            if end == len {
                let finish = |out: &mut [u8]| (reducer.finish)(&self.total, len, out);
                self.results.append(inner, finish)?;
            }
        }
        Ok(())
    }
}
