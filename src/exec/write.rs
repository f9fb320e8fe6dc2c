//! Consuming a tensor by position: blocks of any shape, each written to its place.

use super::binding::{BoundStage, Worker};
use super::planning::{Purpose, execute};
use super::stages;
use crate::engine::Engine;
use crate::engine::executor::{self, Phase};
use crate::error::Result;
use crate::graph::Tensor;
use crate::kernel;
use crate::layout::{Layout, Region, Tiles, count};
use crate::os::Buffer;
use crate::plan::Consumer;
use crate::storage::WriteAt;

impl Tensor {
    /// Writes the elements in row-major order, with no gaps.
    pub fn write_dense(
        &self,
        engine: &Engine,
        label: &'static str,
        output: &dyn WriteAt,
    ) -> Result<()> {
        let tensor = self.unreshaped();
        tensor.write_through(engine, label, output, &Layout::contiguous(tensor.shape()))
    }

    /// Gives each chunk of this shape to `put`, with its index in the grid, on any thread and in no
    /// fixed order. One at an edge is padded with the element `fill`. `put` may keep the buffer's
    /// contents or not, and each worker has an `S`.
    pub fn write_chunks<S: Default>(
        &self,
        engine: &Engine,
        (chunk, fill): (&[usize], &[u8]),
        put: impl Fn(&mut S, &[usize], &mut Buffer) -> Result<()> + Sync,
    ) -> Result<()> {
        if self.count() == 0 {
            return Ok(());
        }
        let (sink, width) = (
            Consumer::Chunks {
                shape: chunk.into(),
            },
            self.dtype().width(),
        );
        let progress = engine.progress(Some("writing"), Some(self.bytes()));
        execute(engine, &[self], (&sink, Purpose::Result), &mut |bound| {
            let stage = bound.stage;
            let write_block = |(worker, [block, padded], state): &mut (Worker, [Buffer; 2], S),
                               walked: &Region,
                               phase| {
                if phase == Phase::InOrder {
                    return bound.reach(worker, walked.position(&stage.domain.shape));
                }
                block.reset(walked.count() * width);
                bound.fill(worker, walked, &mut [block])?;
                for part in Tiles::new(walked.clone(), chunk.into()).iter() {
                    let index = Tiles::grid_of(&part.start, chunk);
                    if walked.shape[..] == *chunk {
                        put(state, &index, block)?;
                        continue;
                    }
                    padded.reset(count(chunk) * width);
                    if part.shape[..] != *chunk {
                        padded
                            .chunks_exact_mut(width)
                            .for_each(|it| it.copy_from_slice(fill));
                    }
                    let from = Layout::contiguous(&walked.shape).region(&part.relative_to(walked));
                    let to = Layout::contiguous(chunk).region(&Region::whole(&part.shape));
                    kernel::copy(width, block, &from, padded, &to);
                    put(state, &index, padded)?;
                }
                progress.advance(walked.count() * width);
                Ok(())
            };
            let new_worker = || (bound.worker(), Default::default(), S::default());
            executor::run_each(
                stage.schedule.workers,
                new_worker,
                stage.walk(),
                write_block,
                None,
            )
        })
    }

    /// Writes every element to its place in `target`, a layout of the same shape whose offsets
    /// ascend.
    pub fn write_through(
        &self,
        engine: &Engine,
        label: &'static str,
        output: &dyn WriteAt,
        target: &Layout,
    ) -> Result<()> {
        if self.count() == 0 {
            return Ok(());
        }
        let consume = &mut |bound: &BoundStage| stages::write(bound, label, output, target);
        execute(
            engine,
            &[self],
            (&Consumer::Positioned, Purpose::Result),
            consume,
        )
    }
}
