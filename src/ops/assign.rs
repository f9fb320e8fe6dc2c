//! `a[SPEC] = VALUE`.

use super::promote::stored;
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Value;
use crate::graph::{Steps, Tensor};
use crate::layout::{Dims, Layout, Pick, Selection};

/// `value` broadcast to the shape of the elements that it is assigned to. As in NumPy, it may have extra
/// leading axes of length 1.
pub fn fitted(value: &Tensor, shape: &[usize]) -> Result<Tensor> {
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

/// A copy of `a` with `value` in place of a selection. `subject` begins the messages about values
/// that do not fit.
pub fn slice_assign(
    engine: &Engine,
    subject: &str,
    a: &Tensor,
    selection: &Selection,
    value: &Value,
) -> Result<Tensor> {
    let value = fitted(
        &stored(engine, subject, value, a.dtype())?,
        &selection.shape(),
    )?;
    if value.count() == 0 {
        return Ok(a.clone());
    }
    let (lattice, value) = ascending(selection, &value);
    Ok(a.assigned(lattice.into(), value))
}

/// What writing into stored elements takes: the values, already checked and kept apart from
/// wherever they came from, and the ascending layout through which they go.
pub fn patch(
    engine: &Engine,
    subject: &str,
    a: &Tensor,
    selection: &Selection,
    value: &Value,
) -> Result<(Tensor, Layout)> {
    let target = a.layout().sliced(selection);
    let value = stored(engine, subject, value, a.dtype())?;
    fitted(&value, target.shape())?;
    let value = fitted(&value.collected(engine)?, target.shape())?;
    let (order, reversed) = (target.storage_order(), target.reversed_axes());
    let arranged = |layout: &Layout| layout.flipped(&reversed).permuted(&order);
    Ok((
        value.with_layout(arranged(value.layout())),
        arranged(&target),
    ))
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
