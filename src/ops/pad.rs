//! `np.pad` on one axis: a join of views where the padding is short, and otherwise a gather.

use super::gather::take;
use super::generate::generated;
use super::indices::Indices;
use super::join::joined;
use super::promote::stored;
use crate::dtype::Scalar;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::{IndexBounds, Tensor};
use crate::layout::{Region, check_shape, resolve_axis};

/// What the added elements are, as `np.pad`'s `mode` says.
#[derive(Clone, Copy)]
pub enum Padding<'a> {
    /// Zero, if there is no value.
    Constant(Option<&'a Value>),
    Edge,
    Reflect,
    Wrap,
}

/// `a` with so many elements before and after one axis. `subject` begins the messages about a value that
/// does not fit.
pub fn pad(
    engine: &Engine,
    subject: &str,
    a: &Tensor,
    [before, after]: [usize; 2],
    axis: i64,
    padding: Padding,
) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    let len = a.shape()[axis];
    let with_len = |len: usize| Region::whole(a.shape()).with_range(axis, 0..len).shape;
    let total = len.saturating_add(before).saturating_add(after);
    check_shape(&with_len(total))?;
    let repeated = |part: &Tensor, len: usize| match len {
        0 => Ok(a.narrowed(axis, 0..0)),
        _ => part.broadcast(&with_len(len)),
    };
    let mirrored = |range| {
        let part = a.narrowed(axis, range);
        part.with_layout(part.layout().flipped(&[axis]))
    };
    let [front, back] = match padding {
        Padding::Constant(value) => {
            let value = match value {
                Some(value) => stored(engine, subject, value, a.dtype())?,
                None => Tensor::scalar(a.dtype(), Scalar::Int(0)),
            };
            [repeated(&value, before)?, repeated(&value, after)?]
        }
        _ if total == 0 => return Ok(a.clone()),
        _ if len == 0 => fail!("axis {axis} is empty, so it can be padded only with a constant"),
        Padding::Edge => [
            repeated(&a.narrowed(axis, 0..1), before)?,
            repeated(&a.narrowed(axis, len - 1..len), after)?,
        ],
        Padding::Reflect if before.max(after) < len => {
            [mirrored(1..1 + before), mirrored(len - 1 - after..len - 1)]
        }
        Padding::Wrap if before.max(after) <= len => [
            a.narrowed(axis, len - before..len),
            a.narrowed(axis, 0..after),
        ],
        Padding::Reflect | Padding::Wrap => {
            let (is_wrapped, len) = (matches!(padding, Padding::Wrap), len as i64);
            let source = move |at: usize| match at as i64 - before as i64 {
                at if is_wrapped => at.rem_euclid(len),
                at => len - 1 - (at.rem_euclid((2 * len - 2).max(1)) - (len - 1)).abs(),
            };
            let indices = Indices {
                tensor: generated("indices", &[total], 3.0, source),
                bounds: IndexBounds::anywhere(total, len as usize),
            };
            return take(a, indices, axis);
        }
    };
    joined(&[front, a.clone(), back], axis)
}
