//! Reading and writing a tensor through a layout over its row-major positions, as NumPy's views do.

use super::assign::fitted;
use super::index::{self, Index};
use super::numeric::positions;
use super::shape::flattened;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::{Steps, Tensor};
use crate::layout::{Dims, Layout, unravel};

/// The elements of `base` at the positions that `view` names.
pub fn seen_through(base: &Tensor, view: &Layout) -> Tensor {
    if view.is_identity_of(base.shape()) {
        return base.clone();
    }
    match composed(base.layout(), view) {
        Some(layout) => base.with_layout(layout),
        None => base.contiguous().with_layout(view.clone()),
    }
}

/// One layout that does what `view` does to the row-major order of `inner`, if no step of the view
/// carries from one axis of `inner` to the next.
fn composed(inner: &Layout, view: &Layout) -> Option<Layout> {
    if view.count() == 0 {
        return Some(Layout::contiguous(view.shape()));
    }
    if inner.is_contiguous() {
        return Some(view.shifted(inner.offset()));
    }
    let inner = inner.merged();
    let distance = |index: &[usize]| -> isize {
        let steps = index.iter().zip(inner.strides());
        steps.map(|(&at, stride)| at as isize * stride).sum()
    };
    let first = unravel(view.offset() as usize, inner.shape());
    let (mut low, mut high, mut axes) = (first.clone(), first.clone(), Vec::new());
    for (len, stride) in view.axes() {
        let step = unravel(stride.unsigned_abs(), inner.shape());
        for (axis, &digit) in step.iter().enumerate() {
            match stride < 0 {
                true => low[axis] = low[axis].checked_sub(digit * (len - 1))?,
                false => high[axis] += digit * (len - 1),
            }
        }
        axes.push((len, stride.signum() * distance(&step)));
    }
    let stays_inside = high.iter().zip(inner.shape()).all(|(last, len)| last < len);
    stays_inside.then(|| Layout::from_axes(inner.offset() + distance(&first), axes))
}

/// What `base` is after `value` is written to the positions that `view` names, each of them once.
/// The value has the dtype of `base`, and broadcasts to the view.
pub fn assigned_through(
    engine: &Engine,
    base: &Tensor,
    view: &Layout,
    value: &Tensor,
) -> Result<Tensor> {
    let value = fitted(value, view.shape())?;
    if view.count() == 0 {
        return Ok(base.clone());
    }
    let (order, reversed) = (view.storage_order(), view.reversed_axes());
    let ascending = |layout: &Layout| layout.flipped(&reversed).permuted(&order);
    let (target, value) = (
        ascending(view),
        value.with_layout(ascending(value.layout())),
    );
    if target.count() == base.count() && target.is_contiguous() {
        return Ok(value.reshaped(base.shape()));
    }
    let merged = target.merged();
    let assigned = on_lattice(base, &target, &value).or_else(|| {
        let shape = shape_with_strides(&merged, base.count())?;
        on_lattice(
            &base.reshaped(&shape),
            &merged,
            &value.reshaped(merged.shape()),
        )
    });
    let assigned = match assigned {
        Some(assigned) => assigned,
        None => {
            let places = Index::Array(seen_through(&positions(base.count())?, &target));
            index::assign(engine, &flattened(base), &[places], &value)?
        }
    };
    Ok(assigned.reshaped(base.shape()))
}

/// The assignment, if each axis of an ascending `target` runs along one axis of `base`.
fn on_lattice(base: &Tensor, target: &Layout, value: &Tensor) -> Option<Tensor> {
    let corner = unravel(target.offset() as usize, base.shape());
    let pairs = target.axes().zip(value.layout().strides());
    let mut moving = pairs.filter(|((len, _), _)| *len > 1).peekable();
    let (mut lattice, mut value_axes) = (Vec::new(), Vec::new());
    for ((room, unit), first) in Layout::contiguous(base.shape()).axes().zip(corner) {
        let runs_along = |&((len, stride), _): &((usize, isize), _)| {
            stride % unit == 0 && first + (len - 1) * ((stride / unit) as usize) < room
        };
        let ((len, stride), &value_stride) = moving.next_if(runs_along).unwrap_or(((1, unit), &0));
        let step = (stride / unit) as usize;
        lattice.push(Steps { first, len, step });
        value_axes.push((len, value_stride));
    }
    if moving.next().is_some() {
        return None;
    }
    let value = value.with_layout(Layout::from_axes(value.layout().offset(), value_axes));
    Some(base.assigned(lattice.into(), value))
}

/// A shape of `count` elements whose axes have the strides of `target`, but for its last.
fn shape_with_strides(target: &Layout, count: usize) -> Option<Dims> {
    let (mut shape, mut rest) = (Dims::new(), count);
    for &stride in target.strides().split_last()?.1 {
        let stride = stride as usize;
        if !rest.is_multiple_of(stride) {
            return None;
        }
        shape.push(rest / stride);
        rest = stride;
    }
    shape.push(rest);
    Some(shape)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Budget;
    use crate::layout::random_layout;
    use crate::ops::formula::Formula;

    #[test]
    fn any_view_reads_and_writes_the_positions_that_it_names() {
        let engine = Engine::new(Budget::new(1 << 24, 1), std::env::temp_dir(), true);
        let numbers = |tensor: &Tensor| {
            let scalars = tensor.scalars(&engine).unwrap();
            Vec::from_iter(scalars.iter().map(|it| it.real() as isize))
        };
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let view = random_layout(&mut rng, &[1, 2, 3, 4]).shifted(rng.isize(0..5));
            let (middle, last) = (rng.usize(1..5), rng.usize(1..5));
            let shape = [last, middle, view.span().end.div_ceil(middle * last)];
            let base = positions(shape.iter().product()).unwrap().reshaped(&shape);
            let base = base.permuted(&[2, 1, 0]);
            let mut model = numbers(&base);
            let seen = Vec::from_iter(view.offsets().map(|at| model[at as usize]));
            assert_eq!(numbers(&seen_through(&base, &view)), seen, "{view:?}");

            let places = std::collections::HashSet::<_>::from_iter(view.offsets());
            if places.len() < view.count() {
                continue;
            }
            let value = Formula(&engine).sub(-1, positions(view.count()).unwrap());
            let value = value.unwrap().reshaped(view.shape());
            for (at, new) in view.offsets().zip(numbers(&value)) {
                model[at as usize] = new;
            }
            let assigned = assigned_through(&engine, &base, &view, &value).unwrap();
            assert_eq!(numbers(&assigned), model, "{view:?} in {shape:?}");
        }
    }
}
