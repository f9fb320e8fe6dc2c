//! Values that lie some fraction of the way through a sorted lane.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::keys::Sortable;
use super::select;
use crate::dtype::with_real;
use crate::dtype::{DType, Element, Scalar};
use crate::kernel::vectorized;

/// What a NaN among the values does to a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Nans {
    /// It makes the result NaN.
    Propagate,
    /// It is left out. With nothing else there, the result is NaN.
    Skip,
}

/// What lies between two ranks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Interpolation {
    /// The value at the lower one, exactly.
    Lower,
    /// The mean of the two, as in `np.median`.
    Midpoint,
    /// A straight line, rounded at each step as in `np.quantile`.
    Linear,
}

/// The quantiles that are wanted of each lane.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Quantiles {
    /// The bits of floats from 0 to 1.
    pub fractions: Vec<u64>,
    pub interpolation: Interpolation,
    pub nans: Nans,
    /// Of the result: that of the values, or `float64`.
    pub dtype: DType,
}

/// Where a quantile lies in a sorted lane.
#[derive(Debug, Clone, Copy)]
pub struct Between {
    /// Equal, or neighbours.
    pub ranks: [usize; 2],
    /// From 0 at the first to 1 at the second.
    pub weight: f64,
}

impl Quantiles {
    /// Where the quantile of this number lies among `len` values, of which `nans` are NaN.
    pub fn locate(&self, number: usize, len: usize, nans: usize) -> Between {
        if nans == len || (nans > 0 && self.nans == Nans::Propagate) {
            return Between {
                ranks: [len - 1; 2],
                weight: 0.0,
            };
        }
        let last = len - nans - 1;
        let rank = last as f64 * f64::from_bits(self.fractions[number]);
        let lower = last.min(rank as usize);
        let weight = rank - lower as f64;
        let is_between = weight > 0.0 || self.interpolation == Interpolation::Linear;
        Between {
            ranks: [lower, last.min(lower + usize::from(is_between))],
            weight,
        }
    }

    /// Writes the quantile that lies between a pair of values.
    pub fn interpolate(&self, dtype: DType, pair: &[u8], weight: f64, out: &mut [u8]) {
        with_real!(dtype, T => {
            // As in a lane of keys, a zero loses its sign and a NaN its payload.
            let [low, high] = [0, 1].map(|at| T::from_key(cast_slice::<u8, T>(pair)[at].key()));
            match self.dtype {
                DType::F64 => cast_slice_mut::<u8, f64>(out)[0] = self.between(low, high, weight),
                _ => cast_slice_mut::<u8, T>(out)[0] = self.between(low, high, weight),
            }
        });
    }

    #[inline(always)]
    fn between<T: Element, R: Element>(&self, low: T, high: T, weight: f64) -> R {
        let (low, high) = (low.scalar(), high.scalar());
        let real = match self.interpolation {
            Interpolation::Lower => return R::nearest(low),
            Interpolation::Midpoint => low.real().midpoint(high.real()),
            Interpolation::Linear => {
                let gap = match (low.integer(), high.integer()) {
                    (Some(low), Some(high)) => (high - low) as u64 as f64,
                    _ => rounded::<T>(high.real() - low.real()),
                };
                // From the nearer end, so that the result never passes the other.
                match weight < 0.5 {
                    true => low.real() + rounded::<R>(gap * rounded::<R>(weight)),
                    false => high.real() - rounded::<R>(gap * rounded::<R>(1.0 - weight)),
                }
            }
        };
        // Processors differ in the sign of a NaN that they make.
        R::nearest(Scalar::Float(if real.is_nan() { f64::NAN } else { real }))
    }

    /// Writes the quantiles of these numbers, for each lane of a batch.
    pub(super) fn fill<T: Sortable>(
        &self,
        batch: &[T],
        len: usize,
        numbers: Range<usize>,
        room: &mut [u8],
        out: &mut [u8],
    ) {
        let keys = &mut cast_slice_mut::<u8, T::Key>(room)[..batch.len()];
        let nans = vectorized!({
            let mut nans = 0;
            for (keys, values) in keys.chunks_mut(1 << 30).zip(batch.chunks(1 << 30)) {
                // A narrow count keeps the vectors full.
                let mut found = 0u32;
                for (key, value) in keys.iter_mut().zip(values) {
                    *key = value.key();
                    found += u32::from(Some(*key) == T::NAN);
                }
                nans += found as usize;
            }
            nans
        });
        // Lanes that differ in their NaNs differ in the ranks that they need.
        let is_uniform = nans == 0 || batch.len() == len;
        let locate = |number| self.locate(number, len, nans);
        let places: Option<Vec<_>> = is_uniform.then(|| numbers.clone().map(locate).collect());
        match &places {
            Some(places) => select::sort_lanes(keys, len, &needed_ranks(places)),
            None => select::sort_lanes(keys, len, std::slice::from_ref(&(0..len))),
        }
        let sorted = (&*keys, len, places.as_deref());
        match self.dtype {
            DType::F64 => self.read_off::<T, f64>(sorted, numbers, cast_slice_mut(out)),
            _ => self.read_off::<T, T>(sorted, numbers, cast_slice_mut(out)),
        }
    }

    /// Without `places` that hold for all lanes, each must be wholly sorted.
    fn read_off<T: Sortable, R: Element>(
        &self,
        (keys, len, places): (&[T::Key], usize, Option<&[Between]>),
        numbers: Range<usize>,
        out: &mut [R],
    ) {
        let at = |lane: &[T::Key],
                  Between {
                      ranks: [low, high],
                      weight,
                  }| {
            self.between(T::from_key(lane[low]), T::from_key(lane[high]), weight)
        };
        let each = numbers.len();
        if let Some(places) = places {
            for (first, &place) in places.iter().enumerate() {
                let results = out[first..].iter_mut().step_by(each);
                results
                    .zip(keys.chunks_exact(len))
                    .for_each(|(slot, lane)| *slot = at(lane, place));
            }
            return;
        }
        for (lane, out) in keys.chunks_exact(len).zip(out.chunks_exact_mut(each)) {
            let nans = len - lane.partition_point(|&key| Some(key) != T::NAN);
            for (slot, number) in out.iter_mut().zip(numbers.clone()) {
                *slot = at(lane, self.locate(number, len, nans));
            }
        }
    }
}

#[inline(always)]
fn rounded<T: Element>(real: f64) -> f64 {
    T::nearest(Scalar::Float(real)).scalar().real()
}

/// The ranks that some quantiles lie between, in ascending order and with no overlap.
fn needed_ranks(places: &[Between]) -> Vec<Range<usize>> {
    let mut ranks: Vec<_> = places
        .iter()
        .map(|it| it.ranks[0]..it.ranks[1] + 1)
        .collect();
    ranks.sort_unstable_by_key(|range| range.start);
    ranks.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranks
}
