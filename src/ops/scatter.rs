//! Assigning through a list of indices, as a gather: each place looks for the last index that names
//! it. So it keeps the budget as sorting and gathering do.

use super::elementwise::{Binary, Comparison};
use super::formula::Formula;
use super::gather::gather;
use super::indices::Indices;
use super::numeric::positions;
use super::order::{Side, argsort, places, sort};
use super::shape::on_axes;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;

/// `base` after `base[:, ..., indices] = values`, for a list of indices on `axis`, which is read at
/// once. The values have the dtype of `base` and the selected shape. Of two for one place, the later
/// wins.
pub fn scatter(
    engine: &Engine,
    base: &Tensor,
    axis: usize,
    indices: &Tensor,
    values: &Tensor,
) -> Result<Tensor> {
    let (math, len) = (Formula(engine), base.shape()[axis]);
    let indices = Indices::check(engine, indices, axis, len)?.tensor;
    if values.count() == 0 {
        return Ok(base.clone());
    }
    let indices = math.binary(Binary::Mod, indices, len as i64)?;
    let (sorted, all) = (sort(&indices, 0, false)?.shared(engine, 4), positions(len)?);
    let [first, end] = [Side::Left, Side::Right].map(|side| places(&sorted, &all, side));
    let (first, end) = (first?, end?.shared(engine, 3));
    let is_named = math.compare(first, Comparison::Lt, &end)?;
    let last = math.binary(Binary::Maximum, math.sub(end, 1)?, 0)?;
    let sources = gather(engine, &argsort(&indices, 0, false)?, &last, 0)?;
    let spread = gather(engine, values, &sources, axis as i64)?;
    math.select(&on_axes(&is_named, &[axis], base.rank()), spread, base)
}
