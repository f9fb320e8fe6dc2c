//! Counts of values in equal bins.

use crate::dtype::{DType, Kind};
use crate::engine::{Block, Engine, Pass, Tensor, executor::Flow};
use crate::error::Result;
use crate::kernel::fold::PIECE;
use crate::kernel::{cast, vectorized};
use crate::ops::cast::widen;
use crate::ops::summary::Finite;

/// A float whose lowest byte is the value's bin, or 255 if it is not finite. This vectorises; `as u8` would not.
#[inline(always)]
fn bin_of(value: f64, origin: f64, scale: f64, bins: usize) -> f64 {
    let (bin, last) = (((value / 2.0 - origin) * scale).floor(), (bins - 1) as f64);
    let bin = if bin < last { bin } else { last };
    (if value.is_finite() { bin } else { 255.0 }) + (1u64 << 52) as f64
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
    /// With up to `bins` bins, under 255. Those of integers all hold equally many, or the picture would have false teeth.
    pub fn of(engine: &Engine, tensor: &Tensor, finite: Finite, bins: usize) -> Result<Self> {
        let (low, high) = (finite.min.real(), finite.max.real());
        let whole_step = (tensor.dtype().kind() < Kind::Float).then(|| ((high - low + 1.0) / bins as f64).ceil());
        let (bins, top) = match whole_step {
            Some(step) => {
                let bins = ((high - low + 1.0) / step).ceil();
                (bins as usize, low + bins * step)
            }
            None => (if low == high { 1 } else { bins }, high),
        };
        // Halved, so that the range cannot overflow. Integers count from half a step below, clear of every edge.
        let origin = (low - if whole_step.is_some() { 0.5 } else { 0.0 }) / 2.0;
        let scale = (bins as f64 / (top / 2.0 - low / 2.0)).min(f64::MAX);
        let tensor = widen(engine, tensor, tensor.dtype().computed_as())?;
        let (to_floats, width) = (cast::between(tensor.dtype(), DType::F64), tensor.dtype().width());
        let of_block = |block: &Block| {
            // Neighbours often share a bin, and with one table each count would wait for the one before it.
            let (mut tables, mut floats) = ([[0usize; 256]; 4], [0f64; PIECE]);
            for piece in block.data[0].chunks(PIECE * width) {
                let len = piece.len() / width;
                to_floats(piece, bytemuck::cast_slice_mut(&mut floats[..len]));
                floats[len..].fill(f64::NAN);
                vectorized!(floats.iter_mut().for_each(|value| *value = bin_of(*value, origin, scale, bins)));
                for group in floats.as_chunks::<4>().0 {
                    for lane in 0..4 {
                        tables[lane][usize::from(group[lane].to_bits() as u8)] += 1;
                    }
                }
            }
            (0..bins).map(|bin| tables.iter().map(|table| table[bin]).sum()).collect::<Vec<usize>>()
        };
        let mut counts = vec![0; bins];
        Pass::new(engine, Some("counting"), &[&tensor]).summarize(of_block, |more| {
            counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
            Flow::Continue(())
        })?;
        Ok(Self { low, high, counts, whole_step })
    }

    /// Each count on a scale up to `full`. No bin that holds anything rounds to nothing.
    pub fn heights(&self, full: usize) -> impl Iterator<Item = usize> {
        let most = self.counts.iter().copied().max().unwrap_or(1) as f64;
        self.counts.iter().map(move |&count| (count as f64 / most * full as f64).ceil() as usize)
    }
}
