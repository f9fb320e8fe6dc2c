//! Picking by indices, which have been checked. The source is always read in ascending order.

use bytemuck::cast_slice_mut;

use super::inputs::Inputs;
use crate::error::Result;
use crate::kernel;
use crate::layout::{Layout, Region, Tiles, from_start};
use crate::plan::request::TOLERATED_WASTE;

/// Bytes that are read at a time to be picked from. They stay in L2 meanwhile.
const READ_BYTES: usize = 256 << 10;

/// `np.take`: the same indices for every slab.
pub fn take(axis: usize, inputs: &dyn Inputs, region: &Region, mut out: &mut [u8]) -> Result<()> {
    let (source, work) = (inputs.node(0), inputs.work());
    let ([outer, picked, inner], width) = (region.around(axis), source.dtype.width());
    let mut picks = work.buffer(picked * size_of::<i64>());
    inputs.read_run(1, region.start[axis], &mut picks)?;
    let picks: &mut [usize] = cast_slice_mut(&mut picks);
    let (mut low, mut high) = (usize::MAX, 0);
    for pick in picks.iter_mut() {
        *pick = from_start(*pick as i64, source.shape[axis]);
        (low, high) = (low.min(*pick), high.max(*pick));
    }

    let cell = inner * width;
    let slab = (high + 1 - low) * cell;
    let is_mostly_wanted = slab <= (picked * (2 * cell).max(256)).max(TOLERATED_WASTE);
    let is_narrowed = region.shape[axis + 1..] != source.shape[axis + 1..];
    if (outer > 1 || is_narrowed) && is_mostly_wanted && slab <= work.limit {
        picks
            .iter_mut()
            .for_each(|pick| *pick = (*pick - low) * cell);
        let slabs = region.with_range(axis, low..high + 1);
        for band in Tiles::bands(slabs, work.limit / width).iter() {
            let values = inputs.load(0, &band)?;
            let part = out.split_off_mut(..values.len() / slab * picked * cell);
            kernel::take(cell, &values, slab, picks, part.unwrap_or_default());
        }
        return Ok(());
    }

    let first = Layout::contiguous(&source.shape).region(&region.with_range(axis, 0..1));
    let (run, runs) = Layout::from_axes(0, first.axes().skip(axis + 1)).runs();
    let stride = first.strides()[axis] as usize;
    let mut positions = work.buffer(region.count() / run * size_of::<usize>());
    let positions: &mut [usize] = cast_slice_mut(&mut positions);
    let slabs = Layout::from_axes(first.offset(), first.axes().take(axis)).offsets();
    for (positions, slab) in positions.chunks_exact_mut(picked * runs.len()).zip(slabs) {
        for (skipped, offset) in runs.clone().enumerate() {
            let slots = positions[skipped..].iter_mut().step_by(runs.len());
            for (slot, pick) in slots.zip(&*picks) {
                *slot = (slab + offset) as usize + pick * stride;
            }
        }
    }
    pick(inputs, positions, run, out)
}

/// `np.take_along_axis`: an index for each element.
pub fn take_along(axis: usize, inputs: &dyn Inputs, region: &Region, out: &mut [u8]) -> Result<()> {
    let shape = &inputs.node(0).shape;
    let mut positions = inputs.work().buffer(region.count() * size_of::<usize>());
    inputs.read(1, region, &mut positions)?;
    let positions: &mut [usize] = cast_slice_mut(&mut positions);
    let first = Layout::contiguous(shape).region(&region.with_range(axis, 0..1));
    let (len, stride) = (shape[axis], first.strides()[axis] as usize);
    let lanes = first.broadcast(&region.shape)?.merged();
    let (row, step) = lanes.axes().next_back().unwrap_or((1, 0));
    let rows = Layout::from_axes(lanes.offset(), lanes.axes().rev().skip(1).rev()).offsets();
    for (slots, start) in positions.chunks_exact_mut(row).zip(rows) {
        for (slot, number) in slots.iter_mut().zip(0..) {
            *slot = (start + number * step) as usize + from_start(*slot as i64, len) * stride;
        }
    }
    pick(inputs, positions, 1, out)
}

/// Fills `out` with the `run` elements at each row-major position of the first input. `positions`
/// is left changed.
fn pick(inputs: &dyn Inputs, positions: &mut [usize], run: usize, out: &mut [u8]) -> Result<()> {
    let (work, width) = (inputs.work(), inputs.node(0).dtype.width());
    let widen = |(low, high): (usize, usize), &at: &usize| (low.min(at), high.max(at));
    let (low, high) = positions.iter().fold((usize::MAX, 0), widen);
    let (cell, span) = (run * width, (high + run - low) * width);
    positions
        .iter_mut()
        .for_each(|at| *at = (*at - low) * width);
    let offsets = &*positions;
    if inputs.take_resident(0, (low, cell), offsets, out)? {
        return Ok(());
    }
    if span <= work.limit && span / offsets.len() <= cell.max(TOLERATED_WASTE / 8) {
        let mut dense = work.buffer(span);
        inputs.read_run(0, low, &mut dense)?;
        kernel::take(cell, &dense, span, offsets, out);
        return Ok(());
    }

    let mut order = work.buffer(size_of_val(offsets));
    let order: &mut [usize] = cast_slice_mut(&mut order);
    order
        .iter_mut()
        .zip(0..)
        .for_each(|(slot, number)| *slot = number);
    order.sort_unstable_by_key(|&number| offsets[number]);
    let (longest, mut rest) = (work.limit.min(READ_BYTES), &*order);
    while let Some(&first) = rest.first() {
        let start = offsets[first];
        let joins = |pair: &&[usize]| {
            let (before, next) = (offsets[pair[0]], offsets[pair[1]]);
            next - before <= cell + TOLERATED_WASTE && next + cell - start <= longest
        };
        let group;
        (group, rest) = rest.split_at(1 + rest.windows(2).take_while(joins).count());
        if let [only] = *group {
            inputs.read_run(0, low + start / width, &mut out[only * cell..][..cell])?;
            continue;
        }
        let mut dense = work.buffer(offsets[group[group.len() - 1]] + cell - start);
        inputs.read_run(0, low + start / width, &mut dense)?;
        for &number in group {
            out[number * cell..][..cell].copy_from_slice(&dense[offsets[number] - start..][..cell]);
        }
    }
    Ok(())
}
