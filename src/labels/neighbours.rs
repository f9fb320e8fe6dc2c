//! Operations on neighbouring elements of an axis: padding, shifts, rolling windows and blocks.

use super::array::{Array, Coordinate, Role};
use super::axes::signed;
use super::rule::{AxisOrigin, Effect, Rule};
use super::statistic::{SetReducer, Sets, Statistic, able_to_hold_nan};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::layout::Dims;
use crate::ops::cast::widen;
use crate::ops::elementwise::Comparison;
use crate::ops::formula::Formula;
use crate::ops::number::Number;
use crate::ops::numeric::{differences, positions};
use crate::ops::pad::{Padding, pad};
use crate::ops::reduce::{Nans, Reduction};
use crate::ops::{shape, view};
use crate::phrases::shown;

/// Windows that slide along some axes, as in xarray's `rolling`.
#[derive(Debug, Clone)]
pub struct Rolling {
    /// Each axis, with the length of a window on it.
    pub windows: Vec<(usize, usize)>,
    /// Whether a result lies at its window's centre, and not at its end.
    pub is_centred: bool,
    /// With fewer values than this, a window gives NaN. `None` for all that it can hold.
    pub least_count: Option<usize>,
}

/// Blocks that follow each other along some axes, as in xarray's `coarsen`.
#[derive(Debug, Clone)]
pub struct Coarsening {
    /// Each axis, with the length of a block on it.
    pub blocks: Vec<(usize, usize)>,
    pub boundary: Boundary,
}

/// What becomes of the elements at the end of an axis that fill no block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Boundary {
    /// They are an error.
    Exact,
    Trim,
    /// Missing values fill their block.
    Pad,
}

fn padded_with_nan(
    engine: &Engine,
    values: &Tensor,
    widths: [usize; 2],
    axis: usize,
) -> Result<Tensor> {
    let nan = Number::Float(f64::NAN).weak();
    pad(
        engine,
        "pad",
        &able_to_hold_nan(values),
        widths,
        axis as i64,
        Padding::Constant(Some(&nan)),
    )
}

impl Array {
    /// `np.pad` on one axis. `subject` begins the messages about a value that does not fit.
    pub fn padded(
        &self,
        engine: &Engine,
        subject: &str,
        widths: [usize; 2],
        axis: usize,
        padding: Padding,
    ) -> Result<Self> {
        let padded = pad(engine, subject, &self.tensor, widths, axis as i64, padding)?;
        let origin = match widths {
            [0, 0] => AxisOrigin::same(axis),
            [before, _] => AxisOrigin::Resampled {
                axis,
                first: -(before as f64),
                step: 1.0,
            },
        };
        let rule = Rule::unchanged(padded.rank()).with(axis, origin);
        self.followed_by(engine, &rule, Effect::Preserves, padded)
    }

    /// The values moved along an axis while the coordinates stay. `fill`, or else NaN, comes in.
    pub fn shifted(
        &self,
        engine: &Engine,
        subject: &str,
        axis: usize,
        by: i64,
        fill: Option<&Value>,
    ) -> Result<Self> {
        let shift = |values: &Tensor, axis: usize, fill: Option<&Value>| {
            let len = values.shape()[axis];
            let gap = len.min(by.unsigned_abs() as usize);
            let (kept, widths) = if by > 0 {
                (0..len - gap, [gap, 0])
            } else {
                (gap..len, [0, gap])
            };
            let (kept, padding) = (values.narrowed(axis, kept), Padding::Constant(fill));
            match fill {
                Some(_) => pad(engine, subject, &kept, widths, axis as i64, padding),
                None => padded_with_nan(engine, &kept, widths, axis),
            }
        };
        let no_byte = Number::Int(0).weak();
        self.with_values(engine, Effect::Preserves, shift(&self.tensor, axis, fill)?)?
            .with_strings_moved(axis, |bytes, axis| shift(bytes, axis, Some(&no_byte)))
    }

    /// The array after a `movement` along an axis of the variables of strings that go with it. They are
    /// data, and so move where the coordinates stay.
    fn with_strings_moved(
        mut self,
        axis: usize,
        movement: impl Fn(&Tensor, usize) -> Result<Tensor>,
    ) -> Result<Self> {
        let Some(name) = self.labels().axis(axis).cloned() else {
            return Ok(self);
        };
        for Coordinate { role, array, .. } in &mut self.labels_mut().coordinates {
            if let (Role::Strings, Some(own_axis)) = (role, array.labels().position(&name)) {
                array.tensor = movement(&array.tensor, own_axis)?;
            }
        }
        Ok(self)
    }

    /// `np.roll` on one axis, of the coordinates too if `rolls_coordinates`.
    pub fn rolled(
        &self,
        engine: &Engine,
        axis: usize,
        by: i64,
        rolls_coordinates: bool,
    ) -> Result<Self> {
        let rule = |shape: &[usize]| {
            let unchanged = Rule::unchanged(shape.len());
            let indices = shape::roll(&positions(shape[axis])?, by, 0)?;
            Ok(if rolls_coordinates {
                unchanged.with(axis, AxisOrigin::Listed { axis, indices })
            } else {
                unchanged
            })
        };
        let roll = |values: &Tensor, axis: usize| shape::roll(values, by, axis as i64);
        let rolled = self.moved(engine, |values| roll(values, axis), rule)?;
        match rolls_coordinates {
            true => Ok(rolled),
            false => rolled.with_strings_moved(axis, roll),
        }
    }

    /// `np.diff`, taken once. Each difference lies where the later of its two elements does, or with
    /// `first` of 0 the earlier.
    pub fn differences(&self, engine: &Engine, axis: usize, first: usize) -> Result<Self> {
        let result = differences(engine, &self.tensor, axis as i64)?;
        let first = if result.shape()[axis] == 0 { 0 } else { first };
        let rule = Rule::unchanged(result.rank()).with(
            axis,
            AxisOrigin::Stepped {
                axis,
                first,
                step: 1,
            },
        );
        self.followed_by(engine, &rule, Effect::Computes, result)
    }
}

impl Rolling {
    /// A statistic of each window, without the missing values. `ddof` is for a variance.
    pub fn reduce(
        &self,
        engine: &Engine,
        subject: &str,
        array: &Array,
        statistic: Statistic,
        ddof: f64,
    ) -> Result<Array> {
        let (rank, mut values) = (array.tensor.rank(), array.tensor.clone());
        for &(axis, size) in &self.windows {
            if size == 0 {
                fail!("a window must have a length of 1 or more");
            }
            let before = if self.is_centred { size / 2 } else { size - 1 };
            values = padded_with_nan(engine, &values, [before, size - 1 - before], axis)?;
        }
        for &(axis, size) in &self.windows {
            values = view::windows(&values, size, axis as i64, 1)?;
        }
        let inner = Dims::from_iter(rank..values.rank());
        let reducer = SetReducer {
            engine,
            subject,
            sets: Sets::Along(&inner),
            nans: Nans::Skip,
            ddof,
        };
        let (math, whole) = (
            Formula(engine),
            self.windows.iter().map(|it| it.1).product(),
        );
        let least = self.least_count.unwrap_or(whole);
        // Where a window must be whole, one NaN spoils it, and nothing needs counting.
        let spoils = least == whole && matches!(statistic, Statistic::Of(_));
        let reducer = if spoils {
            SetReducer {
                nans: Nans::Propagate,
                ..reducer
            }
        } else {
            reducer
        };
        let mut result = reducer.statistic(statistic, &values)?;
        if !spoils {
            let has_enough = math.compare(
                reducer.statistic(Statistic::Count, &values)?,
                Comparison::Ge,
                least as i64,
            )?;
            result = math.select(&has_enough, able_to_hold_nan(&result), f64::NAN)?;
        }
        array.reduced_to(
            engine,
            &Rule::unchanged(array.tensor.rank()),
            statistic.effect(),
            result.reshaped(array.tensor.shape()),
        )
    }
}

impl Coarsening {
    /// A statistic of each block, which lies at the mean of the block's coordinates.
    pub fn reduce(
        &self,
        (engine, subject, nans): (&Engine, &str, Nans),
        array: &Array,
        statistic: Statistic,
        ddof: f64,
    ) -> Result<Array> {
        let (blocks, inner) = self.split(engine, array)?;
        let reducer = SetReducer {
            engine,
            subject,
            sets: Sets::Along(&inner),
            nans,
            ddof,
        };
        let result = reducer.statistic(statistic, &blocks)?;
        let centred = |rule: Rule, &(axis, size): &(usize, usize)| {
            let (first, step) = ((size as f64 - 1.0) / 2.0, size as f64);
            rule.with(axis, AxisOrigin::Resampled { axis, first, step })
        };
        let rule = self
            .blocks
            .iter()
            .fold(Rule::unchanged(array.tensor.rank()), centred);
        let result = view::squeeze(&result, Some(&signed(&inner)))?;
        let mut coarse = array.reduced_to(engine, &rule, statistic.effect(), result)?;
        for coordinate in &array.labels().coordinates {
            let own = coordinate.array.labels();
            let on_own_axis = |&(axis, size): &(usize, usize)| {
                Some((own.position(array.labels().axis(axis)?)?, size))
            };
            let blocks = Vec::from_iter(self.blocks.iter().filter_map(on_own_axis));
            let is_known = coarse.labels().coordinate(&coordinate.name).is_some();
            if is_known || own.is_text || coordinate.bounds_of().is_some() {
                continue;
            }
            let mut values = coordinate.array.clone();
            if coordinate.is_time() {
                values.tensor = widen(&values.tensor, DType::F64);
            }
            let mean = Self {
                blocks,
                boundary: self.boundary,
            };
            let array = mean.reduce(
                (engine, subject, Nans::Skip),
                &values,
                Statistic::Of(Reduction::Mean),
                0.0,
            )?;
            coarse.labels_mut().coordinates.push(Coordinate {
                array,
                ..coordinate.clone()
            });
        }
        Ok(coarse)
    }

    /// The values with each coarsened axis split in two, and the axes that run within a block.
    fn split(&self, engine: &Engine, array: &Array) -> Result<(Tensor, Dims)> {
        let (mut values, mut shape, mut inner) = (array.tensor.clone(), Dims::new(), Dims::new());
        for (axis, &len) in array.tensor.shape().iter().enumerate() {
            let Some(&(_, size)) = self.blocks.iter().find(|it| it.0 == axis) else {
                shape.push(len);
                continue;
            };
            values = match (len.checked_rem(size), self.boundary) {
                (None, _) => fail!("a block must have a length of 1 or more"),
                (Some(0), _) => values,
                (Some(rest), Boundary::Trim) => values.narrowed(axis, 0..len - rest),
                (Some(rest), Boundary::Pad) => {
                    padded_with_nan(engine, &values, [0, size - rest], axis)?
                }
                (Some(_), Boundary::Exact) => fail!(
                    "{} has length {len}, which is not made of blocks of {size}; give boundary='trim' or 'pad'",
                    shown(array.labels().axis(axis).map_or("the axis", |it| it))
                ),
            };
            shape.extend([values.shape()[axis] / size, size]);
            inner.push(shape.len() - 1);
        }
        Ok((values.reshaped(&shape), inner))
    }
}
