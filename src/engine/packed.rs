//! The reshapes that strides cannot express.

use super::tiling::is_run;
use super::{Access, Engine, Node, Recipe, Tensor, Workspace};
use crate::error::Result;
use crate::layout::Region;

/// The same values as a dense tensor, on which any shape can be laid.
pub fn packed(engine: &Engine, tensor: &Tensor) -> Tensor {
    let input = if tensor.twin().is_some() {
        tensor.clone()
    } else {
        tensor.settled(engine, Access::InOrder)
    };
    // In another shape, the tiles that a transposed input needs may be no boxes at all.
    let may_need_spill =
        input.twin().is_none() && !input.is_sequential() && !is_run(input.shape(), &input.grain());
    let twin = may_need_spill.then(|| input.spilled(engine));
    Recipe::new(input.dtype(), input.shape())
        .aligned_input(input)
        .twin(twin)
        .build(engine, Packed)
}

struct Packed;

impl Node for Packed {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        inputs[0].read(region, out, work)
    }
}
