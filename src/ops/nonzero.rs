//! `np.argwhere`.

use super::cast::widen;
use crate::dtype::DType;
use crate::engine::{Block, Engine, Pass, Scratch, Tensor, executor::Flow};
use crate::error::Result;
use crate::layout::{Event, Informed, unravel};

/// The shape of the result depends on the values, so this reads its input at once.
pub fn nonzero(engine: &Engine, a: &Tensor) -> Result<Tensor> {
    let (mut rows, mut found) = (Scratch::new(), 0);
    let search = |(indices, hits): &mut (Vec<usize>, usize), block: &Block| {
        indices.clear();
        *hits = 0;
        for event in Informed::new(a.shape(), block.flat.clone()) {
            let Event::Values { flat, .. } = event else {
                continue;
            };
            let flags = &block.data[0][flat.start - block.flat.start..][..flat.len()];
            let mut row = None;
            for at in memchr::memchr_iter(1, flags) {
                indices
                    .extend_from_slice(row.get_or_insert_with(|| unravel(flat.start, a.shape())));
                indices.last_mut().into_iter().for_each(|last| *last += at);
                *hits += 1;
            }
        }
        Ok(())
    };
    let pass = Pass::new(
        engine,
        Some("searching"),
        &[&widen(engine, a, DType::Bool)?],
    )
    .with_spare(16 * a.rank());
    pass.run(search, |(indices, hits), _| {
        found += *hits;
        rows.append(engine, bytemuck::cast_slice(indices))
            .map(Flow::Continue)
    })?;
    Ok(Tensor::dense(
        DType::I64,
        &[found, a.rank()],
        rows.into_storage(engine),
    ))
}
