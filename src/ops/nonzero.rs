//! What a mask selects: `np.argwhere`, and the values themselves.
//!
//! The length of the result depends on the mask, so its trues are counted at once, zone by zone.
//! With those counts any part of the result can be computed later, and none has to be kept.

use std::iter::once;

use bytemuck::cast_slice;

use super::cast::widen;
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::Result;
use crate::exec::{Block, Collector, Pass};
use crate::graph::{IndexBounds, MASK_ZONE, Op, Selected, Tensor};
use crate::kernel::compact::count_true;

/// A row for each element that is not zero, with its index.
pub fn nonzero(engine: &Engine, a: &Tensor) -> Result<Tensor> {
    let mask = widen(a, DType::Bool);
    if a.rank() == 0 {
        let found = selection(engine, &mask.reshaped(&[1]), None)?;
        return Ok(found.reshaped(&[found.count(), 1]).narrowed(1, 0..0));
    }
    let indices = selection(engine, &mask, None)?;
    Ok(indices.reshaped(&[indices.count() / a.rank(), a.rank()]))
}

/// A list of the `values` where the mask is true, or without values, of its indices there.
pub(super) fn selection(engine: &Engine, mask: &Tensor, values: Option<&Tensor>) -> Result<Tensor> {
    let (selected, dtype) = match values {
        Some(values) => (Selected::Value, values.dtype()),
        None => (Selected::Index(mask.shape().into()), DType::I64),
    };
    // The mask is read a stretch at a time, which a transposed one makes dear.
    let stretch = [mask.count().min(32 * MASK_ZONE)];
    let flags = mask.reshaped(&[mask.count()]);
    let flags = flags.in_parts_of(engine, &stretch);
    let (starts, total) = zone_starts(engine, &flags, selected.elements())?;
    if total == 0 {
        return Tensor::scalar(dtype, Scalar::Int(0)).broadcast(&[0]);
    }
    let zones = zones_of_result(engine, &starts, total)?;
    let op = Op::Compress {
        selected,
        elements: zones.scaled(MASK_ZONE, flags.count()).into(),
        zones: zones.into(),
    };
    let mut inputs = vec![flags, starts];
    inputs.extend(values.map(|values| values.reshaped(&[mask.count()])));
    Ok(Tensor::new(op, dtype, &[total], inputs))
}

/// The length of the result before each zone of the flags, and in all.
fn zone_starts(engine: &Engine, flags: &Tensor, per_true: usize) -> Result<(Tensor, usize)> {
    let (mut starts, mut total) = (Collector::new(DType::I64), 0);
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
            (*count, total) = (total, total + *count * per_true);
        }
        starts
            .push(engine, cast_slice(&counts[1..]))
            .map(Flow::Continue)
    })?;
    Ok((
        starts.finish(engine, &[flags.count().div_ceil(MASK_ZONE)])?,
        total,
    ))
}

/// For each part of the result, the zones of the mask that it comes from.
fn zones_of_result(engine: &Engine, starts: &Tensor, total: usize) -> Result<IndexBounds> {
    let mut bounds = IndexBounds::new(total);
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
    close(ends.count(), total);
    Ok(bounds)
}
