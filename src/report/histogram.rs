//! Counts of values in equal bins.

use crate::dtype::{Element, Kind};
use crate::engine::{Engine, executor::Flow};
use crate::error::Result;
use crate::exec::{Block, Pass};
use crate::graph::Tensor;
use crate::kernel::extreme::with_ordered;
use crate::kernel::fold::PIECE;
use crate::kernel::vectorized;
use crate::ops::cast::widen;
use crate::ops::summary::Finite;

/// The most bins that a histogram can have.
pub const MOST_BINS: usize = 32;
/// The bins, and one more for what is not finite.
const SLOTS: usize = MOST_BINS + 1;

#[derive(Clone, Copy)]
struct BinScale {
    /// Half of the value at which the first bin begins: halved, a range cannot overflow.
    origin: f64,
    scale: f64,
    len: usize,
}

impl BinScale {
    /// As a float. This vectorises; a conversion to an integer would not. Any value at all gives a
    /// valid slot.
    #[inline(always)]
    fn slot(self, value: f64) -> f64 {
        let (bin, last) = (
            ((value / 2.0 - self.origin) * self.scale).floor().abs(),
            (self.len - 1) as f64,
        );
        let bin = if bin < last { bin } else { last };
        if value.is_finite() {
            bin
        } else {
            MOST_BINS as f64
        }
    }

    /// Counting is what takes the time, so values are counted in pairs.
    fn count<T: Element>(self, bytes: &[u8]) -> Vec<usize> {
        // Neighbours often share a bin, and with one table each count would wait for the one before
        // it.
        let (mut tables, mut counts) = ([[0u32; SLOTS * SLOTS]; 2], vec![0; SLOTS]);
        let (pieces, rest) = bytemuck::cast_slice::<u8, T>(bytes).as_chunks::<PIECE>();
        let (mut slots, slot) = ([0f64; PIECE], |value: T| self.slot(value.scalar().real()));
        for piece in pieces {
            vectorized!(
                slots
                    .iter_mut()
                    .zip(piece)
                    .for_each(|(own, &value)| *own = slot(value))
            );
            let (pairs, seconds) = slots.split_at_mut(PIECE / 2);
            // The offset leaves the pair's number in the low bits.
            vectorized!(for (pair, second) in pairs.iter_mut().zip(&*seconds) {
                *pair = *pair * SLOTS as f64 + second + (1u64 << 52) as f64;
            });
            for group in pairs.as_chunks::<2>().0 {
                tables
                    .iter_mut()
                    .zip(group)
                    .for_each(|(table, pair)| table[usize::from(pair.to_bits() as u16)] += 1);
            }
        }
        rest.iter()
            .for_each(|&value| counts[slot(value) as usize] += 1);
        for (pair, &count) in tables.iter().flat_map(|table| table.iter().enumerate()) {
            counts[pair / SLOTS] += count as usize;
            counts[pair % SLOTS] += count as usize;
        }
        counts
    }
}

/// Counts of the finite values in equal bins from `low` to `high`.
pub struct Histogram {
    pub low: f64,
    pub high: f64,
    pub counts: Vec<usize>,
    /// The integers in each bin, for an integer dtype.
    pub whole_step: Option<f64>,
}

impl Histogram {
    /// Counts a real tensor whose range is `finite`, in up to `bins` bins and at most [`MOST_BINS`]. The
    /// bins of integers all hold equally many, or the picture would have false teeth.
    pub fn of(engine: &Engine, tensor: &Tensor, finite: Finite, bins: usize) -> Result<Self> {
        let (low, high) = (finite.min.real(), finite.max.real());
        let whole_step = (tensor.dtype().kind() < Kind::Float)
            .then(|| ((high - low + 1.0) / bins as f64).ceil());
        let (bins, top) = match whole_step {
            Some(step) => {
                let bins = ((high - low + 1.0) / step).ceil();
                (bins as usize, low + bins * step)
            }
            None => (if low == high { 1 } else { bins }, high),
        };
        // Integers count from half a step below, clear of every edge.
        let origin = (low - if whole_step.is_some() { 0.5 } else { 0.0 }) / 2.0;
        let layout = BinScale {
            origin,
            scale: (bins as f64 / (top / 2.0 - low / 2.0)).min(f64::MAX),
            len: bins,
        };
        let tensor = widen(tensor, tensor.dtype().computed_as());
        let count = with_ordered!(tensor.dtype(), T => BinScale::count::<T> as fn(_, &[u8]) -> _)
            .expect("the tensor is real");
        let of_block = |block: &Block| count(layout, &block.data[0]);
        let mut counts = vec![0; bins];
        Pass::new(engine, Some("counting"), &[&tensor]).summarize(of_block, |more| {
            counts
                .iter_mut()
                .zip(more)
                .for_each(|(count, more)| *count += more);
            Flow::Continue(())
        })?;
        Ok(Self {
            low,
            high,
            counts,
            whole_step,
        })
    }

    /// Each count on a scale up to `full`. No bin that holds anything rounds to nothing.
    pub fn heights(&self, full: usize) -> impl Iterator<Item = usize> {
        let most = self.counts.iter().copied().max().unwrap_or(1) as f64;
        self.counts
            .iter()
            .map(move |&count| (count as f64 / most * full as f64).ceil() as usize)
    }
}
