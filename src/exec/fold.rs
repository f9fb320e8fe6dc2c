//! Reductions whose lanes may be of any length: their segments are folded on every core, and
//! merged in order. Several along the same axis go abreast, and share each piece.

use super::binding::{BoundStage, Worker};
use super::evaluate::Evaluator;
use super::operators::reduce::AxisFold;
use crate::engine::executor::{self, Flow, Phase};
use crate::error::Result;
use crate::graph::Folding;
use crate::layout::{Layout, Region, Tiles};
use crate::os::Buffer;
use crate::storage::WriteAt;

/// Runs a stage that has a root for each folding. Results go into `output`, which begins at their
/// row-major position `first`.
pub fn fold(
    bound: &BoundStage,
    foldings: &[Folding],
    output: &dyn WriteAt,
    first: usize,
) -> Result<()> {
    let (stage, input) = (bound.stage, bound.node(bound.stage.roots[0]));
    let folders = Vec::from_iter(foldings.iter().map(AxisFold::of));
    let (axis, walk) = (foldings[0].axis(), &stage.domain.shape);
    let len = input.shape[axis];
    let new_states = || Vec::from_iter(folders.iter().map(|_| Buffer::default()));

    let fold_segment = |(worker, states): &mut (Worker, Vec<Buffer>), segment: &Region, phase| {
        if phase == Phase::InOrder {
            return bound.reach(worker, segment.position(walk));
        }
        for (states, folder) in states.iter_mut().zip(&folders) {
            states.reset(segment.count() / segment.shape[axis] * folder.reducer.state_width);
        }
        for piece in Tiles::new(segment.clone(), stage.schedule.piece.clone()).iter() {
            bound.reach(worker, piece.position(walk))?;
            let (evaluator, piece) = (Evaluator::new(bound, &worker.work), stage.locate(&piece));
            for ((folder, root), states) in
                folders.iter().zip(stage.roots.chunks(1)).zip(&mut *states)
            {
                folder.absorb(&evaluator.inputs(root), &piece, states)?;
            }
        }
        Ok(())
    };
    let input_bytes = |region: &Region| region.count() * input.dtype.width();
    let progress = bound
        .engine
        .progress(Some("reducing"), Some(input_bytes(&stage.domain)));
    let mut totals = new_states();
    let mut merge = |(worker, states): &mut (Worker, Vec<Buffer>), segment: &Region| {
        progress.advance(input_bytes(segment));
        for (number, (total, states)) in totals.iter_mut().zip(states).enumerate() {
            let (reducer, folding) = (&folders[number].reducer, &foldings[number]);
            match segment.start[axis] {
                0 => std::mem::swap(total, states),
                _ => (reducer.merge)(total, states),
            }
            if segment.range(axis).end == len {
                let (lanes, width) = (
                    stage.locate(segment).with_range(axis, 0..1),
                    reducer.output.width(),
                );
                let mut results = worker.work.buffer(lanes.count() * width);
                (reducer.finish)(total, len, &mut results);
                let start = (folding.offset / width) as isize - first as isize;
                let target = Layout::contiguous(&folding.shapes[1]).shifted(start);
                output.write(width, &results, &target.region(&lanes))?;
            }
        }
        Ok(Flow::Continue(()))
    };
    executor::run_each(
        stage.schedule.workers,
        || (bound.worker(), new_states()),
        stage.blocks().iter(),
        fold_segment,
        Some(&mut merge),
    )
}
