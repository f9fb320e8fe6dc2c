//! The discrete Fourier transform of lanes of `complex128`.
//!
//! A length that is a power of two takes radix-2 steps in place. Any other becomes a convolution of
//! such a length, by Bluestein's method.

use std::f64::consts::PI;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex64;

use super::core::CoreKernel;
use crate::error::Result;
use crate::layout::Region;

/// The forward transform, with no scaling.
#[derive(Debug)]
pub struct FourierKernel {
    len: usize,
    tables: OnceLock<Tables>,
}

#[derive(Debug)]
struct Tables {
    /// The first half of the roots of unity of the padded length.
    roots: Vec<Complex64>,
    /// For Bluestein's method, the chirp and the transform of its conjugate. Otherwise empty.
    chirp: Vec<Complex64>,
    response: Vec<Complex64>,
}

impl PartialEq for FourierKernel {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len
    }
}

impl Eq for FourierKernel {}

impl Hash for FourierKernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len.hash(state);
    }
}

/// `exp(-2 pi i k / n)`, which is exact at each quarter turn.
fn root_of_unity(k: usize, n: usize) -> Complex64 {
    let (quarters, rest) = (4 * k / n, 4 * k % n);
    let (sine, cosine) = libm::sincos(PI / 2.0 * rest as f64 / n as f64);
    (0..quarters).fold(Complex64::new(cosine, -sine), |z, _| {
        Complex64::new(z.im, -z.re)
    })
}

/// Transforms a lane whose length is a power of two.
fn transform(lane: &mut [Complex64], roots: &[Complex64]) {
    let (len, bits) = (lane.len(), lane.len().ilog2());
    for at in 1..len {
        let mirror = at.reverse_bits() >> (usize::BITS - bits);
        if at < mirror {
            lane.swap(at, mirror);
        }
    }
    for half in (0..bits).map(|step| 1 << step) {
        for block in lane.chunks_exact_mut(2 * half) {
            let (even, odd) = block.split_at_mut(half);
            for ((even, odd), root) in even
                .iter_mut()
                .zip(odd)
                .zip(roots.iter().step_by(len / 2 / half))
            {
                let turned = *odd * root;
                (*even, *odd) = (*even + turned, *even - turned);
            }
        }
    }
}

impl FourierKernel {
    /// For lanes of this length, which is not 0.
    pub fn new(len: usize) -> Self {
        let tables = OnceLock::new();
        Self { len, tables }
    }

    fn padded_len(&self) -> usize {
        match self.len.is_power_of_two() {
            true => self.len,
            false => (2 * self.len).next_power_of_two(),
        }
    }

    fn make_tables(&self) -> Tables {
        let (len, padded) = (self.len, self.padded_len());
        let roots = Vec::from_iter((0..padded / 2).map(|k| root_of_unity(k, padded)));
        let (mut chirp, mut response) = (Vec::new(), Vec::new());
        if padded != len {
            let square = |k: usize| ((k as u128).pow(2) % (2 * len as u128)) as usize;
            chirp.extend((0..len).map(|k| root_of_unity(square(k), 2 * len)));
            let tap = |k: usize| {
                chirp
                    .get(k.min(padded - k))
                    .map_or(Complex64::ZERO, |it| it.conj() / padded as f64)
            };
            response.extend((0..padded).map(tap));
            transform(&mut response, &roots);
        }
        Tables {
            roots,
            chirp,
            response,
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
        f64::from(self.padded_len().ilog2()) * (self.padded_len() / self.len) as f64
    }

    fn scratch_bytes(&self, _: usize) -> usize {
        self.padded_len() * size_of::<Complex64>()
    }

    fn apply(
        &self,
        inputs: &[&[u8]],
        _: &Region,
        scratch: &mut [u8],
        out: &mut [u8],
    ) -> Result<()> {
        let Tables {
            roots,
            chirp,
            response,
        } = self.tables.get_or_init(|| self.make_tables());
        let padded: &mut [Complex64] = cast_slice_mut(scratch);
        let out: &mut [Complex64] = cast_slice_mut(out);
        out.copy_from_slice(cast_slice(inputs[0]));
        for lane in out.chunks_exact_mut(self.len) {
            if chirp.is_empty() {
                transform(lane, roots);
                continue;
            }
            padded.fill(Complex64::ZERO);
            padded
                .iter_mut()
                .zip(lane.iter().zip(chirp))
                .for_each(|(it, (value, chirp))| *it = value * chirp);
            transform(padded, roots);
            // The inverse transform is the forward one between two conjugations.
            padded
                .iter_mut()
                .zip(response)
                .for_each(|(it, gain)| *it = (*it * gain).conj());
            transform(padded, roots);
            lane.iter_mut()
                .zip(padded.iter().zip(chirp))
                .for_each(|(it, (value, chirp))| *it = value.conj() * chirp);
        }
        Ok(())
    }
}
