//! `np.take`: picking by one list of indices.

use bytemuck::cast_slice_mut;

use super::indices::{Indices, from_start};
use crate::engine::{Access, Engine, Node, Recipe, Tensor, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::layout::{Dims, Layout, Region, Tiles, check_shape, inverse_permutation, resolve_axis};

/// A slab of up to this many bytes stays in cache while it is picked from, in any order.
const CACHED_SLAB: usize = 4 << 20;

pub fn gather(engine: &Engine, a: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    take(
        engine,
        a,
        &Indices::check(engine, indices, axis, a.shape()[axis])?,
        axis,
    )
}

pub(super) fn take(engine: &Engine, a: &Tensor, indices: &Indices, axis: usize) -> Result<Tensor> {
    let shape = [
        &a.shape()[..axis],
        indices.tensor.shape(),
        &a.shape()[axis + 1..],
    ]
    .concat();
    check_shape(&shape)?;
    let access = |axis: usize| Access::FreeFrom(axis + usize::from(indices.ascending));
    let a = with_whole_rows(engine, a.settled(engine, access(axis)), indices, axis);
    // Picking works in the order in which the input is stored, and a view turns the result back.
    let plain = a.is_sequential() || a.layout().strides().contains(&0);
    let order: Dims = if plain {
        (0..a.rank()).collect()
    } else {
        a.layout().storage_order()
    };
    let back = inverse_permutation(&order);
    let (a, axis) = (a.with_layout(a.layout().permuted(&order)), back[axis]);
    let [_, len, inner] = Region::whole(a.shape()).around(axis);
    let (mut picked, mut grain) = (Dims::from_slice(a.shape()), a.grain());
    picked[axis] = indices.tensor.count();
    if !indices.ascending && len * inner * a.dtype().width() <= CACHED_SLAB {
        // Each slab is then read once, whole.
        grain[axis] = len;
    }
    let taken = Recipe::new(a.dtype(), &picked)
        .grain(&grain)
        .input(a, access(axis))
        .input(
            indices.tensor.reshaped(engine, &picked[axis..=axis]),
            Access::Random,
        )
        .buffers(2 + Tensor::PICK_BUFFERS, size_of::<usize>())
        .build(engine, Take { axis });
    Ok(taken
        .with_layout(taken.layout().permuted(&back))
        .reshaped(engine, &shape))
}

/// A row of a transposed input costs as much to read as a band of rows. If many are picked, a spill
/// is faster.
fn with_whole_rows(engine: &Engine, a: Tensor, indices: &Indices, axis: usize) -> Tensor {
    let [_, len, inner] = Region::whole(a.shape()).around(axis);
    let picks_many_rows = inner > 1 && !indices.ascending && indices.tensor.count() > len / 8;
    let rows_are_costly = a.grain()[axis] > 1 && a.bytes() > CACHED_SLAB && !a.is_sequential();
    if picks_many_rows && rows_are_costly {
        a.in_bands(engine, inner)
    } else {
        a
    }
}

struct Take {
    axis: usize,
}

impl Node for Take {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        mut out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let (a, axis, width) = (&inputs[0], self.axis, inputs[0].dtype().width());
        let [outer, picked, inner] = region.around(axis);
        let mut picks = work.buffer(picked * size_of::<i64>());
        inputs[1].read_flat(region.start[axis], &mut picks, work)?;
        let picks: &mut [usize] = cast_slice_mut(&mut picks);
        let (mut low, mut high, len) = (usize::MAX, 0, a.shape()[axis]);
        for pick in picks.iter_mut() {
            *pick = from_start(*pick as i64, len);
            (low, high) = (low.min(*pick), high.max(*pick));
        }
        let (slab, cell) = ((high + 1 - low) * inner, inner * width);
        let mostly_wanted = slab * width <= (picked * (2 * cell).max(256)).max(2 << 10);
        if outer > 1 && mostly_wanted && slab <= a.room(work) {
            picks
                .iter_mut()
                .for_each(|pick| *pick = (*pick - low) * cell);
            let source = region.with_range(axis, low..high + 1);
            let length = a
                .read_length(&source.shape, (128 << 10) / width, work)
                .max(slab);
            for band in Tiles::bands(source, length).iter() {
                let mut slabs = work.buffer(band.count() * width);
                a.read(&band, &mut slabs, work)?;
                let part = out
                    .split_off_mut(..band.count() / slab * picked * cell)
                    .unwrap_or_default();
                kernel::take(cell, &slabs, slab * width, picks, part);
            }
            return Ok(());
        }
        let first = Layout::contiguous(a.shape()).region(&region.with_range(axis, 0..1));
        let (run, runs) = Layout::from_axes(0, first.axes().skip(axis + 1)).runs();
        let stride = first.strides()[axis] as usize;
        let mut positions = work.buffer(region.count() / run * size_of::<usize>());
        let positions: &mut [usize] = cast_slice_mut(&mut positions);
        let slabs = Layout::from_axes(first.offset(), first.axes().take(axis)).offsets();
        for (positions, slab) in positions.chunks_exact_mut(picked * runs.len()).zip(slabs) {
            for (skipped, offset) in runs.clone().enumerate() {
                let slots = positions[skipped..].iter_mut().step_by(runs.len());
                slots
                    .zip(&*picks)
                    .for_each(|(slot, pick)| *slot = (slab + offset) as usize + pick * stride);
            }
        }
        a.pick(positions, run, out, work)
    }
}
