//! Reductions with labels: over named axes, by groups, and with weights.
//!
//! Where NaN stands for a missing value it is left out, unless the user says otherwise.

use super::align::align;
use super::array::{Array, Coordinate, Labels, Name};
use super::axes::{Axis, Scope, signed};
use super::coordinate::{for_each_number, listed_indices};
use super::groups::{Groups, Key};
use super::rule::{AxisOrigin, Effect, Rule};
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::layout::{Dims, broadcast_shapes, count};
use crate::ops::cast::widen;
use crate::ops::elementwise::{Comparison, Unary, unary};
use crate::ops::formula::Formula;
use crate::ops::gather::gather;
use crate::ops::join::{Join, Joiner};
use crate::ops::number::Number;
use crate::ops::quantile::{median, quantile};
use crate::ops::reduce::{Nans, Reduction};
use crate::ops::scan::{Direction, Running, scan};
use crate::ops::shape::{on_axes, with_rank_at_least};
use crate::ops::statistics::{Over, summarise, without_nans};
use crate::phrases::listed;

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

/// How much each value counts.
#[derive(Clone)]
pub enum Weights {
    /// The cosine of its latitude.
    Area,
    Given(Array),
}

/// One reduction, as a user asks for it.
#[derive(Clone)]
pub struct Reducing {
    pub statistic: Statistic,
    /// `None` for all, or with a key for just the key's.
    pub axes: Option<Vec<Axis>>,
    pub keepdims: bool,
    /// `None` for what the array's labels say.
    pub nans: Option<Nans>,
    pub key: Option<Key>,
    pub weights: Option<Weights>,
    /// What a variance takes off its count.
    pub ddof: f64,
}

impl Statistic {
    pub fn effect(self) -> Effect {
        match self {
            Self::Of(Reduction::Mean | Reduction::Min | Reduction::Max)
            | Self::Median
            | Self::Quantile(_) => Effect::Preserves,
            _ => Effect::Computes,
        }
    }
}

impl Array {
    /// What a reduction does with NaN, unless the user has said.
    pub fn nans(&self, asked: Option<Nans>) -> Nans {
        let usual = if self.labels().skips_nan {
            Nans::Skip
        } else {
            Nans::Propagate
        };
        asked.unwrap_or(usual)
    }

    /// Running sums or products. A missing value that is skipped leaves the total as it was.
    pub fn scanned(
        &self,
        engine: &Engine,
        running: Running,
        direction: Direction,
        nans: Option<Nans>,
    ) -> Result<Self> {
        let values = match (self.nans(nans), running) {
            (Nans::Propagate, _) => self.tensor.clone(),
            (Nans::Skip, Running::Sum) => without_nans(engine, &self.tensor, 0.0)?,
            (Nans::Skip, Running::Product) => without_nans(engine, &self.tensor, 1.0)?,
        };
        self.with_values(engine, Effect::Computes, scan(running, &values, direction)?)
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
pub(super) struct Reducer<'a> {
    pub engine: &'a Engine,
    /// What begins the messages that come only once values are computed.
    pub subject: &'a str,
    pub sets: Sets<'a>,
    pub nans: Nans,
}

impl Reducing {
    /// The reduction over all axes, with nothing else asked for.
    pub fn of(statistic: Statistic) -> Self {
        Self {
            statistic,
            axes: None,
            keepdims: false,
            nans: None,
            key: None,
            weights: None,
            ddof: 0.0,
        }
    }

    /// The result for one array. A variable that has none of the axes passes through.
    pub fn apply(
        &self,
        engine: &Engine,
        subject: &str,
        scope: &Scope,
        array: &Array,
    ) -> Result<Array> {
        if let Some(key) = &self.key {
            return self.by_groups(engine, subject, scope, array, key);
        }
        if scope.resolve_or_all(array, self.axes.as_deref())?.is_none() {
            return Ok(array.clone());
        }
        let (array, weights) = self.with_weights(engine, scope, array)?;
        let axes = scope
            .resolve_or_all(&array, self.axes.as_deref())?
            .unwrap_or_default();
        let reducer = Reducer {
            engine,
            subject,
            sets: Sets::Along(&axes),
            nans: array.nans(self.nans),
        };
        let mut result = self.compute(reducer, &array.tensor, weights.as_ref())?;
        if !self.keepdims {
            let kept = (0..result.rank()).filter(|axis| !axes.contains(axis));
            result = result.reshaped(&Dims::from_iter(kept.map(|axis| result.shape()[axis])));
        }
        let rule = Rule::of_reduction(array.tensor.rank(), &axes, self.keepdims);
        array.followed_by(engine, &rule, self.statistic.effect(), result)
    }

    /// Quantiles at one or several fractions, whose axes come first in the result.
    pub fn quantiles(
        &self,
        engine: &Engine,
        subject: &str,
        scope: &Scope,
        array: &Array,
        fractions: &Value,
    ) -> Result<Array> {
        if self.key.is_some() {
            let [fraction] = fractions.tensor.scalars(engine)?[..] else {
                fail!("groups take one quantile at a time");
            };
            let statistic = Statistic::Quantile(fraction.real());
            return Self {
                statistic,
                ..self.clone()
            }
            .apply(engine, subject, scope, array);
        }
        let Some(axes) = scope.resolve_or_all(array, self.axes.as_deref())? else {
            return Ok(array.clone());
        };
        let found = quantile(
            engine,
            &array.tensor,
            fractions,
            Some(&signed(&axes)),
            self.keepdims,
            array.nans(self.nans),
        )?;
        let mut rule = Rule::of_reduction(array.tensor.rank(), &axes, self.keepdims);
        let name = Name::from("quantile");
        let is_named = fractions.tensor.rank() == 1
            && array.is_matched_by_name()
            && array.length(&name).is_none();
        rule.axes.splice(
            ..0,
            vec![AxisOrigin::New(is_named.then(|| name.clone())); fractions.tensor.rank()],
        );
        let mut result = array.followed_by(engine, &rule, Effect::Preserves, found)?;
        if is_named {
            result.labels_mut().set_coordinate(Coordinate::of_axis(
                &name,
                fractions.tensor.clone(),
                Default::default(),
            ));
        }
        Ok(result)
    }

    fn compute(
        &self,
        reducer: Reducer,
        values: &Tensor,
        weights: Option<&Tensor>,
    ) -> Result<Tensor> {
        match weights {
            Some(weights) => reducer.weighted(self.statistic, values, weights),
            None if self.ddof != 0.0 => reducer.with_ddof(self.statistic, values, self.ddof),
            None => reducer.statistic(self.statistic, values),
        }
    }

    /// The array with every axis that the weights have, and the weights with its rank.
    fn with_weights(
        &self,
        engine: &Engine,
        scope: &Scope,
        array: &Array,
    ) -> Result<(Array, Option<Tensor>)> {
        let weights = match &self.weights {
            None => return Ok((array.clone(), None)),
            Some(Weights::Area) => return Ok((array.clone(), area_weights(engine, scope, array)?)),
            Some(Weights::Given(weights)) => weights,
        };
        if holds_any(engine, &unary(Unary::IsNan, &weights.tensor)?)? {
            fail!("the weights have missing values; in eval, w.fillna(0) gives those no weight");
        }
        let aligned = align(engine, &[array, weights])?;
        let (mut array, mut weights) = (aligned[0].clone(), aligned[1].tensor.clone());
        let rank = array.tensor.rank();
        // As in NumPy, a list of weights is for the one axis that is reduced.
        if let (Some([axis]), 1) = (self.axes.as_deref(), weights.rank())
            && let Some(&[axis]) = scope
                .resolve(&array, std::slice::from_ref(axis))?
                .as_deref()
        {
            weights = on_axes(&weights, &[axis], rank);
        }
        let weights = with_rank_at_least(&weights, rank);
        let shape = broadcast_shapes(array.tensor.shape(), weights.shape());
        let Some(shape) = shape.ok().filter(|shape| shape.len() == rank) else {
            let (own, other) = (listed(array.shape()), listed(aligned[1].shape()));
            fail!("weights of shape {other} do not fit shape {own}");
        };
        array = array.broadcast(engine, &shape)?;
        Ok((array, Some(weights)))
    }

    /// The axes of the key are brought together where the first of them stands, and made one.
    fn by_groups(
        &self,
        engine: &Engine,
        subject: &str,
        scope: &Scope,
        array: &Array,
        key: &Key,
    ) -> Result<Array> {
        if self.keepdims {
            fail!("groups take the place of their axes, so there are none to keep");
        }
        if Groups::of_axes(engine, scope, array, key)?.is_none() {
            let Some(axes) = self.axes.clone() else {
                return Ok(array.clone());
            };
            return Self {
                key: None,
                axes: Some(axes),
                ..self.clone()
            }
            .apply(engine, subject, scope, array);
        }
        let (array, weights) = self.with_weights(engine, scope, array)?;
        let (array, groups) = Groups::of(engine, scope, &array, key)?;
        let (shape, rank) = (array.tensor.shape(), array.tensor.rank());
        let mut divided = groups.axes.clone();
        let further = scope.resolve(&array, self.axes.as_deref().unwrap_or_default())?;
        divided.extend(
            further
                .unwrap_or_default()
                .into_iter()
                .filter(|axis| !groups.axes.contains(axis)),
        );
        divided.sort_unstable();
        let stays = |axis: &usize| !divided.contains(axis);
        let first_of_key = *groups.axes.iter().min().expect("a key has an axis");
        let (before, after): (Dims, Dims) = (0..rank)
            .filter(stays)
            .partition(|&axis| axis < first_of_key);
        let order = [&before[..], &divided, &after].concat();
        let lengths = |axes: &[usize]| Dims::from_iter(axes.iter().map(|&axis| shape[axis]));
        let merged_shape = [
            &lengths(&before)[..],
            &[count(&lengths(&divided))],
            &lengths(&after),
        ]
        .concat();
        let merged = |tensor: &Tensor| {
            let whole =
                on_axes(tensor, &Dims::from_iter(0..tensor.rank()), rank).broadcast(shape)?;
            Result::<_>::Ok(whole.permuted(&order).reshaped(&merged_shape))
        };
        let places = Dims::from_iter(
            groups
                .axes
                .iter()
                .filter_map(|axis| divided.iter().position(|it| it == axis)),
        );
        let numbers =
            on_axes(&groups.numbers, &places, divided.len()).broadcast(&lengths(&divided))?;
        let (axis, numbers) = (before.len(), numbers.reshaped(&[numbers.count()]));
        let sets = Sets::Grouped {
            axis,
            numbers: &numbers,
            count: groups.count(),
        };
        let reducer = Reducer {
            engine,
            subject,
            sets,
            nans: array.nans(self.nans),
        };
        let weights = weights.as_ref().map(merged).transpose()?;
        let mut result = self.compute(reducer, &merged(&array.tensor)?, weights.as_ref())?;
        if groups.may_be_empty {
            result = reducer.with_nan_for_empty_groups(result)?;
        }
        let mut rule = Rule::of_axes(before.iter().chain(&after).copied());
        rule.axes
            .insert(axis, AxisOrigin::New(Some(groups.keys.name.clone())));
        let mut reduced = array.followed_by(engine, &rule, self.statistic.effect(), result)?;
        if !reduced.is_labelled() {
            *reduced.labels_mut() = Labels {
                axes: vec![None; rule.axes.len()],
                ..Labels::default()
            };
            reduced.labels_mut().axes[axis] = Some(groups.keys.name.clone());
        }
        reduced.labels_mut().set_coordinate(groups.keys);
        Ok(reduced)
    }
}

fn holds_any(engine: &Engine, flags: &Tensor) -> Result<bool> {
    let any = Over {
        axes: None,
        keepdims: false,
    }
    .reduce(Reduction::Any, flags)?;
    Ok(any.scalars(engine)?[0].real() != 0.0)
}

/// The cosine of the latitude, with the array's rank. `None` for a variable that has no latitude in a
/// dataset that has.
fn area_weights(engine: &Engine, scope: &Scope, array: &Array) -> Result<Option<Tensor>> {
    if !scope.coordinates(array).any(Coordinate::is_latitude) {
        fail!(
            Missing,
            "weights by area need a latitude: a coordinate in degrees_north, or named lat"
        );
    }
    let latitudes = array
        .labels()
        .coordinates
        .iter()
        .filter(|it| it.is_latitude());
    let Some(Coordinate {
        array: latitude, ..
    }) = latitudes.max_by_key(|it| it.array.tensor.rank())
    else {
        return Ok(None);
    };
    let radians = Formula(engine).mul(widen(&latitude.tensor, DType::F64), 1f64.to_radians())?;
    let cosines = widen(
        &unary(Unary::Cos, &radians)?,
        latitude.tensor.dtype().inexact(),
    );
    let axes = Dims::from_iter(
        latitude
            .labels()
            .names()
            .filter_map(|name| array.labels().position(name)),
    );
    Ok(Some(on_axes(
        &cosines.collected(engine)?,
        &axes,
        array.tensor.rank(),
    )))
}

impl Reducer<'_> {
    pub fn statistic(self, statistic: Statistic, values: &Tensor) -> Result<Tensor> {
        let (engine, nans) = (self.engine, self.nans);
        match (statistic, self.sets) {
            (Statistic::Count, _) => {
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
                summarise(engine, self.subject, (reduction, nans), values, over)
            }
            (
                _,
                Sets::Grouped {
                    axis,
                    numbers,
                    count,
                },
            ) => self.group_by_group(statistic, values, axis, numbers, count),
        }
    }

    /// For a statistic that needs all the values of a group at once.
    fn group_by_group(
        self,
        statistic: Statistic,
        values: &Tensor,
        axis: usize,
        numbers: &Tensor,
        count: usize,
    ) -> Result<Tensor> {
        let (engine, mut members) = (self.engine, vec![Vec::new(); count]);
        for_each_number(engine, numbers, |position, number| {
            if let Some(group) = number.integer().and_then(|it| usize::try_from(it).ok()) {
                members[group].push(position);
            }
            Ok(())
        })?;
        let along = Reducer {
            sets: Sets::Along(&[axis]),
            ..self
        };
        let mut joiner = Joiner::new(engine, Join::Concat, axis as i64);
        for positions in members {
            let group = match positions[..] {
                // The result for an empty group is replaced, so any value will do.
                [] => values.narrowed(axis, 0..1),
                [first, .., last] if last - first + 1 == positions.len() => {
                    values.narrowed(axis, first..last + 1)
                }
                _ => gather(engine, values, &listed_indices(positions), axis as i64)?,
            };
            joiner.push(
                || "a group".into(),
                along.statistic(statistic, &group)?.into(),
                &engine.scoped(),
            )?;
        }
        Ok(joiner
            .finish()?
            .unwrap_or_else(|| values.narrowed(axis, 0..0)))
    }

    /// A result by groups with NaN for each group that has no position, as xarray's `resample` gives.
    fn with_nan_for_empty_groups(self, result: Tensor) -> Result<Tensor> {
        let Sets::Grouped {
            axis,
            numbers,
            count,
        } = self.sets
        else {
            return Ok(result);
        };
        let sizes = Self {
            sets: Sets::Grouped {
                axis: 0,
                numbers,
                count,
            },
            ..self
        }
        .statistic(Statistic::Count, numbers)?;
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

    /// A variance or its root, with the sum of squares divided by the count less `ddof`.
    pub fn with_ddof(self, statistic: Statistic, values: &Tensor, ddof: f64) -> Result<Tensor> {
        let math = Formula(self.engine);
        let variance = self.statistic(Statistic::Of(Reduction::Var), values)?;
        let count = self.statistic(Statistic::Count, values)?;
        let freedom = math.sub(&count, ddof)?;
        let corrected = math.mul(&variance, math.div(count, &freedom)?)?;
        let corrected = math.select(
            &math.compare(freedom, Comparison::Gt, 0)?,
            corrected,
            f64::NAN,
        )?;
        Ok(widen(
            &rooted_if_deviation(statistic, corrected)?,
            variance.dtype(),
        ))
    }

    /// Each result at the places of the values that went into it.
    fn spread(self, results: &Tensor) -> Result<Tensor> {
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
            false => Reducer {
                sets: Sets::Along(&even),
                ..self
            }
            .statistic(sum, values)?,
        };
        let in_double = |a: &Tensor| widen(a, a.dtype().promote(DType::F64));
        self.statistic(
            sum,
            &Formula(self.engine).mul(in_double(&totals), in_double(weights))?,
        )
    }

    /// As xarray's `weighted`: a value that is missing has no weight.
    fn weighted(self, statistic: Statistic, values: &Tensor, weights: &Tensor) -> Result<Tensor> {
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
                let deviations = unary(Unary::Abs, &math.sub(values, self.spread(&mean)?)?)?;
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
