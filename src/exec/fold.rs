//! A reduction whose lanes may be of any length: their segments are folded on every core, and
//! merged in order.

use super::binding::{BoundStage, Worker};
use super::evaluate::Evaluator;
use super::operators::reduce::Folder;
use crate::engine::executor::{self, Flow, Phase};
use crate::error::Result;
use crate::graph::{Node, Op};
use crate::layout::{Layout, Region, Tiles};
use crate::os::Buffer;
use crate::storage::WriteAt;

/// The stage's root is the input of `node`. Results go into `output`, through `target`.
pub fn fold(bound: &BoundStage, node: &Node, output: &dyn WriteAt, target: &Layout) -> Result<()> {
    let Op::Reduce { reduction, axis } = node.op else {
        unreachable!("only a reduction is folded");
    };
    let (stage, input) = (bound.stage, bound.node(bound.stage.roots[0]));
    let (folder, len) = (Folder::new(reduction, axis, input), input.shape[axis]);
    let (reducer, walk) = (folder.reducer, &stage.domain.shape);

    let fold_segment = |(worker, states): &mut (Worker, Buffer), segment: &Region, phase| {
        if phase == Phase::InOrder {
            return bound.reach(worker, segment.position(walk));
        }
        states.reset(segment.count() / segment.shape[axis] * reducer.state_width);
        for piece in Tiles::new(segment.clone(), stage.schedule.piece.clone()).iter() {
            bound.reach(worker, piece.position(walk))?;
            let evaluator = Evaluator::new(bound, &worker.work);
            folder.absorb(
                &evaluator.inputs(&stage.roots),
                &stage.locate(&piece),
                states,
            )?;
        }
        Ok(())
    };
    let input_bytes = |region: &Region| region.count() * input.dtype.width();
    let progress = bound
        .engine
        .progress(Some("reducing"), Some(input_bytes(&stage.domain)));
    let mut total = Buffer::default();
    let mut merge = |(worker, states): &mut (Worker, Buffer), segment: &Region| {
        progress.advance(input_bytes(segment));
        match segment.start[axis] {
            0 => std::mem::swap(&mut total, states),
            _ => (reducer.merge)(&mut total, states),
        }
        if segment.range(axis).end == len {
            let lanes = stage.locate(segment).with_range(axis, 0..1);
            let mut results = worker.work.buffer(lanes.count() * node.dtype.width());
            (reducer.finish)(&total, len, &mut results);
            output.write(node.dtype.width(), &results, &target.region(&lanes))?;
        }
        Ok(Flow::Continue(()))
    };
    executor::run_each(
        stage.schedule.workers,
        || (bound.worker(), Buffer::default()),
        stage.blocks().iter(),
        fold_segment,
        Some(&mut merge),
    )
}
