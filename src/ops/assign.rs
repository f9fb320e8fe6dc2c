//! `a[SPEC] = VALUE`.

use super::promote::stored;
use super::view::select;
use crate::engine::{Engine, Node, Recipe, Tensor, Value, Workspace};
use crate::error::Result;
use crate::layout::{Dims, Layout, Pick, Region, Selection, SliceRule, SliceSpec};

/// As in NumPy, a value may have extra leading axes of length 1.
fn fitted(value: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let extra = value
        .shape()
        .iter()
        .take(value.rank().saturating_sub(shape.len()))
        .take_while(|&&len| len == 1)
        .count();
    value
        .with_layout(Layout::from_axes(
            value.layout().offset(),
            value.layout().axes().skip(extra),
        ))
        .broadcast(shape)
}

pub fn slice_assign(
    engine: &Engine,
    a: &Tensor,
    spec: &SliceSpec,
    rule: SliceRule,
    value: &Value,
) -> Result<Tensor> {
    let selection = select(engine, a.shape(), spec, rule)?;
    let value = fitted(
        &stored(engine, "slice-assign", value, a.dtype())?,
        &selection.shape(),
    )?;
    if value.count() == 0 {
        return Ok(a.clone());
    }
    let (lattice, value) = ascending(&selection, &value);
    let recipe = Recipe::new(a.dtype(), a.shape())
        .aligned_input(a.clone())
        .aligned_input(value);
    Ok(recipe.build(engine, Assign { lattice }))
}

/// What writing into stored elements takes: the values, already checked and kept apart from
/// wherever they came from, and the ascending layout through which they go.
pub fn patch(
    engine: &Engine,
    a: &Tensor,
    spec: &SliceSpec,
    rule: SliceRule,
    value: &Value,
) -> Result<(Tensor, Layout)> {
    let target = a.layout().sliced(&select(engine, a.shape(), spec, rule)?);
    let value = fitted(
        &stored(engine, "slice-assign", value, a.dtype())?.spilled(engine),
        target.shape(),
    )?;
    let (order, reversed) = (target.storage_order(), target.reversed_axes());
    let arranged = |layout: &Layout| layout.flipped(&reversed).permuted(&order);
    Ok((
        value.with_layout(arranged(value.layout())),
        arranged(&target),
    ))
}

/// The indices selected on one axis, in ascending order.
struct Steps {
    first: usize,
    len: usize,
    step: usize,
}

/// The selection on each axis of the array, and the value with those same axes.
fn ascending(selection: &Selection, value: &Tensor) -> (Vec<Steps>, Tensor) {
    let mut own = value.layout().axes();
    let (mut lattice, mut axes, mut reversed) = (Vec::new(), Vec::new(), Dims::new());
    for &pick in selection.picks() {
        let axis = if matches!(pick, Pick::Index(_)) {
            None
        } else {
            own.next()
        };
        if pick != Pick::NewAxis {
            let (start, len, step) = pick.walk();
            reversed.extend((step < 0).then_some(axes.len()));
            axes.push(axis.unwrap_or((1, 0)));
            let first = start.min(start.wrapping_add_signed((len as isize - 1) * step));
            lattice.push(Steps {
                first,
                len,
                step: step.unsigned_abs(),
            });
        }
    }
    (
        lattice,
        value.with_layout(Layout::from_axes(value.layout().offset(), axes).flipped(&reversed)),
    )
}

struct Assign {
    lattice: Vec<Steps>,
}

impl Node for Assign {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let dense = Layout::contiguous(&region.shape);
        let (mut part, mut offset, mut axes) = (region.clone(), 0, Vec::new());
        for (axis, (steps, &stride)) in self.lattice.iter().zip(dense.strides()).enumerate() {
            let below = |index: usize| {
                index
                    .saturating_sub(steps.first)
                    .div_ceil(steps.step)
                    .min(steps.len)
            };
            let picked = below(region.range(axis).start)..below(region.range(axis).end);
            if picked.is_empty() {
                return inputs[0].read(region, out, work);
            }
            offset +=
                (steps.first + picked.start * steps.step - region.start[axis]) as isize * stride;
            axes.push((
                picked.len(),
                if picked.len() > 1 {
                    steps.step as isize * stride
                } else {
                    0
                },
            ));
            part = part.with_range(axis, picked);
        }
        if part.count() < region.count() {
            inputs[0].read(region, out, work)?;
        }
        inputs[1].read_into(&part, out, &Layout::from_axes(offset, axes), work)
    }
}
