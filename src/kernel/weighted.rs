//! A sum of many terms in one loop, for stencils and filters.
//!
//! Each step is the one that the terms' own functions would take, in the same order, so the bits are
//! theirs. Only the partial sums stay in the processor's registers, and are never stored.

use bytemuck::{Pod, cast_slice, cast_slice_mut, pod_read_unaligned};
use num_traits::Float;

use super::vectorized;
use crate::dtype::DType;

/// Which of the sources a term reads, by their numbers.
#[derive(Debug, Clone, Copy)]
pub enum Operands {
    One(usize),
    Sum(usize, usize),
    Difference(usize, usize),
}

/// The operands times a weight, which is 1 where there was none and negated where the term is subtracted.
#[derive(Debug, Clone, Copy)]
pub struct WeightedTerm {
    pub operands: Operands,
    pub weight: f64,
}

/// Terms of `float32` or `float64` that are added from left to right.
#[derive(Debug, Clone)]
pub struct WeightedSum {
    pub dtype: DType,
    pub terms: Vec<WeightedTerm>,
    /// What the whole sum is then multiplied by, or else 1.
    pub scale: f64,
}

/// The real number in the bytes of a `float32` or a `float64`.
pub fn weight_of(dtype: DType, bytes: &[u8]) -> f64 {
    match dtype {
        DType::F32 => pod_read_unaligned::<f32>(&bytes[..4]).into(),
        _ => pod_read_unaligned(&bytes[..8]),
    }
}

impl WeightedSum {
    /// Fills `out` with the sums from the element `first` of each source on.
    pub fn fill(&self, sources: &[&[u8]], first: usize, out: &mut [u8]) {
        // Eight vectors of partial sums leave as many registers for the operands.
        match self.dtype {
            DType::F32 => vectorized!(self.fill_as::<f32, 64>(sources, first, cast_slice_mut(out))),
            _ => vectorized!(self.fill_as::<f64, 32>(sources, first, cast_slice_mut(out))),
        }
    }

    #[inline(always)]
    fn fill_as<T: Float + Pod, const GROUP: usize>(
        &self,
        sources: &[&[u8]],
        first: usize,
        out: &mut [T],
    ) {
        if out.len() < GROUP {
            return (first..)
                .zip(out)
                .for_each(|(at, sum)| [*sum] = self.group(sources, at));
        }
        // The last group overlaps the one before it.
        let last = out.len() - GROUP;
        for start in (0..out.len()).step_by(GROUP) {
            let start = start.min(last);
            out[start..start + GROUP]
                .copy_from_slice(&self.group::<T, GROUP>(sources, first + start));
        }
    }

    #[inline(always)]
    fn group<T: Float + Pod, const GROUP: usize>(
        &self,
        sources: &[&[u8]],
        start: usize,
    ) -> [T; GROUP] {
        let values = |source: usize| -> &[T; GROUP] {
            let bytes = &sources[source][start * size_of::<T>()..][..size_of::<[T; GROUP]>()];
            cast_slice(bytes)
                .first_chunk()
                .expect("it has been cut to size")
        };
        // Adding any number to a negative zero gives that number.
        let mut sums = [T::neg_zero(); GROUP];
        for &WeightedTerm { operands, weight } in &self.terms {
            let weight = T::from(weight).expect("it came from this type");
            macro_rules! add {
                (|$at:ident| $value:expr) => {
                    for $at in 0..GROUP {
                        sums[$at] = sums[$at] + $value * weight;
                    }
                };
            }
            match operands {
                Operands::One(a) => {
                    let a = values(a);
                    add!(|at| a[at])
                }
                Operands::Sum(a, b) => {
                    let (a, b) = (values(a), values(b));
                    add!(|at| (a[at] + b[at]))
                }
                Operands::Difference(a, b) => {
                    let (a, b) = (values(a), values(b));
                    add!(|at| (a[at] - b[at]))
                }
            }
        }
        let scale = T::from(self.scale).expect("it came from this type");
        for sum in &mut sums {
            *sum = *sum * scale;
        }
        sums
    }
}
