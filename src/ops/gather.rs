//! Picking by lists of indices: `gather` and `delete`.

use bytemuck::{cast_slice, cast_slice_mut};

use super::cast::widen;
use super::elementwise::{Comparison, compare};
use super::generate::generated;
use super::nonzero::nonzero;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Access, Block, Engine, Node, Pass, Recipe, Scratch, Tensor, Workspace, executor::Flow};
use crate::error::{Result, fail};
use crate::kernel;
use crate::layout::{
    Dims, Layout, Region, Tiles, broadcast_shapes, check_shape, inverse_permutation, listed, resolve_axis, unravel,
};

/// Indices that are all in range, as `int64`. Negative ones count from the end.
pub(super) struct Indices {
    pub tensor: Tensor,
    /// Whether they never step back, which lets a stream pass through.
    pub ascending: bool,
}

#[inline]
fn from_start(index: i64, len: usize) -> usize {
    (if index < 0 { index + len as i64 } else { index }) as usize
}

impl Indices {
    fn check(engine: &Engine, given: &Tensor, axis: usize, len: usize) -> Result<Self> {
        let dtype = given.dtype();
        if dtype.kind() != Kind::Integer && given.count() > 0 {
            fail!("INDICES must be integers, not {dtype}");
        }
        let given = given.accessible(engine, Access::Random);
        let (tensor, mut ascending, mut last) = (widen(engine, &given, DType::I64)?, true, 0);
        let inspect = |summary: &mut (usize, bool, usize), block: &Block| {
            let indices = cast_slice::<u8, i64>(&block.data[0]);
            if let Some(at) = indices.iter().position(|index| !(-(len as i64)..len as i64).contains(index)) {
                let index = unravel(block.flat.start + at, given.shape());
                let one =
                    given.layout().region(&Region { shape: index.iter().map(|_| 1).collect(), start: index.clone() });
                let value = given.with_layout(one).scalars(engine)?[0].text(dtype);
                let place = if index.is_empty() { String::new() } else { format!(" (at INDICES{})", listed(&index)) };
                fail!("index {value} is out of range for axis {axis} of length {len}{place}");
            }
            let sorted = indices.is_sorted_by_key(|&index| from_start(index, len));
            *summary = (from_start(indices[0], len), sorted, from_start(indices[indices.len() - 1], len));
            Ok(())
        };
        Pass::new(engine, Some("checking"), &[&tensor]).run(inspect, |&mut (first, sorted, end), _| {
            (ascending, last) = (ascending && sorted && first >= last, end);
            Ok(Flow::Continue(()))
        })?;
        Ok(Self { tensor, ascending })
    }
}

/// `np.take`.
pub fn gather(engine: &Engine, a: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    take(engine, a, &Indices::check(engine, indices, axis, a.shape()[axis])?, axis)
}

pub(super) fn take(engine: &Engine, a: &Tensor, indices: &Indices, axis: usize) -> Result<Tensor> {
    let shape = [&a.shape()[..axis], indices.tensor.shape(), &a.shape()[axis + 1..]].concat();
    check_shape(&shape)?;
    let a = &a.settled(engine, Access::FreeFrom(axis + usize::from(indices.ascending)));
    // Many scattered rows of a transposed input would each cost as much as a whole band of it.
    let [_, len, inner] = Region::whole(a.shape()).around(axis);
    let scatters_rows = inner > 1 && !indices.ascending && indices.tensor.count() > len / 8 && a.grain()[axis] > 1;
    let a =
        &if scatters_rows && a.bytes() > 4 << 20 && !a.is_sequential() { a.in_bands(engine, inner) } else { a.clone() };
    // Picking works in the order in which the input is stored, and a view turns the result back.
    let plain = a.is_sequential() || a.layout().strides().contains(&0);
    let order: Dims = if plain { (0..a.rank()).collect() } else { a.layout().storage_order() };
    let back = inverse_permutation(&order);
    let (a, axis) = (a.with_layout(a.layout().permuted(&order)), back[axis]);
    let [_, len, inner] = Region::whole(a.shape()).around(axis);
    let (mut picked, mut grain) = (Dims::from_slice(a.shape()), a.grain());
    picked[axis] = indices.tensor.count();
    if !indices.ascending && len * inner * a.dtype().width() <= 4 << 20 {
        // Each slab is then read once, whole.
        grain[axis] = len;
    }
    let taken = Recipe::new(a.dtype(), &picked)
        .grain(&grain)
        .input(a, Access::FreeFrom(axis + usize::from(indices.ascending)))
        .input(indices.tensor.reshaped(engine, &picked[axis..=axis]), Access::Random)
        .buffers(2 + Tensor::PICK_BUFFERS, size_of::<usize>())
        .build(engine, Take { axis });
    Ok(taken.with_layout(taken.layout().permuted(&back)).reshaped(engine, &shape))
}

struct Take {
    axis: usize,
}

impl Node for Take {
    fn fill(&self, inputs: &[Tensor], region: &Region, mut out: &mut [u8], work: &Workspace) -> Result<()> {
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
            picks.iter_mut().for_each(|pick| *pick = (*pick - low) * cell);
            let source = region.with_range(axis, low..high + 1);
            let length = a.read_length(&source.shape, (128 << 10) / width, work).max(slab);
            for band in Tiles::bands(source, length).iter() {
                let mut slabs = work.buffer(band.count() * width);
                a.read(&band, &mut slabs, work)?;
                let part = out.split_off_mut(..band.count() / slab * picked * cell).unwrap_or_default();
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
                slots.zip(&*picks).for_each(|(slot, pick)| *slot = (slab + offset) as usize + pick * stride);
            }
        }
        a.pick(positions, run, out, work)
    }
}

/// `np.take_along_axis`.
pub fn gather_along(engine: &Engine, a: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    if indices.rank() != a.rank() {
        fail!("INDICES has shape {}, but needs the rank of the input's {}", listed(indices.shape()), listed(a.shape()));
    }
    let with_len = |shape: &[usize], len| Region::whole(shape).with_range(axis, 0..len).shape;
    let Ok(common) = broadcast_shapes(&with_len(a.shape(), 1), &with_len(indices.shape(), 1)) else {
        fail!(
            "shapes {} and {} must be equal or 1 on every axis but {axis}",
            listed(a.shape()),
            listed(indices.shape())
        );
    };
    let (len, shape) = (a.shape()[axis], with_len(&common, indices.shape()[axis]));
    let indices = Indices::check(engine, indices, axis, len)?.tensor.broadcast(&shape)?;
    Ok(Recipe::new(a.dtype(), &shape)
        .input(a.broadcast(&with_len(&common, len))?, Access::FreeFrom(axis))
        .aligned_input(indices)
        .buffers(1 + Tensor::PICK_BUFFERS, size_of::<usize>())
        .build(engine, TakeAlong { axis }))
}

struct TakeAlong {
    axis: usize,
}

impl Node for TakeAlong {
    fn fill(&self, inputs: &[Tensor], region: &Region, out: &mut [u8], work: &Workspace) -> Result<()> {
        let mut positions = work.buffer(region.count() * size_of::<usize>());
        inputs[1].read(region, &mut positions, work)?;
        let positions: &mut [usize] = cast_slice_mut(&mut positions);
        let first = Layout::contiguous(inputs[0].shape()).region(&region.with_range(self.axis, 0..1));
        let (len, stride) = (inputs[0].shape()[self.axis], first.strides()[self.axis] as usize);
        let lanes = first.broadcast(&region.shape)?.merged();
        let (row, step) = lanes.axes().next_back().unwrap_or((1, 0));
        let rows = Layout::from_axes(lanes.offset(), lanes.axes().rev().skip(1).rev()).offsets();
        for (slots, start) in positions.chunks_exact_mut(row).zip(rows) {
            for (slot, number) in slots.iter_mut().zip(0..) {
                *slot = (start + number * step) as usize + from_start(*slot as i64, len) * stride;
            }
        }
        inputs[0].pick(positions, 1, out, work)
    }
}

/// `np.delete`, which also takes a mask.
pub fn delete(engine: &Engine, a: &Tensor, dropped: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    let len = a.shape()[axis];
    let kept = if dropped.dtype() == DType::Bool {
        if dropped.shape() != [len] {
            fail!("a mask for axis {axis} must have shape [{len}], not {}", listed(dropped.shape()));
        }
        unmasked(engine, dropped.clone())?
    } else {
        complement(engine, &Indices::check(engine, dropped, axis, len)?.tensor, len)?
    };
    take(engine, a, &Indices { tensor: kept, ascending: true }, axis)
}

fn unmasked(engine: &Engine, mask: Tensor) -> Result<Tensor> {
    let no = Tensor::scalar(DType::Bool, Scalar::Bool(false));
    let kept = nonzero(engine, &compare(engine, Comparison::Eq, &mask.into(), &no.into())?)?;
    Ok(kept.reshaped(engine, &[kept.count()]))
}

/// The indices below `len` that are not in `dropped`: from a list if the budget holds one, and else through a mask.
fn complement(engine: &Engine, dropped: &Tensor, len: usize) -> Result<Tensor> {
    let pass = Pass::new(engine, None, &[dropped]);
    let Some(lease) = engine.budget.held.lease(dropped.bytes()) else {
        let mask = Scratch::sized(engine, len)?;
        mask.write_at(&[0], len.saturating_sub(1))?;
        let mark = |&index: &i64| mask.write_at(&[1], from_start(index, len));
        pass.for_each(|block| cast_slice(&block.data[0]).iter().try_for_each(mark))?;
        return unmasked(engine, Tensor::dense(DType::Bool, &[len], mask.into_storage(engine)));
    };
    let mut gaps = Vec::with_capacity(dropped.count());
    pass.for_each(|block| {
        gaps.extend(cast_slice::<u8, i64>(&block.data[0]).iter().map(|&index| from_start(index, len)));
        Ok(())
    })?;
    gaps.sort_unstable();
    gaps.dedup();
    // Each gap now says how many indices are kept before it.
    gaps.iter_mut().zip(0..).for_each(|(gap, earlier)| *gap -= earlier);
    Ok(generated(engine, &[len - gaps.len()], move |at| {
        let _held = &lease;
        (at + gaps.partition_point(|&gap| gap <= at)) as i64
    }))
}
