//! Factorisations of dense row-major matrices of `float64` or `complex128`.
//!
//! These are the plain, unblocked algorithms, with inner loops along rows. Each matrix takes one
//! thread. What NumPy makes of the factors is in the library of `eval`.

mod elimination;
mod reflection;
mod spectral;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::{Complex64, ComplexFloat};
use num_traits::NumAssign;

use super::core::CoreKernel;
use super::vectorized;
use crate::error::{Result, fail};
use crate::layout::Region;

/// The two types of element.
trait Field: ComplexFloat<Real = f64> + NumAssign + From<f64> + Pod {
    fn of(real: f64) -> Self {
        real.into()
    }
}

impl Field for f64 {}
impl Field for Complex64 {}

/// What is computed from a matrix `A` of `m` rows and `n` columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Factorisation {
    /// The `X` of `A X = B`, for a second input `B` with so many columns.
    Solve(usize),
    /// One row of numbers whose product is the determinant.
    Pivots,
    /// The lower factor.
    Cholesky,
    /// So many columns of `Q`, and then all of `R`.
    Qr(usize),
    /// For a Hermitian `A`: the eigenvalues in no order, and if asked for a row for each eigenvector.
    Hermitian { has_vectors: bool },
    /// For a complex `A`: the eigenvalues, and a column for each eigenvector.
    General,
    /// A unitary `G` for which the rows of `G A` are orthogonal, and then `G A`.
    OrthogonalRows,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct MatrixKernel {
    pub factorisation: Factorisation,
    pub shape: [usize; 2],
    pub is_complex: bool,
}

impl MatrixKernel {
    /// The shapes of the two results of each matrix. The second may be empty.
    pub fn results(&self) -> [[usize; 2]; 2] {
        let ([m, n], none) = (self.shape, [0, 0]);
        match self.factorisation {
            Factorisation::Solve(columns) => [[m, columns], none],
            Factorisation::Pivots | Factorisation::Hermitian { has_vectors: false } => {
                [[1, n], none]
            }
            Factorisation::Cholesky => [[m, n], none],
            Factorisation::Qr(columns) => [[m, columns], [m, n]],
            Factorisation::Hermitian { .. } | Factorisation::General => [[1, n], [m, n]],
            Factorisation::OrthogonalRows => [[m, m], [m, n]],
        }
    }

    fn each<T: Field>(&self, inputs: &[&[u8]], scratch: &mut [u8], out: &mut [u8]) -> Result<()> {
        let [m, n] = self.shape;
        let [first_len, second_len] = self.results().map(|[rows, columns]| rows * columns);
        let matrices = cast_slice::<u8, T>(inputs[0]).chunks_exact(m * n);
        let outs = cast_slice_mut::<u8, T>(out).chunks_exact_mut(first_len + second_len);
        for (number, (matrix, out)) in matrices.zip(outs).enumerate() {
            let (a, spare) = cast_slice_mut::<u8, T>(scratch).split_at_mut(m * n);
            let (first, second) = out.split_at_mut(first_len);
            a.copy_from_slice(matrix);
            let iterates = matches!(
                self.factorisation,
                Factorisation::Hermitian { .. }
                    | Factorisation::General
                    | Factorisation::OrthogonalRows
            );
            if iterates && !matrix.iter().all(|it| it.is_finite()) {
                fail!("the matrix has infinite values or NaN");
            }
            match self.factorisation {
                Factorisation::Solve(columns) => {
                    first
                        .copy_from_slice(&cast_slice(inputs[1])[number * first_len..][..first_len]);
                    elimination::solve(a, n, first, columns)?;
                }
                Factorisation::Pivots => elimination::pivots(a, n, first),
                Factorisation::Cholesky => elimination::cholesky(a, n, first)?,
                Factorisation::Qr(columns) => {
                    reflection::qr(a, self.shape, (first, columns), second, spare)
                }
                Factorisation::Hermitian { .. } => spectral::hermitian(a, n, first, second, spare)?,
                Factorisation::General => spectral::general(
                    cast_slice_mut(a),
                    n,
                    cast_slice_mut(first),
                    cast_slice_mut(second),
                    cast_slice_mut(spare),
                )?,
                Factorisation::OrthogonalRows => {
                    second.copy_from_slice(matrix);
                    spectral::orthogonalise_rows(second, self.shape, first)?;
                }
            }
        }
        Ok(())
    }
}

impl CoreKernel for MatrixKernel {
    fn name(&self) -> &'static str {
        match self.factorisation {
            Factorisation::Solve(_) => "solve",
            Factorisation::Pivots => "det",
            Factorisation::Cholesky => "cholesky",
            Factorisation::Qr(_) => "qr",
            Factorisation::Hermitian { .. } => "eigh",
            Factorisation::General => "eig",
            Factorisation::OrthogonalRows => "svd",
        }
    }

    fn core_rank(&self) -> usize {
        2
    }

    fn work(&self) -> f64 {
        self.shape[0].min(self.shape[1]) as f64
    }

    /// A copy of the matrix, and three vectors.
    fn scratch_bytes(&self, _: usize) -> usize {
        let [m, n] = self.shape;
        (m * n + 3 * m.max(n)) * if self.is_complex { 16 } else { 8 }
    }

    fn apply(
        &self,
        inputs: &[&[u8]],
        _: &Region,
        scratch: &mut [u8],
        out: &mut [u8],
    ) -> Result<()> {
        match self.is_complex {
            true => self.each::<Complex64>(inputs, scratch, out),
            false => self.each::<f64>(inputs, scratch, out),
        }
    }
}

/// `target += factor * source`.
fn add_multiple<T: Field>(target: &mut [T], factor: T, source: &[T]) {
    vectorized!(
        target
            .iter_mut()
            .zip(source)
            .for_each(|(it, &term)| *it += factor * term)
    );
}

/// The sum of `a * conj(b)`.
fn inner<T: Field>(a: &[T], b: &[T]) -> T {
    let mut totals = [T::zero(); 4];
    for (a, b) in a.chunks(4).zip(b.chunks(4)) {
        totals
            .iter_mut()
            .zip(a.iter().zip(b))
            .for_each(|(total, (&a, &b))| *total += a * b.conj());
    }
    (totals[0] + totals[1]) + (totals[2] + totals[3])
}

/// Two rows of `len` elements, of which `upper` is the earlier.
fn two_rows<T>(matrix: &mut [T], len: usize, upper: usize, lower: usize) -> (&mut [T], &mut [T]) {
    let (above, below) = matrix.split_at_mut(lower * len);
    (&mut above[upper * len..][..len], &mut below[..len])
}

/// Ones on the diagonal of a matrix with rows of `len` elements, and zeros elsewhere.
fn set_identity<T: Field>(matrix: &mut [T], len: usize) {
    matrix.fill(T::zero());
    matrix
        .iter_mut()
        .step_by(len + 1)
        .take(len)
        .for_each(|it| *it = T::one());
}
