//! `np.delete`, as a gather of the indices that are left.

use bytemuck::cast_slice;

use super::elementwise::{Comparison, compare};
use super::gather::{gather, take};
use super::indices::Indices;
use super::nonzero::nonzero;
use super::scatter::scatter;
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::layout::{from_start, resolve_axis};
use crate::phrases::listed;

/// `a` without some indices of an axis. `dropped` holds those indices or is a mask, and is read at once.
pub fn delete(engine: &Engine, a: &Tensor, dropped: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    let len = a.shape()[axis];
    if dropped.dtype() == DType::Bool {
        if dropped.shape() != [len] {
            let shape = listed(dropped.shape());
            fail!("a mask for axis {axis} must have shape [{len}], not {shape}");
        }
        return without_masked(engine, a, dropped.clone(), axis);
    }
    let dropped = Indices::check(engine, dropped, axis, len)?.tensor;
    // From a list if the budget holds one, and else through a mask.
    let Some(lease) = engine.budget.held.lease(dropped.bytes()) else {
        let flags = |flag: bool, len: usize| {
            Tensor::of_bytes(DType::Bool, &[flag.into()]).broadcast(&[len])
        };
        let (list, marks) = (
            dropped.reshaped(&[dropped.count()]),
            flags(true, dropped.count())?,
        );
        let mask = scatter(engine, &flags(false, len)?, 0, &list, &marks)?;
        return without_masked(engine, a, mask, axis);
    };
    let pass = Pass::new(engine, None, &[&dropped]).for_building();
    let mut gaps = Vec::with_capacity(dropped.count());
    pass.for_each(|block| {
        let indices = cast_slice::<u8, i64>(&block.data[0]).iter();
        gaps.extend(indices.map(|&index| from_start(index, len)));
        Ok(())
    })?;
    gaps.sort_unstable();
    gaps.dedup();
    // Each gap now says how many indices are kept before it.
    gaps.iter_mut()
        .zip(0..)
        .for_each(|(gap, earlier)| *gap -= earlier);
    let kept = Indices::ascending(len - gaps.len(), move |at| {
        let _held = &lease;
        at + gaps.partition_point(|&gap| gap <= at)
    });
    take(a, kept, axis)
}

fn without_masked(engine: &Engine, a: &Tensor, mask: Tensor, axis: usize) -> Result<Tensor> {
    let no = Tensor::scalar(DType::Bool, Scalar::Bool(false));
    let kept = nonzero(
        engine,
        &compare(engine, Comparison::Eq, &mask.into(), &no.into())?,
    )?;
    gather(engine, a, &kept.reshaped(&[kept.count()]), axis as i64)
}
