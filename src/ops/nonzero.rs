//! `np.argwhere`.

use bytemuck::cast_slice_mut;

use super::cast::widen;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::Result;
use crate::exec::{Block, Collector, Pass};
use crate::graph::Tensor;
use crate::kernel::compact::{count_true, true_indices};
use crate::os::Buffer;

/// The shape of the result depends on the values, so this reads its input at once.
pub fn nonzero(engine: &Engine, a: &Tensor) -> Result<Tensor> {
    let (mut rows, mut found) = (Collector::new(DType::I64), 0);
    let row_bytes = a.rank() * size_of::<i64>();
    let search = |(indices, hits): &mut (Buffer, usize), block: &Block| {
        *hits = count_true(&block.data[0]);
        indices.reset(*hits * row_bytes);
        if !indices.is_empty() {
            true_indices(
                &block.data[0],
                block.flat.start,
                a.shape(),
                cast_slice_mut(indices),
            );
        }
        Ok(())
    };
    let pass = Pass::new(engine, Some("searching"), &[&widen(a, DType::Bool)]);
    pass.with_spare(row_bytes)
        .for_building()
        .run(search, |(indices, hits), _| {
            found += *hits;
            rows.push(engine, indices).map(Flow::Continue)
        })?;
    rows.finish(engine, &[found, a.rank()])
}
