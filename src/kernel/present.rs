//! Folds of the floats that are present, which is to say not NaN. Each takes one reading.
//!
//! With nothing present, a sum is 0 and all else is NaN.

use std::marker::PhantomData;

use super::arithmetic::{Ring, is_nan};
use super::extreme::{Extreme, Ordered};
use super::fold::{COLUMNS, Fold, Rows, by_pieces, in_lanes};
use super::moments::{Moments, welford};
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
        let inner = states.len();
        for (states, left) in states.chunks_mut(COLUMNS).zip((0..).step_by(COLUMNS)) {
            let (mut totals, mut counts) = ([0.0; COLUMNS], [0.0; COLUMNS]);
            for (column, state) in states.iter().enumerate().filter(|_| !rows.fresh) {
                [totals[column], counts[column]] = *state;
            }
            for row in rows.values.chunks_exact(inner) {
                let columns = totals.iter_mut().zip(&mut counts);
                for ((total, count), &value) in columns.zip(&row[left..][..states.len()]) {
                    [*total, *count] = Self::merge([*total, *count], Self::first(value, 0));
                }
            }
            for (column, state) in states.iter_mut().enumerate() {
                *state = [totals[column], counts[column]];
            }
        }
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
        let inner = states.len();
        for (states, left) in states.chunks_mut(COLUMNS).zip((0..).step_by(COLUMNS)) {
            let [mut counts, mut means, mut squares] = [[0.0; COLUMNS]; 3];
            for (column, &state) in states.iter().enumerate().filter(|_| !rows.fresh) {
                [counts[column], means[column], squares[column]] = bytemuck::cast(state);
            }
            for row in rows.values.chunks_exact(inner) {
                let columns = counts.iter_mut().zip(&mut means).zip(&mut squares);
                for (((count, mean), squares), &value) in columns.zip(&row[left..][..states.len()])
                {
                    let value = value.scalar().real();
                    [*count, *mean, *squares] =
                        welford([*count, *mean, *squares], value, value.is_nan());
                }
            }
            for (column, state) in states.iter_mut().enumerate() {
                *state = bytemuck::cast([counts[column], means[column], squares[column]]);
            }
        }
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
        let start = state.unwrap_or(Self::first(values[0], at));
        let keys = values.iter().map(|&value| Self::first(value, at));
        keys.fold(start, Self::merge)
    }
}
