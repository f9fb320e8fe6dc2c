//! Whether a tensor matches another, at little cost where it does not.
//!
//! A candidate is first tried on a sample, and only then on all the data. Where that shows it
//! wrong, the place joins the sample, so that candidates like it fail without another reading.

use super::criteria::Criteria;
use super::tally::{Tally, first_mismatch};
use crate::dtype::Scalar;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::kernel::compare::{Comparer, Summary, Sums};
use crate::kernel::random;
use crate::os::Buffer;

const SAMPLE: usize = 64;
/// How many candidates may be tried on all the data.
const CONFIRMATIONS: usize = 16;
/// The same under criteria for the whole pair, where a wrong one is not found out before the end.
const WHOLE_CONFIRMATIONS: usize = 2;

/// Tests candidates against one expected tensor. Once a few have been tried on all the data, no further one
/// passes.
pub struct Trial<'a> {
    engine: &'a Engine,
    expected: &'a Tensor,
    criteria: Criteria,
    /// Row-major positions, and the element that is expected there.
    sample: Vec<(usize, Buffer)>,
    /// Of the expected sample with itself. Under criteria for the whole, the sample never grows.
    sample_sums: Sums,
    confirmations_left: usize,
}

impl<'a> Trial<'a> {
    /// Draws the sample. `worst` are positions of known mismatches, which tell candidates apart even where
    /// most values are alike.
    pub fn new(
        engine: &'a Engine,
        expected: &'a Tensor,
        criteria: Criteria,
        worst: &[usize],
    ) -> Result<Self> {
        let count = expected.count();
        let spread = (0..count.min(SAMPLE)).map(|draw| {
            if count <= SAMPLE {
                draw
            } else {
                (random::uniform(0, draw, 53) * count as f64) as usize
            }
        });
        let positions = worst.iter().copied().chain(spread);
        let sample = positions.map(|at| Ok((at, expected.element_at(engine, at)?)));
        let sample: Vec<_> = sample.collect::<Result<_>>()?;
        let mut comparer = Comparer::new([expected.dtype(); 2], criteria.tolerance());
        let mut sample_sums = Sums::default();
        for (_, element) in &sample {
            sample_sums += comparer.summarize([element, element], None).sums;
        }
        Ok(Self {
            engine,
            expected,
            criteria,
            sample,
            sample_sums,
            confirmations_left: if criteria.judges_whole() {
                WHOLE_CONFIRMATIONS
            } else {
                CONFIRMATIONS
            },
        })
    }

    /// The values of `got` in the sample, each with the one that is expected.
    pub fn sampled(&self, got: &Tensor) -> impl Iterator<Item = (Scalar, Scalar)> {
        self.sample.iter().filter_map(|(at, expected)| {
            let value = Scalar::read(got.dtype(), &got.element_at(self.engine, *at).ok()?);
            Some((value, Scalar::read(self.expected.dtype(), expected)))
        })
    }

    /// True only if all of `candidate`, which has the expected shape, was seen to match. One that
    /// fails to compute, say by a cast that does not fit, simply does not pass.
    pub fn passes(&mut self, candidate: &Tensor) -> bool {
        if self.confirmations_left == 0 || !self.fits_sample(candidate) {
            return false;
        }
        self.confirmations_left -= 1;
        self.confirm(candidate).unwrap_or(false)
    }

    fn fits_sample(&self, candidate: &Tensor) -> bool {
        let dtypes = [candidate.dtype(), self.expected.dtype()];
        let mut comparer = Comparer::new(dtypes, self.criteria.tolerance());
        let mut total = Summary::default();
        for (at, expected) in &self.sample {
            let Ok(got) = candidate.element_at(self.engine, *at) else {
                return false;
            };
            total += comparer.summarize([&got, expected], None);
            if self.criteria.bad_values(&total) > 0
                || self.criteria.rules_out(&total.sums, &self.sample_sums)
            {
                return false;
            }
        }
        self.criteria.accept(&total)
    }

    fn confirm(&mut self, candidate: &Tensor) -> Result<bool> {
        let (engine, tolerance) = (self.engine, self.criteria.tolerance());
        let sides = [candidate, self.expected];
        if self.criteria.judges_whole() {
            let tally = Tally::of(engine, sides, tolerance)?;
            return Ok(self.criteria.accept(&tally.summary));
        }
        let Some(at) = first_mismatch(engine, sides, tolerance)? else {
            return Ok(true);
        };
        let expected = self.expected.element_at(engine, at)?;
        self.sample.insert(0, (at, expected));
        Ok(false)
    }
}
