//! The least and greatest values, and where they are. NaN is beyond every number in both
//! directions.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::arithmetic::{Ring, is_nan};
use super::fold::{COLUMNS, Fold, PIECE, Rows};
use crate::dtype::{Bool, Scalar};

/// A real element with an integer that sorts as it does. The compiler vectorises the extremes of
/// integers by itself, which the rules for NaN forbid it to do for floats.
pub trait Ordered: Ring + PartialOrd {
    type Key: Pod + Ord + Send;

    /// NaN sorts below or above everything, by its sign.
    fn key(self) -> Self::Key;

    fn from_key(key: Self::Key) -> Self;

    /// The key, with any NaN at the top if `GREATEST`, and else at the bottom.
    #[inline(always)]
    fn key_towards<const GREATEST: bool>(self) -> Self::Key {
        self.key()
    }

    /// The key, with any NaN at the bottom if `GREATEST`, and else at the top.
    #[inline(always)]
    fn key_away_from<const GREATEST: bool>(self) -> Self::Key {
        if GREATEST {
            self.key_towards::<false>()
        } else {
            self.key_towards::<true>()
        }
    }
}

macro_rules! ordered {
    ($($type:ty as $key:ty),*) => {$(
        impl Ordered for $type {
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key {
                bytemuck::cast(self)
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                bytemuck::cast(key)
            }
        }
    )*};
    (floats $($type:ty as $key:ty),*) => {$(
        impl Ordered for $type {
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key {
                let bits = self.to_bits() as $key;
                bits ^ ((bits >> (<$key>::BITS - 1)) & <$key>::MAX)
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                let value = Self::from_bits(bytemuck::cast::<$key, Self>(key).key() as _);
                if value.is_nan() { Self::NAN } else { value }
            }

            #[inline(always)]
            fn key_towards<const GREATEST: bool>(self) -> $key {
                if self.is_nan() { if GREATEST { <$key>::MAX } else { <$key>::MIN } } else { self.key() }
            }
        }
    )*};
}

ordered!(
    Bool as u8, i8 as i8, i16 as i16, i32 as i32, i64 as i64, u8 as u8, u16 as u16, u32 as u32,
    u64 as u64
);
ordered!(floats f32 as i32, f64 as i64);

/// Evaluates `$body` with `$T` standing for a dtype that has an order and arithmetic, or gives
/// `None`.
macro_rules! with_ordered {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dtype::with_element!($dtype, $T in [$crate::dtype::Bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64] => $body)
    };
}

pub(crate) use with_ordered;

/// The least and the greatest of some values. If any is NaN, so is at least one of the two.
#[inline(always)]
pub fn range<T: Ordered>(values: &[T]) -> [T; 2] {
    let first = values[0].key();
    let (low, high) = values.iter().fold((first, first), |(low, high), value| {
        (low.min(value.key()), high.max(value.key()))
    });
    [T::from_key(low), T::from_key(high)]
}

/// Where `value` lies between `low` and `high`, from 0 to 1.
#[inline]
pub fn share(value: f64, low: f64, high: f64) -> f64 {
    // Halved, so that the range cannot overflow.
    if high > low {
        ((value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)).clamp(0.0, 1.0)
    } else {
        0.5
    }
}

/// The fold that finds the least value, or the `GREATEST`.
pub struct Extreme<T, const GREATEST: bool>(PhantomData<T>);

impl<T: Ordered, const GREATEST: bool> Fold for Extreme<T, GREATEST> {
    type In = T;
    type State = T::Key;

    const ORDER_FREE: bool = true;

    #[inline(always)]
    fn first(value: T, _at: usize) -> T::Key {
        value.key_towards::<GREATEST>()
    }

    #[inline(always)]
    fn merge(earlier: T::Key, later: T::Key) -> T::Key {
        if GREATEST {
            earlier.max(later)
        } else {
            earlier.min(later)
        }
    }

    #[inline(always)]
    fn result(key: T::Key, _count: usize) -> Scalar {
        T::from_key(key).scalar()
    }

    #[inline(always)]
    fn extend(state: Option<T::Key>, values: &[T], at: usize) -> T::Key {
        let [low, high] = range(values);
        let extreme = Self::merge(Self::first(low, at), Self::first(high, at));
        state.map_or(extreme, |earlier| Self::merge(earlier, extreme))
    }
}

/// The index of the first extreme value.
pub struct Position<T, const GREATEST: bool>(PhantomData<T>);

/// The best value so far, and its index.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Found<T> {
    value: T,
    at: u64,
}

impl<T: Ordered, const GREATEST: bool> Position<T, GREATEST> {
    #[inline(always)]
    fn beats(later: T, earlier: T) -> bool {
        !(if GREATEST {
            later <= earlier
        } else {
            later >= earlier
        } | is_nan(earlier))
    }
}

impl<T: Ordered, const GREATEST: bool> Fold for Position<T, GREATEST> {
    type In = T;
    type State = Found<T>;

    #[inline(always)]
    fn first(value: T, at: usize) -> Found<T> {
        Found {
            value,
            at: at as u64,
        }
    }

    #[inline(always)]
    fn merge(earlier: Found<T>, later: Found<T>) -> Found<T> {
        let beats = Self::beats(later.value, earlier.value);
        Found {
            value: select_unpredictable(beats, later.value, earlier.value),
            at: select_unpredictable(beats, later.at, earlier.at),
        }
    }

    #[inline(always)]
    fn result(state: Found<T>, _count: usize) -> Scalar {
        Scalar::Int(state.at as i64)
    }

    /// Finds the best piece first, and searches only that one.
    #[inline(always)]
    fn extend(state: Option<Found<T>>, values: &[T], at: usize) -> Found<T> {
        let (mut best, mut start) = (values[0], 0);
        for (piece, offset) in values.chunks(PIECE).zip((0..).step_by(PIECE)) {
            let extreme = T::from_key(Extreme::<T, GREATEST>::extend(None, piece, at));
            if Self::beats(extreme, best) {
                (best, start) = (extreme, offset);
            }
        }
        let index = values[start..]
            .iter()
            .position(|&value| (value == best) | is_nan(value))
            .unwrap_or(0);
        let found = Self::first(best, at + start + index);
        state.map_or(found, |earlier| Self::merge(earlier, found))
    }

    #[inline(always)]
    fn down(states: &mut [Found<T>], rows: Rows<T>) {
        // Knowing it for zero, the compiler would write each row with a masked store, which is slow
        // on AMD processors.
        let (inner, zero) = (states.len(), std::hint::black_box(0));
        for (states, left) in states.chunks_mut(COLUMNS).zip((0..).step_by(COLUMNS)) {
            // Adding zero makes -0.0 equal to 0.0, as it is to NumPy.
            let key = |value: T| value.plus(T::zeroed()).key_towards::<GREATEST>();
            let (mut best, mut best_rows) = ([T::Key::zeroed(); COLUMNS], [0u32; COLUMNS]);
            best.iter_mut()
                .zip(&rows.values[left..][..states.len()])
                .for_each(|(best, &value)| *best = key(value));
            for (values, row) in rows.values.chunks_exact(inner).zip(0..).skip(1) {
                let columns = best
                    .iter_mut()
                    .zip(&mut best_rows)
                    .zip(&values[left..][..states.len()]);
                for ((best, best_row), &value) in columns {
                    let better = Extreme::<T, GREATEST>::merge(*best, key(value));
                    (*best, *best_row) = (
                        better,
                        (*best_row).max(if better == *best { zero } else { row }),
                    );
                }
            }
            for ((state, &key), &row) in states.iter_mut().zip(&best).zip(&best_rows) {
                if rows.fresh || Self::beats(T::from_key(key), state.value) {
                    *state = Self::first(T::from_key(key), rows.first + row as usize);
                }
            }
        }
    }
}
