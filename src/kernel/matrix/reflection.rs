//! Householder reflections `H = I - tau v v*`, with LAPACK's signs, and the QR factorisation.

use super::{Field, add_multiple, inner, set_identity};

/// Turns `x` into the `v` for which `H* x` is a real multiple of the first unit vector. Gives `tau`
/// and that multiple.
pub fn reflector<T: Field>(x: &mut [T]) -> (T, T) {
    let first = std::mem::replace(&mut x[0], T::one());
    let rest = x[1..]
        .iter()
        .fold(0.0, |length: f64, it| length.hypot(it.abs()));
    if rest == 0.0 && first.im() == 0.0 {
        return (T::zero(), first);
    }
    let beta = -first.abs().hypot(rest).copysign(first.re());
    let tau = T::one() - first * T::of(beta.recip());
    let scale = (-tau).recip() * T::of(beta.recip());
    x[1..].iter_mut().for_each(|it| *it *= scale);
    (tau, T::of(beta))
}

/// Multiplies the last `v.len()` rows by `H` from the left, from the column `first` on.
pub fn reflect_rows<T: Field>(
    matrix: &mut [T],
    len: usize,
    first: usize,
    (tau, v): (T, &[T]),
    sums: &mut [T],
) {
    let (start, sums) = (matrix.len() - v.len() * len, &mut sums[..len - first]);
    sums.fill(T::zero());
    for (row, weight) in matrix[start..].chunks_exact(len).zip(v) {
        add_multiple(sums, weight.conj(), &row[first..]);
    }
    for (row, &weight) in matrix[start..].chunks_exact_mut(len).zip(v) {
        add_multiple(&mut row[first..], -tau * weight, sums);
    }
}

/// Multiplies the last `v.len()` columns by `H` from the right.
fn reflect_columns<T: Field>(
    matrix: &mut [T],
    len: usize,
    (tau, v): (T, &[T]),
    conjugate: &mut [T],
) {
    conjugate
        .iter_mut()
        .zip(v)
        .for_each(|(it, weight)| *it = weight.conj());
    for row in matrix.chunks_exact_mut(len) {
        let tail = &mut row[len - v.len()..];
        let product = inner(tail, &conjugate[..v.len()]);
        add_multiple(tail, -tau * product, conjugate);
    }
}

/// Copies a column from the row `first` down.
fn column<'a, T: Field>(
    matrix: &[T],
    len: usize,
    [first, column]: [usize; 2],
    out: &'a mut [T],
) -> &'a mut [T] {
    let out = &mut out[..matrix.len() / len - first];
    out.iter_mut()
        .zip(matrix[first * len + column..].iter().step_by(len))
        .for_each(|(out, &it)| *out = it);
    out
}

/// `spare` has room for three vectors.
pub fn qr<T: Field>(
    a: &mut [T],
    [m, n]: [usize; 2],
    (q, columns): (&mut [T], usize),
    r: &mut [T],
    spare: &mut [T],
) {
    let (v, rest) = spare.split_at_mut(m);
    let (taus, sums) = rest.split_at_mut(m.min(n));
    r.copy_from_slice(a);
    // `a` keeps the vectors, each in its column.
    for k in 0..m.min(n) {
        let v = column(r, n, [k, k], v);
        let (tau, beta) = reflector(v);
        reflect_rows(r, n, k + 1, (tau.conj(), v), sums);
        for (row, &weight) in (k..m).zip(&*v) {
            (a[row * n + k], r[row * n + k]) = (weight, T::zero());
        }
        (taus[k], r[k * n + k]) = (tau, beta);
    }
    set_identity(q, columns);
    for k in (0..m.min(n)).rev() {
        reflect_rows(q, columns, k, (taus[k], column(a, n, [k, k], v)), sums);
    }
}

/// Makes `a` into `Q* A Q`, which has zeros below its real subdiagonal, and `q` into `Q` unless it is
/// empty. Of a Hermitian matrix only the diagonal and the subdiagonal are right afterwards.
pub fn hessenberg<T: Field>(
    a: &mut [T],
    n: usize,
    is_hermitian: bool,
    q: &mut [T],
    spare: &mut [T],
) {
    let (v, sums) = spare.split_at_mut(n);
    set_identity(q, n);
    for k in 0..n - 1 {
        let v = column(a, n, [k + 1, k], v);
        let (tau, beta) = reflector(v);
        reflect_rows(a, n, k + 1, (tau.conj(), v), sums);
        let first_row = if is_hermitian { k + 1 } else { 0 };
        reflect_columns(&mut a[first_row * n..], n, (tau, v), sums);
        reflect_columns(q, n, (tau, v), sums);
        (k + 2..n).for_each(|row| a[row * n + k] = T::zero());
        a[(k + 1) * n + k] = beta;
    }
}
