//! `--pair-by content`: finding for each member of EXPECTED the one of GOT that matches it, as it
//! is or transposed.
//!
//! Each member is sampled on a coarse grid. The grid of a transpose is the transpose of the grid, so
//! one sample serves both ways. Only members whose samples fit are compared in full.

use std::collections::HashMap;

use super::outcome::{Outcome, Partner};
use super::pair::{self, Settings};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::Result;
use crate::exec::{Pass, Value, side_by_side};
use crate::format::{Entry, Member};
use crate::graph::Tensor;
use crate::kernel::compare::Comparer;
use crate::layout::{Dims, Layout};
use crate::os::Buffer;
use crate::report::words::header;

/// Values in a sample, at most.
const SAMPLE: usize = 64;
/// Under criteria for the whole pair no sample rules a member out, so only the closest are tried.
const MOST_WHOLE_TRIALS: usize = 4;

struct Sample {
    dtype: DType,
    /// As the member is, and transposed.
    values: [Buffer; 2],
}

/// A member's shape, and a sample if its values can be computed on.
type Glimpse = (Dims, Option<Sample>);

fn transposed(tensor: &Tensor) -> Tensor {
    tensor.with_layout(tensor.layout().transposed())
}

fn glimpse(engine: &Engine, entry: Entry) -> Result<Glimpse> {
    let shape = Dims::from_slice(header(&entry).1);
    let Some(tensor) = entry
        .value()
        .ok()
        .map(|it| it.tensor)
        .filter(|it| it.count() > 0)
    else {
        return Ok((shape, None));
    };
    let long_axes = shape.iter().filter(|&&len| len > 1).count().max(1);
    let side = ((SAMPLE as f64 + 0.5).powf(1.0 / long_axes as f64) as usize).max(1);
    // From the middle of each cell, since first rows and columns are often alike.
    let coarser = |layout: Layout, (axis, &len): (usize, &usize)| {
        let step = len.div_ceil(side);
        layout.narrowed(axis, step / 2..len).stepped(axis, step)
    };
    let grid = shape
        .iter()
        .enumerate()
        .fold(tensor.layout().clone(), coarser);
    let grid = tensor.with_layout(grid).collected(engine)?;
    let dense = |tensor: &Tensor| {
        let mut values = Buffer::default();
        values.reset(tensor.bytes());
        Pass::new(engine, None, &[tensor])
            .for_building()
            .fill(&mut values)
            .map(|()| values)
    };
    let values = [dense(&grid)?, dense(&transposed(&grid))?];
    Ok((
        shape,
        Some(Sample {
            dtype: tensor.dtype(),
            values,
        }),
    ))
}

/// The members of GOT, ready to be searched.
pub struct Candidates<'a> {
    members: &'a [Member],
    samples: Vec<Option<Sample>>,
    by_shape: HashMap<Dims, Vec<usize>>,
    /// Whether each has been some member's partner. It can be again, as tied weights are.
    pub is_taken: Vec<bool>,
}

impl<'a> Candidates<'a> {
    /// A member that cannot be read is nobody's partner, and is left for the caller to report.
    pub fn of(engine: &Engine, members: &'a [Member]) -> Result<Self> {
        let (mut samples, mut by_shape) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        let keep = |number: usize, found: Result<Glimpse>| {
            let (shape, sample) = found.ok().unzip();
            samples.push(sample.flatten());
            if let Some(shape) = shape {
                by_shape.entry(shape).or_default().push(number);
            }
            Ok(Flow::Continue(()))
        };
        let open = |own: &Engine, number: usize| members[number].load(own);
        side_by_side(
            engine,
            members.len(),
            open,
            |_| true,
            |own, _, entry| glimpse(own, entry),
            keep,
        )?;
        let is_taken = vec![false; members.len()];
        Ok(Self {
            members,
            samples,
            by_shape,
            is_taken,
        })
    }

    /// The members that may match, each with whether it must be transposed. The likeliest first.
    fn ranked(
        &self,
        name: &str,
        (shape, wanted): &Glimpse,
        settings: Settings,
    ) -> Vec<(usize, bool)> {
        let criteria = settings.criteria;
        let error_of = |number: usize, is_transposed: bool| match (&self.samples[number], wanted) {
            (Some(got), Some(wanted)) => {
                let mut comparer = Comparer::new([got.dtype, wanted.dtype], criteria.tolerance());
                let summary = comparer.summarize(
                    [&got.values[usize::from(is_transposed)], &wanted.values[0]],
                    None,
                );
                (criteria.bad_values(&summary) == 0).then(|| summary.sums.rmse().unwrap_or(0.0))
            }
            (None, None) => Some(0.0),
            _ => None,
        };
        let reversed: Dims = shape.iter().rev().copied().collect();
        let ways = [
            Some((shape, false)),
            (shape.len() > 1).then_some((&reversed, true)),
        ];
        let mut fitting = Vec::new();
        for (shape, is_transposed) in ways.into_iter().flatten() {
            for &number in self.by_shape.get(shape).into_iter().flatten() {
                if let Some(error) = error_of(number, is_transposed) {
                    let is_namesake = self.members[number].name == name;
                    // Errors are not negative, so their bits are in their order.
                    let rank = (
                        error.to_bits(),
                        !is_namesake,
                        self.is_taken[number],
                        is_transposed,
                    );
                    fitting.push((rank, number));
                }
            }
        }
        fitting.sort_unstable();
        if !criteria.judges_each_value() {
            fitting.truncate(MOST_WHOLE_TRIALS);
        }
        fitting
            .into_iter()
            .map(|((.., is_transposed), number)| (number, is_transposed))
            .collect()
    }

    /// The outcome with the first member that matches, if any does.
    pub fn find(
        &mut self,
        engine: &Engine,
        expected: &Member,
        settings: Settings,
    ) -> Result<Option<Outcome>> {
        let settings = Settings {
            explain: false,
            ..settings
        };
        let wanted = engine.reading(|| glimpse(engine, expected.load(engine)?))?;
        for (number, is_transposed) in self.ranked(&expected.name, &wanted, settings) {
            let member = &self.members[number];
            let mut outcome = engine.reading(|| {
                let got = match member.load(engine)? {
                    Entry::Value(value) if is_transposed => {
                        Entry::Value(Value::from(transposed(&value.tensor)))
                    }
                    entry => entry,
                };
                pair::compare(engine, [got, expected.load(engine)?], settings)
            })?;
            if outcome.reason.is_none() {
                self.is_taken[number] = true;
                outcome.partner = Some(Partner {
                    name: member.name.clone(),
                    is_transposed,
                });
                return Ok(Some(outcome));
            }
        }
        Ok(None)
    }
}
