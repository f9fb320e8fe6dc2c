//! The statistics of sets of values, whether those lie along axes, in groups or in windows.

use super::axes::signed;
use super::rule::Effect;
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::Dims;
use crate::ops::cast::widen;
use crate::ops::elementwise::{Comparison, Unary, unary};
use crate::ops::formula::Formula;
use crate::ops::gather::gather;
use crate::ops::grouped::{Aggregate, grouped};
use crate::ops::join::{Join, Joiner};
use crate::ops::number::Number;
use crate::ops::order::argsort;
use crate::ops::quantile::{median, quantile};
use crate::ops::reduce::{Nans, Reduction};
use crate::ops::shape::on_axes;
use crate::ops::statistics::{Over, spread, summarise};

/// What a reduction gives for each set of values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Statistic {
    Of(Reduction),
    Median,
    /// The value this fraction of the way from the least to the greatest.
    Quantile(f64),
    /// How many of them are not NaN.
    Count,
}

impl Statistic {
    /// Whether the statistic is still the quantity that its values are.
    pub fn effect(self) -> Effect {
        match self {
            Self::Of(Reduction::Min | Reduction::Max) => Effect::Preserves,
            Self::Of(Reduction::Mean) | Self::Median | Self::Quantile(_) => Effect::Averages,
            _ => Effect::Computes,
        }
    }
}

/// Which values of a tensor go into each result. Every result keeps the tensor's rank.
#[derive(Clone, Copy)]
pub(super) enum Sets<'a> {
    /// All along these axes, which are left with length 1.
    Along(&'a [usize]),
    /// Those on `axis` that `numbers` puts into one of `count` groups, which take the axis's place.
    Grouped {
        axis: usize,
        numbers: &'a Tensor,
        count: usize,
    },
}

/// What is needed to compute statistics of some sets of values.
#[derive(Clone, Copy)]
pub(super) struct SetReducer<'a> {
    pub engine: &'a Engine,
    /// What begins the messages that come only once values are computed.
    pub subject: &'a str,
    pub sets: Sets<'a>,
    pub nans: Nans,
    /// What a variance takes off its count.
    pub ddof: f64,
}

/// Whether any of the flags is set.
pub(super) fn holds_any(engine: &Engine, flags: &Tensor) -> Result<bool> {
    let any = Over {
        axes: None,
        keepdims: false,
    }
    .reduce(Reduction::Any, flags)?;
    Ok(any.scalars(engine)?[0].real() != 0.0)
}

impl SetReducer<'_> {
    /// The statistic of each set.
    pub fn statistic(self, statistic: Statistic, values: &Tensor) -> Result<Tensor> {
        let (engine, nans) = (self.engine, self.nans);
        match (statistic, self.sets) {
            (Statistic::Count, Sets::Along(_)) => {
                let is_present = unary(Unary::Invert, &unary(Unary::IsNan, values)?)?;
                self.statistic(Statistic::Of(Reduction::Sum), &is_present)
            }
            (Statistic::Median, Sets::Along(axes)) => {
                median(values, Some(&signed(axes)), true, nans)
            }
            (Statistic::Quantile(fraction), Sets::Along(axes)) => quantile(
                engine,
                values,
                &Number::Float(fraction).weak(),
                Some(&signed(axes)),
                true,
                nans,
            ),
            (Statistic::Of(reduction), Sets::Along(axes)) => {
                let named = signed(axes);
                let over = Over {
                    axes: Some(&named[..]).filter(|_| axes.len() != values.rank()),
                    keepdims: true,
                };
                match reduction {
                    Reduction::Var | Reduction::Std => {
                        spread(engine, (reduction, nans), values, over, self.ddof)
                    }
                    _ => summarise(engine, self.subject, (reduction, nans), values, over),
                }
            }
            (
                _,
                Sets::Grouped {
                    axis,
                    numbers,
                    count,
                },
            ) => {
                let ddof = self.ddof;
                let aggregate = match statistic {
                    Statistic::Count => Aggregate::Count,
                    Statistic::Of(Reduction::Sum) => Aggregate::Sum,
                    Statistic::Of(Reduction::Mean) => Aggregate::Mean,
                    Statistic::Of(Reduction::Min) => Aggregate::Min,
                    Statistic::Of(Reduction::Max) => Aggregate::Max,
                    Statistic::Of(Reduction::Var) => Aggregate::Var { ddof },
                    Statistic::Of(Reduction::Std) => Aggregate::Std { ddof },
                    _ => return self.group_by_group(statistic, values, axis, numbers, count),
                };
                let skips_nan = nans == Nans::Skip || statistic == Statistic::Count;
                grouped(engine, values, axis, numbers, count, aggregate, skips_nan)
            }
        }
    }

    /// For a statistic that no keyed fold gives, such as a median: each group is gathered and reduced.
    fn group_by_group(
        self,
        statistic: Statistic,
        values: &Tensor,
        axis: usize,
        numbers: &Tensor,
        count: usize,
    ) -> Result<Tensor> {
        let engine = self.engine;
        let sizes = Vec::from_iter(
            group_sizes(engine, numbers, count)?
                .scalars(engine)?
                .iter()
                .map(|it| it.real() as usize),
        );
        // The positions that are in no group come first.
        let (positions, mut start) = (
            argsort(numbers, 0, false)?.collected(engine)?,
            numbers.count() - sizes.iter().sum::<usize>(),
        );
        let along = SetReducer {
            sets: Sets::Along(&[axis]),
            ..self
        };
        let mut joiner = Joiner::new(engine, Join::Concat, axis as i64);
        for size in sizes {
            let group = match size {
                // The result for an empty group is replaced, so any value will do.
                0 => values.narrowed(axis, 0..1),
                _ => gather(
                    engine,
                    values,
                    &positions.narrowed(0, start..start + size),
                    axis as i64,
                )?,
            };
            start += size;
            joiner.push(
                &|| "a group".into(),
                along.statistic(statistic, &group)?.into(),
                &engine.scoped(),
            )?;
        }
        Ok(joiner
            .finish()?
            .unwrap_or_else(|| values.narrowed(axis, 0..0)))
    }

    /// A result by groups with NaN for each group that has no position, as xarray's `resample` gives.
    pub fn with_nan_for_empty_groups(self, result: Tensor) -> Result<Tensor> {
        let Sets::Grouped {
            axis,
            numbers,
            count,
        } = self.sets
        else {
            return Ok(result);
        };
        let sizes = group_sizes(self.engine, numbers, count)?;
        let math = Formula(self.engine);
        let is_empty = math
            .compare(sizes, Comparison::Eq, 0)?
            .collected(self.engine)?;
        if !holds_any(self.engine, &is_empty)? {
            return Ok(result);
        }
        math.select(
            &on_axes(&is_empty, &[axis], result.rank()),
            f64::NAN,
            able_to_hold_nan(&result),
        )
    }

    /// Each result at the places of the values that went into it.
    fn at_own_places(self, results: &Tensor) -> Result<Tensor> {
        match self.sets {
            Sets::Along(_) => Ok(results.clone()),
            Sets::Grouped { axis, numbers, .. } => {
                gather(self.engine, results, numbers, axis as i64)
            }
        }
    }

    /// The sum of `values * weights`, in `float64`. Along axes on which the weights do not change, the
    /// values are added up first.
    fn weighted_sum(self, values: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let sum = Statistic::Of(Reduction::Sum);
        let even = match self.sets {
            Sets::Along(axes) => Dims::from_iter(
                axes.iter()
                    .copied()
                    .filter(|&axis| weights.shape()[axis] == 1),
            ),
            Sets::Grouped { .. } => Dims::new(),
        };
        let totals = match even.is_empty() {
            true => values.clone(),
            false => SetReducer {
                sets: Sets::Along(&even),
                ..self
            }
            .statistic(sum, &widen(values, values.dtype().computed_as()))?,
        };
        let in_double = |a: &Tensor| widen(a, a.dtype().promote(DType::F64));
        self.statistic(
            sum,
            &Formula(self.engine).mul(in_double(&totals), in_double(weights))?,
        )
    }

    /// The weighted sum, mean, variance or deviation of each set, as xarray's `weighted` gives it: a value
    /// that is missing has no weight.
    pub fn weighted(
        self,
        statistic: Statistic,
        values: &Tensor,
        weights: &Tensor,
    ) -> Result<Tensor> {
        let (math, dtype) = (
            Formula(self.engine),
            values.dtype().promote(weights.dtype()),
        );
        if statistic == Statistic::Of(Reduction::Sum) && dtype.kind() < Kind::Float {
            return self.statistic(
                statistic,
                &math.mul(widen(values, dtype.accumulated()), weights)?,
            );
        }
        let total = self.weighted_sum(values, weights)?;
        let is_present = unary(Unary::Invert, &unary(Unary::IsNan, values)?)?;
        let weight = self.weighted_sum(&is_present, weights)?;
        let weight = math.select(&math.compare(&weight, Comparison::Eq, 0)?, f64::NAN, weight)?;
        let mean = math.div(&total, &weight)?;
        let result = match statistic {
            Statistic::Of(Reduction::Sum) => total,
            Statistic::Of(Reduction::Mean) => mean,
            Statistic::Of(Reduction::Var | Reduction::Std) => {
                let deviations = unary(Unary::Abs, &math.sub(values, self.at_own_places(&mean)?)?)?;
                let squares = self.weighted_sum(&math.mul(&deviations, &deviations)?, weights)?;
                rooted_if_deviation(statistic, math.div(squares, weight)?)?
            }
            _ => fail!("only sum, mean, std and var take weights"),
        };
        let dtype = if dtype.kind() < Kind::Float {
            DType::F64
        } else {
            dtype
        };
        Ok(widen(
            &result,
            if result.dtype().kind() == Kind::Complex {
                dtype
            } else {
                dtype.component()
            },
        ))
    }
}

/// How many positions each of `count` groups has.
fn group_sizes(engine: &Engine, numbers: &Tensor, count: usize) -> Result<Tensor> {
    grouped(engine, numbers, 0, numbers, count, Aggregate::Count, false)
}

fn rooted_if_deviation(statistic: Statistic, variance: Tensor) -> Result<Tensor> {
    match statistic {
        Statistic::Of(Reduction::Std) => unary(Unary::Sqrt, &variance),
        _ => Ok(variance),
    }
}

/// The values in the float that xarray gives them when some are to be missing.
pub fn able_to_hold_nan(values: &Tensor) -> Tensor {
    match values.dtype() {
        dtype if dtype.kind() >= Kind::Float => values.clone(),
        dtype if dtype.kind() == Kind::Integer && dtype.width() <= 2 => widen(values, DType::F32),
        _ => widen(values, DType::F64),
    }
}
