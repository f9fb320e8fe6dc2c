//! `a[..., indices, ...] = values`. The indices are sorted first, so that any box of the result
//! finds its own among them without reading the rest.

use bytemuck::cast_slice;

use super::gather::take;
use super::indices::Indices;
use super::order::{argsort, sort};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Pass;
use crate::graph::{Function, IndexBounds, Op, Tensor};
use crate::kernel::arithmetic::Binary;
use crate::layout::Dims;

/// `base` with a slab of `values` at each index of a list on `axis`. `values` has the dtype of `base`, and
/// its shape but on that axis. Where an index is repeated, the last one wins.
pub fn scatter(
    engine: &Engine,
    base: &Tensor,
    axis: usize,
    indices: &Tensor,
    values: &Tensor,
) -> Result<Tensor> {
    let (len, entries) = (base.shape()[axis], indices.count());
    let checked = Indices::check(engine, indices, axis, len)?.tensor;
    if values.count() == 0 {
        return Ok(base.clone());
    }
    let from_start = [checked, Tensor::scalar(DType::I64, Scalar::Int(len as i64))];
    let from_start = Tensor::apply(Function::Binary(Binary::Mod), DType::I64, &from_start)?;
    let places = sort(&from_start, 0, false)?.collected(engine)?;
    let values = match values.layout().strides()[axis] {
        0 => values.clone(),
        _ => {
            let order = Indices::check(engine, &argsort(&from_start, 0, false)?, axis, entries)?;
            take(values, order, axis)?
        }
    };
    let op = Op::Scatter {
        axis,
        entries: entries_by_place(engine, &places, len)?.into(),
    };
    let along_axis = |at: usize| if at == axis { entries } else { 1 };
    let list = places.reshaped(&(0..base.rank()).map(along_axis).collect::<Dims>());
    let inputs = vec![base.clone(), values, list];
    Ok(Tensor::new(op, base.dtype(), base.shape(), inputs))
}

/// For each zone of an axis of length `len`, the entries of an ascending list that name it.
fn entries_by_place(engine: &Engine, places: &Tensor, len: usize) -> Result<IndexBounds> {
    let mut bounds = IndexBounds::new(len);
    let zone_len = bounds.zone_len();
    let mut counts = vec![0; len.div_ceil(zone_len)];
    let pass = Pass::new(engine, None, &[places]).for_building();
    pass.for_each(|block| {
        for place in cast_slice::<u8, usize>(&block.data[0]) {
            counts[place / zone_len] += 1;
        }
        Ok(())
    })?;
    let mut first = 0;
    for (zone, count) in counts.into_iter().enumerate() {
        bounds.include(zone * zone_len, first..first + count);
        first += count;
    }
    Ok(bounds)
}
