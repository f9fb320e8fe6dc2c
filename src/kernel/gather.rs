//! Picking cells by a list of indices.

use super::copy::cell::with_cell_mover;
use super::{simd, vectorized};
use crate::layout::from_start;

/// Cells that are spread over more than this are not in the second-level cache.
const FAR_BYTES: usize = 1 << 20;
/// How many picks ahead such cells are asked for, so that their waits overlap.
const PICKS_AHEAD: usize = 24;

/// Some indices, with the least and the greatest of them. [`take`] relies on those two.
#[derive(Clone, Copy)]
pub struct Picks<'a> {
    indices: &'a [usize],
    low: usize,
    high: usize,
}

impl<'a> Picks<'a> {
    /// Finds the least and the greatest of some indices, of which there is at least one.
    pub fn of(indices: &'a [usize]) -> Self {
        let widen = |(low, high): (usize, usize), &at: &usize| (low.min(at), high.max(at));
        let (low, high) = vectorized!(widest: indices.iter().fold((usize::MAX, 0), widen));
        Self { indices, low, high }
    }

    /// For `int64` indices into an axis of length `len`. Those that count from its end are
    /// rewritten.
    pub fn on_axis(indices: &'a mut [usize], len: usize) -> Self {
        let Picks { low, high, .. } = Picks::of(indices);
        if high < len {
            return Self { indices, low, high };
        }
        vectorized!(for index in &mut *indices {
            *index = from_start(*index as i64, len);
        });
        Self::of(indices)
    }

    /// The indices, in their given order and none negative.
    pub fn indices(self) -> &'a [usize] {
        self.indices
    }

    /// The least range that holds them all.
    pub fn range(self) -> std::ops::Range<usize> {
        self.low..self.high + 1
    }
}

/// Where cells lie in a slab that begins with the cell of the least index. All are in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Cells {
    pub size: usize,
    /// From one index to the next.
    pub step: usize,
}

impl Cells {
    /// The bytes from the first cell that is picked to the end of the last.
    pub fn span(self, picks: Picks) -> usize {
        let last = (picks.high - picks.low).saturating_mul(self.step);
        last.saturating_add(self.size)
    }

    /// Where the cell of one of the picks begins.
    #[inline(always)]
    pub fn offset(self, picks: Picks, index: usize) -> usize {
        (index - picks.low) * self.step
    }
}

/// From each `slab` bytes of `src`, appends the picked cells to `out`.
pub fn take(mut src: &[u8], slab: usize, cells: Cells, picks: Picks, mut out: &mut [u8]) {
    let picked_bytes = picks.indices.len() * cells.size;
    if slab <= 16 && picked_bytes <= 16 {
        let offsets = picks.indices.iter().map(|&it| cells.offset(picks, it));
        let bytes_of = |offset: usize| offset as u8..(offset + cells.size) as u8;
        let bytes: Vec<u8> = offsets.flat_map(bytes_of).collect();
        let done = simd::pick_bytes(src, slab, &bytes, out);
        (src, out) = (&src[done * slab..], &mut out[done * picked_bytes..]);
    }
    // SAFETY: `from_slabs` gives the mover only whole cells of its two slices.
    unsafe {
        with_cell_mover!(cells.size, mover => from_slabs(src, slab, cells, picks, out, mover))
    }
}

#[inline(always)]
fn from_slabs(
    src: &[u8],
    slab: usize,
    cells: Cells,
    picks: Picks,
    out: &mut [u8],
    move_cell: impl Fn(*const u8, *mut u8),
) {
    let (indices, span) = (picks.indices, cells.span(picks));
    let outs = out.chunks_exact_mut(indices.len() * cells.size);
    for (slab, out) in src.chunks(slab).zip(outs) {
        assert!(span <= slab.len(), "a pick lies outside its slab");
        let origin = slab
            .as_ptr()
            .wrapping_sub(picks.low.wrapping_mul(cells.step));
        let cell_at = |index: usize| origin.wrapping_add(index.wrapping_mul(cells.step));
        let mut target = out.as_mut_ptr();
        let mut append = |index: usize| {
            move_cell(cell_at(index), target);
            target = target.wrapping_add(cells.size);
        };
        let with_lookahead = match span > FAR_BYTES {
            true => indices.len().saturating_sub(PICKS_AHEAD),
            false => 0,
        };
        for at in 0..with_lookahead {
            let soon = cell_at(indices[at + PICKS_AHEAD]);
            simd::prefetch(soon);
            simd::prefetch(soon.wrapping_add(cells.size - 1));
            append(indices[at]);
        }
        for &index in &indices[with_lookahead..] {
            append(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_of_every_size_are_picked_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        for size in 1..140 {
            for (len, step, slabs) in [(3, size, 40), (50, size + 2, 2), (50, FAR_BYTES / 16, 1)] {
                let signed = |_| rng.i64(-(len as i64)..len as i64) as usize;
                let mut indices: Vec<_> = (0..len).map(signed).collect();
                let (picks, cells) = (Picks::on_axis(&mut indices, len), Cells { size, step });
                let slab = cells.span(picks);
                let mut src = vec![0; slabs * slab];
                let mut wanted: Vec<u8> = Vec::new();
                for slab in src.chunks_mut(slab) {
                    let places = || picks.indices().iter().map(|&it| cells.offset(picks, it));
                    places().for_each(|at| rng.fill(&mut slab[at..at + size]));
                    places().for_each(|at| wanted.extend(&slab[at..at + size]));
                }
                let mut got = vec![0; wanted.len()];
                take(&src, slab, cells, picks, &mut got);
                assert!(got == wanted, "cells of {size} bytes, {step} apart");
            }
        }
    }
}
