//! What each statistic keeps of a group, and how one more value changes that.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::dtype::{Element, Kind, Scalar};
use crate::kernel::arithmetic::is_nan;
use crate::kernel::extreme::Ordered;
use crate::kernel::moments::welford;

/// A state of so many words, which takes one value at a time.
pub trait Accumulator<const WORDS: usize> {
    type In: Element;
    type Word: Pod;
    type Out: Element;

    /// Each word of a state that has taken nothing.
    #[inline(always)]
    fn empty() -> Self::Word {
        bytemuck::Zeroable::zeroed()
    }

    fn add(state: [Self::Word; WORDS], value: Self::In, skips_nan: bool) -> [Self::Word; WORDS];

    fn result(state: [Self::Word; WORDS], ddof: f64) -> Self::Out;
}

/// The value as a term of a sum, and as a term of a count.
#[inline(always)]
fn terms(value: impl Element, skips_nan: bool) -> [f64; 2] {
    let value = value.scalar().real();
    match skips_nan & value.is_nan() {
        true => [0.0, 0.0],
        false => [value, 1.0],
    }
}

/// The number of rows.
pub struct Counter;

impl Accumulator<1> for Counter {
    type In = i64;
    type Word = i64;
    type Out = i64;

    #[inline(always)]
    fn add([count]: [i64; 1], _: i64, _: bool) -> [i64; 1] {
        [count + 1]
    }

    fn result([count]: [i64; 1], _: f64) -> i64 {
        count
    }
}

/// A sum of integers, which wraps.
pub struct WholeSum<T>(PhantomData<T>);

impl<T: Ordered> Accumulator<1> for WholeSum<T> {
    type In = T;
    type Word = T;
    type Out = T;

    #[inline(always)]
    fn add([total]: [T; 1], value: T, _: bool) -> [T; 1] {
        [total.plus(value)]
    }

    fn result([total]: [T; 1], _: f64) -> T {
        total
    }
}

/// A sum in `float64`.
pub struct FloatSum<T>(PhantomData<T>);

impl<T: Element> Accumulator<1> for FloatSum<T> {
    type In = T;
    type Word = f64;
    type Out = f64;

    #[inline(always)]
    fn add([total]: [f64; 1], value: T, skips_nan: bool) -> [f64; 1] {
        [total + terms(value, skips_nan)[0]]
    }

    fn result([total]: [f64; 1], _: f64) -> f64 {
        total
    }
}

/// A mean, from a total and a count.
pub struct Average<T>(PhantomData<T>);

impl<T: Element> Accumulator<2> for Average<T> {
    type In = T;
    type Word = f64;
    type Out = f64;

    #[inline(always)]
    fn add([total, count]: [f64; 2], value: T, skips_nan: bool) -> [f64; 2] {
        let [value, one] = terms(value, skips_nan);
        [total + value, count + one]
    }

    fn result([total, count]: [f64; 2], _: f64) -> f64 {
        if count > 0.0 { total / count } else { f64::NAN }
    }
}

/// A variance, from a count, a mean and a sum of squared distances.
pub struct Variance<T>(PhantomData<T>);

impl<T: Element> Accumulator<3> for Variance<T> {
    type In = T;
    type Word = f64;
    type Out = f64;

    #[inline(always)]
    fn add(state: [f64; 3], value: T, skips_nan: bool) -> [f64; 3] {
        welford(state, value.scalar().real(), skips_nan & is_nan(value))
    }

    fn result([count, _, squares]: [f64; 3], ddof: f64) -> f64 {
        match count > ddof.max(0.0) {
            true => squares / (count - ddof),
            false => f64::NAN,
        }
    }
}

/// The least or the `GREATEST` value. An empty group gives NaN, or the far end of an integer's range.
pub struct GroupExtreme<T, const GREATEST: bool>(PhantomData<T>);

impl<T: Ordered, const GREATEST: bool> Accumulator<1> for GroupExtreme<T, GREATEST> {
    type In = T;
    type Word = T::Key;
    type Out = T;

    #[inline(always)]
    fn empty() -> T::Key {
        let beaten_by_all = match T::DTYPE.kind() {
            Kind::Float => f64::NAN,
            _ if GREATEST => f64::NEG_INFINITY,
            _ => f64::INFINITY,
        };
        T::nearest(Scalar::Float(beaten_by_all)).key_away_from::<GREATEST>()
    }

    #[inline(always)]
    fn add([best]: [T::Key; 1], value: T, skips_nan: bool) -> [T::Key; 1] {
        let key = match skips_nan {
            true => value.key_away_from::<GREATEST>(),
            false => value.key_towards::<GREATEST>(),
        };
        [if GREATEST {
            best.max(key)
        } else {
            best.min(key)
        }]
    }

    fn result([best]: [T::Key; 1], _: f64) -> T {
        T::from_key(best)
    }
}
