//! Folds of the floats that are present, which is to say not NaN. Each takes one reading.
//!
//! With nothing present, a sum is 0 and all else is NaN.

use std::marker::PhantomData;

use super::arithmetic::{Ring, is_nan};
use super::extreme::{Extreme, Ordered};
use super::fold::{COLUMNS, Fold, Rows, by_pieces, in_lanes};
use super::moments::{Moments, welford};
use super::vectorized;
use crate::dtype::{Element, Scalar};

#[inline(always)]
fn or_zero<T: Element>(value: T) -> f64 {
    let present = if is_nan(value) { T::zeroed() } else { value };
    present.scalar().real()
}

/// How many of a piece's values are present.
#[inline(always)]
fn count_present<T: Element>(piece: &[T]) -> f64 {
    let flags = piece.iter().map(|&value| u32::from(!is_nan(value)));
    flags.sum::<u32>().into()
}

/// Adds rows to states that are a few floats, and all zero at first. For a strip of columns, each of
/// those floats gets a plane of its own, so that the vectors need no shuffling.
#[inline(always)]
fn down_in_planes<T: Element, const WORDS: usize>(
    states: &mut [[f64; WORDS]],
    rows: Rows<T>,
    add: impl Fn([f64; WORDS], T) -> [f64; WORDS],
) {
    let inner = states.len();
    vectorized!(widest: for (strip, states) in states.chunks_mut(COLUMNS).enumerate() {
        let (mut planes, width) = ([[0.0; COLUMNS]; WORDS], states.len().min(COLUMNS));
        for column in 0..if rows.fresh { 0 } else { width } {
            for word in 0..WORDS {
                planes[word][column] = states[column][word];
            }
        }
        for row in 0..rows.values.len() / inner {
            let values = &rows.values[row * inner + strip * COLUMNS..][..width];
            for column in 0..width {
                let mut state = [0.0; WORDS];
                for word in 0..WORDS {
                    state[word] = planes[word][column];
                }
                state = add(state, values[column]);
                for word in 0..WORDS {
                    planes[word][column] = state[word];
                }
            }
        }
        for column in 0..width {
            for word in 0..WORDS {
                states[column][word] = planes[word][column];
            }
        }
    });
}

/// `np.nansum`.
pub struct NanSum<T>(PhantomData<T>);

impl<T: Element> Fold for NanSum<T> {
    type In = T;
    type State = f64;

    #[inline(always)]
    fn first(value: T, _at: usize) -> f64 {
        or_zero(value)
    }

    #[inline(always)]
    fn merge(earlier: f64, later: f64) -> f64 {
        earlier + later
    }

    #[inline(always)]
    fn result(total: f64, _count: usize) -> Scalar {
        Scalar::Float(total + 0.0)
    }

    #[inline(always)]
    fn extend(state: Option<f64>, values: &[T], _at: usize) -> f64 {
        by_pieces::<Self>(
            state,
            values,
            #[inline(always)]
            |piece| in_lanes(piece, or_zero, f64::plus),
        )
    }
}

/// `np.nanmean`. The state is a total and a count.
pub struct NanMean<T>(PhantomData<T>);

impl<T: Element> Fold for NanMean<T> {
    type In = T;
    type State = [f64; 2];

    #[inline(always)]
    fn first(value: T, _at: usize) -> [f64; 2] {
        [or_zero(value), if is_nan(value) { 0.0 } else { 1.0 }]
    }

    #[inline(always)]
    fn merge(earlier: [f64; 2], later: [f64; 2]) -> [f64; 2] {
        [earlier[0] + later[0], earlier[1] + later[1]]
    }

    #[inline(always)]
    fn result([total, count]: [f64; 2], _count: usize) -> Scalar {
        let mean = (total + 0.0) / count;
        Scalar::Float(if count > 0.0 { mean } else { f64::NAN })
    }

    #[inline(always)]
    fn extend(state: Option<[f64; 2]>, values: &[T], _at: usize) -> [f64; 2] {
        by_pieces::<Self>(
            state,
            values,
            #[inline(always)]
            |piece| [in_lanes(piece, or_zero, f64::plus), count_present(piece)],
        )
    }

    #[inline(always)]
    fn down(states: &mut [[f64; 2]], rows: Rows<T>) {
        down_in_planes(
            states,
            rows,
            #[inline(always)]
            |state, value| Self::merge(state, Self::first(value, 0)),
        );
    }
}

/// `np.nanvar`, or its `ROOT`.
pub struct NanDeviation<T, const ROOT: bool>(PhantomData<T>);

impl<T: Element, const ROOT: bool> Fold for NanDeviation<T, ROOT> {
    type In = T;
    type State = Moments;

    const SEQUENTIAL_WHEN_SHORT: bool = false;

    #[inline(always)]
    fn first(value: T, at: usize) -> Moments {
        Self::extend(None, &[value], at)
    }

    #[inline(always)]
    fn merge(earlier: Moments, later: Moments) -> Moments {
        match (earlier.is_empty(), later.is_empty()) {
            (true, _) => later,
            (_, true) => earlier,
            _ => earlier.merge(later),
        }
    }

    fn result(moments: Moments, _count: usize) -> Scalar {
        Scalar::Float(match moments.variance() {
            _ if moments.is_empty() => f64::NAN,
            variance if ROOT => variance.sqrt(),
            variance => variance,
        })
    }

    #[inline(always)]
    fn extend(state: Option<Moments>, values: &[T], _at: usize) -> Moments {
        by_pieces::<Self>(
            state,
            values,
            #[inline(always)]
            |piece| {
                let real = |value: T| value.scalar().real();
                match count_present(piece) {
                    0.0 => Moments::default(),
                    count if count == piece.len() as f64 => Moments::of(piece, real),
                    count => Moments::of_some(piece, count, real, is_nan),
                }
            },
        )
    }

    #[inline(always)]
    fn down(states: &mut [Moments], rows: Rows<T>) {
        down_in_planes(
            bytemuck::cast_slice_mut(states),
            rows,
            #[inline(always)]
            |state, value| welford(state, value.scalar().real(), is_nan(value)),
        );
    }
}

/// `np.nanmin`, or `np.nanmax` if `GREATEST`.
pub struct NanExtreme<T, const GREATEST: bool>(PhantomData<T>);

impl<T: Ordered, const GREATEST: bool> Fold for NanExtreme<T, GREATEST> {
    type In = T;
    type State = T::Key;

    const ORDER_FREE: bool = true;

    #[inline(always)]
    fn first(value: T, _at: usize) -> T::Key {
        value.key_away_from::<GREATEST>()
    }

    #[inline(always)]
    fn merge(earlier: T::Key, later: T::Key) -> T::Key {
        Extreme::<T, GREATEST>::merge(earlier, later)
    }

    #[inline(always)]
    fn result(key: T::Key, _count: usize) -> Scalar {
        T::from_key(key).scalar()
    }

    #[inline(always)]
    fn extend(state: Option<T::Key>, values: &[T], at: usize) -> T::Key {
        let mut best = state.unwrap_or(Self::first(values[0], at));
        for &value in values {
            best = Self::merge(best, Self::first(value, at));
        }
        best
    }
}
