//! `np.pad` on one axis.

use super::gather::take;
use super::generate::generated;
use super::indices::Indices;
use super::join::joined;
use super::promote::stored;
use crate::dtype::Scalar;
use crate::engine::{Access, Engine, Tensor, Value};
use crate::error::{Result, fail};
use crate::layout::{Region, check_shape, resolve_axis};

#[derive(Clone, Copy)]
pub enum Padding<'a> {
    /// Zero, if there is no value.
    Constant(Option<&'a Value>),
    Edge,
    Reflect,
    Wrap,
}

pub fn pad(
    engine: &Engine,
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
    let source: fn(i64, i64) -> i64 = match padding {
        Padding::Constant(value) => {
            let zero = || Ok(Tensor::scalar(a.dtype(), Scalar::Int(0)));
            let value = value.map_or_else(zero, |value| stored(engine, "pad", value, a.dtype()))?;
            let value = value.accessible(engine, Access::Random);
            let added = |len: usize| (len > 0).then(|| value.broadcast(&with_len(len)));
            let parts = [added(before), Some(Ok(a.clone())), added(after)];
            return joined(
                engine,
                &parts.into_iter().flatten().collect::<Result<Vec<_>>>()?,
                axis,
            );
        }
        _ if len == 0 && total > 0 => {
            fail!("axis {axis} is empty, so it can be padded only with a constant")
        }
        Padding::Edge => |at, len| at.clamp(0, len - 1),
        Padding::Wrap => i64::rem_euclid,
        Padding::Reflect => {
            |at, len| len - 1 - (at.rem_euclid((2 * len - 2).max(1)) - (len - 1)).abs()
        }
    };
    let tensor = generated(engine, &[total], move |at| {
        source(at as i64 - before as i64, len as i64)
    });
    take(
        engine,
        a,
        &Indices {
            tensor,
            ascending: matches!(padding, Padding::Edge),
        },
        axis,
    )
}
