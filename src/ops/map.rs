//! The node behind every element-wise command.

use smallvec::SmallVec;

use crate::dtype::DType;
use crate::engine::{Engine, Node, Recipe, Tensor, Workspace};
use crate::error::Result;
use crate::layout::{Dims, Region, broadcast_shapes};

/// The dense elements of each input within one box.
pub struct Chunk<'a> {
    pub inputs: &'a [&'a [u8]],
    pub region: &'a Region,
    pub engine: &'a Engine,
}

type Compute = dyn Fn(Chunk, &mut [u8]) -> Result<()> + Send + Sync;

struct Map(Box<Compute>);

/// Broadcasts the inputs together, and computes a tensor of `dtype` from them.
pub fn map(
    engine: &Engine,
    dtype: DType,
    inputs: &[Tensor],
    compute: impl Fn(Chunk, &mut [u8]) -> Result<()> + Send + Sync + 'static,
) -> Result<Tensor> {
    let shape = inputs.iter().try_fold(Dims::new(), |shape, input| broadcast_shapes(&shape, input.shape()))?;
    let mut recipe = Recipe::new(dtype, &shape).buffers(inputs.len(), 0);
    for input in inputs {
        recipe = recipe.aligned_input(input.broadcast(&shape)?);
    }
    Ok(recipe.build(engine, Map(Box::new(compute))))
}

impl Node for Map {
    fn fill(&self, inputs: &[Tensor], region: &Region, out: &mut [u8], work: &Workspace) -> Result<()> {
        let mut buffers: SmallVec<[_; 3]> = SmallVec::new();
        for input in inputs {
            let mut buffer = work.buffer(region.count() * input.dtype().width());
            input.read(region, &mut buffer, work)?;
            buffers.push(buffer);
        }
        let inputs: SmallVec<[&[u8]; 3]> = buffers.iter().map(|buffer| &**buffer).collect();
        self.0(Chunk { inputs: &inputs, region, engine: work.engine }, out)
    }
}
