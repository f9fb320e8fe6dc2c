//! Reading from positions that follow no pattern.

use super::{Tensor, Workspace};
use crate::error::Result;
use crate::kernel;

/// Reading through this many unwanted bytes costs about as much as one more read.
const GAP: usize = 2 << 10;

impl Tensor {
    /// The buffers that `pick` holds, beyond those of a read. None has over 8 bytes for each
    /// position.
    pub const PICK_BUFFERS: usize = 2;

    /// Fills `out` with the `run` elements at each row-major position. The source is read in
    /// ascending order, and `positions` is left changed.
    pub fn pick(
        &self,
        positions: &mut [usize],
        run: usize,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let (width, room) = (self.dtype().width(), self.room(work).max(run));
        let cell = run * width;
        let (low, high) = positions.iter().fold((usize::MAX, 0), |(low, high), &at| {
            (low.min(at), high.max(at))
        });
        let span = high + run - low;
        positions
            .iter_mut()
            .for_each(|at| *at = (*at - low) * width);
        if cell < GAP
            && self.layout().is_contiguous()
            && let Some(storage) = self.storage()
        {
            let start = (self.layout().offset() as usize + low) * width;
            if storage.with_resident(out.len(), |src| {
                kernel::take(cell, &src[start..], span * width, positions, out)
            })? {
                self.decode(out);
                return Ok(());
            }
        }
        if span <= room && span * width / positions.len() <= cell.max(GAP / 8) {
            let mut dense = work.buffer(span * width);
            self.read_flat(low, &mut dense, work)?;
            kernel::take(cell, &dense, dense.len(), positions, out);
            return Ok(());
        }
        let mut order = work.buffer(size_of_val(positions));
        let order: &mut [usize] = bytemuck::cast_slice_mut(&mut order);
        order
            .iter_mut()
            .zip(0..)
            .for_each(|(slot, number)| *slot = number);
        order.sort_unstable_by_key(|&number| positions[number]);
        let longest = (room * width).min(256 << 10);
        let mut rest = &*order;
        while let Some(&first) = rest.first() {
            let start = positions[first];
            let joins = |pair: &[usize]| {
                positions[pair[1]] - positions[pair[0]] <= cell + GAP
                    && positions[pair[1]] + cell - start <= longest
            };
            let group = rest
                .split_off(..1 + rest.windows(2).take_while(|pair| joins(pair)).count())
                .unwrap_or_default();
            // A position may come again in a later group only as its first, so a window is never
            // outrun.
            if let [only] = *group {
                self.read_flat(low + start / width, &mut out[only * cell..][..cell], work)?;
                continue;
            }
            let mut dense = work.buffer(positions[group[group.len() - 1]] + cell - start);
            self.read_flat(low + start / width, &mut dense, work)?;
            for &number in group {
                out[number * cell..][..cell]
                    .copy_from_slice(&dense[positions[number] - start..][..cell]);
            }
        }
        Ok(())
    }
}
