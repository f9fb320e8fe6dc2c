//! Discrete Fourier transforms of lanes, in double precision and without scaling, by `rustfft` and `realfft`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex64;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

use super::core::CoreKernel;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::layout::Region;

/// Which way a transform goes, and whether the signal is real. A real one has only half of its spectrum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FourierTransform {
    Forward,
    Inverse,
    RealForward,
    RealInverse,
}

impl FourierTransform {
    /// The dtype and length of a lane before and after, for a signal of `len` points.
    pub fn lanes(self, len: usize) -> [(DType, usize); 2] {
        let (signal, half) = ((DType::F64, len), (DType::C128, len / 2 + 1));
        match self {
            Self::Forward | Self::Inverse => [(DType::C128, len); 2],
            Self::RealForward => [signal, half],
            Self::RealInverse => [half, signal],
        }
    }
}

/// One transform of signals of one length.
pub struct FourierKernel {
    transform: FourierTransform,
    len: usize,
    /// Made on first use, once the lane is known to fit.
    algorithm: OnceLock<Algorithm>,
}

enum Algorithm {
    Complex(Arc<dyn Fft<f64>>),
    FromReal(Arc<dyn RealToComplex<f64>>),
    ToReal(Arc<dyn ComplexToReal<f64>>),
}

impl PartialEq for FourierKernel {
    fn eq(&self, other: &Self) -> bool {
        (self.transform, self.len) == (other.transform, other.len)
    }
}

impl Eq for FourierKernel {}

impl Hash for FourierKernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.transform, self.len).hash(state);
    }
}

impl fmt::Debug for FourierKernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} of {}", self.transform, self.len)
    }
}

impl FourierKernel {
    /// For signals of this length, which is not 0.
    pub fn new(transform: FourierTransform, len: usize) -> Self {
        Self {
            transform,
            len,
            algorithm: OnceLock::new(),
        }
    }

    /// Whether the length has only small factors. Any other becomes a convolution of over twice the length.
    fn is_smooth(&self) -> bool {
        let divided = |mut rest: usize, factor: usize| {
            while rest.is_multiple_of(factor) {
                rest /= factor;
            }
            rest
        };
        [2, 3, 5, 7, 11].into_iter().fold(self.len, divided) == 1
    }

    fn plan(&self) -> Algorithm {
        match self.transform {
            FourierTransform::Forward => {
                Algorithm::Complex(FftPlanner::new().plan_fft_forward(self.len))
            }
            FourierTransform::Inverse => {
                Algorithm::Complex(FftPlanner::new().plan_fft_inverse(self.len))
            }
            FourierTransform::RealForward => {
                Algorithm::FromReal(RealFftPlanner::new().plan_fft_forward(self.len))
            }
            FourierTransform::RealInverse => {
                Algorithm::ToReal(RealFftPlanner::new().plan_fft_inverse(self.len))
            }
        }
    }
}

impl CoreKernel for FourierKernel {
    fn name(&self) -> &'static str {
        "fft"
    }

    fn core_rank(&self) -> usize {
        1
    }

    fn work(&self) -> f64 {
        f64::from(self.len.ilog2() + 2) * if self.is_smooth() { 0.25 } else { 1.5 }
    }

    /// A bound on a copy of the lane and the algorithm's scratch, with room to stand for its tables.
    fn scratch_bytes(&self, _: usize) -> usize {
        let lanes = match self.transform {
            _ if !self.is_smooth() => 12,
            FourierTransform::RealForward | FourierTransform::RealInverse if self.len % 2 == 1 => 4,
            _ => 2,
        };
        (lanes * self.len + 64) * size_of::<Complex64>()
    }

    fn apply(
        &self,
        inputs: &[&[u8]],
        _: &Region,
        scratch: &mut [u8],
        out: &mut [u8],
    ) -> Result<()> {
        let [given, written] = self
            .transform
            .lanes(self.len)
            .map(|(dtype, len)| dtype.width() * len);
        let (copy, scratch) = scratch.split_at_mut(given.next_multiple_of(64).min(scratch.len()));
        let (copy, scratch): (_, &mut [Complex64]) = (&mut copy[..given], cast_slice_mut(scratch));
        let algorithm = self.algorithm.get_or_init(|| self.plan());
        for (lane, out) in inputs[0]
            .chunks_exact(given)
            .zip(out.chunks_exact_mut(written))
        {
            let done = match algorithm {
                Algorithm::Complex(fft) => {
                    let out: &mut [Complex64] = cast_slice_mut(out);
                    out.copy_from_slice(cast_slice(lane));
                    fft.process_with_scratch(out, scratch);
                    Ok(())
                }
                Algorithm::FromReal(fft) => {
                    copy.copy_from_slice(lane);
                    fft.process_with_scratch(cast_slice_mut(copy), cast_slice_mut(out), scratch)
                }
                Algorithm::ToReal(fft) => {
                    copy.copy_from_slice(lane);
                    // As in NumPy, the imaginary parts that no real signal has are passed over.
                    let half: &mut [Complex64] = cast_slice_mut(copy);
                    half[0].im = 0.0;
                    if self.len.is_multiple_of(2) {
                        half[self.len / 2].im = 0.0;
                    }
                    fft.process_with_scratch(half, cast_slice_mut(out), scratch)
                }
            };
            done.map_err(|why| error!(Internal, "{why}"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scratch_that_is_declared_is_enough_for_any_length() {
        use FourierTransform::*;
        for len in (1..200).chain([1009, 2018, 3 * 1021, 4096, 6561]) {
            for transform in [Forward, RealForward, RealInverse] {
                let kernel = FourierKernel::new(transform, len);
                let needed = match kernel.plan() {
                    Algorithm::Complex(fft) => fft.get_inplace_scratch_len(),
                    Algorithm::FromReal(fft) => fft.get_scratch_len(),
                    Algorithm::ToReal(fft) => fft.get_scratch_len(),
                };
                let (dtype, given) = transform.lanes(len)[0];
                assert!(
                    16 * needed + given * dtype.width() + 64 <= kernel.scratch_bytes(1),
                    "{kernel:?}"
                );
            }
        }
    }
}
