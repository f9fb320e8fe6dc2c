//! Picking by indices, which have been checked. The source is always read in ascending order, in
//! the way that `plan/picking.rs` chooses.

use bytemuck::cast_slice_mut;

use super::inputs::Inputs;
use crate::error::{Result, fail};
use crate::kernel::gather::{self, Cells, Picks};
use crate::layout::{Layout, Region, Tiles};
use crate::plan::picking::{GatherBox, PICKED_RUN_BYTES, Picking};

/// `np.take`: the same indices for every slab.
pub fn take(axis: usize, inputs: &dyn Inputs, region: &Region, mut out: &mut [u8]) -> Result<()> {
    let (source, work) = (inputs.node(0), inputs.work());
    let ([_, picked, inner], width) = (region.around(axis), source.dtype.width());
    let mut list = work.buffer(picked * size_of::<i64>());
    inputs.read_run(1, region.start[axis], &mut list)?;
    let picks = Picks::on_axis(cast_slice_mut(&mut list), source.shape[axis]);
    if picks.range().end > source.shape[axis] {
        fail!("the indices changed while they were read");
    }

    let cell = inner * width;
    let slab = picks.range().len() * cell;
    let around = region.with_range(axis, picks.range());
    let wanted = GatherBox {
        source,
        around: &around,
        axis,
        indices: picked,
        by_slabs: true,
    };
    let picking = wanted.picking(inputs.supply(0), work.limit);
    if picking == Picking::FromBoxes {
        let cells = Cells {
            size: cell,
            step: cell,
        };
        for band in Tiles::bands(around, work.limit / width).iter() {
            let values = inputs.load(0, &band)?;
            if slab <= work.limit {
                let part = out.split_off_mut(..values.len() / slab * picked * cell);
                gather::take(&values, slab, cells, picks, part.unwrap_or_default());
                continue;
            }
            // A band is then part of one slab, and has only some of the picks.
            let held = band.range(axis);
            for (place, index) in out.chunks_exact_mut(cell).zip(picks.indices()) {
                if held.contains(index) {
                    place.copy_from_slice(&values[(index - held.start) * cell..][..cell]);
                }
            }
            if held.end == picks.range().end {
                out = &mut out[picked * cell..];
            }
        }
        return Ok(());
    }

    let first = Layout::contiguous(&source.shape).region(&region.with_range(axis, 0..1));
    let (run, runs) = Layout::from_axes(0, first.axes().skip(axis + 1)).runs();
    let stride = first.strides()[axis] as usize;
    let slabs = Layout::from_axes(first.offset(), first.axes().take(axis)).offsets();
    if wanted.goes_slab_by_slab() {
        let mut outs = out.chunks_exact_mut(picked * cell).zip(slabs);
        return outs.try_for_each(|(out, slab)| {
            pick(inputs, picking, slab as usize, picks, [stride, run], out)
        });
    }
    let mut positions = work.buffer(region.count() / run * size_of::<usize>());
    let positions: &mut [usize] = cast_slice_mut(&mut positions);
    for (positions, slab) in positions.chunks_exact_mut(picked * runs.len()).zip(slabs) {
        for (skipped, offset) in runs.clone().enumerate() {
            let slots = positions[skipped..].iter_mut().step_by(runs.len());
            for (slot, pick) in slots.zip(picks.indices()) {
                *slot = (slab + offset) as usize + pick * stride;
            }
        }
    }
    pick(inputs, picking, 0, Picks::of(positions), [1, run], out)
}

/// `np.take_along_axis`: an index for each element.
pub fn take_along(axis: usize, inputs: &dyn Inputs, region: &Region, out: &mut [u8]) -> Result<()> {
    let (source, shape) = (inputs.node(0), &inputs.node(0).shape);
    let mut positions = inputs.work().buffer(region.count() * size_of::<usize>());
    inputs.read(1, region, &mut positions)?;
    let positions: &mut [usize] = cast_slice_mut(&mut positions);

    let first = Layout::contiguous(shape).region(&region.with_range(axis, 0..1));
    let (len, stride) = (shape[axis], first.strides()[axis] as usize);
    let lanes = first.broadcast(&region.shape)?.merged();
    let (row, step) = lanes.axes().next_back().unwrap_or((1, 0));
    let rows = Layout::from_axes(lanes.offset(), lanes.axes().rev().skip(1).rev()).offsets();
    let indices = Picks::on_axis(positions, len).range();
    if indices.end > len {
        fail!("the indices changed while they were read");
    }
    for (slots, start) in positions.chunks_exact_mut(row).zip(rows) {
        for (slot, number) in slots.iter_mut().zip(0..) {
            *slot = (start + number * step) as usize + *slot * stride;
        }
    }
    let around = &region.with_range(axis, indices);
    let wanted = GatherBox {
        source,
        around,
        axis,
        indices: region.shape[axis],
        by_slabs: false,
    };
    let picking = wanted.picking(inputs.supply(0), inputs.work().limit);
    pick(inputs, picking, 0, Picks::of(positions), [1, 1], out)
}

/// Fills `out` with the `run` elements at each row-major position `origin + index * stride` of the
/// first input.
fn pick(
    inputs: &dyn Inputs,
    picking: Picking,
    origin: usize,
    picks: Picks,
    [stride, run]: [usize; 2],
    out: &mut [u8],
) -> Result<()> {
    let (work, width) = (inputs.work(), inputs.node(0).dtype.width());
    let (first, indices) = (origin + picks.range().start * stride, picks.indices());
    let cells = Cells {
        size: run * width,
        step: stride * width,
    };
    let (cell, span) = (cells.size, cells.span(picks));
    let gap = match picking {
        Picking::InPlace => return inputs.take_resident(0, first, cells, picks, out),
        Picking::FromBoxes | Picking::FromOneRun => {
            let mut dense = work.buffer(span);
            inputs.read_run(0, first, &mut dense)?;
            gather::take(&dense, span, cells, picks, out);
            return Ok(());
        }
        Picking::FromSortedRuns { gap } => gap,
    };

    let mut order = work.buffer(size_of_val(indices));
    let order: &mut [usize] = cast_slice_mut(&mut order);
    for (slot, number) in order.iter_mut().zip(0..) {
        *slot = number;
    }
    order.sort_unstable_by_key(|&number| indices[number]);
    let offset_of = |number: usize| cells.offset(picks, indices[number]);
    let (longest, mut rest) = (work.limit.min(PICKED_RUN_BYTES), &*order);
    while let Some(&lowest) = rest.first() {
        let start = offset_of(lowest);
        let joins = |pair: &&[usize]| {
            let (before, next) = (offset_of(pair[0]), offset_of(pair[1]));
            next - before <= cell + gap && next + cell - start <= longest
        };
        let group;
        (group, rest) = rest.split_at(1 + rest.windows(2).take_while(joins).count());
        if let [only] = *group {
            inputs.read_run(0, first + start / width, &mut out[only * cell..][..cell])?;
            continue;
        }
        let mut dense = work.buffer(offset_of(group[group.len() - 1]) + cell - start);
        inputs.read_run(0, first + start / width, &mut dense)?;
        for &number in group {
            out[number * cell..][..cell]
                .copy_from_slice(&dense[offset_of(number) - start..][..cell]);
        }
    }
    Ok(())
}
