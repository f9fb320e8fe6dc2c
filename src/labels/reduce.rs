//! Reductions with labels: over named axes, by groups, and with weights.
//!
//! Where NaN stands for a missing value it is left out, unless the user says otherwise.

use super::align::align;
use super::array::{Array, Coordinate, Labels, Name};
use super::axes::{Axis, Scope, signed};
use super::groups::{GroupKey, Groups};
use super::rule::{AxisOrigin, Effect, Rule};
use super::statistic::{SetReducer, Sets, Statistic, holds_any};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::layout::{Dims, broadcast_shapes, count};
use crate::ops::cast::widen;
use crate::ops::elementwise::{Unary, unary};
use crate::ops::formula::Formula;
use crate::ops::quantile::quantile;
use crate::ops::reduce::Nans;
use crate::ops::scan::{Running, ScanDirection, scan};
use crate::ops::shape::{on_axes, with_rank_at_least};
use crate::ops::statistics::without_nans;
use crate::phrases::listed;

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
    pub key: Option<GroupKey>,
    pub weights: Option<Weights>,
    /// What a variance takes off its count.
    pub ddof: f64,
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

    /// As [`Self::followed_by`] for a reduction, after which CF's account of how each value sums up its
    /// cell no longer holds.
    pub(super) fn reduced_to(
        &self,
        engine: &Engine,
        rule: &Rule,
        effect: Effect,
        result: Tensor,
    ) -> Result<Self> {
        let mut reduced = self.followed_by(engine, rule, effect, result)?;
        if reduced.is_labelled() {
            reduced.labels_mut().attributes.remove(&["cell_methods"]);
        }
        Ok(reduced)
    }

    /// Running sums or products. A missing value that is skipped leaves the total as it was.
    pub fn scanned(
        &self,
        engine: &Engine,
        running: Running,
        direction: ScanDirection,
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
        let reducer = SetReducer {
            engine,
            subject,
            sets: Sets::Along(&axes),
            nans: array.nans(self.nans),
            ddof: self.ddof,
        };
        let mut result = self.compute(reducer, &array.tensor, weights.as_ref())?;
        if !self.keepdims {
            let kept = (0..result.rank()).filter(|axis| !axes.contains(axis));
            result = result.reshaped(&Dims::from_iter(kept.map(|axis| result.shape()[axis])));
        }
        let rule = Rule::of_reduction(array.tensor.rank(), &axes, self.keepdims);
        array.reduced_to(engine, &rule, self.statistic.effect(), result)
    }

    /// The reduction as xarray reads it after `groupby`: along axes of which the key divides none, the groups
    /// make no difference, and the divided axes stay.
    pub fn without_idle_key(
        mut self,
        engine: &Engine,
        scope: &Scope,
        array: &Array,
    ) -> Result<Self> {
        if let (Some(key), Some(named)) = (&self.key, &self.axes)
            && let Some((spread, divided)) = Groups::divided_axes(engine, scope, array, key)?
        {
            let reduced = scope.resolve(&spread, named)?.unwrap_or_default();
            if !divided.iter().any(|axis| reduced.contains(axis)) {
                self.key = None;
            }
        }
        Ok(self)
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
                fail!("groups take one quantile at a time; run the command once for each");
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
        let mut result = array.reduced_to(engine, &rule, Effect::Averages, found)?;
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
        reducer: SetReducer,
        values: &Tensor,
        weights: Option<&Tensor>,
    ) -> Result<Tensor> {
        match weights {
            Some(_) if self.ddof != 0.0 => fail!("a variance with weights takes no ddof"),
            Some(weights) => reducer.weighted(self.statistic, values, weights),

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
        key: &GroupKey,
    ) -> Result<Array> {
        if self.keepdims {
            fail!("groups take the place of their axes, so there are none to keep");
        }
        if Groups::divided_axes(engine, scope, array, key)?.is_none() {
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
        let Some((array, groups)) = Groups::of(engine, scope, &array, key)? else {
            fail!("it has none of the key's axes");
        };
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
        let reducer = SetReducer {
            engine,
            subject,
            sets,
            nans: array.nans(self.nans),
            ddof: self.ddof,
        };
        let weights = weights.as_ref().map(merged).transpose()?;
        let mut result = self.compute(reducer, &merged(&array.tensor)?, weights.as_ref())?;
        if groups.may_be_empty {
            result = reducer.with_nan_for_empty_groups(result)?;
        }
        let mut rule = Rule::of_axes(before.iter().chain(&after).copied());
        rule.axes
            .insert(axis, AxisOrigin::New(Some(groups.keys.name.clone())));
        let mut reduced = array.reduced_to(engine, &rule, self.statistic.effect(), result)?;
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

/// The cosine of the latitude, with the array's rank. `None` for a variable that has no latitude in a
/// dataset that has.
fn area_weights(engine: &Engine, scope: &Scope, array: &Array) -> Result<Option<Tensor>> {
    if !scope.coordinates(array).any(Coordinate::is_latitude) {
        fail!(
            Missing,
            "weights by area need a latitude: a coordinate in degrees_north, or named lat; in eval, x.weighted(cos(radians(x.y))) takes any other"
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
