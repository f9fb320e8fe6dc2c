//! Means and variances that stay accurate when they are merged.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::arithmetic::Ring;
use super::fold::{COLUMNS, Fold, Rows, by_pieces, in_lanes};
use crate::dtype::{Element, Scalar};

/// A relative spread below which an error in the last place of the mean shows in the deviation.
const NEARLY_EQUAL: f64 = 1e-8;

/// How many values there are, their mean, and the sum of their squared distances from it.
#[derive(Debug, Clone, Copy, Default, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Moments {
    count: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    /// The moments of some values, of which there is at least one.
    #[inline(always)]
    pub fn of<T: Copy>(values: &[T], real: impl Fn(T) -> f64) -> Self {
        Self::of_some(values, values.len() as f64, real, |_| false)
    }

    /// The moments of the `count` values that are not left out. It takes two passes, since squares
    /// taken before the mean is known would cancel.
    #[inline(always)]
    pub fn of_some<T: Copy>(
        values: &[T],
        count: f64,
        real: impl Fn(T) -> f64,
        is_left_out: impl Fn(T) -> bool,
    ) -> Self {
        let gap = |value: T, mean: f64| {
            if is_left_out(value) {
                0.0
            } else {
                real(value) - mean
            }
        };
        let mut moments = Self {
            count,
            mean: in_lanes(values, |value| gap(value, 0.0), f64::plus) / count,
            squares: 0.0,
        };
        for may_correct in [true, false] {
            let mean = moments.mean;
            moments.squares = in_lanes(values, |value| gap(value, mean).powi(2), f64::plus);
            // Among nearly equal values, the rounding of the mean would pass for their spread.
            if !(may_correct
                && moments.squares > 0.0
                && moments.squares < count * (mean * NEARLY_EQUAL).powi(2))
            {
                break;
            }
            moments.mean += in_lanes(values, |value| gap(value, mean), f64::plus) / count;
        }
        moments
    }

    /// Whether no value has been taken in.
    pub fn is_empty(self) -> bool {
        self.count == 0.0
    }

    /// The moments of both sides' values together, by Chan's formula. At least one side must have
    /// values.
    #[inline(always)]
    pub fn merge(self, later: Self) -> Self {
        let (count, gap) = (self.count + later.count, later.mean - self.mean);
        let shift = gap * (later.count / count);
        Self {
            count,
            mean: self.mean + shift,
            squares: self.squares + later.squares + shift * self.count * gap,
        }
    }

    /// The mean squared distance from the mean.
    pub fn variance(self) -> f64 {
        self.squares / self.count
    }
}

/// Welford's step: a count, a mean and a sum of squared distances, after one more value unless that
/// is left out. An infinite value makes the last NaN, since its distance from the mean has no size.
#[inline(always)]
pub(super) fn welford([count, mean, squares]: [f64; 3], value: f64, is_left_out: bool) -> [f64; 3] {
    let (gap, one) = if is_left_out {
        (0.0, 0.0)
    } else {
        (value - mean, 1.0)
    };
    let shift = gap / (count + 1.0);
    [
        count + one,
        mean + shift,
        squares + (shift * count * gap + gap * 0.0),
    ]
}

/// The variance, or its `ROOT`, of values with `PARTS` real parts each: one, or two for complex.
pub struct Deviation<T, const PARTS: usize, const ROOT: bool>(PhantomData<T>);

#[inline(always)]
fn part_of(value: impl Element, part: usize) -> f64 {
    if part == 0 {
        value.scalar().real()
    } else {
        value.scalar().imaginary()
    }
}

impl<T: Element, const PARTS: usize, const ROOT: bool> Fold for Deviation<T, PARTS, ROOT>
where
    [Moments; PARTS]: Pod,
{
    type In = T;
    type State = [Moments; PARTS];

    const SEQUENTIAL_WHEN_SHORT: bool = false;

    #[inline(always)]
    fn first(value: T, at: usize) -> Self::State {
        Self::extend(None, &[value], at)
    }

    #[inline(always)]
    fn merge(earlier: Self::State, later: Self::State) -> Self::State {
        std::array::from_fn(|part| earlier[part].merge(later[part]))
    }

    fn result(state: Self::State, _count: usize) -> Scalar {
        let variance: f64 = state.iter().map(|moments| moments.variance()).sum();
        Scalar::Float(if ROOT { variance.sqrt() } else { variance })
    }

    #[inline(always)]
    fn extend(state: Option<Self::State>, values: &[T], _at: usize) -> Self::State {
        by_pieces::<Self>(
            state,
            values,
            #[inline(always)]
            |piece| {
                let mut state = [Moments::default(); PARTS];
                for (part, moments) in state.iter_mut().enumerate() {
                    *moments = Moments::of(piece, |value| part_of(value, part));
                }
                state
            },
        )
    }

    /// Welford's method. All columns have the same count, so a row takes one division.
    #[inline(always)]
    fn down(states: &mut [Self::State], rows: Rows<T>) {
        let inner = states.len();
        for (states, left) in states.chunks_mut(COLUMNS).zip((0..).step_by(COLUMNS)) {
            for part in 0..PARTS {
                let (mut count, mut means, mut squares) = (0.0, [0.0; COLUMNS], [0.0; COLUMNS]);
                for (column, state) in states.iter().enumerate().filter(|_| !rows.fresh) {
                    (count, means[column], squares[column]) =
                        (state[part].count, state[part].mean, state[part].squares);
                }
                for row in rows.values.chunks_exact(inner) {
                    let share = 1.0 / (count + 1.0);
                    for ((mean, squares), &value) in means
                        .iter_mut()
                        .zip(&mut squares)
                        .zip(&row[left..][..states.len()])
                    {
                        let value = part_of(value, part);
                        let gap = value - *mean;
                        *mean += gap * share;
                        // The last term is NaN for an infinite value, whose distance from the mean
                        // has no size.
                        *squares += gap * (share * count) * gap + value * 0.0;
                    }
                    count += 1.0;
                }
                for (column, state) in states.iter_mut().enumerate() {
                    state[part] = Moments {
                        count,
                        mean: means[column],
                        squares: squares[column],
                    };
                }
            }
        }
    }
}
