//! Eigenvalues by shifted QR steps, and singular vectors by one-sided Jacobi rotations.

use bytemuck::cast_slice_mut;
use num_complex::Complex64;

use super::reflection::hessenberg;
use super::{Field, inner, set_identity, two_rows};
use crate::error::{Result, fail};

/// Steps for one eigenvalue, or sweeps over all rows. A few are usual.
const MOST_ROUNDS: usize = 300;
const NO_CONVERGENCE: &str = "the factorisation does not converge";

/// Multiplies a pair of elements by the unitary matrix `[[c, s], [-conj(s), conj(c)]]`.
#[inline]
fn rotate<T: Field>((c, s): (T, T), upper: &mut T, lower: &mut T) {
    (*upper, *lower) = (
        c * *upper + s * *lower,
        c.conj() * *lower - s.conj() * *upper,
    );
}

fn rotate_rows<T: Field>(rotation: (T, T), (upper, lower): (&mut [T], &mut [T])) {
    upper
        .iter_mut()
        .zip(lower)
        .for_each(|(upper, lower)| rotate(rotation, upper, lower));
}

/// Scales a matrix by a power of two, so that no square overflows. Gives the factor that undoes it.
fn normalise<T: Field>(a: &mut [T]) -> T {
    let largest = a
        .iter()
        .fold(0.0, |largest: f64, it| largest.max(it.l1_norm()));
    let exponent = libm::frexp(largest).1.clamp(-1000, 1000);
    a.iter_mut()
        .for_each(|it| *it *= T::of(libm::ldexp(1.0, -exponent)));
    T::of(libm::ldexp(1.0, exponent))
}

/// `vectors` may be empty.
pub fn hermitian<T: Field>(
    a: &mut [T],
    n: usize,
    values: &mut [T],
    vectors: &mut [T],
    spare: &mut [T],
) -> Result<()> {
    let scale = normalise(a);
    hessenberg(a, n, true, vectors, spare);
    for row in 0..vectors.len() / n {
        (0..row).for_each(|column| vectors.swap(row * n + column, column * n + row));
    }
    let (diagonal, beside) = cast_slice_mut::<T, f64>(spare).split_at_mut(n);
    for k in 0..n {
        (diagonal[k], beside[k]) = (
            a[k * n + k].re(),
            a.get((k + 1) * n + k).map_or(0.0, |it| it.re()),
        );
    }
    let (mut last, mut rounds) = (n - 1, 0);
    while last > 0 {
        let is_split = |k: usize| {
            beside[k].abs()
                <= f64::EPSILON * (diagonal[k].abs() + diagonal[k + 1].abs()) / 2.0 + 1e-150
        };
        if is_split(last - 1) {
            (last, rounds) = (last - 1, 0);
            continue;
        }
        rounds += 1;
        if rounds > MOST_ROUNDS {
            fail!("{NO_CONVERGENCE}");
        }
        let first = (1..last).rfind(|&k| is_split(k - 1)).unwrap_or(0);
        // An implicit step with Wilkinson's shift chases a bulge down the diagonal.
        let (gap, corner) = (
            (diagonal[last - 1] - diagonal[last]) / 2.0,
            beside[last - 1],
        );
        let shift = diagonal[last] - corner * corner / (gap + gap.hypot(corner).copysign(gap));
        let (mut x, mut bulge) = (diagonal[first] - shift, beside[first]);
        for k in first..last {
            let length = x.hypot(bulge);
            let (c, s) = if length == 0.0 {
                (1.0, 0.0)
            } else {
                (x / length, bulge / length)
            };
            if k > first {
                beside[k - 1] = length;
            }
            let (upper, lower, between) = (diagonal[k], diagonal[k + 1], beside[k]);
            diagonal[k] = c * c * upper + 2.0 * c * s * between + s * s * lower;
            diagonal[k + 1] = s * s * upper - 2.0 * c * s * between + c * c * lower;
            beside[k] = c * s * (lower - upper) + (c * c - s * s) * between;
            (x, bulge) = (beside[k], s * beside[k + 1]);
            beside[k + 1] *= c;
            if !vectors.is_empty() {
                rotate_rows((T::of(c), T::of(s)), two_rows(vectors, n, k, k + 1));
            }
        }
    }
    values
        .iter_mut()
        .zip(diagonal)
        .for_each(|(out, value)| *out = T::of(*value) * scale);
    Ok(())
}

/// Scales each row and its column by powers of two, until they are about as large as each other.
fn balance(a: &mut [Complex64], n: usize, scales: &mut [Complex64]) {
    scales.fill(Complex64::ONE);
    for _ in 0..MOST_ROUNDS {
        let mut has_changed = false;
        for k in 0..n {
            let size = |start: usize, step: usize| -> f64 {
                (0..n).map(|at| a[start + at * step].l1_norm()).sum()
            };
            let (row, column) = (size(k * n, 1), size(k, n));
            let factor = ((row / column).log2() / 2.0).round().exp2();
            if factor.is_normal() && column * factor + row / factor < 0.95 * (row + column) {
                (0..n).for_each(|at| a[k * n + at] /= factor);
                (0..n).for_each(|at| a[at * n + k] *= factor);
                (scales[k], has_changed) = (scales[k] * factor, true);
            }
        }
        if !has_changed {
            return;
        }
    }
}

/// Makes a Hessenberg matrix triangular, and multiplies `q` by the same rotations.
fn schur(a: &mut [Complex64], n: usize, q: &mut [Complex64]) -> Result<()> {
    let (mut last, mut rounds) = (n - 1, 0);
    while last > 0 {
        let at = |row: usize, column: usize| a[row * n + column];
        let is_split = |k: usize| {
            at(k, k - 1).l1_norm()
                <= f64::EPSILON * (at(k, k).l1_norm() + at(k - 1, k - 1).l1_norm()) + 1e-100
        };
        if is_split(last) {
            (last, rounds) = (last - 1, 0);
            continue;
        }
        rounds += 1;
        if rounds > MOST_ROUNDS {
            fail!("{NO_CONVERGENCE}");
        }
        let first = (1..last).rfind(|&k| is_split(k)).unwrap_or(0);
        let (gap, product) = (
            (at(last - 1, last - 1) - at(last, last)) / 2.0,
            at(last, last - 1) * at(last - 1, last),
        );
        let root = (gap * gap + product).sqrt();
        let larger = if (gap + root).norm() >= (gap - root).norm() {
            gap + root
        } else {
            gap - root
        };
        let shift = match rounds % 10 {
            // An odd shift now and then breaks a cycle.
            0 => at(last, last) + 0.75 * at(last, last - 1).norm(),
            _ if larger == Complex64::ZERO => at(last, last),
            _ => at(last, last) - product / larger,
        };
        let (mut x, mut bulge) = (at(first, first) - shift, at(first + 1, first));
        for k in first..last {
            let length = x.norm().hypot(bulge.norm());
            let (c, s) = if length == 0.0 {
                (Complex64::ONE, Complex64::ZERO)
            } else {
                (x.conj() / length, bulge.conj() / length)
            };
            let ((upper, lower), from) = (two_rows(a, n, k, k + 1), k.saturating_sub(1).max(first));
            rotate_rows((c, s), (&mut upper[from..], &mut lower[from..]));
            if k > first {
                lower[k - 1] = Complex64::ZERO;
            }
            for row in a
                .chunks_exact_mut(n)
                .take((k + 3).min(last + 1))
                .chain(q.chunks_exact_mut(n))
            {
                let (left, right) = row.split_at_mut(k + 1);
                rotate((c.conj(), s.conj()), &mut left[k], &mut right[0]);
            }
            (x, bulge) = (
                a[(k + 1) * n + k],
                a.get((k + 2) * n + k).copied().unwrap_or_default(),
            );
        }
    }
    Ok(())
}

/// The eigenvectors have any length.
pub fn general(
    a: &mut [Complex64],
    n: usize,
    values: &mut [Complex64],
    vectors: &mut [Complex64],
    spare: &mut [Complex64],
) -> Result<()> {
    let (scales, spare) = spare.split_at_mut(n);
    balance(a, n, scales);
    let scale = normalise(a);
    hessenberg(a, n, false, vectors, spare);
    schur(a, n, vectors)?;
    // Each eigenvector of the triangle needs only the earlier columns of the Schur basis.
    for k in (0..n).rev() {
        let (value, weights) = (a[k * n + k], &mut spare[..=k]);
        weights[k] = Complex64::ONE;
        for row in (0..k).rev() {
            let known: Complex64 = (row + 1..=k)
                .map(|column| a[row * n + column] * weights[column])
                .sum();
            let (gap, least) = (
                value - a[row * n + row],
                f64::EPSILON * value.norm().max(f64::EPSILON),
            );
            weights[row] = known
                / if gap.norm() < least {
                    least.into()
                } else {
                    gap
                };
            let size = weights[row].norm().max(1.0);
            weights[row..].iter_mut().for_each(|it| *it /= size);
        }
        for (row, scale) in vectors.chunks_exact_mut(n).zip(&*scales) {
            row[k] = row
                .iter()
                .zip(&*weights)
                .map(|(basis, weight)| basis * weight)
                .sum::<Complex64>()
                * scale;
        }
        values[k] = value * scale;
    }
    Ok(())
}

/// Rotates pairs of rows until all are orthogonal. `rotations` gets the product of the rotations.
pub fn orthogonalise_rows<T: Field>(
    a: &mut [T],
    [m, n]: [usize; 2],
    rotations: &mut [T],
) -> Result<()> {
    let (scale, tolerance) = (normalise(a), f64::EPSILON * (n as f64).sqrt());
    set_identity(rotations, m);
    for _ in 0..MOST_ROUNDS {
        let mut has_rotated = false;
        for (first, second) in
            (0..m).flat_map(|first| (first + 1..m).map(move |second| (first, second)))
        {
            let (upper, lower) = two_rows(a, n, first, second);
            let (above, below, across) = (
                inner(upper, upper).re(),
                inner(lower, lower).re(),
                inner(upper, lower),
            );
            if across.abs() <= tolerance * (above * below).sqrt() || above.min(below) < 1e-120 {
                continue;
            }
            let cotangent = (above - below) / (2.0 * across.abs());
            let tangent = 1f64.copysign(cotangent) / (cotangent.abs() + cotangent.hypot(1.0));
            let cosine = tangent.hypot(1.0).recip();
            let rotation = (
                T::of(cosine),
                across * T::of(cosine * tangent / across.abs()),
            );
            rotate_rows(rotation, (upper, lower));
            rotate_rows(rotation, two_rows(rotations, m, first, second));
            has_rotated = true;
        }
        if !has_rotated {
            a.iter_mut().for_each(|it| *it *= scale);
            return Ok(());
        }
    }
    fail!("{NO_CONVERGENCE}")
}
