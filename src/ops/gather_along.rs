//! `np.take_along_axis`: picking by an index for each element.

use bytemuck::cast_slice_mut;

use super::indices::{Indices, from_start};
use crate::engine::{Access, Engine, Node, Recipe, Tensor, Workspace};
use crate::error::{Result, fail};
use crate::layout::{Layout, Region, broadcast_shapes, resolve_axis};
use crate::phrases::listed;

pub fn gather_along(engine: &Engine, a: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    if indices.rank() != a.rank() {
        fail!(
            "INDICES has shape {}, but needs the rank of the input's {}",
            listed(indices.shape()),
            listed(a.shape())
        );
    }
    let with_len = |shape: &[usize], len| Region::whole(shape).with_range(axis, 0..len).shape;
    let Ok(common) = broadcast_shapes(&with_len(a.shape(), 1), &with_len(indices.shape(), 1))
    else {
        fail!(
            "shapes {} and {} must be equal or 1 on every axis but {axis}",
            listed(a.shape()),
            listed(indices.shape())
        );
    };
    let (len, shape) = (a.shape()[axis], with_len(&common, indices.shape()[axis]));
    let indices = Indices::check(engine, indices, axis, len)?
        .tensor
        .broadcast(&shape)?;
    Ok(Recipe::new(a.dtype(), &shape)
        .input(
            a.broadcast(&with_len(&common, len))?,
            Access::FreeFrom(axis),
        )
        .aligned_input(indices)
        .buffers(1 + Tensor::PICK_BUFFERS, size_of::<usize>())
        .build(engine, TakeAlong { axis }))
}

struct TakeAlong {
    axis: usize,
}

impl Node for TakeAlong {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let mut positions = work.buffer(region.count() * size_of::<usize>());
        inputs[1].read(region, &mut positions, work)?;
        let positions: &mut [usize] = cast_slice_mut(&mut positions);
        let first =
            Layout::contiguous(inputs[0].shape()).region(&region.with_range(self.axis, 0..1));
        let (len, stride) = (
            inputs[0].shape()[self.axis],
            first.strides()[self.axis] as usize,
        );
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
