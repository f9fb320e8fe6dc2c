//! The walks that put a stage's blocks somewhere by position.

use std::sync::Mutex;

use super::binding::{BoundStage, Worker};
use super::carry::Carry;
use super::evaluate::Evaluator;
use super::feed::feed;
use super::fold::fold;
use super::merge::merge;
use super::window::Producer;
use crate::engine::executor::{self, Phase};
use crate::engine::lock;
use crate::error::Result;
use crate::graph::Node;
use crate::layout::{Layout, Region, Tiles};
use crate::os::Buffer;
use crate::plan::Method;
use crate::storage::{Scratch, WriteAt};

/// Writes each element of the stage's root to its place in `target`, a layout of the root's shape
/// whose offsets ascend.
pub fn write(
    bound: &BoundStage,
    label: &'static str,
    output: &dyn WriteAt,
    target: &Layout,
) -> Result<()> {
    let (stage, root) = (bound.stage, bound.stage.roots[0]);
    let width = bound.node(root).dtype.width();
    let progress = bound
        .engine
        .progress(Some(label), Some(stage.domain.count() * width));
    let write_block = |(worker, buffer): &mut (Worker, Buffer), walked: &Region, phase| {
        if phase == Phase::InOrder {
            return bound.reach(worker, walked.position(&stage.domain.shape));
        }
        let region = stage.locate(walked);
        let to = target.region(&region);
        progress.advance(region.count() * width);
        if stage.schedule.piece == stage.schedule.block
            && let Some(values) = Evaluator::new(bound, &worker.work).lend(root, &region)?
        {
            return output.write(width, &values, &to);
        }
        buffer.reset(region.count() * width);
        bound.fill(worker, walked, &mut [buffer])?;
        output.write(width, buffer, &to)
    };
    let new_worker = || (bound.worker(), Buffer::default());
    executor::run_each(
        stage.schedule.workers,
        new_worker,
        stage.walk(),
        write_block,
        None,
    )
}

/// Runs the stage for `node` into `scratch`, which begins at row-major position `first` of it.
pub fn store<'a>(
    bound: BoundStage<'a>,
    node: &'a Node,
    scratch: &mut Scratch,
    first: usize,
) -> Result<()> {
    let (stage, width) = (bound.stage, node.dtype.width());
    let target = Layout::contiguous(&node.shape).shifted(-(first as isize));
    match stage.method {
        Method::Fill => fill_scratch(&bound, scratch, &target)?,
        Method::Fold => fold(&bound, &bound.graph.foldings(node), scratch, first)?,
        Method::Feed => feed(&bound, &bound.graph.foldings(node), scratch)?,
        Method::Merge => return merge(&bound, node, scratch, &target),
        Method::Carry => {
            let (threads, scratch) = (bound.engine.budget.threads, &*scratch);
            let progress = bound
                .engine
                .progress(Some("scanning"), Some(stage.domain.count() * width));
            let write = |buffer: &mut Buffer, region: &Region| {
                progress.advance(buffer.len());
                scratch.write(width, buffer, &target.region(region))
            };
            // One worker scans while the other writes.
            let workers = stage.schedule.workers.min(threads).min(2);
            let mut carry = Carry::new(bound, node);
            executor::run(
                workers,
                Buffer::default,
                |buffer| carry.next(buffer),
                write,
                None,
            )?;
            return carry.finish();
        }
    }
    bound.finish()
}

/// Runs a stage of one root into `scratch`, through `target`, which must put the first element of
/// the domain at offset 0.
pub fn fill_scratch(bound: &BoundStage, scratch: &mut Scratch, target: &Layout) -> Result<()> {
    let (stage, width) = (bound.stage, bound.node(bound.stage.roots[0]).dtype.width());
    let is_fetch = bound.node(stage.roots[0]).is_distant();
    let label = if is_fetch { "fetching" } else { "spilling" };
    let blocks_are_runs = target.region(&stage.domain).is_contiguous()
        && Tiles::is_band(&stage.domain.shape, &stage.schedule.block)
        && stage.schedule.group.is_none()
        && stage.schedule.reversed.is_empty();
    let Some(mut memory) = scratch.memory().filter(|_| blocks_are_runs) else {
        return write(bound, label, scratch, target);
    };
    // Each block is computed where it is to lie.
    let blocks = stage.blocks();
    let progress = bound
        .engine
        .progress(Some(label).filter(|_| is_fetch), Some(memory.len()));
    let with_place = |walked: Region| {
        let place = memory.split_off_mut(..walked.count() * width);
        (walked, Mutex::new(place.unwrap_or_default()))
    };
    let fill =
        |worker: &mut Worker, (walked, place): &(Region, Mutex<&mut [u8]>), phase| match phase {
            Phase::InOrder => bound.reach(worker, walked.position(&stage.domain.shape)),
            Phase::Parallel => {
                progress.advance(walked.count() * width);
                bound.fill(worker, walked, &mut [&mut lock(place)])
            }
        };
    let jobs = blocks.iter().map(with_place);
    executor::run_each(stage.schedule.workers, || bound.worker(), jobs, fill, None)
}
