//! The one strided copy. It merges axes and then picks the loop that suits what is left.

pub(super) mod cell;
mod plain;
#[cfg(target_arch = "x86_64")]
mod shuffle;
mod transpose;

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::layout::{Layout, Offsets};

/// Copies each element that `from` names in `src` to the place that `to` names in `dst`.
pub fn copy(width: usize, src: &[u8], from: &Layout, dst: &mut [u8], to: &Layout) {
    assert_eq!(from.shape(), to.shape());
    if from.count() == 0 {
        return;
    }
    for (span, bytes) in [(from.span(), src.len()), (to.span(), dst.len())] {
        assert!(
            span.start < span.end && span.end <= bytes / width,
            "a layout reaches outside its buffer"
        );
    }
    let start = CellPair {
        src: src.as_ptr(),
        dst: dst.as_mut_ptr(),
    };
    // SAFETY: the spans of both layouts were just shown to lie within their slices, which cannot overlap.
    unsafe { CopyJob::new(width, start, from, to).run() }
}

/// Strides are in bytes.
#[derive(Debug, Clone, Copy)]
struct CopyAxis {
    len: usize,
    src: isize,
    dst: isize,
}

type Axes = SmallVec<[CopyAxis; 6]>;

impl CopyAxis {
    const UNIT: Self = Self {
        len: 1,
        src: 0,
        dst: 0,
    };

    /// Walks the same pairs from the other end, and moves `start` there.
    fn reverse(&mut self, start: &mut CellPair) {
        *start = start.along(*self, self.len - 1);
        (self.src, self.dst) = (-self.src, -self.dst);
    }
}

/// A cell of the source, and where it goes.
#[derive(Clone, Copy)]
struct CellPair {
    src: *const u8,
    dst: *mut u8,
}

impl CellPair {
    #[inline(always)]
    fn moved(self, src: isize, dst: isize) -> Self {
        Self {
            src: self.src.wrapping_offset(src),
            dst: self.dst.wrapping_offset(dst),
        }
    }

    #[inline(always)]
    fn along(self, axis: CopyAxis, steps: usize) -> Self {
        self.moved(axis.src * steps as isize, axis.dst * steps as isize)
    }

    fn walk(self, axes: &[CopyAxis]) -> impl Iterator<Item = Self> + use<> {
        let sources = Offsets::new(0, axes.iter().map(|axis| (axis.len, axis.src)));
        let targets = Offsets::new(0, axes.iter().map(|axis| (axis.len, axis.dst)));
        sources
            .zip(targets)
            .map(move |(src, dst)| self.moved(src, dst))
    }
}

/// A copy in its simplest form. Running one is sound if every cell that `axes` reach from `start`
/// is valid to read and write in the destination, and to read in the source. So must be the bytes
/// between the cells of the source, which shuffles load too. That is the safety condition of every
/// `unsafe fn` in this module.
#[derive(Clone)]
struct CopyJob {
    start: CellPair,
    /// Outermost first, by ascending addresses in the destination.
    axes: Axes,
    /// The bytes that are contiguous on both sides: an element, a pixel, or a whole row.
    cell: usize,
}

impl CopyJob {
    fn new(width: usize, start: CellPair, from: &Layout, to: &Layout) -> Self {
        let bytes = width as isize;
        let mut start = start.moved(from.offset() * bytes, to.offset() * bytes);
        let pairs = from
            .axes()
            .zip(to.strides())
            .filter(|((len, _), _)| *len > 1);
        let mut given: Axes = pairs
            .map(|((len, src), dst)| CopyAxis {
                len,
                src: src * bytes,
                dst: dst * bytes,
            })
            .collect();
        given
            .iter_mut()
            .filter(|axis| axis.dst < 0)
            .for_each(|axis| axis.reverse(&mut start));
        given.sort_by_key(|axis| Reverse(axis.dst));
        let mut axes = Axes::new();
        for axis in given {
            match axes.last_mut() {
                Some(outer)
                    if (outer.src, outer.dst)
                        == (axis.src * axis.len as isize, axis.dst * axis.len as isize) =>
                {
                    *outer = CopyAxis {
                        len: outer.len * axis.len,
                        ..axis
                    };
                }
                _ => axes.push(axis),
            }
        }
        let run = axes
            .last()
            .filter(|axis| (axis.src, axis.dst) == (bytes, bytes))
            .map(|axis| axis.len);
        axes.truncate(axes.len() - usize::from(run.is_some()));
        Self {
            start,
            axes,
            cell: width * run.unwrap_or(1),
        }
    }

    unsafe fn run(&self) {
        // SAFETY: each of these has this function's own condition.
        unsafe {
            if self.repeat() || transpose::run(self) {
                return;
            }
            #[cfg(target_arch = "x86_64")]
            if shuffle::run(self) {
                return;
            }
            plain::run(self);
        }
    }

    /// Serves a broadcast axis by writing its first slab, and then doubling what has been written.
    unsafe fn repeat(&self) -> bool {
        const WORTH_DOUBLING: usize = 256;
        let mut slab = self.cell;
        for (at, axis) in self.axes.iter().enumerate().rev() {
            if axis.dst != slab as isize {
                break;
            }
            let total = slab * axis.len;
            if axis.src == 0 && total >= WORTH_DOUBLING && slab < WORTH_DOUBLING {
                let mut first = self.clone();
                first.axes.remove(at);
                // SAFETY: `first` reaches a subset of this job's cells.
                unsafe { first.run() };
                for row in self.start.walk(&self.axes[..at]) {
                    let mut done = slab;
                    while done < total {
                        let more = done.min(total - done);
                        // SAFETY: the `total` bytes at `row.dst` are cells of this job, with no
                        // gaps.
                        unsafe { row.dst.add(done).copy_from_nonoverlapping(row.dst, more) };
                        done += more;
                    }
                }
                return true;
            }
            slab = total;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::random_layout;

    #[test]
    fn every_loop_agrees_with_the_plain_iterator() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..6000 {
            let from = random_layout(
                &mut rng,
                &[1, 2, 3, 4, 5, 8, 15, 16, 17, 33, 64, 65, 130, 257, 700],
            );
            let width = 1 << rng.usize(0..5);
            if from.count() > 60_000 || from.span().end > 400_000 {
                continue;
            }
            let dense = Layout::contiguous(from.shape());
            let to = match rng.usize(0..8) {
                0 => Layout::fortran(from.shape()),
                1 => dense.flipped(
                    &(0..from.shape().len())
                        .filter(|_| rng.bool())
                        .collect::<Vec<_>>(),
                ),
                2 => Layout::from_axes(1, dense.axes().map(|(len, stride)| (len, 2 * stride))),
                _ => dense,
            };
            let mut src = vec![0; from.span().end * width];
            rng.fill(&mut src);
            let (mut got, mut want) = (
                vec![7; to.span().end * width],
                vec![7; to.span().end * width],
            );
            for (source, target) in from.offsets().zip(to.offsets()) {
                want[target as usize * width..][..width]
                    .copy_from_slice(&src[source as usize * width..][..width]);
            }
            copy(width, &src, &from, &mut got, &to);
            assert!(got == want, "width {width}: {from:?} to {to:?}");
        }
    }
}
