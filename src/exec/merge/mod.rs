//! Putting lanes of any length in order: blocks are sorted into runs, and the runs are merged.
//!
//! A merge is cut into jobs by value (`frontier`), so that each job knows where its part of the
//! result goes and every core can take one. Quantiles need no last merge: their few ranks are
//! sought in the runs. The sizes come from `plan/merging.rs`.

mod frontier;
mod level;
mod sorter;

use std::ops::Range;

use bytemuck::cast_slice_mut;

use self::frontier::{Cut, Frontier};
use self::level::{INDEX_WIDTH, Level};
use self::sorter::Sorter;
use super::binding::{BoundStage, Worker};
use crate::dtype::{DType, Scalar};
use crate::engine::executor::{self, Phase};
use crate::error::Result;
use crate::graph::Node;
use crate::kernel::sort::{Order, Quantiles};
use crate::layout::{Layout, Region, Tiles};
use crate::plan::{Merging, Runs};
use crate::storage::WriteAt;

/// A job reads this part of its values for nothing, to find out exactly where it ends.
const OVERREAD: usize = 4;

/// Runs a stage whose root is the input of the sort `node`. Results go into `output`, through
/// `target`.
pub fn merge(bound: &BoundStage, node: &Node, output: &dyn WriteAt, target: &Layout) -> Result<()> {
    let (Some(order), Some(merging)) = (node.op.order(), &bound.stage.schedule.merging) else {
        unreachable!("only an order is merged");
    };
    let (domain, axis) = (&bound.stage.domain, node.shape.len() - 1);
    let one_lane = Tiles::band_shape(&domain.shape, domain.shape[axis]);
    let merger = Merger {
        bound,
        order,
        dtype: bound.node(bound.stage.roots[0]).dtype,
        merging,
        axis,
        lanes: Tiles::new(domain.clone(), one_lane),
        output,
        target,
    };
    let mut level = merger.sort_blocks()?;
    bound.finish()?;
    for &runs in &merging.levels[1..] {
        let next = merger.new_level(runs)?;
        merger.merge_level(&level, Some(&next))?;
        level = next;
    }
    match order {
        Order::Values(_) | Order::Indices(_) => merger.merge_level(&level, None),
        Order::Quantiles(quantiles) => merger.seek_quantiles(&level, quantiles),
    }
}

struct Merger<'a, 'p> {
    bound: &'a BoundStage<'p>,
    order: &'a Order,
    /// The dtype of the values.
    dtype: DType,
    merging: &'a Merging,
    /// The last axis, along which lanes lie.
    axis: usize,
    lanes: Tiles,
    output: &'a dyn WriteAt,
    target: &'a Layout,
}

/// A part of the merged order of one group of runs.
struct MergeJob {
    lane: usize,
    group: usize,
    cuts: [Cut; 2],
}

impl Merger<'_, '_> {
    fn new_level(&self, runs: Runs) -> Result<Level> {
        let (engine, lanes) = (self.bound.engine, self.lanes.len());
        Level::new(
            engine,
            (self.order, self.dtype),
            (lanes, runs),
            self.merging.place,
        )
    }

    fn sort_blocks(&self) -> Result<Level> {
        let (bound, axis, width) = (self.bound, self.axis, self.dtype.width());
        let (stage, level) = (bound.stage, self.new_level(self.merging.levels[0])?);
        let stored = stage.domain.with_range(axis, 0..level.runs.stored()).shape;
        let progress = bound
            .engine
            .progress(Some("sorting"), Some(stage.domain.count() * width));
        let sort_block = |(worker, sorter): &mut (Worker, Sorter), block: &Region, phase| {
            if phase == Phase::InOrder {
                return bound.reach(worker, block.position(&stage.domain.shape));
            }
            sorter.values.reset(block.count() * width);
            bound.fill(worker, block, &mut [&mut sorter.values])?;
            let run = level.runs.range(block.start[axis] / level.runs.span);
            sorter.sort(
                (self.order, self.dtype),
                (block.count(), block.shape[axis]),
                0..run.len(),
            );
            let to = Layout::contiguous(&stored).region(&block.with_range(axis, run));
            if let Some(indices) = &level.indices {
                sorter.offset_indices(block.start[axis]);
                indices.write(INDEX_WIDTH, &sorter.sorted_indices, &to)?;
            }
            progress.advance(block.count() * width);
            level.values.write(width, &sorter.sorted_values, &to)
        };
        let (new_worker, blocks) = (|| (bound.worker(), Sorter::default()), stage.blocks());
        executor::run_each(
            stage.schedule.workers,
            new_worker,
            blocks.iter(),
            sort_block,
            None,
        )?;
        Ok(level)
    }

    /// Merges groups of runs into those of the next level, or else all of a lane's into the result.
    fn merge_level(&self, level: &Level, next: Option<&Level>) -> Result<()> {
        let (engine, runs, most) = (self.bound.engine, level.runs.count(), self.merging.job);
        let fan_in = next.map_or(runs, |next| next.runs.span / level.runs.span);
        let wanted = next.map_or(self.merging.wanted.clone(), |next| 0..next.runs.kept);
        let stride = (most / (OVERREAD * fan_in)).max(1);
        let of_lane = |lane| (0..runs.div_ceil(fan_in)).map(move |group| (lane, group));
        let mut groups = (0..self.lanes.len()).flat_map(of_lane);
        let mut open: Option<(usize, usize, Frontier)> = None;
        let claim = |_: &mut Sorter| {
            open.take_if(|(.., it)| it.is_at_end() || it.cut.passed >= wanted.end);
            if open.is_none()
                && let Some((lane, group)) = groups.next()
            {
                let members = group * fan_in..runs.min((group + 1) * fan_in);
                let mut frontier = Frontier::new(level, lane, members);
                frontier.set_stride(stride)?;
                frontier.pass_up_to(wanted.start.saturating_sub(fan_in * stride))?;
                open = Some((lane, group, frontier));
            }
            let Some((lane, group, ref mut frontier)) = open else {
                return Ok(None);
            };
            let from = frontier.cut.clone();
            frontier.pass_up_to(from.passed + most - fan_in * (stride - 1))?;
            Ok(Some(MergeJob {
                lane,
                group,
                cuts: [from, frontier.cut.clone()],
            }))
        };
        let bytes = self.lanes.len() * level.runs.stored() * level.width;
        let progress = engine.progress(Some("merging"), Some(bytes));
        let work = |sorter: &mut Sorter, job: &MergeJob| {
            let held = sorter.read_between(level, &job.cuts, (stride, most))?;
            progress.advance(held.len() * level.width);
            let ranks = held.start.max(wanted.start)..held.end.min(wanted.end);
            if ranks.is_empty() {
                return Ok(());
            }
            let within = ranks.start - held.start..ranks.end - held.start;
            sorter.sort((self.order, self.dtype), (held.len(), held.len()), within);
            if level.indices.is_some() {
                sorter.look_up_indices();
            }
            let Some(next) = next else {
                let has_indices = level.indices.is_some();
                let result = if has_indices {
                    &sorter.sorted_indices
                } else {
                    &sorter.sorted_values
                };
                return self.write_result(job.lane, ranks, result);
            };
            let position = next.positions(job.lane, job.group).start + ranks.start;
            if let Some(indices) = &next.indices {
                indices.write_at(&sorter.sorted_indices, position * INDEX_WIDTH)?;
            }
            next.values
                .write_at(&sorter.sorted_values, position * next.width)
        };
        executor::run(self.merging.workers, Sorter::default, claim, work, None)
    }

    fn write_result(&self, lane: usize, part: Range<usize>, result: &[u8]) -> Result<()> {
        let region = self.lanes.get(lane).with_range(self.axis, part);
        self.output.write(
            result.len() / region.count(),
            result,
            &self.target.region(&region),
        )
    }

    fn seek_quantiles(&self, level: &Level, quantiles: &Quantiles) -> Result<()> {
        let (width, runs) = (level.width, level.runs);
        // A frontier only goes forwards. The bits of fractions ascend as their values do.
        let mut numbers = Vec::from_iter(self.merging.wanted.clone());
        numbers.sort_by_key(|&number| quantiles.fractions[number]);
        let seek_in_lane = |_: &mut (), &lane: &usize| {
            let nans =
                (0..runs.count()).map(|run| self.count_nans(level, level.positions(lane, run)));
            let nans = nans.sum::<Result<usize>>()?;
            let mut frontier = Frontier::new(level, lane, 0..runs.count());
            // The last two ranks that were sought, and their positions.
            let mut found = [(usize::MAX, 0); 2];
            let (mut pair, mut result) = ([0u64; 2], [0u64]);
            let pair = &mut cast_slice_mut::<u64, u8>(&mut pair)[..2 * width];
            let result = &mut cast_slice_mut::<u64, u8>(&mut result)[..quantiles.dtype.width()];
            for &number in &numbers {
                let place = quantiles.locate(number, runs.lane, nans);
                for (rank, value) in place.ranks.into_iter().zip(pair.chunks_exact_mut(width)) {
                    if found.iter().all(|known| known.0 != rank) {
                        found = [found[1], (rank, frontier.seek(rank)?)];
                    }
                    let (_, position) = found[usize::from(found[1].0 == rank)];
                    level.values.read_at(value, position * width)?;
                }
                quantiles.interpolate(self.dtype, pair, place.weight, result);
                self.write_result(lane, number..number + 1, result)?;
            }
            Ok(())
        };
        let mut lanes = 0..self.lanes.len();
        let workers = self.merging.workers.min(lanes.len());
        executor::run(workers, || (), |_| Ok(lanes.next()), seek_in_lane, None)
    }

    /// Counts the NaN in one ascending run, at whose end they are.
    fn count_nans(&self, level: &Level, run: Range<usize>) -> Result<usize> {
        let is_nan = |position: usize| -> Result<bool> {
            let value = &mut [0; size_of::<u64>()][..level.width];
            level.values.read_at(value, position * level.width)?;
            Ok(Scalar::read(self.dtype, value).is_nan())
        };
        let (mut low, mut high) = (run.start, run.end);
        // Mostly there are none, which the last value shows.
        let mut middle = run.end - 1;
        while low < high {
            (low, high) = if is_nan(middle)? {
                (low, middle)
            } else {
                (middle + 1, high)
            };
            middle = low.midpoint(high);
        }
        Ok(run.end - low)
    }
}
