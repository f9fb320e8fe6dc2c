//! Reductions, as states that take values one at a time or a piece at a time, and that merge.
//!
//! The order of float operations is fixed by `PIECE` and `LANES` alone, so no result depends on how work is divided.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::arithmetic::{Ring, greatest, is_nan, least};
use crate::dtype::{Element, Scalar};

/// Neighbouring values that are reduced together. A piece of the widest dtype fits in L1.
pub const PIECE: usize = 1024;

/// Independent partial results within a piece, enough to keep the vector units busy.
const LANES: usize = 16;

pub trait Fold: Send + Sync + 'static {
    type In: Element;
    type State: Pod + Send;

    /// The state after one value, which is number `at` of all that are reduced.
    fn first(value: Self::In, at: usize) -> Self::State;

    fn merge(earlier: Self::State, later: Self::State) -> Self::State;

    fn result(state: Self::State, count: usize) -> Scalar;

    /// The state after one to `PIECE` values, from number `at` on.
    #[inline(always)]
    fn piece(values: &[Self::In], at: usize) -> Self::State {
        in_lanes(values, |value| Self::first(value, at), Self::merge)
    }
}

/// Combines the mapped values, of which there is at least one, in an order that vectorises.
#[inline(always)]
pub fn in_lanes<T: Copy, S: Copy>(values: &[T], map: impl Fn(T) -> S, combine: impl Fn(S, S) -> S) -> S {
    let (groups, rest) = values.as_chunks::<LANES>();
    let (start, rest) = match groups.split_first() {
        None => (map(rest[0]), &rest[1..]),
        Some((first, groups)) => {
            let mut lanes: [S; LANES] = std::array::from_fn(|lane| map(first[lane]));
            for group in groups {
                for lane in 0..LANES {
                    lanes[lane] = combine(lanes[lane], map(group[lane]));
                }
            }
            (across(&lanes, &combine), rest)
        }
    };
    rest.iter().fold(start, |state, &value| combine(state, map(value)))
}

/// Kept out of line: seeing these scalar steps makes the compiler give up vectorising the loop before them.
#[inline(never)]
fn across<S: Copy>(lanes: &[S; LANES], combine: &impl Fn(S, S) -> S) -> S {
    let mut lanes = *lanes;
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

/// A fold whose state is one value.
macro_rules! simple_fold {
    ($name:ident, $($bound:path),* => $merge:expr, |$state:ident, $count:pat_param| $result:expr) => {
        pub struct $name<T>(PhantomData<T>);

        impl<T: Element $(+ $bound)*> Fold for $name<T> {
            type In = T;
            type State = T;

            #[inline(always)]
            fn first(value: T, _at: usize) -> T {
                value
            }

            #[inline(always)]
            fn merge(earlier: T, later: T) -> T {
                $merge(earlier, later)
            }

            #[inline(always)]
            fn result($state: T, $count: usize) -> Scalar {
                $result
            }
        }
    };
}

// NumPy's sums start from +0.0, so they are never -0.0.
simple_fold!(Sum, Ring => T::plus, |total, _| total.plus(T::zeroed()).scalar());
simple_fold!(Product, Ring => T::times, |total, _| total.scalar());
simple_fold!(Min, PartialOrd => least, |value, _| value.scalar());
simple_fold!(Max, PartialOrd => greatest, |value, _| value.scalar());
simple_fold!(Mean, Ring => T::plus, |total, count| {
    let total = total.plus(T::zeroed()).scalar();
    Scalar::Complex(total.real() / count as f64, total.imaginary() / count as f64)
});

/// How many values there are, their mean, and the sum of their squared distances from it.
#[derive(Debug, Clone, Copy, Default, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    /// Two passes, since squares taken before the mean is known would cancel.
    #[inline(always)]
    pub fn of<T: Copy>(values: &[T], real: impl Fn(T) -> f64) -> Self {
        let count = values.len() as f64;
        let mean = in_lanes(values, &real, f64::plus) / count;
        Self { count, mean, squares: in_lanes(values, |value| (real(value) - mean).powi(2), f64::plus) }
    }

    /// Chan's formula. At least one side must have values.
    #[inline(always)]
    pub fn merge(self, later: Self) -> Self {
        let (count, gap) = (self.count + later.count, later.mean - self.mean);
        let shift = gap * (later.count / count);
        Self { count, mean: self.mean + shift, squares: self.squares + later.squares + shift * self.count * gap }
    }

    pub fn variance(self) -> f64 {
        self.squares / self.count
    }
}

/// The standard deviation of values with `PARTS` real parts each: one, or two for complex.
pub struct Deviation<T, const PARTS: usize>(PhantomData<T>);

#[inline(always)]
fn part_of(value: impl Element, part: usize) -> f64 {
    if part == 0 { value.scalar().real() } else { value.scalar().imaginary() }
}

impl<T: Element, const PARTS: usize> Fold for Deviation<T, PARTS>
where
    [Moments; PARTS]: Pod,
{
    type In = T;
    type State = [Moments; PARTS];

    #[inline(always)]
    fn first(value: T, _at: usize) -> Self::State {
        std::array::from_fn(|part| Moments::of(&[value], |value| part_of(value, part)))
    }

    #[inline(always)]
    fn merge(earlier: Self::State, later: Self::State) -> Self::State {
        std::array::from_fn(|part| earlier[part].merge(later[part]))
    }

    fn result(state: Self::State, _count: usize) -> Scalar {
        Scalar::Float(state.iter().map(|moments| moments.variance()).sum::<f64>().sqrt())
    }

    #[inline(always)]
    fn piece(values: &[T], _at: usize) -> Self::State {
        let mut state = [Moments::default(); PARTS];
        for (part, moments) in state.iter_mut().enumerate() {
            *moments = Moments::of(values, |value| part_of(value, part));
        }
        state
    }
}

/// The position of the first value that `F`, which is `Min` or `Max`, would give.
pub struct Position<F>(PhantomData<F>);

#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
pub struct Found<T> {
    value: T,
    at: u64,
}

impl<T: Element, F: Fold<In = T, State = T>> Fold for Position<F> {
    type In = T;
    type State = Found<T>;

    #[inline(always)]
    fn first(value: T, at: usize) -> Found<T> {
        Found { value, at: at as u64 }
    }

    #[inline(always)]
    fn merge(earlier: Found<T>, later: Found<T>) -> Found<T> {
        let held = earlier.value;
        if is_nan(held) | (F::merge(held, later.value) == held) { earlier } else { later }
    }

    #[inline(always)]
    fn result(state: Found<T>, _count: usize) -> Scalar {
        Scalar::Int(state.at as i64)
    }

    #[inline(always)]
    fn piece(values: &[T], at: usize) -> Found<T> {
        let best = F::piece(values, at);
        let numbered = values.iter().zip(0u32..);
        let found = numbered.fold(u32::MAX, |first, (&value, number)| {
            first.min(if (value == best) | is_nan(value) { number } else { u32::MAX })
        });
        Self::first(best, at + found as usize)
    }
}
