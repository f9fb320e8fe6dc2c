//! The node behind every element-wise command.

use smallvec::SmallVec;

use crate::dtype::DType;
use crate::engine::{Engine, Node, Recipe, Tensor, Workspace};
use crate::error::Result;
use crate::layout::{Dims, Region, Tiles, broadcast_shapes};

/// Little enough that the buffers of several steps stay in L2 together.
const BAND_BYTES: usize = 64 << 10;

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
    let shape = inputs.iter().try_fold(Dims::new(), |shape, input| {
        broadcast_shapes(&shape, input.shape())
    })?;
    let mut recipe = Recipe::new(dtype, &shape).buffers(inputs.len(), 0);
    for input in inputs {
        recipe = recipe.aligned_input(input.broadcast(&shape)?);
    }
    Ok(recipe.build(engine, Map(Box::new(compute))))
}

impl Node for Map {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        mut out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let width = out.len() / region.count();
        let length = |input: &Tensor| {
            input.read_length(&region.shape, BAND_BYTES / input.dtype().width(), work)
        };
        for band in
            Tiles::bands(region.clone(), inputs.iter().map(length).max().unwrap_or(1)).iter()
        {
            let mut buffers: SmallVec<[_; 3]> = SmallVec::new();
            for input in inputs {
                let mut buffer = work.buffer(band.count() * input.dtype().width());
                input.read(&band, &mut buffer, work)?;
                buffers.push(buffer);
            }
            let inputs: SmallVec<[&[u8]; 3]> = buffers.iter().map(|buffer| &**buffer).collect();
            let part = out
                .split_off_mut(..band.count() * width)
                .unwrap_or_default();
            self.0(
                Chunk {
                    inputs: &inputs,
                    region: &band,
                    engine: work.engine,
                },
                part,
            )?;
        }
        Ok(())
    }
}
