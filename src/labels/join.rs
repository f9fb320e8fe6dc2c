//! `concat` and `stack` with labels.
//!
//! The parts' axes are matched by name. Coordinates along the joined axis are joined too, times in
//! the first part's units, and all others must agree.

use std::cmp::Ordering;

use super::align::{check_same, check_units, other_projection};
use super::array::{Array, Coordinate, Labels, Name, Packed, Role};
use super::attributes::SAMPLE_RATE;
use super::axes::{Axis, Scope};
use super::compare::{
    CoordinateMismatch, are_same_number, first_mismatch, order_like, projection_mismatch, rebased,
};
use super::geometry::{Geometry, spatial_length};
use super::rule::{AxisOrigin, Effect, Rule};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::layout::resolve_axis;
use crate::ops::join::{Join, Joiner};
use crate::phrases::{listed, shown};

/// Joins labelled arrays that arrive one at a time, and checks that their labels agree.
pub struct ArrayJoiner<'a> {
    engine: &'a Engine,
    how: Join,
    axis: Axis,
    started: Option<Started<'a>>,
}

/// A join that has its first part.
struct Started<'a> {
    first: Array,
    /// The first part's name, for messages.
    name: String,
    /// The joined axis, in the result.
    position: usize,
    values: Joiner<'a>,
    /// How all the parts so far are packed, if alike. `values` is then given their stored numbers.
    packed: Option<Packed>,
    /// The coordinates along the joined axis that every part so far has had.
    along: Vec<CoordinateJoiner<'a>>,
    /// The first part's other coordinates, but for single values that another part does not share.
    fixed: Vec<Coordinate>,
    skips_nan: bool,
    /// Whether every part so far has had the geometry of the first.
    has_one_geometry: bool,
    /// Whether every part so far has had the units of the first, and its rate of samples.
    has_one_quantity: bool,
    /// Whether every part so far has come from the dataset of the first.
    has_one_dataset: bool,
}

/// The parts of one coordinate.
struct CoordinateJoiner<'a> {
    first: Coordinate,
    parts: CoordinateParts<'a>,
    /// Whether it is a single value that every part so far has had, which then stays one.
    is_constant: bool,
}

enum CoordinateParts<'a> {
    Numbers(Box<Joiner<'a>>),
    /// Of a coordinate of one axis, or of a single value that `stack` makes one.
    Strings(Vec<String>),
}

impl<'a> ArrayJoiner<'a> {
    /// A joiner without parts. For `stack`, an axis by name is a new first axis.
    pub fn new(engine: &'a Engine, how: Join, axis: Axis) -> Self {
        Self {
            engine,
            how,
            axis,
            started: None,
        }
    }

    /// Whether the values of further parts will be computed as they come.
    pub fn is_collecting(&self) -> bool {
        self.started
            .as_ref()
            .is_some_and(|it| it.values.is_collecting())
    }

    /// Adds a part, which `name` names for messages. `opened_by` is the engine with which it was
    /// loaded: its inputs are closed or taken over.
    pub fn push(
        &mut self,
        name: impl Fn() -> String,
        part: Array,
        opened_by: &Engine,
    ) -> Result<()> {
        self.push_named(&name, part, opened_by)
    }

    /// The body of [`Self::push`], which is compiled once.
    fn push_named(
        &mut self,
        name: &dyn Fn() -> String,
        mut part: Array,
        opened_by: &Engine,
    ) -> Result<()> {
        let started = match &mut self.started {
            Some(started) => {
                part = started.conform(opened_by, self.how, name, part)?;
                started
            }
            None => self.started.insert(Started::new(
                self.engine,
                self.how,
                &self.axis,
                name(),
                &part,
            )?),
        };
        let mut along = Vec::new();
        for mut joiner in std::mem::take(&mut started.along) {
            if joiner.push(opened_by, [&started.name, &name()], [&started.first, &part])? {
                along.push(joiner);
            }
        }
        started.along = along;
        let own = part.labels().encoding.packed.as_ref();
        let values = match started.packed.take() {
            Some(packed) if let Some(own) = own.filter(|own| own.is_like(&packed)) => {
                started.packed = Some(packed);
                own.stored.clone().into()
            }
            Some(packed) => {
                started
                    .values
                    .convert_parts(|stored| packed.packing.decode(stored))?;
                part.plain()
            }
            None => part.plain(),
        };
        started.values.push(name, values, opened_by)
    }

    /// The joined array, or `None` if there were no parts.
    pub fn finish(self) -> Result<Option<Array>> {
        let Some(started) = self.started else {
            return Ok(None);
        };
        let Started {
            mut first,
            position,
            packed,
            ..
        } = started;
        let joined = started.values.finish()?.expect("it has had a part");
        let new_name = match (self.how, &self.axis) {
            (Join::Stack, Axis::Name(name)) => Some(name.clone()),
            _ => None,
        };
        if !first.is_labelled() && new_name.is_none() {
            return Ok(Some(joined.into()));
        }
        let mut rule = Rule::unchanged(first.tensor.rank());
        match self.how {
            Join::Concat => rule.axes[position] = AxisOrigin::Renewed(position),
            Join::Stack => rule.axes.insert(position, AxisOrigin::New(new_name)),
        }
        let labels = first.labels_mut();
        labels.coordinates = started.fixed;
        labels.geometry.take_if(|_| !started.has_one_geometry);
        // Runs that are joined in time go on at the pace that they share.
        let is_time = |geometry: &Geometry| {
            let step = labels
                .axis(position)
                .and_then(|axis| geometry.maps[0].step(axis));
            matches!(self.how, Join::Concat) && step.is_some_and(|it| spatial_length(it) == 0.0)
        };
        let paced = labels.geometry.clone().filter(is_time);
        let mut labels = first
            .followed_by(self.engine, &rule, Effect::Preserves, joined.clone())?
            .labels()
            .clone();
        labels.skips_nan = started.skips_nan;
        labels.geometry = paced.or(labels.geometry);
        if !started.has_one_quantity {
            labels.attributes = Default::default();
        }
        let axis = labels.axis(position).cloned();
        for joiner in started.along {
            labels
                .coordinates
                .push(joiner.finish(self.how, axis.as_ref())?);
        }
        let present = Vec::from_iter(labels.coordinates.iter().map(|it| it.name.clone()));
        labels.coordinates.retain(|it| {
            it.bounds_of()
                .is_none_or(|owner| present.iter().any(|it| **it == *owner))
        });
        if self.how == Join::Concat
            && !started.has_one_dataset
            && let Some(joined_along) = labels.coordinate_of_axis(position)
        {
            note_times_out_of_order(self.engine, joined_along)?;
        }
        Ok(Some(Array::of_moved(joined, packed.as_ref(), labels)))
    }
}

impl<'a> Started<'a> {
    fn new(
        engine: &'a Engine,
        how: Join,
        axis: &Axis,
        name: String,
        first: &Array,
    ) -> Result<Self> {
        let (labels, rank) = (first.labels(), first.tensor.rank());
        let position = match (how, axis) {
            (Join::Concat, &Axis::Number(number)) => resolve_axis(number, rank)?,
            (Join::Stack, &Axis::Number(number)) => resolve_axis(number, rank + 1)?,
            (Join::Concat, Axis::Name(axis)) => labels
                .position(axis)
                .ok_or_else(|| Scope::default().unknown_axis(first, axis).about(&name))?,
            (Join::Stack, Axis::Name(axis)) if labels.position(axis).is_some() => {
                fail!(
                    "{name} has an axis {} already; 'concat' joins along it",
                    shown(axis)
                )
            }
            (Join::Stack, Axis::Name(_)) => 0,
        };
        let joined_name = match (how, axis) {
            (Join::Concat, _) => labels.axis(position),
            (Join::Stack, Axis::Name(axis)) => Some(axis),
            (Join::Stack, _) => None,
        };
        let (mut along, mut fixed) = (Vec::new(), Vec::new());
        for coordinate in &labels.coordinates {
            // Single values that differ between the parts make a coordinate along a new axis.
            let is_single =
                coordinate.array.shape().is_empty() && coordinate.role != Role::GridMapping;
            let place = joined_name.and_then(|axis| match how {
                Join::Concat => coordinate.array.labels().position(axis),
                Join::Stack => (is_single || coordinate.bounds_of() == Some(axis)).then_some(0),
            });
            let parts = match place {
                None => {
                    fixed.push(coordinate.clone());
                    continue;
                }
                Some(_)
                    if coordinate.array.labels().is_text && coordinate.array.shape().len() > 1 =>
                {
                    continue;
                }
                Some(_) if coordinate.array.labels().is_text => {
                    CoordinateParts::Strings(Vec::new())
                }
                Some(place) => {
                    CoordinateParts::Numbers(Joiner::new(engine, how, place as i64).into())
                }
            };
            along.push(CoordinateJoiner {
                first: coordinate.clone(),
                parts,
                is_constant: is_single && joined_name != Some(&coordinate.name),
            });
        }
        Ok(Self {
            first: first.clone(),
            name,
            position,
            values: Joiner::new(engine, how, position as i64),
            packed: labels.encoding.packed.clone(),
            along,
            fixed,
            skips_nan: labels.skips_nan,
            has_one_geometry: true,
            has_one_quantity: true,
            has_one_dataset: true,
        })
    }

    /// A later part with its axes in the order of the first, once its labels are found to agree.
    fn conform(
        &mut self,
        engine: &Engine,
        how: Join,
        name: &dyn Fn() -> String,
        part: Array,
    ) -> Result<Array> {
        let (first, own) = (&self.first, self.first.labels());
        let part = part.with_times_like(engine, first)?;
        self.skips_nan |= part.labels().skips_nan;
        self.has_one_dataset &= own.dataset == part.labels().dataset;
        self.has_one_geometry &= match (&own.geometry, &part.labels().geometry) {
            (Some(own), Some(other)) => {
                own.frame == other.frame
                    && own
                        .difference(other, |axis| first.length(axis).unwrap_or(1))
                        .is_none()
            }
            (own, other) => own == other,
        };
        self.has_one_quantity &= !part.is_labelled()
            || (own.attributes.units() == part.labels().attributes.units()
                && own.attributes.get(SAMPLE_RATE) == part.labels().attributes.get(SAMPLE_RATE));
        if !first.is_matched_by_name() || !part.is_matched_by_name() {
            // Parts that are paired by position may lie elsewhere, or show other bands. Then the first
            // one's coordinates go.
            for fixed in std::mem::take(&mut self.fixed) {
                let still_holds = match part.labels().coordinate(&fixed.name) {
                    Some(other) => {
                        self.has_one_geometry && fixed.mismatch(engine, other)?.is_none()
                    }
                    None => true,
                };
                self.fixed.extend(still_holds.then_some(fixed));
            }
            return Ok(part);
        }
        let Some(order) = order_like(&part, first) else {
            let [axes, first_axes] = [part.labels(), own]
                .map(|it| listed(&Vec::from_iter(it.names().map(|it| shown(it)))));
            fail!(
                "{} has the axes {axes}, but {} has {first_axes}; 'rename' one, or join by position with --no-labels",
                name(),
                self.name
            );
        };
        if let (Some(units), Some(other)) =
            (own.attributes.units(), part.labels().attributes.units())
            && units != other
            && own.dataset != part.labels().dataset
        {
            let [units, other] = [&*units, &*other].map(shown);
            fail!(
                "{} is in {other}, but {} in {units}; convert one, and say so with --metadata NAME:units={units}",
                name(),
                self.name
            );
        }
        let (name, mut shared) = (name(), Vec::new());
        let (files, are_apart) = ([&*self.name, &name], own.dataset != part.labels().dataset);
        if let Some(mismatch) = projection_mismatch(own, part.labels()) {
            return Err(other_projection(files, &mismatch));
        }
        if how == Join::Concat
            && are_apart
            && let Some(axis) = own.axis(self.position)
        {
            for lone in lone_coordinates([own, part.labels()], axis) {
                let label = shown(&lone.name);
                if lone.role == Role::Position {
                    fail!(
                        "only one of {} and {name} has a coordinate {label}; to join without it, give the whole files and --exclude {label}",
                        self.name
                    );
                }
                engine.note(format!(
                    "not every input has {label}, so the result has none"
                ));
            }
        }
        for coordinate in std::mem::take(&mut self.fixed) {
            let other = part
                .labels()
                .coordinate(&coordinate.name)
                .filter(|_| coordinate.role != Role::GridMapping);
            let (Some(other), mine) = (
                other.map(|it| part.labels().with_units(it)),
                own.with_units(&coordinate),
            ) else {
                shared.push(coordinate);
                continue;
            };
            let is_single = coordinate.array.shape().is_empty();
            let is_along_time = coordinate
                .array
                .labels()
                .names()
                .any(|axis| first.is_time_axis(axis));
            if coordinate.role == Role::Position
                && !is_single
                && !(how == Join::Stack && is_along_time)
            {
                check_same(engine, [&mine, &other], files)?;
            } else if let Some(CoordinateMismatch { first, second, .. }) =
                mine.mismatch(engine, &other)?
            {
                let label = shown(&coordinate.name);
                match how {
                    _ if !are_apart || coordinate.bounds_of().is_some() => {}
                    Join::Stack => engine.note(format!(
                        "the inputs differ in {label}, so the result has none"
                    )),
                    Join::Concat => fail!(
                        "{label} lacks the joined axis, and is {first} in {}, but {second} in {name}; --exclude {label} leaves it out",
                        self.name
                    ),
                }
                continue;
            }
            shared.push(coordinate);
        }
        self.fixed = shared;
        part.permuted(engine, &order)
    }
}

impl CoordinateJoiner<'_> {
    /// Adds this coordinate of a part. False if the part has none that fits.
    fn push(
        &mut self,
        engine: &Engine,
        [first_name, name]: [&str; 2],
        [first, part]: [&Array; 2],
    ) -> Result<bool> {
        let Some(own) = part.labels().coordinate(&self.first.name) else {
            return Ok(false);
        };
        let Some(order) = order_like(&own.array, &self.first.array) else {
            return Ok(false);
        };
        self.is_constant = self.is_constant && self.first.mismatch(engine, own)?.is_none();
        let joiner = match (&mut self.parts, own.array.labels().is_text) {
            (CoordinateParts::Numbers(joiner), false) => joiner,
            (CoordinateParts::Strings(strings), true) => {
                strings.extend(own.array.strings(engine)?);
                return Ok(true);
            }
            _ => return Ok(false),
        };
        let (values, coordinate) = (own.array.tensor.permuted(&order), shown(&own.name));
        let values = match (
            first.labels().with_units(&self.first).time_units().ok(),
            part.labels().with_units(own).time_units().ok(),
        ) {
            (Some(to), Some(from)) if !to.calendar.agrees_with(from.calendar) => fail!(
                "{name} has the calendar {}, but {first_name} has {}, so their times cannot be joined; --no-labels joins plain numbers",
                from.calendar.name(),
                to.calendar.name()
            ),
            (Some(to), Some(from)) if to != from => rebased(engine, &values, from, to)?,
            (Some(_), Some(_)) => values.collected(engine)?,
            (None, None) => {
                check_units([&self.first, own], [first_name, name])?;
                values.collected(engine)?
            }
            _ => fail!(
                "{coordinate} holds dates in only one of {first_name} and {name}; give the other its units with --metadata {coordinate}:units=UNITS"
            ),
        };
        joiner.push(
            &|| format!("{coordinate} of {name}"),
            values.into(),
            &engine.scoped(),
        )?;
        Ok(true)
    }

    fn finish(self, how: Join, axis: Option<&Name>) -> Result<Coordinate> {
        if self.is_constant {
            return Ok(self.first);
        }
        let mut labels = self.first.array.labels().clone();
        labels.encoding = Default::default();
        labels.attributes.remove(&["actual_range"]);
        if how == Join::Stack {
            labels.axes.insert(0, axis.cloned());
        }
        let array = match self.parts {
            CoordinateParts::Numbers(joiner) => {
                Array::new(joiner.finish()?.expect("it has had a part"), labels)
            }
            CoordinateParts::Strings(strings) => {
                Array::of_strings(&strings, &[strings.len()], labels)
            }
        };
        Ok(Coordinate {
            array,
            ..self.first
        })
    }
}

/// The coordinates along an axis that only one of two parts has.
fn lone_coordinates<'a>(parts: [&'a Labels; 2], axis: &str) -> Vec<&'a Coordinate> {
    let is_lone = |it: &&Coordinate| {
        it.has_axis(axis) && parts.iter().any(|part| part.coordinate(&it.name).is_none())
    };
    let all = parts.iter().flat_map(|part| &part.coordinates);
    all.filter(is_lone).collect()
}

/// Tells the user if a coordinate holds times that neither rise nor fall throughout. As in xarray, files
/// are joined in the order given, but a rolling mean or a difference of the result would mislead.
fn note_times_out_of_order(engine: &Engine, times: &Coordinate) -> Result<()> {
    if times.array.labels().is_text || times.time_units().is_err() {
        return Ok(());
    }
    let (mut latest, mut rises) = (None, false);
    let (mut first_fall, mut first_repeat) = (None, None);
    times.for_each_instant(engine, &mut |position, instant| {
        let Some(instant) = instant else { return };
        if let Some((before, earlier)) = latest.replace((position, instant)) {
            match instant.cmp(&earlier) {
                Ordering::Greater => rises = true,
                Ordering::Equal => first_repeat = first_repeat.or(Some(position)),
                Ordering::Less => first_fall = first_fall.or(Some([before, position])),
            }
        }
    })?;
    let name = shown(&times.name);
    let date = |position| times.spelled_at(engine, &[position]);
    if let Some([before, after]) = first_fall.filter(|_| rises) {
        engine.note(format!(
            "{name} goes back from {} to {}, since inputs are joined in the order given; eval \"x.sortby('{name}')\" sorts it",
            date(before)?,
            date(after)?
        ));
    } else if let Some(position) = first_repeat {
        engine.note(format!("the joined {name} has {} twice", date(position)?));
    }
    Ok(())
}

/// The axis along which datasets are joined unless the user names one: the array's axis of time.
pub fn time_axis(array: &Array) -> Option<Axis> {
    let name = array.labels().names().find(|name| array.is_time_axis(name));
    name.filter(|_| array.is_matched_by_name())
        .cloned()
        .map(Axis::Name)
}

/// Whether a variable that lacks the joined axis has the same values in two parts, NaN included.
pub fn are_equal(engine: &Engine, first: &Array, other: &Array) -> Result<bool> {
    let other = match order_like(other, first) {
        Some(order) => other.tensor.permuted(&order),
        None => other.tensor.clone(),
    };
    Ok(other.shape() == first.tensor.shape()
        && first_mismatch(engine, [&first.tensor, &other], &mut are_same_number)?.is_none())
}
