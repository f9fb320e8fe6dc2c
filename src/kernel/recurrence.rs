//! Recursive filters along lanes of `float64`, in the transposed direct form II, as SciPy's are.

use bytemuck::{cast_slice, cast_slice_mut};

use super::core::CoreKernel;
use crate::error::Result;
use crate::layout::Region;

/// How a filter goes through a lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sweeps {
    Forwards,
    /// Forwards and then backwards. Each sweep begins with the given states times its first value.
    BothWays,
}

/// Filters one after the other. The second input has the states of all of them for each lane. A lane
/// of the result has the filtered values, and then the final states.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RecurrenceKernel {
    pub len: usize,
    /// The states of each section, at least one.
    pub order: usize,
    /// For each section, the bits of its `order + 1` numerators, and then of as many denominators, of
    /// which the first is 1.
    pub coefficients: Vec<u64>,
    pub sweeps: Sweeps,
}

impl RecurrenceKernel {
    /// The states of all the sections.
    pub fn states(&self) -> usize {
        self.coefficients.len() / (2 * self.order + 2) * self.order
    }

    /// Filters a lane in place.
    fn sweep(&self, values: &mut [f64], states: &mut [f64]) {
        let (order, coefficients) = (self.order, cast_slice::<u64, f64>(&self.coefficients));
        if order == 2 {
            let groups = coefficients
                .as_chunks()
                .0
                .chunks(4)
                .zip(states.as_chunks_mut().0.chunks_mut(4));
            for (sections, states) in groups {
                [biquads::<1>, biquads::<2>, biquads::<3>, biquads::<4>][sections.len() - 1](
                    sections, states, values,
                );
            }
            return;
        }
        for (section, state) in coefficients
            .chunks_exact(2 * order + 2)
            .zip(states.chunks_exact_mut(order))
        {
            let (b, a) = section.split_at(order + 1);
            for value in &mut *values {
                let (x, y) = (*value, b[0] * *value + state[0]);
                for k in 1..=order {
                    state[k - 1] = state.get(k).unwrap_or(&0.0) + b[k] * x - a[k] * y;
                }
                *value = y;
            }
        }
    }
}

/// Sections of order 2 in one loop. Their states stay in registers, and their chains of operations overlap.
fn biquads<const SECTIONS: usize>(
    sections: &[[f64; 6]],
    states: &mut [[f64; 2]],
    values: &mut [f64],
) {
    let sections: [_; SECTIONS] = std::array::from_fn(|at| sections[at]);
    let mut held: [_; SECTIONS] = std::array::from_fn(|at| states[at]);
    super::vectorized!(for value in values {
        for (&[b0, b1, b2, _, a1, a2], [first, second]) in sections.iter().zip(&mut held) {
            let (x, y) = (*value, b0 * *value + *first);
            (*value, *first, *second) = (y, *second + b1 * x - a1 * y, b2 * x - a2 * y);
        }
    });
    states.copy_from_slice(&held);
}

impl CoreKernel for RecurrenceKernel {
    fn name(&self) -> &'static str {
        "filter"
    }

    fn core_rank(&self) -> usize {
        1
    }

    fn work(&self) -> f64 {
        (2 + self.states() / 4) as f64
            * if self.sweeps == Sweeps::BothWays {
                2.0
            } else {
                1.0
            }
    }

    fn scratch_bytes(&self, _: usize) -> usize {
        0
    }

    fn apply(&self, inputs: &[&[u8]], _: &Region, _: &mut [u8], out: &mut [u8]) -> Result<()> {
        let len = self.len;
        let [lanes, starts] = [inputs[0], inputs[1]].map(cast_slice::<u8, f64>);
        let pairs = lanes
            .chunks_exact(len)
            .zip(starts.chunks_exact(self.states()));
        for ((lane, start), out) in
            pairs.zip(cast_slice_mut::<u8, f64>(out).chunks_exact_mut(len + self.states()))
        {
            let (values, states) = out.split_at_mut(len);
            values.copy_from_slice(lane);
            if self.sweeps == Sweeps::Forwards {
                states.copy_from_slice(start);
                self.sweep(values, states);
                continue;
            }
            for _ in 0..2 {
                states
                    .iter_mut()
                    .zip(start)
                    .for_each(|(state, unit)| *state = unit * values[0]);
                self.sweep(values, states);
                values.reverse();
            }
        }
        Ok(())
    }
}
