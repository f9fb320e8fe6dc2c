//! The loops that carry a function of single elements over slices, and the macro that makes rows of
//! a table from them.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::kernel::math::Real;
use crate::kernel::vectorized;

/// Reads equally many elements from each input, and writes as many.
pub type Loop = fn(&[&[u8]], &mut [u8]);

/// The arguments of a function at one position: `(A,)` or `(A, B)`.
pub trait Arguments: Copy {
    fn of_each(inputs: &[&[u8]]) -> impl Iterator<Item = Self>;
}

impl<A: Pod> Arguments for (A,) {
    #[inline(always)]
    fn of_each(inputs: &[&[u8]]) -> impl Iterator<Item = Self> {
        cast_slice::<u8, A>(inputs[0]).iter().map(|&a| (a,))
    }
}

impl<A: Pod, B: Pod> Arguments for (A, B) {
    #[inline(always)]
    fn of_each(inputs: &[&[u8]]) -> impl Iterator<Item = Self> {
        let [firsts, seconds] = [inputs[0], inputs[1]];
        std::iter::zip(cast_slice(firsts), cast_slice(seconds)).map(|(&a, &b)| (a, b))
    }
}

/// A plain loop, for a function that does not vectorise.
#[inline(always)]
pub fn scalar<A: Arguments, R: Pod>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(A) -> R) {
    for (arguments, result) in A::of_each(inputs).zip(cast_slice_mut(out)) {
        *result = function(arguments);
    }
}

/// A loop in vectors, for a function of a few instructions.
#[inline(always)]
pub fn light<A: Arguments, R: Pod>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(A) -> R) {
    vectorized!(scalar(inputs, out, function));
}

/// A loop in the widest vectors, for a function of many instructions.
#[inline(always)]
pub fn heavy<A: Arguments, R: Pod>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(A) -> R) {
    vectorized!(widest: scalar(inputs, out, function));
}

/// For a function that vectorises, and gives a wrong value for the rare arguments that are hard.
/// Those alone are then done again by `slow`.
#[inline(always)]
pub fn patched<A: Arguments, R: Pod>(
    inputs: &[&[u8]],
    out: &mut [u8],
    fast: impl Fn(A) -> R,
    is_hard: impl Fn(A) -> bool,
    slow: impl Fn(A) -> R,
) {
    let results: &mut [R] = cast_slice_mut(out);
    let any_is_hard = vectorized!(widest: {
        let mut any_is_hard = false;
        for (arguments, result) in A::of_each(inputs).zip(&mut *results) {
            *result = fast(arguments);
            any_is_hard |= is_hard(arguments);
        }
        any_is_hard
    });
    if any_is_hard {
        let all = A::of_each(inputs).zip(results);
        for (arguments, result) in all.filter(|&(arguments, _)| is_hard(arguments)) {
            *result = slow(arguments);
        }
    }
}

/// One NaN for all. Which of several NaNs an instruction passes on depends on its encoding.
#[inline(always)]
pub fn canonical<T: Real>(value: T) -> T {
    if value.is_nan() { T::nan() } else { value }
}

/// The [`Loop`] that `$walk` makes of some functions, if `$dtype` is in the named group. They are
/// written as closures, may call the element type `T`, and are always inlined.
macro_rules! entry {
    ($dtype:expr, $T:ident: numbers, $($rest:tt)*) => {
        entry!($dtype, $T: ordered, $($rest)*).or(entry!($dtype, $T: complex, $($rest)*))
    };
    ($dtype:expr, $T:ident: ordered, $($rest:tt)*) => {
        entry!($dtype, $T: [crate::dtype::Bool], $($rest)*)
            .or(entry!($dtype, $T: integers, $($rest)*))
            .or(entry!($dtype, $T: floats, $($rest)*))
    };
    ($dtype:expr, $T:ident: integers, $($rest:tt)*) => {
        entry!($dtype, $T: [i8, i16, i32, i64, u8, u16, u32, u64], $($rest)*)
    };
    ($dtype:expr, $T:ident: inexact, $($rest:tt)*) => {
        entry!($dtype, $T: floats, $($rest)*).or(entry!($dtype, $T: complex, $($rest)*))
    };
    ($dtype:expr, $T:ident: floats, $($rest:tt)*) => {
        entry!($dtype, $T: [f32, f64], $($rest)*)
    };
    ($dtype:expr, $T:ident: complex, $($rest:tt)*) => {
        entry!($dtype, $T: [num_complex::Complex32, num_complex::Complex64], $($rest)*)
    };
    (
        $dtype:expr, $T:ident: [$($type:ty),*],
        $walk:ident $(, |$($name:ident: $of:ty),+| $body:expr)+
    ) => {
        crate::dtype::with_element!($dtype, $T in [$($type),*] => (|inputs, out| {
            $walk(inputs, out $(, #[inline(always)] |($($name,)+): ($($of,)+)| $body)+)
        }) as Loop)
    };
}

pub(super) use entry;
