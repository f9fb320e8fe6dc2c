//! Recursive filters along lanes of `float64`, in the transposed direct form II, as SciPy's are.

use bytemuck::{cast_slice, cast_slice_mut};

use super::core::CoreKernel;
use crate::error::Result;
use crate::layout::Region;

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
}

impl RecurrenceKernel {
    /// The states of all the sections.
    pub fn states(&self) -> usize {
        self.coefficients.len() / (2 * self.order + 2) * self.order
    }
}

impl CoreKernel for RecurrenceKernel {
    fn name(&self) -> &'static str {
        "filter"
    }

    fn core_rank(&self) -> usize {
        1
    }

    fn work(&self) -> f64 {
        2.0 * self.states() as f64
    }

    fn scratch_bytes(&self, _: usize) -> usize {
        0
    }

    fn apply(&self, inputs: &[&[u8]], _: &Region, _: &mut [u8], out: &mut [u8]) -> Result<()> {
        let (len, order, coefficients) = (
            self.len,
            self.order,
            cast_slice::<u64, f64>(&self.coefficients),
        );
        let [lanes, starts] = [inputs[0], inputs[1]].map(cast_slice::<u8, f64>);
        let pairs = lanes
            .chunks_exact(len)
            .zip(starts.chunks_exact(self.states()));
        for ((lane, start), out) in
            pairs.zip(cast_slice_mut::<u8, f64>(out).chunks_exact_mut(len + self.states()))
        {
            let (values, states) = out.split_at_mut(len);
            states.copy_from_slice(start);
            for (out, &given) in values.iter_mut().zip(lane) {
                let sections = coefficients
                    .chunks_exact(2 * order + 2)
                    .zip(states.chunks_exact_mut(order));
                *out = sections.fold(given, |x, (section, state)| {
                    let (b, a) = section.split_at(order + 1);
                    let y = b[0] * x + state[0];
                    for k in 1..=order {
                        state[k - 1] = b[k] * x - a[k] * y + state.get(k).unwrap_or(&0.0);
                    }
                    y
                });
            }
        }
        Ok(())
    }
}
