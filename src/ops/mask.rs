//! Reading and writing through a mask of bools, whose shape is that of the leading axes.

use std::iter::once;

use bytemuck::cast_slice;

use super::gather::gather;
use super::nonzero::nonzero;
use super::reduce::{Reduction, reduce};
use super::scan::{Direction, Running, scan};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Result, fail};
use crate::exec::{Block, Collector, Pass};
use crate::graph::{Function, IndexBounds, MASK_ZONE, Op, Tensor};
use crate::kernel::arithmetic::Binary;
use crate::kernel::compact::count_true;
use crate::phrases::{counted, listed};

/// The axes of `a` that lie under each element of the mask.
fn cell_shape<'a>(a: &'a Tensor, mask: &Tensor) -> Result<&'a [usize]> {
    let Some(cell) = a.shape().strip_prefix(mask.shape()) else {
        let (own, theirs) = (listed(mask.shape()), listed(a.shape()));
        fail!("a mask of shape {own} does not match the axes of shape {theirs}");
    };
    Ok(cell)
}

/// `values[mask]`. The shape of the result depends on the mask, so that is read at once.
pub fn compress(engine: &Engine, values: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let cell = cell_shape(values, mask)?;
    if !cell.is_empty() {
        let positions = nonzero(engine, &mask.reshaped(&[mask.count()]))?;
        let cells = values.reshaped(&[&[mask.count()], cell].concat());
        return gather(engine, &cells, &positions.reshaped(&[positions.count()]), 0);
    }
    let flags = mask.shared(engine, 2).reshaped(&[mask.count()]);
    let (starts, trues) = trues_before_each_zone(engine, &flags)?;
    if trues == 0 {
        return Tensor::scalar(values.dtype(), Scalar::Int(0)).broadcast(&[0]);
    }
    let zones = zones_of_result(engine, &starts, trues)?;
    let op = Op::Compress {
        elements: zones.scaled(MASK_ZONE, flags.count()).into(),
        zones: zones.into(),
    };
    let inputs = vec![values.reshaped(flags.shape()), flags, starts];
    Ok(Tensor::new(op, values.dtype(), &[trues], inputs))
}

/// That list, and the trues in all.
fn trues_before_each_zone(engine: &Engine, flags: &Tensor) -> Result<(Tensor, usize)> {
    let (mut starts, mut trues) = (Collector::new(DType::I64), 0);
    // A block may begin within a zone, so its first count is that of the rest of one.
    let count = |counts: &mut Vec<usize>, block: &Block| {
        let rest = block.flat.start.next_multiple_of(MASK_ZONE) - block.flat.start;
        let (head, zones) = block.data[0].split_at(rest.min(block.flat.len()));
        counts.clear();
        counts.extend(once(head).chain(zones.chunks(MASK_ZONE)).map(count_true));
        Ok(())
    };
    let pass = Pass::new(engine, Some("counting"), &[flags]).for_building();
    pass.run(count, |counts, _| {
        for count in counts.iter_mut() {
            (*count, trues) = (trues, trues + *count);
        }
        starts
            .push(engine, cast_slice(&counts[1..]))
            .map(Flow::Continue)
    })?;
    Ok((
        starts.finish(engine, &[flags.count().div_ceil(MASK_ZONE)])?,
        trues,
    ))
}

/// For each part of the result, the zones of the mask that it comes from.
fn zones_of_result(engine: &Engine, starts: &Tensor, trues: usize) -> Result<IndexBounds> {
    let mut bounds = IndexBounds::new(trues);
    let (part_len, mut position) = (bounds.zone_len(), 0);
    let mut close = |zone: usize, end: usize| {
        while position < end {
            bounds.include(position, zone..zone + 1);
            position = end.min((position / part_len + 1) * part_len);
        }
    };
    let ends = starts.narrowed(0, 1..starts.count());
    Pass::new(engine, None, &[&ends])
        .for_building()
        .for_each(|block| {
            let zones = block.flat.clone().zip(cast_slice(&block.data[0]));
            zones.for_each(|(zone, &end)| close(zone, end));
            Ok(())
        })?;
    close(ends.count(), trues);
    Ok(bounds)
}

/// `base` after `base[mask] = values`, which have its dtype and broadcast to the selected shape.
pub fn expand(engine: &Engine, base: &Tensor, mask: &Tensor, values: &Tensor) -> Result<Tensor> {
    let cell = cell_shape(base, mask)?;
    // It is counted, then numbered twice (to check and to gather), and then chooses.
    let flags = mask.shared(engine, 4).reshaped(&[mask.count()]);
    let trues = reduce(Reduction::Sum, &flags, None, false)?.scalars(engine)?[0];
    let trues = trues.integer().unwrap_or(0) as usize;
    let Ok(values) = values.broadcast(&[&[trues], cell].concat()) else {
        let (shape, places) = (listed(values.shape()), counted(trues, "place"));
        fail!("values of shape {shape} do not fit the {places} where the mask is true");
    };
    if values.count() == 0 {
        return Ok(base.clone());
    }
    // Each place takes the value that is numbered by the trues before it.
    let before = Direction {
        axis: 0,
        reverse: false,
        exclusive: true,
    };
    let last = Tensor::scalar(DType::I64, Scalar::Int(trues as i64 - 1));
    let numbers = [scan(Running::Sum, &flags, before)?, last];
    let numbers = Tensor::apply(Function::Binary(Binary::Minimum), DType::I64, &numbers)?;
    let spread = gather(engine, &values, &numbers, 0)?.reshaped(base.shape());
    let chosen = flags.reshaped(&[mask.shape(), &vec![1; cell.len()]].concat());
    Tensor::apply(
        Function::Select,
        base.dtype(),
        &[chosen, spread, base.clone()],
    )
}
