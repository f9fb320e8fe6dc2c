//! A `Fold` as loops over bytes, so that the code that drives reductions exists once for all
//! dtypes.

use bytemuck::{cast_slice, cast_slice_mut};

use super::fold::{Fold, Rows};
use super::vectorized;
use crate::dtype::{DType, Element, Scalar};

/// Dense values to be reduced along their middle axis.
pub struct Slab<'a> {
    pub values: &'a [u8],
    /// Outer, reduced and inner length.
    pub dims: [usize; 3],
    /// The index of the first value on the reduced axis.
    pub row: usize,
    /// Whether the states hold nothing yet.
    pub fresh: bool,
    /// Whether the tensor is reduced along its last axis. `row` is then a multiple of `PIECE`.
    pub in_pieces: bool,
}

/// The loops of one reduction for one dtype, on states and values as bytes.
#[derive(Clone, Copy)]
pub struct Reducer {
    pub input: DType,
    pub output: DType,
    pub state_width: usize,
    /// Whether values may be taken in any order.
    pub order_free: bool,
    /// Whether a short lane gives the same bits as a column of its values would.
    pub is_sequential_when_short: bool,
    /// Adds values to one state for each of their lanes.
    pub absorb: fn(&mut [u8], Slab),
    /// Adds later states to earlier ones.
    pub merge: fn(&mut [u8], &[u8]),
    /// Turns states, each of that many values, into results.
    pub finish: fn(&[u8], usize, &mut [u8]),
}

impl Reducer {
    /// The loops of a fold whose results are of type `Out`.
    pub fn of<F: Fold, Out: Element>() -> Self {
        Self {
            input: F::In::DTYPE,
            output: Out::DTYPE,
            state_width: size_of::<F::State>(),
            order_free: F::ORDER_FREE,
            is_sequential_when_short: F::SEQUENTIAL_WHEN_SHORT,
            absorb: |states, slab| {
                if slab.in_pieces {
                    along::<F>(states, slab)
                } else {
                    down::<F>(states, slab)
                }
            },
            merge: |earlier, later| {
                let pairs = cast_slice_mut::<u8, F::State>(earlier)
                    .iter_mut()
                    .zip(cast_slice(later));
                pairs.for_each(|(state, &later)| *state = F::merge(*state, later));
            },
            finish: |states, count, out| {
                let pairs = cast_slice::<u8, F::State>(states)
                    .iter()
                    .zip(cast_slice_mut(out));
                vectorized!(for (&state, result) in pairs {
                    let value = F::result(state, count);
                    *result = Out::nearest(if F::ORDER_FREE {
                        value
                    } else {
                        with_usual_nan(value)
                    });
                });
            },
        }
    }
}

/// Replaces every NaN by the usual one. Which of two NaN an addition gives depends on the
/// instruction, and so on the plan.
#[inline(always)]
pub(super) fn with_usual_nan(value: Scalar) -> Scalar {
    let usual = |part: f64| if part.is_nan() { f64::NAN } else { part };
    match value {
        Scalar::Float(real) => Scalar::Float(usual(real)),
        Scalar::Complex(real, imaginary) => Scalar::Complex(usual(real), usual(imaginary)),
        other => other,
    }
}

fn along<F: Fold>(states: &mut [u8], slab: Slab) {
    let lanes = cast_slice::<u8, F::In>(slab.values)
        .chunks_exact(slab.dims[1])
        .zip(cast_slice_mut::<u8, F::State>(states));
    vectorized!({
        for (lane, state) in lanes {
            *state = F::extend((!slab.fresh).then_some(*state), lane, slab.row);
        }
    })
}

fn down<F: Fold>(states: &mut [u8], slab: Slab) {
    let [_, rows, inner] = slab.dims;
    let slabs = cast_slice::<u8, F::In>(slab.values).chunks_exact(rows * inner);
    vectorized!({
        for (values, states) in
            slabs.zip(cast_slice_mut::<u8, F::State>(states).chunks_exact_mut(inner))
        {
            F::down(
                states,
                Rows {
                    values,
                    first: slab.row,
                    fresh: slab.fresh,
                },
            );
        }
    })
}
