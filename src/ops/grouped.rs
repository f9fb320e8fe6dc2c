//! Statistics of groups: the indices of one axis are sorted into groups by their keys, and each
//! group is reduced.

use bytemuck::cast_slice;

use super::cast::widen;
use super::elementwise::{Binary, Comparison, Unary, unary, undefined};
use super::formula::Formula;
use super::reduce::{Nans, Reduction, reduce};
use super::shape::on_axes;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Pass;
use crate::graph::{Function, Membership, Op, Tensor};
use crate::kernel::keyed::{GroupStatistic, KeyedFold};
use crate::layout::{Dims, Region, check_shape, inverse_permutation};
use crate::phrases::listed;

/// What is found out about each group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aggregate {
    Sum,
    /// The number of values, as `int64`.
    Count,
    Min,
    Max,
    Mean,
    /// Divides by the number of values less `ddof`, and is NaN unless that is positive.
    Var {
        ddof: f64,
    },
    Std {
        ddof: f64,
    },
}

/// The group of each index of an axis.
#[derive(Clone)]
pub struct Grouping {
    /// A list of `int64`. A key outside `0..groups` is in no group.
    keys: Tensor,
    groups: usize,
    membership: Membership,
}

/// A statistic of each group, with the axis of groups in the place of `axis`. `keys` is a list of
/// integers, one for each index of that axis, and is read at once. A key outside `0..groups` is in no
/// group.
///
/// Dtypes are those of the plain reductions. A group without values has a sum and a count of 0, and
/// is otherwise NaN, for which the extremes of integers become `float64` if there is such a group.
pub fn grouped(
    engine: &Engine,
    tensor: &Tensor,
    axis: usize,
    keys: &Tensor,
    groups: usize,
    aggregate: Aggregate,
    skip_nan: bool,
) -> Result<Tensor> {
    if keys.shape() != [tensor.shape()[axis]] || keys.dtype().kind() > Kind::Integer {
        let (len, shape) = (tensor.shape()[axis], listed(keys.shape()));
        fail!(
            "the keys must be {len} integers, not {} {shape}",
            keys.dtype()
        );
    }
    let nans = match skip_nan && tensor.dtype().kind() >= Kind::Float {
        true => Nans::Skip,
        false => Nans::Propagate,
    };
    Grouping::surveyed(engine, keys, groups)?.aggregate(engine, tensor, axis, aggregate, nans)
}

impl Grouping {
    /// Reads the keys, so that a plan knows where the rows of each group lie.
    pub(super) fn surveyed(engine: &Engine, keys: &Tensor, groups: usize) -> Result<Self> {
        check_shape(&[groups])?;
        let (keys, mut membership) = (widen(keys, DType::I64), Membership::new(groups));
        let pass = Pass::new(engine, Some("grouping"), &[&keys]).for_building();
        pass.for_each(|block| {
            membership.extend(cast_slice(&block.data[0]));
            Ok(())
        })?;
        Ok(Self {
            keys,
            groups,
            membership,
        })
    }

    /// Leaves the keys unread, which suits groups so few that all their states fit in memory.
    pub(super) fn unsurveyed(keys: &Tensor, groups: usize) -> Self {
        Self {
            keys: widen(keys, DType::I64),
            groups,
            membership: Membership::anywhere(keys.count(), groups),
        }
    }

    /// How many keys each group has.
    pub(super) fn sizes(&self) -> Result<Tensor> {
        self.fold(&self.keys, 0, GroupStatistic::Count, Nans::Propagate)
    }

    /// One statistic of real values, in the dtype in which the kernel gives it.
    pub(super) fn fold(
        &self,
        values: &Tensor,
        axis: usize,
        statistic: GroupStatistic,
        nans: Nans,
    ) -> Result<Tensor> {
        let fold = KeyedFold { statistic, nans };
        let reducer = fold.reducer(values.dtype());
        let shape = Region::whole(values.shape())
            .with_range(axis, 0..self.groups)
            .shape;
        check_shape(&shape)?;
        if values.count() == 0 || self.groups == 0 {
            let of_nothing = match statistic {
                GroupStatistic::Count | GroupStatistic::Sum => Scalar::Int(0),
                _ => Scalar::Float(f64::NAN),
            };
            return Tensor::scalar(reducer.output, of_nothing).broadcast(&shape);
        }
        // No result depends on the other axes, so they are taken in the order in which they are stored.
        let order: Dims = match values.layout().strides().contains(&0) {
            true => (0..values.rank()).collect(),
            false => values.layout().storage_order(),
        };
        let back = inverse_permutation(&order);
        let (stored, axis) = (widen(&values.permuted(&order), reducer.input), back[axis]);
        let op = Op::Keyed {
            fold,
            axis,
            membership: self.membership.clone().into(),
        };
        let shape = Dims::from_iter(order.iter().map(|&old| shape[old]));
        let inputs = vec![stored, on_axes(&self.keys, &[axis], values.rank())];
        Ok(Tensor::new(op, reducer.output, &shape, inputs).permuted(&back))
    }

    fn aggregate(
        &self,
        engine: &Engine,
        a: &Tensor,
        axis: usize,
        aggregate: Aggregate,
        nans: Nans,
    ) -> Result<Tensor> {
        let (math, dtype) = (Formula(engine), a.dtype());
        let sizes = || Ok(on_axes(&self.sizes()?, &[axis], a.rank())) as Result<Tensor>;
        let (statistic, plain) = match aggregate {
            Aggregate::Count if nans == Nans::Skip => {
                let present = unary(Unary::Invert, &unary(Unary::IsNan, a)?)?;
                let counts = self.fold(&present, axis, GroupStatistic::Sum, Nans::Propagate)?;
                return Ok(widen(&counts, DType::I64));
            }
            Aggregate::Count => {
                let shape = Region::whole(a.shape())
                    .with_range(axis, 0..self.groups)
                    .shape;
                return sizes()?.broadcast(&shape);
            }
            Aggregate::Sum => (GroupStatistic::Sum, Reduction::Sum),
            Aggregate::Mean => (GroupStatistic::Mean, Reduction::Mean),
            Aggregate::Min => (GroupStatistic::Min, Reduction::Min),
            Aggregate::Max => (GroupStatistic::Max, Reduction::Max),
            Aggregate::Var { ddof } | Aggregate::Std { ddof } => {
                let ddof = ddof.to_bits();
                (GroupStatistic::Var { ddof }, Reduction::Var)
            }
        };
        let is_extreme = matches!(statistic, GroupStatistic::Min | GroupStatistic::Max);
        let mut result = match dtype.kind() {
            Kind::Complex if is_extreme => return Err(undefined(dtype)),
            Kind::Complex => self.fold_complex(math, a, axis, statistic, nans)?,
            _ => self.fold(a, axis, statistic, nans)?,
        };
        if is_extreme && dtype.kind() < Kind::Float {
            let all_have_values = reduce(Reduction::All, &sizes()?, None, false)?;
            if all_have_values.scalars(engine)?[0] == Scalar::Bool(false) {
                let is_empty = math.compare(sizes()?, Comparison::Eq, 0)?;
                return math.select(&is_empty, f64::NAN, widen(&result, DType::F64));
            }
        }
        if let Aggregate::Std { .. } = aggregate {
            result = unary(Unary::Sqrt, &result)?;
        }
        Ok(widen(&result, plain.result_dtype(dtype)))
    }

    /// A sum, a mean or a variance of complex values, from those of their parts.
    fn fold_complex(
        &self,
        math: Formula,
        a: &Tensor,
        axis: usize,
        statistic: GroupStatistic,
        nans: Nans,
    ) -> Result<Tensor> {
        let of_part = |which: Unary| {
            let part = match nans {
                Nans::Skip => math.select(&unary(Unary::IsNan, a)?, f64::NAN, unary(which, a)?)?,
                Nans::Propagate => unary(which, a)?,
            };
            self.fold(&part, axis, statistic, nans)
        };
        let parts = [of_part(Unary::Real)?, of_part(Unary::Imag)?];
        match statistic {
            GroupStatistic::Var { .. } => math.binary(Binary::Add, &parts[0], &parts[1]),
            _ => Tensor::apply(Function::Pack, DType::C128, &parts),
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::engine::Budget;
    use crate::storage::Storage;

    fn tensor_of<T: bytemuck::Pod>(dtype: DType, shape: &[usize], values: &[T]) -> Tensor {
        Tensor::dense(dtype, shape, Storage::small(cast_slice(values).into()))
    }

    fn naive(aggregate: Aggregate, values: &[f64]) -> f64 {
        let (count, total) = (values.len() as f64, values.iter().sum::<f64>());
        let squares: f64 = values.iter().map(|it| (it - total / count).powi(2)).sum();
        match aggregate {
            Aggregate::Sum => total,
            Aggregate::Count => count,
            _ if values.is_empty() || total.is_nan() => f64::NAN,
            Aggregate::Min => values.iter().copied().fold(f64::INFINITY, f64::min),
            Aggregate::Max => values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            Aggregate::Mean => total / count,
            Aggregate::Var { ddof } => squares / (count - ddof),
            Aggregate::Std { ddof } => (squares / (count - ddof)).sqrt(),
        }
    }

    #[test]
    fn every_aggregate_agrees_with_a_naive_one() {
        use Aggregate::{Count, Max, Mean, Min, Std, Sum, Var};
        let aggregates = [
            Sum,
            Count,
            Min,
            Max,
            Mean,
            Var { ddof: 1.0 },
            Std { ddof: 0.0 },
        ];
        for case in 0..140 {
            let (mut rng, aggregate) = (Rng::with_seed(case), aggregates[case as usize % 7]);
            let [outer, len, inner] =
                [[1, 900, 1], [9, 70, 1], [2, 20, 530], [5, 9, 3], [2, 0, 2]][rng.usize(..5)];
            let (dtype, skip_nan) = (
                [DType::F64, DType::F32, DType::I16][rng.usize(..3)],
                rng.bool(),
            );
            let value = |_| match rng.i8(..) {
                -128..-120 if dtype != DType::I16 => f64::NAN,
                number => number.into(),
            };
            let values = Vec::from_iter((0..outer * len * inner).map(value));
            let groups = rng.usize(1..8);
            let keys = Vec::from_iter((0..len).map(|_| rng.i64(-1..=groups as i64)));
            let budget = Budget::new([60 << 10, 64 << 20][rng.usize(..2)], 2);
            let engine = Engine::new(budget, std::env::temp_dir(), true);
            let a = widen(&tensor_of(DType::F64, &[outer, len, inner], &values), dtype);
            let list = tensor_of(DType::I64, &[len], &keys);
            // Turned there and back, so that the order of storage is not that of the axes.
            let turned = a.permuted(&[2, 0, 1]);
            let result = grouped(&engine, &turned, 2, &list, groups, aggregate, skip_nan).unwrap();
            let result = result.permuted(&[1, 2, 0]);
            assert_eq!(result.shape(), [outer, groups, inner]);
            for (at, got) in result.scalars(&engine).unwrap().into_iter().enumerate() {
                let (slab, group, column) = (at / inner / groups, at / inner % groups, at % inner);
                let rows = (0..len).filter(|&row| keys[row] == group as i64);
                let members = rows.map(|row| values[(slab * len + row) * inner + column]);
                let members = Vec::from_iter(members.filter(|it| !(skip_nan && it.is_nan())));
                let (got, want) = (got.real(), naive(aggregate, &members));
                let is_close =
                    (got - want).abs() <= 1e-6 * want.abs() || got.is_nan() && want.is_nan();
                assert!(is_close, "case {case}, {aggregate:?}: {got} for {want}");
            }
        }
    }
}
