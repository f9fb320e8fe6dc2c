//! `np.delete`, as a gather of the indices that are left.

use bytemuck::cast_slice;

use super::elementwise::{Comparison, compare};
use super::gather::take;
use super::generate::generated;
use super::indices::{Indices, from_start};
use super::nonzero::nonzero;
use crate::dtype::{DType, Scalar};
use crate::engine::{Engine, Pass, Scratch, Tensor};
use crate::error::{Result, fail};
use crate::layout::resolve_axis;
use crate::phrases::listed;

/// `dropped` holds indices, or is a mask.
pub fn delete(engine: &Engine, a: &Tensor, dropped: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    let len = a.shape()[axis];
    let kept = if dropped.dtype() == DType::Bool {
        if dropped.shape() != [len] {
            fail!(
                "a mask for axis {axis} must have shape [{len}], not {}",
                listed(dropped.shape())
            );
        }
        unmasked(engine, dropped.clone())?
    } else {
        complement(
            engine,
            &Indices::check(engine, dropped, axis, len)?.tensor,
            len,
        )?
    };
    take(
        engine,
        a,
        &Indices {
            tensor: kept,
            ascending: true,
        },
        axis,
    )
}

fn unmasked(engine: &Engine, mask: Tensor) -> Result<Tensor> {
    let no = Tensor::scalar(DType::Bool, Scalar::Bool(false));
    let kept = nonzero(
        engine,
        &compare(engine, Comparison::Eq, &mask.into(), &no.into())?,
    )?;
    Ok(kept.reshaped(engine, &[kept.count()]))
}

/// The indices below `len` that are not in `dropped`: from a list if the budget holds one, and else
/// through a mask.
fn complement(engine: &Engine, dropped: &Tensor, len: usize) -> Result<Tensor> {
    let pass = Pass::new(engine, None, &[dropped]);
    let Some(lease) = engine.budget.held.lease(dropped.bytes()) else {
        let mask = Scratch::sized(engine, len)?;
        mask.write_at(&[0], len.saturating_sub(1))?;
        let mark = |&index: &i64| mask.write_at(&[1], from_start(index, len));
        pass.for_each(|block| cast_slice(&block.data[0]).iter().try_for_each(mark))?;
        return unmasked(
            engine,
            Tensor::dense(DType::Bool, &[len], mask.into_storage(engine)),
        );
    };
    let mut gaps = Vec::with_capacity(dropped.count());
    pass.for_each(|block| {
        gaps.extend(
            cast_slice::<u8, i64>(&block.data[0])
                .iter()
                .map(|&index| from_start(index, len)),
        );
        Ok(())
    })?;
    gaps.sort_unstable();
    gaps.dedup();
    // Each gap now says how many indices are kept before it.
    gaps.iter_mut()
        .zip(0..)
        .for_each(|(gap, earlier)| *gap -= earlier);
    Ok(generated(engine, &[len - gaps.len()], move |at| {
        let _held = &lease;
        (at + gaps.partition_point(|&gap| gap <= at)) as i64
    }))
}
