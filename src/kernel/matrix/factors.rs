//! The calls into `faer`, with all of their memory taken from the kernel's scratch.

use std::mem::MaybeUninit;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use faer::diag::DiagMut;
use faer::dyn_stack::{DynArray, MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as cholesky;
use faer::linalg::evd::{self, ComputeEigenvectors, EvdError};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflect_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect,
};
use faer::linalg::lu::partial_pivoting as lu;
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::ComplexField;
use faer::{Conj, MatMut, MatRef, Par};
use num_complex::Complex64;

use super::{Factorisation, MatrixKernel, SingularVectors};
use crate::error::{Result, error, fail};
use crate::kernel;
use crate::layout::Layout;

/// The two types of element.
pub trait MatrixElement:
    ComplexField<Real = f64> + Pod + From<f64> + std::ops::Neg<Output = Self>
{
    /// Writes the eigenvalues of a matrix, and its eigenvectors unless there is no room for any.
    fn general_eigen(
        a: MatRef<Self>,
        values: &mut [Complex64],
        vectors: &mut [Complex64],
        stack: &mut MemStack,
    ) -> Result<(), EvdError>;
}

impl MatrixElement for Complex64 {
    fn general_eigen(
        a: MatRef<Self>,
        values: &mut [Self],
        vectors: &mut [Self],
        stack: &mut MemStack,
    ) -> Result<(), EvdError> {
        let vectors = by_columns_if_any(vectors, a.nrows());
        evd::evd_cplx(
            a,
            DiagMut::from_slice_mut(values),
            None,
            vectors,
            Par::Seq,
            stack,
            Default::default(),
        )
    }
}

impl MatrixElement for f64 {
    fn general_eigen(
        a: MatRef<Self>,
        values: &mut [Complex64],
        vectors: &mut [Complex64],
        stack: &mut MemStack,
    ) -> Result<(), EvdError> {
        let n = a.nrows();
        let (mut parts, stack) = stack.make_with(2 * n + vectors.len(), |_| 0.0);
        let (real, rest) = parts.split_at_mut(n);
        let (imaginary, columns) = rest.split_at_mut(n);
        let [re, im] = [&mut *real, &mut *imaginary].map(DiagMut::from_slice_mut);
        evd::evd_real(
            a,
            re,
            im,
            None,
            by_columns_if_any(columns, n),
            Par::Seq,
            stack,
            Default::default(),
        )?;
        // Conjugate eigenvalues follow each other, and their two columns are the parts of the first's vector.
        let mut at = 0;
        while at < n {
            let signs: &[f64] = if imaginary[at] == 0.0 {
                &[0.0]
            } else {
                &[1.0, -1.0]
            };
            for (own, sign) in (at..n).zip(signs) {
                values[own] = Complex64::new(real[at], sign * imaginary[at]);
                for (row, slot) in vectors.iter_mut().skip(own * n).take(n).enumerate() {
                    let second = if *sign == 0.0 {
                        0.0
                    } else {
                        sign * columns[(at + 1) * n + row]
                    };
                    *slot = Complex64::new(columns[at * n + row], second);
                }
            }
            at += signs.len();
        }
        Ok(())
    }
}

fn by_columns<T>(elements: &mut [T], rows: usize) -> MatMut<'_, T> {
    let columns = elements.len() / rows;
    MatMut::from_column_major_slice_mut(elements, rows, columns)
}

fn by_columns_if_any<T>(elements: &mut [T], rows: usize) -> Option<MatMut<'_, T>> {
    (!elements.is_empty()).then(|| by_columns(elements, rows))
}

/// The elements from one column of the working copy to the next. At a large power of two, a row would lie
/// in one set of the cache.
fn column_stride(rows: usize) -> usize {
    rows + if rows.is_multiple_of(64) { 8 } else { 0 }
}

/// Whether a matrix is first reduced to the `R` of its `QR`, which has the same singular values.
/// `faer` would do the same, but in a second copy.
fn is_tall([rows, columns]: [usize; 2]) -> bool {
    rows >= 2 * columns
}

/// Sets the columns of a matrix with so many rows to those of the identity.
fn fill_identity<T: MatrixElement>(columns: &mut [T], rows: usize) {
    columns.fill(0.0.into());
    for one in columns.iter_mut().step_by(rows + 1) {
        *one = 1.0.into();
    }
}

/// Refuses an inverse that has no correct digit, since its rounding noise would not be NumPy's.
///
/// The measure is the trace of `|inverse| |matrix|`, whose norm is Skeel's condition number. The two are
/// alike near a singular matrix, but the trace does not change when rows or columns are scaled. So a
/// covariance of features in very different units passes, as do NaN and overflow. `matrix` is row-major and
/// `inverse` column-major, which pairs up their elements.
fn check_inverse<T: MatrixElement>(matrix: &[T], inverse: &[T]) -> Result<()> {
    let products = matrix.iter().zip(inverse);
    let condition: f64 = products.map(|(a, b)| T::abs_impl(a) * T::abs_impl(b)).sum();
    if condition.is_finite() && condition >= 1.0 / f64::EPSILON {
        fail!(
            "the matrix is singular to working precision, so its inverse would be rounding noise; lstsq() and pinv() take such a one"
        );
    }
    Ok(())
}

/// The bytes that [`of_each`] needs: for a working copy of the matrix, and for `faer`.
pub fn scratch_bytes<T: MatrixElement>(kernel: &MatrixKernel) -> usize {
    let [m, n] = kernel.shape;
    let eigenvectors = |is_wanted| {
        if is_wanted {
            ComputeEigenvectors::Yes
        } else {
            ComputeEigenvectors::No
        }
    };
    let factoring = || {
        let permutations = StackReq::new::<usize>(2 * n);
        permutations.and(lu::factor::lu_in_place_scratch::<usize, T>(
            n,
            n,
            Par::Seq,
            Default::default(),
        ))
    };
    let solving = |columns| {
        let substituting = lu::solve::solve_in_place_scratch::<usize, T>(n, columns, Par::Seq);
        factoring().and(substituting)
    };
    // The reflectors of a QR, beside the most that making them, `between` or applying them needs.
    let reflecting = |columns, between: StackReq| {
        let block = qr::recommended_block_size::<T>(m, n);
        let making = qr::qr_in_place_scratch::<T>(m, n, block, Par::Seq, Default::default());
        let applying = reflect_scratch::<T>(m, block, columns);
        StackReq::new::<T>(block * m.min(n)).and(making.or(between).or(applying))
    };
    let stack = match kernel.factorisation {
        Factorisation::Pivots => factoring(),
        Factorisation::Solve(columns) => solving(columns),
        Factorisation::Inverse => solving(n),
        Factorisation::Cholesky => {
            cholesky::cholesky_in_place_scratch::<T>(n, Par::Seq, Default::default())
        }
        Factorisation::Qr(columns) => reflecting(columns, StackReq::EMPTY),
        Factorisation::Hermitian { has_vectors } => evd::self_adjoint_evd_scratch::<T>(
            n,
            eigenvectors(has_vectors),
            Par::Seq,
            Default::default(),
        ),
        Factorisation::General { has_vectors } => {
            let [left, right] = [false, has_vectors].map(eigenvectors);
            let real_parts = StackReq::new::<f64>(n * (2 + n * usize::from(has_vectors)));
            real_parts.and(evd::evd_scratch::<T>(
                n,
                left,
                right,
                Par::Seq,
                Default::default(),
            ))
        }
        Factorisation::Singular(vectors) => {
            let (vectors, columns) = match vectors {
                SingularVectors::None => (ComputeSvdVectors::No, 0),
                SingularVectors::Thin => (ComputeSvdVectors::Thin, n),
                SingularVectors::Full => (ComputeSvdVectors::Full, m),
            };
            let with_rows = |rows| {
                svd::svd_scratch::<T>(rows, n, vectors, vectors, Par::Seq, Default::default())
            };
            match is_tall(kernel.shape) {
                true => reflecting(columns, StackReq::new::<T>(n * n).and(with_rows(n))),
                false => with_rows(m),
            }
        }
    };
    column_stride(m) * n * size_of::<T>() + stack.unaligned_bytes_required()
}

/// Copies a row-major matrix to columns that begin `stride` elements apart.
fn copy_to_columns<T: Pod>(rows: &[u8], [m, n]: [usize; 2], columns: &mut [T], stride: usize) {
    let to = Layout::from_axes(0, [(m, 1), (n, stride as isize)]);
    kernel::copy(
        size_of::<T>(),
        rows,
        &Layout::contiguous(&[m, n]),
        cast_slice_mut(columns),
        &to,
    );
}

/// Brings the largest part of a matrix near 1, where squares neither overflow nor vanish, by a power of two.
/// Gives what its eigenvalues and singular values must then be multiplied by.
fn normalise(parts: &mut [f64]) -> Result<f64> {
    let peak = f64::from_bits(
        parts
            .iter()
            .fold(0, |most, part| most.max(part.abs().to_bits())),
    );
    if !peak.is_finite() {
        fail!("the matrix has infinite values or NaN");
    }
    if peak == 0.0 || (1e-3..1e9).contains(&peak) {
        return Ok(1.0);
    }
    let unit = libm::scalbn(1.0, libm::ilogb(peak));
    parts.iter_mut().for_each(|part| *part /= unit);
    Ok(unit)
}

/// Factors each matrix of the first input.
pub fn of_each<T: MatrixElement>(
    kernel: &MatrixKernel,
    inputs: &[&[u8]],
    scratch: &mut [u8],
    out: &mut [u8],
) -> Result<()> {
    let ([m, n], stride) = (kernel.shape, column_stride(kernel.shape[0]));
    let (copy, rest) = scratch.split_at_mut(stride * n * size_of::<T>());
    let copy: &mut [T] = cast_slice_mut(copy);
    // SAFETY: the two types have one layout, and what the stack leaves in the scratch is never read.
    let stack =
        MemStack::new(unsafe { &mut *(std::ptr::from_mut(rest) as *mut [MaybeUninit<u8>]) });
    let mut lengths = [0; 3];
    for (len, [rows, columns]) in lengths.iter_mut().zip(kernel.results()) {
        *len = rows * columns * kernel.result_dtype().width();
    }
    let matrices = inputs[0].chunks_exact(m * n * size_of::<T>());
    for (number, (matrix, out)) in matrices
        .zip(out.chunks_exact_mut(lengths.iter().sum()))
        .enumerate()
    {
        let (first, rest) = out.split_at_mut(lengths[0]);
        let (second, third) = rest.split_at_mut(lengths[1]);
        copy_to_columns(matrix, kernel.shape, copy, stride);
        for (at, column) in copy.chunks_exact_mut(stride).enumerate() {
            column[m..].fill(0.0.into());
            if matches!(
                kernel.factorisation,
                Factorisation::Hermitian { .. } | Factorisation::Cholesky
            ) {
                column[..at].fill(0.0.into());
                column[at] = T::real_part_impl(&column[at]).into();
            }
        }
        let unit = match kernel.factorisation {
            Factorisation::Hermitian { .. }
            | Factorisation::General { .. }
            | Factorisation::Singular(_) => normalise(cast_slice_mut(copy))?,
            _ => 1.0,
        };
        let a = MatMut::from_column_major_slice_with_stride_mut(copy, m, n, stride);
        match kernel.factorisation {
            Factorisation::Solve(columns) => {
                let sides = &inputs[1][number * lengths[0]..];
                copy_to_columns::<T>(sides, [m, columns], cast_slice_mut(first), m);
            }
            Factorisation::Inverse => fill_identity::<T>(cast_slice_mut(first), m),
            _ => {}
        }
        factor(kernel.factorisation, a, [&mut *first, second, third], stack)?;
        if kernel.factorisation == Factorisation::Inverse {
            check_inverse::<T>(cast_slice(matrix), cast_slice(first))?;
        }
        if unit != 1.0 {
            cast_slice_mut::<u8, f64>(first)
                .iter_mut()
                .for_each(|part| *part *= unit);
        }
    }
    Ok(())
}

/// Overwrites `a` with the `R` of its `QR`, and below that the reflectors that make up `Q`. Gives their
/// coefficients, and what is left of the stack.
fn into_reflectors<'a, T: MatrixElement>(
    a: MatMut<T>,
    stack: &'a mut MemStack,
) -> (DynArray<'a, T>, &'a mut MemStack) {
    let (m, n) = a.shape();
    let block = qr::recommended_block_size::<T>(m, n);
    let (mut coefficients, stack) = stack.make_with(block * m.min(n), |_| T::from(0.0));
    let blocks = by_columns(&mut coefficients, block);
    qr::qr_in_place(a, blocks, Par::Seq, stack, Default::default());
    (coefficients, stack)
}

/// Multiplies `target` from the left by the `Q` that [`into_reflectors`] left in `a` and `coefficients`.
fn apply_q<T: MatrixElement>(
    a: MatRef<T>,
    coefficients: &[T],
    target: MatMut<T>,
    stack: &mut MemStack,
) {
    let count = a.nrows().min(a.ncols());
    let blocks = MatRef::from_column_major_slice(coefficients, coefficients.len() / count, count);
    reflect(
        a.subcols(0, count),
        blocks,
        Conj::No,
        target,
        Par::Seq,
        stack,
    );
}

/// Factors `a`, which is overwritten. For a solution or an inverse, the first result holds `B` beforehand.
fn factor<T: MatrixElement>(
    factorisation: Factorisation,
    mut a: MatMut<T>,
    [first, second, third]: [&mut [u8]; 3],
    stack: &mut MemStack,
) -> Result<()> {
    let ((m, n), zero) = (a.shape(), T::from(0.0));
    let diverges = || error!("the factorisation does not converge");
    if let Factorisation::General { .. } = factorisation {
        return T::general_eigen(a.rb(), cast_slice_mut(first), cast_slice_mut(second), stack)
            .map_err(|_| diverges());
    }
    let [first, second, third] = [first, second, third].map(cast_slice_mut::<u8, T>);
    match factorisation {
        Factorisation::General { .. } => unreachable!("its results have another type"),
        Factorisation::Solve(_) | Factorisation::Inverse | Factorisation::Pivots => {
            let (mut permutations, stack) = stack.make_with(2 * n, |_| 0usize);
            let (forward, inverse) = permutations.split_at_mut(n);
            let (info, order) = lu::factor::lu_in_place(
                a.rb_mut(),
                forward,
                inverse,
                Par::Seq,
                stack,
                Default::default(),
            );
            // All that follows a pivot of zero is NaN.
            let is_singular = (0..n).any(|at| a[(at, at)] == zero);
            match factorisation {
                Factorisation::Pivots if is_singular => first.fill(zero),
                Factorisation::Pivots => {
                    first
                        .iter_mut()
                        .enumerate()
                        .for_each(|(at, pivot)| *pivot = a[(at, at)]);
                    first[0] = if info.transposition_count % 2 == 1 {
                        -first[0]
                    } else {
                        first[0]
                    };
                }
                _ if is_singular => {
                    fail!("the matrix is singular; lstsq() and pinv() take such a one")
                }
                _ => lu::solve::solve_in_place(
                    a.rb(),
                    a.rb(),
                    order,
                    by_columns(first, m),
                    Par::Seq,
                    stack,
                ),
            }
        }
        Factorisation::Cholesky => {
            let done = cholesky::cholesky_in_place(
                a.rb_mut(),
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            );
            done.map_err(|_| error!("the matrix is not positive definite"))?;
            first.fill(zero);
            by_columns(first, m).copy_from_triangular_lower(a.rb());
        }
        Factorisation::Qr(columns) => {
            let (coefficients, stack) = into_reflectors(a.rb_mut(), stack);
            second.fill(zero);
            by_columns(second, columns).copy_from_triangular_upper(a.rb().subrows(0, columns));
            fill_identity(first, m);
            apply_q(a.rb(), &coefficients, by_columns(first, m), stack);
        }
        Factorisation::Hermitian { .. } => {
            let (values, vectors) = (DiagMut::from_slice_mut(first), by_columns_if_any(second, m));
            evd::self_adjoint_evd(a.rb(), values, vectors, Par::Seq, stack, Default::default())
                .map_err(|_| diverges())?;
        }
        Factorisation::Singular(_) if is_tall([m, n]) => {
            let (coefficients, stack) = into_reflectors(a.rb_mut(), stack);
            fill_identity(second, m);
            let mut u = by_columns_if_any(second, m);
            {
                let (mut r, stack) = stack.make_with(n * n, |_| zero);
                let mut r = by_columns(&mut r, n);
                r.copy_from_triangular_upper(a.rb().subrows(0, n));
                let u_of_r = u.as_mut().map(|u| u.rb_mut().submatrix_mut(0, 0, n, n));
                let (values, v) = (DiagMut::from_slice_mut(first), by_columns_if_any(third, n));
                svd::svd(
                    r.rb(),
                    values,
                    u_of_r,
                    v,
                    Par::Seq,
                    stack,
                    Default::default(),
                )
                .map_err(|_| diverges())?;
            }
            if let Some(u) = u {
                apply_q(a.rb(), &coefficients, u, stack);
            }
        }
        Factorisation::Singular(_) => {
            let (u, v) = (by_columns_if_any(second, m), by_columns_if_any(third, n));
            svd::svd(
                a.rb(),
                DiagMut::from_slice_mut(first),
                u,
                v,
                Par::Seq,
                stack,
                Default::default(),
            )
            .map_err(|_| diverges())?;
        }
    }
    Ok(())
}
