//! Factorisations of dense matrices of `float64` or `complex128`, which `faer` computes.
//!
//! Each matrix takes one thread, so its bits do not depend on how many there are. Inputs are row-major,
//! and results column-major, as `faer` writes them best. What NumPy makes of the factors is in the
//! library of `eval`.

#[cfg(feature = "linalg")]
mod factors;

#[cfg(feature = "linalg")]
use num_complex::Complex64;

use super::core::CoreKernel;
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Region;

/// What is computed from a matrix `A` of `m` rows and `n` columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Factorisation {
    /// The `X` of `A X = B`, for a second input `B` with so many columns.
    Solve(usize),
    /// The inverse. One that would be only rounding noise is an error.
    Inverse,
    /// One row of numbers whose product is the determinant.
    Pivots,
    /// The lower factor, from the lower triangle of `A`.
    Cholesky,
    /// So many columns of `Q`, and as many rows of `R`.
    Qr(usize),
    /// From the lower triangle of a Hermitian `A`: a row of ascending eigenvalues, and a column for each eigenvector.
    Hermitian { has_vectors: bool },
    /// A row of eigenvalues, and a column for each eigenvector. Both are complex.
    General { has_vectors: bool },
    /// A row of descending singular values, and the `U` and `V` of `A = U S V*`.
    Singular(SingularVectors),
}

/// How many singular vectors are wanted on each side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SingularVectors {
    None,
    /// One for each singular value.
    Thin,
    Full,
}

/// One factorisation of matrices of one shape.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct MatrixKernel {
    /// What begins the message about a matrix that cannot be factored.
    pub subject: String,
    pub factorisation: Factorisation,
    pub shape: [usize; 2],
    pub is_complex: bool,
}

impl MatrixKernel {
    /// The rows and columns of each result of a matrix.
    pub fn results(&self) -> Vec<[usize; 2]> {
        use Factorisation::*;
        let ([m, n], least) = (self.shape, self.shape[0].min(self.shape[1]));
        match self.factorisation {
            Solve(columns) => vec![[m, columns]],
            Pivots | Hermitian { has_vectors: false } | General { has_vectors: false } => {
                vec![[1, n]]
            }
            Inverse | Cholesky => vec![[m, n]],
            Qr(columns) => vec![[m, columns], [columns, n]],
            Hermitian { .. } | General { .. } => vec![[1, n], [m, n]],
            Singular(SingularVectors::None) => vec![[1, least]],
            Singular(SingularVectors::Thin) => vec![[1, least], [m, least], [n, least]],
            Singular(SingularVectors::Full) => vec![[1, least], [m, m], [n, n]],
        }
    }

    /// The dtype of the inputs.
    pub fn input_dtype(&self) -> DType {
        if self.is_complex {
            DType::C128
        } else {
            DType::F64
        }
    }

    /// The dtype of all results.
    pub fn result_dtype(&self) -> DType {
        match self.factorisation {
            Factorisation::General { .. } => DType::C128,
            _ => self.input_dtype(),
        }
    }
}

impl CoreKernel for MatrixKernel {
    fn name(&self) -> &'static str {
        match self.factorisation {
            Factorisation::Solve(_) => "solve",
            Factorisation::Inverse => "inv",
            Factorisation::Pivots => "det",
            Factorisation::Cholesky => "cholesky",
            Factorisation::Qr(_) => "qr",
            Factorisation::Hermitian { .. } => "eigh",
            Factorisation::General { .. } => "eig",
            Factorisation::Singular(_) => "svd",
        }
    }

    fn core_rank(&self) -> usize {
        2
    }

    fn work(&self) -> f64 {
        20.0 + self.shape[0].min(self.shape[1]) as f64 / 8.0
    }

    #[cfg(feature = "linalg")]
    fn scratch_bytes(&self, _: usize) -> usize {
        match self.is_complex {
            true => factors::scratch_bytes::<Complex64>(self),
            false => factors::scratch_bytes::<f64>(self),
        }
    }

    #[cfg(feature = "linalg")]
    fn apply(
        &self,
        inputs: &[&[u8]],
        _: &Region,
        scratch: &mut [u8],
        out: &mut [u8],
    ) -> Result<()> {
        let done = match self.is_complex {
            true => factors::of_each::<Complex64>(self, inputs, scratch, out),
            false => factors::of_each::<f64>(self, inputs, scratch, out),
        };
        done.map_err(|error| error.about(&self.subject))
    }

    #[cfg(not(feature = "linalg"))]
    fn scratch_bytes(&self, _: usize) -> usize {
        0
    }

    #[cfg(not(feature = "linalg"))]
    fn apply(&self, _: &[&[u8]], _: &Region, _: &mut [u8], _: &mut [u8]) -> Result<()> {
        crate::error::fail!(
            Unsupported,
            "this tensor was built without linalg; build it with '--features linalg'"
        )
    }
}
