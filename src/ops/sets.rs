//! NumPy's functions that are made of sorting, searching and gathering.

use super::cast::widen;
use super::counting::{unique, unique_counts};
use super::elementwise::{Binary, Comparison, Unary, unary};
use super::formula::Formula;
use super::gather::gather;
use super::indices::Indices;
use super::join::joined;
use super::number::Number;
use super::numeric::positions;
use super::order::{Side, argsort, places};
use super::reduce::{Reduction, reduce};
use super::scan::{Running, ScanDirection, scan};
use super::shape::flattened;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::{check_shape, count, resolve_axis};
use crate::phrases::listed;

/// Computes a reduction of integers or bools now.
fn total_now(engine: &Engine, op: Reduction, a: &Tensor) -> Result<i128> {
    let total = reduce(op, a, None, false)?.scalars(engine)?[0];
    Ok(total.integer().unwrap_or(0))
}

fn running_sum(list: &Tensor, exclusive: bool) -> Result<Tensor> {
    let direction = ScanDirection {
        axis: 0,
        reverse: false,
        exclusive,
    };
    scan(Running::Sum, list, direction)
}

/// The groups of equal values, as `np.unique` sees them: every NaN is in the last.
pub struct EqualValues {
    source: Tensor,
    pub values: Tensor,
    pub counts: Tensor,
}

impl EqualValues {
    /// The groups of a tensor's values, which are read at once.
    pub fn of(engine: &Engine, a: &Tensor) -> Result<Self> {
        let source = a.clone();
        let (mut values, mut counts) = unique_counts(engine, &source)?;
        let nans = total_now(engine, Reduction::Sum, &unary(Unary::IsNan, &values)?)? as usize;
        if nans > 1 {
            let numbers = values.count() - nans;
            let of_nans = Tensor::scalar(DType::I64, Scalar::Int(nans as i64)).reshaped(&[1]);
            values = values.narrowed(0, 0..numbers + 1);
            counts = joined(&[counts.narrowed(0, 0..numbers), of_nans], 0)?;
        }
        Ok(Self {
            source,
            values,
            counts,
        })
    }

    /// The row-major position of each group's first element.
    pub fn first_positions(&self, engine: &Engine) -> Result<Tensor> {
        let order = argsort(&flattened(&self.source), 0, false)?;
        gather(engine, &order, &running_sum(&self.counts, true)?, 0)
    }

    /// The number of each element's group.
    pub fn numbers(&self) -> Result<Tensor> {
        places(&self.values, &self.source, Side::Left)
    }
}

/// `np.isin`. The set is read at once.
pub fn is_in(engine: &Engine, a: &Tensor, set: &Tensor) -> Result<Tensor> {
    let are_integers = [a, set].iter().all(|it| it.dtype().kind() == Kind::Integer);
    if are_integers && a.dtype().promote(set.dtype()).kind() == Kind::Float {
        // No dtype holds both signed values and `uint64`. Only those in the range of both can be equal, so
        // the others become a negative number, which is a different one on each side.
        let math = Formula(engine);
        let in_common_range = |values: &Tensor, otherwise: i64| {
            let is_within = match values.dtype() {
                DType::U64 => math.compare(values, Comparison::Le, i64::MAX)?,
                _ => math.compare(values, Comparison::Ge, 0)?,
            };
            math.select(&is_within, widen(values, DType::I64), otherwise)
        };
        return is_in(engine, &in_common_range(a, -1)?, &in_common_range(set, -2)?);
    }
    let set = unique(engine, set)?;
    if set.count() == 0 {
        return Tensor::of_bytes(DType::Bool, &[0]).broadcast(a.shape());
    }
    let math = Formula(engine);
    let [first, end] = [Side::Left, Side::Right].map(|side| places(&set, a, side));
    let is_found = math.compare(first?, Comparison::Lt, end?)?;
    math.select(&unary(Unary::IsNan, a)?, Number::Bool(false), is_found)
}

/// `np.repeat` with a count for each index of the axis. The counts are read at once.
pub fn repeat_each(engine: &Engine, a: &Tensor, counts: &Tensor, axis: i64) -> Result<Tensor> {
    let len = a.shape()[resolve_axis(axis, a.rank())?];
    if counts.shape() != [len] || (counts.dtype().kind() > Kind::Integer && len > 0) {
        let (dtype, shape) = (counts.dtype(), listed(counts.shape()));
        fail!("the counts must be one integer or {len}, not {dtype} {shape}");
    }
    let counts = widen(counts, DType::I64);
    if len > 0 {
        let least = total_now(engine, Reduction::Min, &counts)?;
        if least < 0 {
            fail!("a count of {least} is negative");
        }
        // The sum must not wrap.
        check_shape(&[len, total_now(engine, Reduction::Max, &counts)? as usize])?;
    }
    let total = total_now(engine, Reduction::Sum, &counts)? as usize;
    let ends = running_sum(&counts, false)?;
    let sources = places(&ends, &positions(total)?, Side::Right)?;
    gather(engine, a, &sources, axis)
}

/// `np.unravel_index`. The positions are checked at once, and none may be negative.
pub fn unravel(engine: &Engine, flat: &Tensor, shape: &[usize]) -> Result<Vec<Tensor>> {
    check_shape(shape)?;
    let math = Formula(engine);
    let flat = Indices::check(engine, flat, 0, count(shape))?.tensor;
    if flat.count() > 0 {
        let least = total_now(engine, Reduction::Min, &flat)?;
        if least < 0 {
            fail!("index {least} is negative, but a flat position counts from the start");
        }
    }
    let along = |axis: usize| {
        let slabs = math.binary(Binary::FloorDiv, &flat, count(&shape[axis + 1..]) as i64)?;
        math.binary(Binary::Mod, slabs, shape[axis] as i64)
    };
    (0..shape.len()).map(along).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Budget;

    #[test]
    fn a_negative_position_has_no_index() {
        let engine = Engine::new(Budget::new(1 << 20, 1), std::env::temp_dir(), true);
        let index = |flat| {
            unravel(
                &engine,
                &Tensor::scalar(DType::I64, Scalar::Int(flat)),
                &[2, 3],
            )
        };
        assert_eq!(
            index(5).unwrap()[1].scalars(&engine).unwrap(),
            [Scalar::Int(2)]
        );
        assert!(index(-1).is_err());
    }
}
