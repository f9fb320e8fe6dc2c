//! Reductions, as states that take values a piece or a row at a time, and that merge.
//!
//! The order of float operations is fixed by `PIECE` and `LANES` alone, so no result depends on how
//! work is divided.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::arithmetic::Ring;
use crate::dtype::{Element, Kind, Scalar};

/// Neighbouring values that are reduced together. A piece of the widest dtype fits in L1.
pub const PIECE: usize = 1024;

/// Independent partial results within a piece, enough to keep the vector units busy.
const LANES: usize = 64;

/// Columns whose states are worked on together, apart from the others, so that they can sit in
/// vectors.
pub(super) const COLUMNS: usize = 64;

/// Dense rows of values, one for each state.
#[derive(Clone, Copy)]
pub struct Rows<'a, T> {
    pub values: &'a [T],
    /// The index of the first row among all that are reduced.
    pub first: usize,
    /// Whether the states hold nothing yet.
    pub fresh: bool,
}

/// A reduction of one dtype: how a state begins, grows, merges with a later one, and gives its
/// result.
pub trait Fold: Send + Sync + 'static {
    type In: Element;
    type State: Pod + Send;

    /// Whether values may be taken in any order.
    const ORDER_FREE: bool = false;

    /// Whether `extend` takes under `LANES` values one after the other, as `down` takes rows.
    const SEQUENTIAL_WHEN_SHORT: bool = true;

    /// The state after one value, which is number `at` of all that are reduced.
    fn first(value: Self::In, at: usize) -> Self::State;

    fn merge(earlier: Self::State, later: Self::State) -> Self::State;

    fn result(state: Self::State, count: usize) -> Scalar;

    /// The state after some more neighbouring values, from number `at` on, which is a multiple of
    /// `PIECE`.
    fn extend(state: Option<Self::State>, values: &[Self::In], at: usize) -> Self::State;

    #[inline(always)]
    fn down(states: &mut [Self::State], mut rows: Rows<Self::In>) {
        // Short rows leave the vectors empty, so many are taken side by side as one.
        let wide = COLUMNS * states.len();
        if Self::ORDER_FREE && states.len() < COLUMNS / 2 && rows.values.len() >= 4 * wide {
            let (most, rest) = rows
                .values
                .split_at(rows.values.len() - rows.values.len() % wide);
            let mut side_by_side = bytemuck::zeroed_vec(wide);
            row_by_row::<Self>(
                &mut side_by_side,
                Rows {
                    values: most,
                    fresh: true,
                    ..rows
                },
            );
            for (at, &later) in side_by_side.iter().enumerate() {
                let state = &mut states[at % (wide / COLUMNS)];
                *state = if rows.fresh && at < wide / COLUMNS {
                    later
                } else {
                    Self::merge(*state, later)
                };
            }
            rows = Rows {
                values: rest,
                fresh: false,
                ..rows
            };
        }
        row_by_row::<Self>(states, rows);
    }
}

/// Merges into `state`, in order, the state of each `PIECE` of the values.
#[inline(always)]
pub(super) fn by_pieces<F: Fold + ?Sized>(
    state: Option<F::State>,
    values: &[F::In],
    of_piece: impl Fn(&[F::In]) -> F::State,
) -> F::State {
    let mut total = state.unwrap_or(bytemuck::Zeroable::zeroed());
    for (number, piece) in values.chunks(PIECE).enumerate() {
        let piece = of_piece(piece);
        total = if number == 0 && state.is_none() {
            piece
        } else {
            F::merge(total, piece)
        };
    }
    total
}

#[inline(always)]
fn row_by_row<F: Fold + ?Sized>(states: &mut [F::State], rows: Rows<F::In>) {
    for (values, row) in rows.values.chunks_exact(states.len()).zip(rows.first..) {
        let pairs = states.iter_mut().zip(values);
        if rows.fresh && row == rows.first {
            pairs.for_each(|(state, &value)| *state = F::first(value, row));
        } else {
            pairs.for_each(|(state, &value)| *state = F::merge(*state, F::first(value, row)));
        }
    }
}

/// Combines the mapped values, of which there is at least one, in an order that vectorises.
#[inline(always)]
pub(super) fn in_lanes<T: Copy, S: Pod>(
    values: &[T],
    map: impl Fn(T) -> S,
    combine: impl Fn(S, S) -> S,
) -> S {
    if values.len() < LANES {
        return values[1..]
            .iter()
            .fold(map(values[0]), |state, &value| combine(state, map(value)));
    }
    // With the length hidden these stay loops, which are always vectorised. Unrolled, they often
    // are not.
    let mut lanes = [S::zeroed(); LANES];
    let mut lanes = &mut lanes[..std::hint::black_box(LANES)];
    lanes
        .iter_mut()
        .zip(values)
        .for_each(|(lane, &value)| *lane = map(value));
    for group in values[LANES..].chunks(LANES) {
        lanes
            .iter_mut()
            .zip(group)
            .for_each(|(lane, &value)| *lane = combine(*lane, map(value)));
    }
    while lanes.len() > 1 {
        let (low, high) = lanes.split_at_mut(lanes.len() / 2);
        low.iter_mut()
            .zip(high)
            .for_each(|(lane, other)| *lane = combine(*lane, *other));
        lanes = low;
    }
    lanes[0]
}

/// A fold of values of `T` whose state is one value of `Total`.
macro_rules! total_fold {
    ($name:ident, $merge:ident, $adds:literal, |$state:ident, $count:pat_param| $result:expr) => {
        pub struct $name<T, Total>(PhantomData<(T, Total)>);

        impl<T: Element, Total: Ring> Fold for $name<T, Total> {
            type In = T;
            type State = Total;

            // Integers wrap, and a segment of bytes adds up exactly even in a float.
            const ORDER_FREE: bool =
                matches!(Total::DTYPE.kind(), Kind::Integer) || T::DTYPE.width() == 1;

            #[inline(always)]
            fn first(value: T, _at: usize) -> Total {
                Total::nearest(value.scalar())
            }

            #[inline(always)]
            fn merge(earlier: Total, later: Total) -> Total {
                earlier.$merge(later)
            }

            #[inline(always)]
            fn result($state: Total, $count: usize) -> Scalar {
                $result
            }

            #[inline(always)]
            fn extend(state: Option<Total>, values: &[T], at: usize) -> Total {
                by_pieces::<Self>(
                    state,
                    values,
                    #[inline(always)]
                    |piece| {
                        // A piece of narrow integers adds up within 32 bits, of which a vector
                        // holds twice as many.
                        if $adds && T::DTYPE.width() <= 2 && T::DTYPE.kind() < Kind::Float {
                            let sum = piece.iter().fold(0, |sum, value| {
                                i32::nearest(value.scalar()).wrapping_add(sum)
                            });
                            return Total::nearest(sum.scalar());
                        }
                        in_lanes(piece, |value| Self::first(value, at), Self::merge)
                    },
                )
            }
        }
    };
}

// NumPy's sums start from +0.0, so they are never -0.0.
total_fold!(Sum, plus, true, |total, _| total
    .plus(Total::zeroed())
    .scalar());
total_fold!(Product, times, false, |total, _| total.scalar());
total_fold!(Mean, plus, true, |total, count| {
    let total = total.plus(Total::zeroed()).scalar();
    Scalar::Complex(
        total.real() / count as f64,
        total.imaginary() / count as f64,
    )
});
