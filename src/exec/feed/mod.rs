//! One walk that feeds folds of any axes and kinds. Its blocks are runs of the row-major order, which
//! are computed on every core and then given to each fold in turn, first to last.
//!
//! A fold does the same operations in the same order as it would alone, wherever the blocks end.

mod groups;
mod lanes;
mod results;

use std::ops::Range;

use smallvec::SmallVec;

use self::groups::FedGroups;
use self::lanes::FedLanes;
use self::results::Results;
use super::binding::{BoundStage, Worker};
use crate::engine::executor::{self, Flow, Phase};
use crate::error::Result;
use crate::graph::{Folding, Op};
use crate::layout::Region;
use crate::os::Buffer;
use crate::storage::WriteAt;

enum FedFold<'a> {
    Lanes(FedLanes<'a>),
    Groups(FedGroups<'a>),
}

/// What one worker keeps from block to block.
struct Feeder<'a> {
    worker: Worker<'a>,
    /// The block's values, for each root.
    values: Vec<Buffer>,
    /// For each fold, the block's own counts, if they can be taken out of turn.
    counts: Vec<Option<Vec<i64>>>,
}

/// Runs a stage whose roots are the inputs of a bundle. The results go into `output`.
pub fn feed(bound: &BoundStage, foldings: &[Folding], output: &dyn WriteAt) -> Result<()> {
    let (stage, walk) = (bound.stage, &bound.stage.domain.shape);
    let width = |root: usize| bound.node(root).dtype.width();
    let mut folds = Vec::from_iter(foldings.iter().map(|folding| {
        let results = Results::new(output, folding);
        match folding.op {
            Op::Keyed { .. } => FedFold::Groups(FedGroups::new(folding, results)),
            _ => FedFold::Lanes(FedLanes::new(folding, results)),
        }
    }));

    let compute = |feeder: &mut Feeder, block: &Region, phase| {
        if phase == Phase::InOrder {
            return bound.reach(&feeder.worker, block.position(walk));
        }
        for (values, &root) in feeder.values.iter_mut().zip(&stage.roots) {
            values.reset(block.count() * width(root));
        }
        let mut outs = SmallVec::<[_; 4]>::from_iter(feeder.values.iter_mut().map(|it| &mut **it));
        bound.fill(&feeder.worker, block, &mut outs)?;
        drop(outs);
        let counts = foldings
            .iter()
            .map(|it| groups::count_ahead(it, &feeder.values));
        feeder.counts = counts.collect();
        Ok(())
    };
    let bytes_of = |positions: Range<usize>| positions.len() * width(stage.roots[0]);
    let progress = bound
        .engine
        .progress(Some("reducing"), Some(bytes_of(0..stage.domain.count())));
    let mut commit = |feeder: &mut Feeder, block: &Region| {
        let positions = block.span(walk);
        progress.advance(bytes_of(positions.clone()));
        for ((fold, folding), counts) in folds.iter_mut().zip(foldings).zip(&feeder.counts) {
            let input = |number: usize| &feeder.values[folding.inputs[number]][..];
            match (fold, counts) {
                (FedFold::Lanes(fold), _) => fold.take(positions.clone(), input(0))?,
                (FedFold::Groups(fold), Some(counts)) => fold.add_counts(positions.end, counts)?,
                (FedFold::Groups(fold), None) => {
                    fold.take(positions.clone(), input(0), input(1))?
                }
            }
        }
        Ok(Flow::Continue(()))
    };
    let new_feeder = || Feeder {
        worker: bound.worker(),
        values: stage.roots.iter().map(|_| Buffer::default()).collect(),
        counts: Vec::new(),
    };
    executor::run_each(
        stage.schedule.workers,
        new_feeder,
        stage.blocks().iter(),
        compute,
        Some(&mut commit),
    )
}
