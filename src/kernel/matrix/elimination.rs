//! Gaussian elimination with partial pivoting, and Cholesky's method. Matrices are `n` by `n`.

use super::{Field, add_multiple, inner, two_rows};
use crate::error::{Result, fail};

/// Makes `a` upper triangular, and does the same to the rows of `b`. Says whether it has swapped
/// rows an odd number of times.
fn eliminate<T: Field>(a: &mut [T], n: usize, b: &mut [T], columns: usize) -> bool {
    let mut is_odd = false;
    for k in 0..n {
        let size = |row: usize| a[row * n + k].l1_norm();
        let pivot = (k + 1..n).fold(
            k,
            |best, row| if size(row) > size(best) { row } else { best },
        );
        if pivot != k {
            for (upper, lower) in [two_rows(a, n, k, pivot), two_rows(b, columns, k, pivot)] {
                upper.swap_with_slice(lower);
            }
            is_odd = !is_odd;
        }
        for row in k + 1..n {
            let (upper, lower) = two_rows(a, n, k, row);
            if !lower[k].is_zero() {
                let factor = -(lower[k] / upper[k]);
                add_multiple(&mut lower[k + 1..], factor, &upper[k + 1..]);
                let (upper, lower) = two_rows(b, columns, k, row);
                add_multiple(lower, factor, upper);
            }
        }
    }
    is_odd
}

/// Puts the solution in the place of `b`.
pub fn solve<T: Field>(a: &mut [T], n: usize, b: &mut [T], columns: usize) -> Result<()> {
    eliminate(a, n, b, columns);
    for k in (0..n).rev() {
        let pivot = a[k * n + k];
        if pivot.is_zero() {
            fail!("the matrix is singular; lstsq() and pinv() take such a one");
        }
        for later in k + 1..n {
            let (own, solved) = two_rows(b, columns, k, later);
            add_multiple(own, -a[k * n + later], solved);
        }
        b[k * columns..][..columns]
            .iter_mut()
            .for_each(|it| *it /= pivot);
    }
    Ok(())
}

pub fn pivots<T: Field>(a: &mut [T], n: usize, out: &mut [T]) {
    let is_odd = eliminate(a, n, &mut [], 0);
    out.iter_mut()
        .zip(a.iter().step_by(n + 1))
        .for_each(|(out, &pivot)| *out = pivot);
    if is_odd {
        out[0] = -out[0];
    }
}

/// Reads only the lower triangle of `a`.
pub fn cholesky<T: Field>(a: &[T], n: usize, lower: &mut [T]) -> Result<()> {
    lower.fill(T::zero());
    for (row, column) in (0..n).flat_map(|row| (0..=row).map(move |column| (row, column))) {
        let rest = a[row * n + column]
            - inner(&lower[row * n..][..column], &lower[column * n..][..column]);
        lower[row * n + column] = match row == column {
            true if rest.re() <= 0.0 => fail!("the matrix is not positive definite"),
            true => T::of(rest.re().sqrt()),
            false => rest / lower[column * n + column],
        };
    }
    Ok(())
}
