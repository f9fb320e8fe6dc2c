//! `--pair-by content`: finding for each member of EXPECTED the one of GOT that matches it, as it
//! is or transposed.
//!
//! Each member is sampled on a coarse grid. The grid of a transpose is the transpose of the grid, so
//! one sample serves both ways. Only members whose samples fit are compared in full, the nearest
//! first, and `shelf` finds those.

use std::collections::HashMap;

use super::outcome::{PairOutcome, Partner};
use super::pair::{self, Settings};
use super::shelf::{Lookalikes, Pose, Probe, SearchDepth, Shelf};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::Result;
use crate::exec::{Pass, side_by_side};
use crate::format::{Entry, Member};
use crate::graph::Tensor;
use crate::labels::Array;
use crate::layout::{Dims, Layout};
use crate::os::Buffer;
use crate::report::words::header;

/// Values in a sample, at most.
const SAMPLE: usize = 64;
/// Under criteria for the whole pair no sample rules a member out, so only the closest are tried.
const MOST_WHOLE_TRIALS: usize = 4;

/// A member's shape and, if its values can be computed on, samples of it as it is and transposed.
type Glimpse = (Dims, [Option<Probe>; 2]);

fn transposed(tensor: &Tensor) -> Tensor {
    tensor.with_layout(tensor.layout().transposed())
}

/// The transpose without labels, by whose names it would be turned back. Only the stored numbers go along.
fn turned(array: &Array) -> Array {
    let mut result = Array::from(transposed(&array.tensor));
    if let Some(mut packed) = array.labels().encoding.packed.clone() {
        packed.stored = transposed(&packed.stored);
        result.labels_mut().encoding.packed = Some(packed);
    }
    result
}

fn glimpse(engine: &Engine, entry: Entry) -> Result<Glimpse> {
    let shape = Dims::from_slice(header(&entry).1);
    let Some(tensor) = entry
        .array()
        .ok()
        .map(|it| it.tensor)
        .filter(|it| it.count() > 0)
    else {
        return Ok((shape, [None, None]));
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
    let sample = |values| {
        let dtype = tensor.dtype();
        Some(Probe { dtype, values })
    };
    Ok((
        shape,
        [dense(&grid)?, dense(&transposed(&grid))?].map(sample),
    ))
}

/// The members of GOT, ready to be searched.
pub struct Candidates<'a> {
    members: &'a [Member],
    numbers: HashMap<&'a str, usize>,
    by_shape: HashMap<Dims, Shelf>,
    /// Whether each has been some member's partner. It can be again, as tied weights are.
    pub is_taken: Vec<bool>,
}

impl<'a> Candidates<'a> {
    /// Samples every member. One that cannot be read is nobody's partner, and is left for the caller to
    /// report.
    pub fn of(engine: &Engine, members: &'a [Member]) -> Result<Self> {
        let mut by_shape = HashMap::<Dims, Vec<_>>::new();
        let keep = |number: usize, found: Result<Glimpse>| {
            if let Ok((shape, [upright, sideways])) = found {
                let pose = |is_transposed| Pose {
                    is_transposed,
                    number,
                };
                if shape.len() > 1 {
                    let reversed = shape.iter().rev().copied().collect();
                    by_shape
                        .entry(reversed)
                        .or_default()
                        .push((pose(true), sideways));
                }
                by_shape
                    .entry(shape)
                    .or_default()
                    .push((pose(false), upright));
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
        let shelve = |(shape, members)| (shape, Shelf::new(members));
        Ok(Self {
            members,
            numbers: members.iter().map(|it| &*it.name).zip(0..).collect(),
            by_shape: by_shape.into_iter().map(shelve).collect(),
            is_taken: vec![false; members.len()],
        })
    }

    /// The members that may match one of that name, the likeliest first. [`SearchDepth::Nearest`] gives just
    /// the first.
    fn ranked(
        &self,
        name: &str,
        (shape, [wanted, _]): &Glimpse,
        settings: Settings,
        depth: SearchDepth,
    ) -> Vec<Pose> {
        let Some(shelf) = self.by_shape.get(shape) else {
            return Vec::new();
        };
        let namesake = self.numbers.get(name).copied();
        let contenders = |group: &Lookalikes| match depth {
            SearchDepth::All => group.poses.clone(),
            SearchDepth::Nearest => {
                let namesakes = [false, true].map(|is_transposed| {
                    let pose = Pose {
                        is_transposed,
                        number: namesake?,
                    };
                    group.poses.binary_search(&pose).is_ok().then_some(pose)
                });
                let others = [group.first_free(&self.is_taken), Some(group.poses[0])];
                namesakes.into_iter().chain(others).flatten().collect()
            }
        };
        let mut fitting = Vec::new();
        for (error, group) in shelf.search(wanted.as_ref(), settings.criteria, depth) {
            // Errors are not negative, so their bits are in their order.
            let rank = |pose: Pose| {
                let is_namesake = namesake == Some(pose.number);
                (
                    error.to_bits(),
                    !is_namesake,
                    self.is_taken[pose.number],
                    pose,
                )
            };
            fitting.extend(contenders(group).into_iter().map(rank));
        }
        fitting.sort_unstable();
        fitting.truncate(match depth {
            SearchDepth::Nearest => 1,
            SearchDepth::All if settings.criteria.judges_each_value() => usize::MAX,
            SearchDepth::All => MOST_WHOLE_TRIALS,
        });
        fitting.into_iter().map(|(.., pose)| pose).collect()
    }

    /// The outcome with the first member that matches, if any does.
    pub fn find(
        &mut self,
        engine: &Engine,
        expected: &Member,
        settings: Settings,
    ) -> Result<Option<PairOutcome>> {
        let settings = Settings {
            explain: false,
            ..settings
        };
        let wanted = engine.reading(|| glimpse(engine, expected.load(engine)?))?;
        let ranked = |depth| self.ranked(&expected.name, &wanted, settings, depth);
        // The nearest is nearly always the one, and the others take longer to find.
        let others = std::iter::once(SearchDepth::All).flat_map(ranked).skip(1);
        let mut found = None;
        for Pose {
            is_transposed,
            number,
        } in ranked(SearchDepth::Nearest).into_iter().chain(others)
        {
            let member = &self.members[number];
            let mut outcome = engine.reading(|| {
                let got = match member.load(engine)? {
                    Entry::Array(array) if is_transposed => Entry::Array(turned(&array)),
                    entry => entry,
                };
                pair::compare(engine, [got, expected.load(engine)?], settings)
            })?;
            if outcome.reason.is_none() {
                outcome.partner = Some(Partner {
                    name: member.name.clone(),
                    is_transposed,
                });
                found = Some((number, outcome));
                break;
            }
        }
        Ok(found.map(|(number, outcome)| {
            self.is_taken[number] = true;
            outcome
        }))
    }
}
