//! The statistics of a tensor, and its histogram.

use std::cmp::Ordering;

use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Block, Engine, Pass, Tensor, executor::Flow};
use crate::error::Result;
use crate::kernel::extreme::{Ordered, range, with_ordered};
use crate::kernel::fold::{Moments, PIECE};
use crate::kernel::{cast, vectorized};
use crate::ops::cast::widen;
use crate::ops::elementwise::{Unary, unary};

#[derive(Clone, Copy)]
pub struct Finite {
    pub min: Scalar,
    pub max: Scalar,
    pub moments: Moments,
}

#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// Of the finite values, if there are any.
    pub finite: Option<Finite>,
    pub nan: usize,
    pub inf: usize,
    pub zeros: usize,
}

/// The tensor itself, or the magnitudes of a complex one.
pub fn real(engine: &Engine, tensor: Tensor) -> Result<Tensor> {
    if tensor.dtype().kind() != Kind::Complex {
        return Ok(tensor);
    }
    engine.note("complex values are represented by their magnitudes".into());
    unary(engine, Unary::Abs, &tensor)
}

impl Summary {
    /// Of a real tensor. Pieces are merged one by one, so that the size of blocks cannot change a result.
    pub fn of(engine: &Engine, tensor: &Tensor) -> Result<Self> {
        let tensor = widen(engine, tensor, tensor.dtype().computed_as())?;
        let of_pieces = with_ordered!(tensor.dtype(), T => {
            Self::of_pieces::<T> as fn(&Block) -> Vec<Self>
        });
        let mut total = Self::default();
        let pass = Pass::new(engine, Some("measuring"), &[&tensor]).in_multiples_of(PIECE);
        pass.summarize(of_pieces.expect("the tensor is real"), |pieces| {
            pieces.into_iter().for_each(|piece| total.merge(piece));
            Flow::Continue(())
        })?;
        Ok(total)
    }

    fn of_pieces<T: Ordered>(block: &Block) -> Vec<Self> {
        let of_piece = |values: &[T]| {
            let summary = Self::of_finite(values);
            // Any NaN or infinity shows in the mean.
            if summary.finite.is_some_and(|finite| finite.moments.mean.is_finite()) {
                return summary;
            }
            let finite: Vec<T> = values.iter().copied().filter(|value| value.scalar().is_finite()).collect();
            let nan = values.iter().filter(|value| value.scalar().is_nan()).count();
            Self { nan, inf: values.len() - finite.len() - nan, ..Self::of_finite(&finite) }
        };
        bytemuck::cast_slice(&block.data[0]).chunks(PIECE).map(of_piece).collect()
    }

    fn of_finite<T: Ordered>(values: &[T]) -> Self {
        if values.is_empty() {
            return Self::default();
        }
        vectorized!({
            let [min, max] = range(values).map(T::scalar);
            let zeros = values.iter().map(|&value| u32::from(value == T::zeroed())).sum::<u32>() as usize;
            let moments = Moments::of(values, |value| value.scalar().real());
            Self { finite: Some(Finite { min, max, moments }), zeros, ..Self::default() }
        })
    }

    fn merge(&mut self, later: Self) {
        (self.nan, self.inf, self.zeros) = (self.nan + later.nan, self.inf + later.inf, self.zeros + later.zeros);
        let extreme = |a: Scalar, b: Scalar, towards| if b.compare(a) == Some(towards) { b } else { a };
        self.finite = [self.finite, later.finite].into_iter().flatten().reduce(|a, b| Finite {
            min: extreme(a.min, b.min, Ordering::Less),
            max: extreme(a.max, b.max, Ordering::Greater),
            moments: a.moments.merge(b.moments),
        });
    }
}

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
