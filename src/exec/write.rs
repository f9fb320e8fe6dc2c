//! Consuming a tensor by position: blocks of any shape, each written to its place.

use super::binding::BoundStage;
use super::planning::{Purpose, execute};
use super::stages;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::layout::Layout;
use crate::plan::Sink;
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
        let consume = |bound: &BoundStage| stages::write(bound, label, output, target);
        execute(
            engine,
            &[self],
            (&Sink::Positioned, Purpose::Result),
            consume,
        )
    }
}
