//! Values at other coordinates, linear or nearest, as xarray's `interp` gives them.

use super::align::check_units;
use super::array::{Array, Coordinate};
use super::coordinate::{listed_indices, listed_numbers};
use super::rule::{AxisOrigin, Effect, Rule};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::sorted_order;
use crate::ops::cast::widen;
use crate::ops::elementwise::{Comparison, Unary, unary};
use crate::ops::formula::Formula;
use crate::ops::gather::gather;
use crate::ops::shape::on_axes;
use crate::phrases::shown;

/// How a value between two coordinates comes from the values at those.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InterpMethod {
    Linear,
    Nearest,
}

/// For each new point on an axis, the two old positions around it.
#[derive(Default)]
struct Brackets {
    lower: Vec<usize>,
    upper: Vec<usize>,
    /// The one of the two that is nearer, or the lower if the point is not beyond their middle.
    nearer: Vec<usize>,
    /// How far the point lies from the lower towards the upper. NaN if it lies outside them all.
    fractions: Vec<f64>,
    /// Whether xarray holds the old coordinate as `float64` or `int64`, as it does all times.
    has_wide_coordinate: bool,
}

impl Brackets {
    /// Fails unless the `coordinate` has two or more values, all different.
    fn of(engine: &Engine, coordinate: &Coordinate, wanted: &[f64]) -> Result<Self> {
        let (name, values) = (shown(&coordinate.name), &coordinate.array.tensor);
        let known = Vec::from_iter(values.scalars(engine)?.into_iter().map(Scalar::real));
        let mut order = sorted_order(known.len(), &|a, b| known[a].total_cmp(&known[b]));
        order.retain(|&at| !known[at].is_nan());
        if order.len() < 2 {
            fail!("{name} has fewer than two values to interpolate between");
        }
        if let Some(&[first, second]) = order.windows(2).find(|it| known[it[0]] == known[it[1]]) {
            fail!(
                "{name} has the same value at [{first}] and [{second}]; to interpolate, leave one out"
            );
        }
        let mut brackets = Self {
            has_wide_coordinate: coordinate.time_units().is_ok()
                || matches!(values.dtype(), DType::F64 | DType::I64),
            ..Self::default()
        };
        for &point in wanted {
            let rank = order
                .partition_point(|&at| known[at] < point)
                .clamp(1, order.len() - 1);
            let (lower, upper) = (order[rank - 1], order[rank]);
            let fraction = (point - known[lower]) / (known[upper] - known[lower]);
            brackets.lower.push(lower);
            brackets.upper.push(upper);
            let middle = match known[lower].midpoint(known[upper]) {
                middle if values.dtype() == DType::F32 && !brackets.has_wide_coordinate => {
                    f64::from(middle as f32)
                }
                middle => middle,
            };
            (brackets.nearer).push(if point > middle { upper } else { lower });
            brackets.fractions.push(if (0.0..=1.0).contains(&fraction) {
                fraction
            } else {
                f64::NAN
            });
        }
        Ok(brackets)
    }

    fn apply(
        &self,
        engine: &Engine,
        values: &Tensor,
        axis: usize,
        method: InterpMethod,
    ) -> Result<Tensor> {
        let math = Formula(engine);
        let at =
            |positions: Vec<usize>| gather(engine, values, &listed_indices(positions), axis as i64);
        let fractions = listed_numbers(
            DType::F64,
            self.fractions.iter().map(|&it| Scalar::Float(it)),
        );
        let fractions = on_axes(&fractions, &[axis], values.rank());
        if method == InterpMethod::Nearest {
            let nearest = at(self.nearer.clone())?;
            let dtype = if values.dtype().kind() < Kind::Float {
                DType::F64
            } else {
                values.dtype()
            };
            return math.select(
                &unary(Unary::IsNan, &fractions)?,
                f64::NAN,
                widen(&nearest, dtype),
            );
        }
        let dtype = values.dtype().promote(DType::F64);
        let (lower, upper) = (
            widen(&at(self.lower.clone())?, dtype),
            widen(&at(self.upper.clone())?, dtype),
        );
        let along_slope = math.add(math.mul(math.sub(&upper, &lower)?, &fractions)?, &lower)?;
        // SciPy, which xarray calls, leaves one series of `float64` or integers to `np.interp`. There a
        // point on the grid has its own value whatever its neighbour is, and infinity reaches up to the
        // next point. In any other array both are NaN.
        let is_wide = values.dtype() == DType::F64 || values.dtype().kind() < Kind::Float;
        if !(self.has_wide_coordinate && is_wide && values.rank() == 1) {
            return Ok(along_slope);
        }
        let weighted = math.add(
            math.mul(&lower, math.sub(1.0, &fractions)?)?,
            math.mul(&upper, &fractions)?,
        )?;
        let between = math.select(&unary(Unary::IsNan, &along_slope)?, weighted, &along_slope)?;
        let lies_at = |fraction: f64| math.compare(&fractions, Comparison::Eq, fraction);
        let off_lower = math.select(&lies_at(1.0)?, upper, between)?;
        math.select(&lies_at(0.0)?, lower, off_lower)
    }
}

impl Array {
    /// The values at the points of `target`, which takes the place of the axis's coordinate. A target
    /// that is a single value drops the axis.
    pub fn interpolated(
        &self,
        engine: &Engine,
        axis: usize,
        target: &Coordinate,
        method: InterpMethod,
    ) -> Result<Self> {
        let name = shown(&target.name);
        let Some(own) = self
            .labels()
            .coordinate_of_axis(axis)
            .filter(|it| !it.array.labels().is_text)
        else {
            fail!(
                Missing,
                "the axis {name} has no coordinate of numbers to interpolate between"
            );
        };
        check_units([own, target], [self.file(), target.array.file()])?;
        let (dtype, rebasing) = (
            target.array.tensor.dtype(),
            target.time_units().ok().zip(own.time_units().ok()),
        );
        if rebasing.is_some_and(|(from, to)| !from.calendar.agrees_with(to.calendar)) {
            fail!("the two have different calendars for {name}");
        }
        let point = |number: Scalar| match rebasing {
            Some((from, to)) if from != to => from
                .instant(number, dtype)
                .map_or(f64::NAN, |it| to.number(it).real()),
            _ => number.real(),
        };
        let wanted = Vec::from_iter(target.array.tensor.scalars(engine)?.into_iter().map(point));
        let brackets = Brackets::of(engine, own, &wanted)?;
        let along = |array: &Self, axis: usize| {
            let values = brackets.apply(engine, &array.tensor, axis, method)?;
            let mut rule = Rule::unchanged(values.rank()).with(axis, AxisOrigin::Renewed(axis));
            if !target.array.shape().is_empty() {
                return array.followed_by(engine, &rule, Effect::Averages, values);
            }
            rule.axes.remove(axis);
            let shape = [&values.shape()[..axis], &values.shape()[axis + 1..]].concat();
            array.followed_by(engine, &rule, Effect::Averages, values.reshaped(&shape))
        };
        let mut result = along(self, axis)?;
        for coordinate in &self.labels().coordinates {
            let is_numeric = !coordinate.array.labels().is_text && coordinate.bounds_of().is_none();
            if let Some(own_axis) = coordinate
                .array
                .labels()
                .position(&own.name)
                .filter(|_| is_numeric)
            {
                let array = match coordinate.name == own.name {
                    true => target.array.clone(),
                    false => along(&coordinate.array, own_axis)?,
                };
                result.labels_mut().coordinates.push(Coordinate {
                    array,
                    ..coordinate.clone()
                });
            }
        }
        Ok(result)
    }
}
