//! Choosing elements by their coordinates.
//!
//! A [`Ruler`] puts the values of a coordinate and what the user asks for on one line of numbers,
//! where each request is an interval. The coordinate is then scanned for the positions that lie in it.

use std::ops::RangeInclusive;
use std::str::FromStr;

use super::array::{Array, Coordinate, Name};
use super::axes::Scope;
use super::calendar::{DAY, Instant, SECOND};
use super::coordinate::{for_each_number, listed_indices, listed_numbers, slack};
use super::rule::Effect;
use super::time::{Precision, TimeUnits, WrittenDate};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::layout::SliceItem;
use crate::ops::cast::widen;
use crate::ops::formula::Formula;
use crate::ops::numeric::positions;
use crate::ops::shape::on_axes;
use crate::phrases::{did_you_mean, shown, some_of};

/// Degrees of longitude around the globe.
const CIRCLE: f64 = 360.0;

/// What is asked of one coordinate. Each value is a number, a date or a string, as it was written.
#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    Value(String),
    List(Vec<String>),
    /// Both ends belong to it, and either may be open.
    Range(Option<String>, Option<String>),
}

/// The requests of `sel`, each with its coordinate's name: `time=2020-06..2020-08,lat=[35,60]`.
#[derive(Debug, Clone)]
pub struct Requests(pub Vec<(Name, Request)>);

/// How requests are understood.
#[derive(Debug, Clone, Copy)]
pub struct Manner {
    /// Whether a value that is not there stands for the nearest one that is.
    pub takes_nearest: bool,
    pub dialect: SelectionRules,
}

/// Whose rules a selection follows, where the command and xarray differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SelectionRules {
    /// That of the `sel` command: a range works whichever way its axis runs, and longitudes wrap.
    Command,
    /// That of xarray's method: a range runs as its axis does, and a day among days drops the axis.
    Xarray,
}

impl FromStr for Requests {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORMS: &str = "write NAME=VALUE, NAME=[A,B] or NAME=LOW..HIGH, with commas between";
        let value = |text: &str| {
            Some(text.trim().trim_matches(['\'', '"']).to_owned()).filter(|it| !it.is_empty())
        };
        let mut is_in_list = false;
        let is_separator = |c: char| {
            is_in_list = (is_in_list || c == '[') && c != ']';
            c == ',' && !is_in_list
        };
        let mut requests: Vec<(Name, Request)> = Vec::new();
        for part in text.split(is_separator).map(str::trim) {
            let malformed = || error!("'{}' is no selection; {FORMS}", shown(part));
            let (name, wanted) = part.split_once('=').ok_or_else(malformed)?;
            let request = if let Some(list) = wanted.trim().strip_prefix('[') {
                let items = list
                    .strip_suffix(']')
                    .ok_or_else(malformed)?
                    .split_terminator(',');
                Request::List(
                    items
                        .map(value)
                        .collect::<Option<_>>()
                        .ok_or_else(malformed)?,
                )
            } else if let Some((low, high)) = wanted.split_once("..") {
                Request::Range(value(low), value(high))
            } else {
                Request::Value(value(wanted).ok_or_else(malformed)?)
            };
            if requests
                .iter()
                .any(|(earlier, _)| **earlier == *name.trim())
            {
                fail!(
                    "{} is named twice; a list is written {0}=[A,B]",
                    shown(name.trim())
                );
            }
            requests.push((name.trim().into(), request));
        }
        Ok(Self(requests))
    }
}

/// The part of an array that the requests choose. A variable without a coordinate passes through
/// its request, if another variable has that coordinate.
pub fn select(
    engine: &Engine,
    scope: &Scope,
    array: &Array,
    requests: &Requests,
    manner: Manner,
) -> Result<Array> {
    let mut selected = array.clone();
    for (name, request) in &requests.0 {
        if !scope.coordinates(array).any(|it| it.name == *name) {
            return Err(unknown_coordinate(scope, array, name));
        }
        if let Some(coordinate) = selected.labels().coordinate(name) {
            selected = select_by(engine, &selected, coordinate, request, manner)?;
        }
    }
    Ok(selected)
}

/// What `x['lat']` and `x['time.month']` stand for. An axis without a coordinate gives its indices.
pub fn coordinate_array(
    engine: &Engine,
    scope: &Scope,
    array: &Array,
    text: &str,
) -> Result<Array> {
    let find = |name: &str| scope.coordinates(array).find(|it| *it.name == *name);
    let dates = text
        .rsplit_once('.')
        .and_then(|(name, part)| Some((find(name)?, part)));
    let coordinate = match (find(text), dates, array.length(text)) {
        (Some(coordinate), ..) => coordinate.clone(),
        (_, Some((dates, part)), _) => {
            Coordinate::new(text.into(), dates.date_part(engine, part.parse()?)?)
        }
        (_, _, Some(len)) => Coordinate::of_axis(&text.into(), positions(len)?, Default::default()),
        _ => return Err(unknown_coordinate(scope, array, text)),
    };
    Ok(array.of_coordinate(&coordinate))
}

/// The error for a name that is no coordinate, which lists those that are.
pub fn unknown_coordinate(scope: &Scope, array: &Array, name: &str) -> Error {
    let mut names = Vec::from_iter(scope.coordinates(array).map(|it| &*it.name));
    names.sort_unstable();
    names.dedup();
    let (shown, advice) = (shown(name), did_you_mean(name, names.iter().copied()));
    match scope.leader(array).labels().position(name) {
        Some(_) => error!(
            Missing,
            "the axis {shown} has no coordinate; slice '{shown}=0:2' picks by position"
        ),
        None if names.is_empty() => error!(
            Missing,
            "there is no coordinate '{shown}', nor any other; slice picks by position"
        ),
        None => error!(
            Missing,
            "there is no coordinate '{shown}'; the coordinates are {}{advice}",
            some_of(&names)
        ),
    }
}

fn select_by(
    engine: &Engine,
    array: &Array,
    coordinate: &Coordinate,
    request: &Request,
    manner: Manner,
) -> Result<Array> {
    let name = shown(&coordinate.name);
    let axis = match coordinate.array.shape().len() {
        1 => coordinate
            .array
            .labels()
            .axis(0)
            .and_then(|axis| array.labels().position(axis)),
        _ => None,
    };
    let Some(axis) = axis else {
        fail!(
            "{name} does not run along one axis, so nothing can be chosen by it; 'where' in eval masks by any coordinate"
        );
    };
    let ruler = Ruler::of(engine, coordinate, manner)?;
    let positions = match request {
        Request::Value(text) => match ruler.find(text, false)? {
            (positions, Extent::Point) if positions.len() == 1 => {
                return array.sliced_on(engine, axis, SliceItem::Index(positions.first() as i64));
            }
            (positions, _) => positions,
        },
        Request::List(texts) => {
            let mut all = Positions::default();
            for text in texts {
                ruler
                    .find(text, true)?
                    .0
                    .iter()
                    .for_each(|position| all.push(position));
            }
            all
        }
        Request::Range(low, high) => {
            let interval = ruler.interval(low.as_deref(), high.as_deref())?;
            if let Some(turned) = ruler.around_the_globe(&interval)? {
                return with_turns(engine, array, axis, &coordinate.name, &turned);
            }
            let written = [low, high]
                .map(|end| end.as_deref().unwrap_or_default())
                .join("..");
            ruler
                .within(&interval)?
                .or_else(|| ruler.absence(&written, &interval))?
        }
    };
    match positions.0[..] {
        [ref run] => array.narrowed(engine, axis, run.clone()),
        _ => array.gathered(engine, &listed_indices(positions.iter()), axis),
    }
}

/// The array at these positions of an axis of longitude, with so many turns added to each longitude.
fn with_turns(
    engine: &Engine,
    array: &Array,
    axis: usize,
    name: &str,
    turned: &[(usize, f64)],
) -> Result<Array> {
    let mut selected =
        array.gathered(engine, &listed_indices(turned.iter().map(|it| it.0)), axis)?;
    let degrees = listed_numbers(
        DType::F64,
        turned.iter().map(|it| Scalar::Float(it.1 * CIRCLE)),
    );
    let axis_name = array.labels().axis(axis).map_or("", |it| it);
    for coordinate in &mut selected.labels_mut().coordinates {
        if *coordinate.name == *name || coordinate.bounds_of() == Some(name) {
            let old = &coordinate.array;
            let along = old.labels().position(axis_name).unwrap_or(0);
            let shifted =
                Formula(engine).add(&old.tensor, on_axes(&degrees, &[along], old.tensor.rank()))?;
            let dtype = old.tensor.dtype();
            let dtype = if dtype.kind() == Kind::Float {
                dtype
            } else {
                dtype.promote(DType::I16)
            };
            coordinate.array =
                old.with_values(engine, Effect::Preserves, widen(&shifted, dtype))?;
        }
    }
    Ok(selected)
}

/// Positions on an axis, as runs of consecutive ones.
#[derive(Default)]
struct Positions(Vec<std::ops::Range<usize>>);

impl Positions {
    fn push(&mut self, position: usize) {
        match self.0.last_mut() {
            Some(run) if run.end == position => run.end += 1,
            _ => self.0.push(position..position + 1),
        }
    }

    fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }

    fn len(&self) -> usize {
        self.0.iter().map(|run| run.len()).sum()
    }

    fn first(&self) -> usize {
        self.0[0].start
    }

    /// These positions, or if there are none, the error that `absence` makes.
    fn or_else(self, absence: impl FnOnce() -> Result<Error>) -> Result<Self> {
        if self.0.is_empty() {
            Err(absence()?)
        } else {
            Ok(self)
        }
    }
}

/// Whether a written value stands for one place, or for a whole period.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Extent {
    Point,
    Period,
}

/// What the numbers on a ruler count.
enum Scale {
    /// The coordinate's own units, from this integer on. Floats have the origin 0.
    Numbers { origin: i128 },
    /// Seconds from this instant on.
    Times { units: TimeUnits, origin: Instant },
    /// Positions in this list, which is the coordinate's.
    Strings(Vec<String>),
}

struct Ruler<'a> {
    engine: &'a Engine,
    coordinate: &'a Coordinate,
    manner: Manner,
    scale: Scale,
    /// The largest magnitude of the values, and the least distance between two neighbours.
    magnitude: f64,
    spacing: f64,
    is_descending: bool,
    /// Whether every time is a midnight.
    has_only_days: bool,
}

impl<'a> Ruler<'a> {
    fn of(engine: &'a Engine, coordinate: &'a Coordinate, manner: Manner) -> Result<Self> {
        let values = &coordinate.array.tensor;
        let first = match coordinate.array.labels().is_text {
            true => None,
            false => values
                .narrowed(0, 0..values.count().min(1))
                .scalars(engine)?
                .pop(),
        };
        let scale = match coordinate.time_units() {
            _ if coordinate.array.labels().is_text => {
                Scale::Strings(coordinate.array.strings(engine)?)
            }
            Ok(units) => {
                let origin = first.and_then(|it| units.instant(it, values.dtype()));
                Scale::Times {
                    units,
                    origin: origin.unwrap_or(0).div_euclid(DAY) * DAY,
                }
            }
            // Integers too large for a `float64` are told apart by their distance from the first.
            Err(_) => Scale::Numbers {
                origin: first
                    .and_then(Scalar::integer)
                    .filter(|it| it.abs() > 1 << 53)
                    .unwrap_or(0),
            },
        };
        let mut ruler = Self {
            engine,
            coordinate,
            manner,
            scale,
            magnitude: 0.0,
            spacing: 0.0,
            is_descending: false,
            has_only_days: false,
        };
        let (mut magnitude, mut spacing, mut has_only_days) = (0f64, f64::INFINITY, true);
        // Most steps tell which way the axis runs, though a longitude may jump at the date line.
        let (mut previous, mut rises) = (f64::NAN, 0.0);
        ruler.scan(|_, mark| {
            let step = mark - std::mem::replace(&mut previous, mark);
            if step.abs() > 0.0 {
                (spacing, rises) = (spacing.min(step.abs()), rises + step.signum());
            }
            magnitude = magnitude.max(mark.abs());
            has_only_days &= mark % (DAY / SECOND) as f64 == 0.0;
        })?;
        (ruler.magnitude, ruler.spacing, ruler.is_descending) = (magnitude, spacing, rises < 0.0);
        ruler.has_only_days = has_only_days;
        Ok(ruler)
    }

    /// How far from a mark a value of the coordinate may be by rounding alone.
    fn slack(&self, mark: f64) -> f64 {
        match self.scale {
            Scale::Numbers { .. } => {
                slack(
                    self.coordinate.array.tensor.dtype(),
                    mark,
                    self.magnitude,
                    self.spacing,
                ) / 2.0
            }
            _ => 0.0,
        }
    }

    /// Where a number of the coordinate lies on the ruler. NaN for one that is missing.
    fn mark(&self, number: Scalar, dtype: DType) -> f64 {
        match self.scale {
            Scale::Times { units, origin } => units
                .instant(number, dtype)
                .map_or(f64::NAN, |it| seconds(it - origin)),
            Scale::Numbers { origin } => number
                .integer()
                .map_or(number.real() - origin as f64, |it| (it - origin) as f64),
            Scale::Strings(_) => f64::NAN,
        }
    }

    /// Calls `visit` with each position that has a value, and where that lies on the ruler.
    fn scan(&self, mut visit: impl FnMut(usize, f64) + Send) -> Result<()> {
        if let Scale::Strings(strings) = &self.scale {
            (0..strings.len()).for_each(|position| visit(position, position as f64));
            return Ok(());
        }
        let values = &self.coordinate.array.tensor;
        for_each_number(self.engine, values, |position, number| {
            let mark = self.mark(number, values.dtype());
            if mark.is_finite() {
                visit(position, mark);
            }
            Ok(())
        })
    }

    /// The interval that a written value stands for.
    fn locate(&self, text: &str) -> Result<(RangeInclusive<f64>, Extent)> {
        let name = shown(&self.coordinate.name);
        let point = |mark: f64| {
            Ok((
                mark - self.slack(mark)..=mark + self.slack(mark),
                Extent::Point,
            ))
        };
        // A bare number of four digits is a year, and any other is in the coordinate's units.
        let number = text
            .parse()
            .map(Scalar::Int)
            .or(text.parse().map(Scalar::Float))
            .ok();
        let is_year = text.len() == 4 && text.bytes().all(|it| it.is_ascii_digit());
        let date = WrittenDate::parse(text).filter(|_| number.is_none() || is_year);
        match (&self.scale, date, number) {
            (Scale::Strings(strings), ..) => match strings.iter().position(|it| it == text) {
                Some(position) => point(position as f64),
                None => fail!(
                    Missing,
                    "{name} has no '{}'; it has {}",
                    shown(text),
                    some_of(strings)
                ),
            },
            (&Scale::Times { units, origin }, Some(date), _) => {
                let period = date
                    .period(units.calendar)
                    .map_err(|why| why.about(&name))?;
                let is_a_day_among_days = self.manner.dialect == SelectionRules::Xarray
                    && date.precision == Precision::Day
                    && self.has_only_days;
                let is_point = date.precision > Precision::Day || is_a_day_among_days;
                let [start, end] = [period.start, period.end].map(|it| seconds(it - origin));
                Ok((
                    start..=end.next_down().max(start),
                    if is_point {
                        Extent::Point
                    } else {
                        Extent::Period
                    },
                ))
            }
            (_, _, Some(number)) if number.is_finite() => point(self.mark(number, DType::F64)),
            (_, Some(_), _) => Err(self
                .coordinate
                .time_units()
                .expect_err("its scale would be of times")),
            (Scale::Times { .. }, ..) => {
                fail!(
                    "{name}: '{}' is no date; write 2020, 2020-06 or 2020-06-01T06:00",
                    shown(text)
                )
            }
            _ => fail!(
                "{name}: '{}' is no number; a range is written LOW..HIGH",
                shown(text)
            ),
        }
    }

    fn wraps(&self) -> bool {
        self.manner.dialect == SelectionRules::Command && self.coordinate.is_longitude()
    }

    /// The positions that have a written value. To xarray, a date that `is_listed` is one instant.
    fn find(&self, text: &str, is_listed: bool) -> Result<(Positions, Extent)> {
        let (interval, extent) = self.locate(text)?;
        let mut found = Positions::default();
        if let Scale::Strings(strings) = &self.scale {
            (0..strings.len())
                .filter(|&at| strings[at] == text)
                .for_each(|at| found.push(at));
            return Ok((found, extent));
        }
        if extent == Extent::Period && !(is_listed && self.manner.dialect == SelectionRules::Xarray)
        {
            let found = self.within(&interval)?;
            if found.len() > 0 || !self.manner.takes_nearest {
                return Ok((found.or_else(|| self.absence(text, &interval))?, extent));
            }
        }
        let wanted = match self.scale {
            Scale::Numbers { .. } => interval.start().midpoint(*interval.end()),
            _ => *interval.start(),
        };
        let slack = self.slack(if self.wraps() {
            wanted.abs().max(wanted.rem_euclid(CIRCLE))
        } else {
            wanted
        });
        let nearest = self.nearest(&(wanted..=wanted))?;
        match nearest.filter(|it| it.distance <= slack || self.manner.takes_nearest) {
            Some(Nearest { mark, .. }) => Ok((self.within(&(mark..=mark))?, Extent::Point)),
            None => Err(self.absence(text, &(wanted..=wanted))?),
        }
    }

    /// The interval between two written ends.
    fn interval(&self, low: Option<&str>, high: Option<&str>) -> Result<RangeInclusive<f64>> {
        let located =
            |end: Option<&str>| end.map(|text| self.locate(text).map(|it| it.0)).transpose();
        let (mut low, mut high): (Option<RangeInclusive<f64>>, _) = (located(low)?, located(high)?);
        let is_reversed = low
            .as_ref()
            .zip(high.as_ref())
            .is_some_and(|(low, high)| low.start() > high.end());
        match self.manner.dialect {
            SelectionRules::Command if is_reversed && self.wraps() => {
                high = high.map(|it| it.start() + CIRCLE..=it.end() + CIRCLE)
            }
            SelectionRules::Command if is_reversed => std::mem::swap(&mut low, &mut high),
            SelectionRules::Xarray if self.is_descending => std::mem::swap(&mut low, &mut high),
            _ => {}
        }
        let interval = low.map_or(f64::NEG_INFINITY, |it| *it.start())
            ..=high.map_or(f64::INFINITY, |it| *it.end());
        if interval.is_empty() {
            let name = shown(&self.coordinate.name);
            fail!(
                "the slice runs against {name}, so it is empty; give its ends in the other order"
            );
        }
        Ok(interval)
    }

    fn within(&self, interval: &RangeInclusive<f64>) -> Result<Positions> {
        let mut positions = Positions::default();
        self.scan(|position, mark| {
            if interval.contains(&mark) {
                positions.push(position);
            }
        })?;
        Ok(positions)
    }

    /// For an interval that holds some longitude only once that is taken around the globe: each
    /// position in it, in the order of the axis, and the turns that bring it there.
    fn around_the_globe(
        &self,
        interval: &RangeInclusive<f64>,
    ) -> Result<Option<Vec<(usize, f64)>>> {
        if !self.wraps() || !(interval.end() - interval.start()).is_finite() {
            return Ok(None);
        }
        let mut found = Vec::new();
        self.scan(|position, mark| {
            let turns = match interval.contains(&mark) {
                true => 0.0,
                false => ((interval.start() - mark) / CIRCLE).ceil(),
            };
            if interval.contains(&(mark + turns * CIRCLE)) {
                found.push((mark + turns * CIRCLE, turns, position));
            }
        })?;
        found.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.abs().total_cmp(&b.1.abs())));
        // A grid may have both 0 and 360.
        found.dedup_by(|later, earlier| {
            later.0 - earlier.0 <= 2.0 * self.slack(CIRCLE) && later.1 != earlier.1
        });
        if self.is_descending {
            found.reverse();
        }
        let is_turned = found.iter().any(|it| it.1 != 0.0);
        Ok(is_turned.then(|| found.iter().map(|it| (it.2, it.1)).collect()))
    }

    /// The value that is nearest to an interval. Of two as near it is the greater, as in pandas.
    fn nearest(&self, interval: &RangeInclusive<f64>) -> Result<Option<Nearest>> {
        let (wraps, mut best) = (self.wraps(), None::<Nearest>);
        self.scan(|position, mark| {
            let direct = (interval.start() - mark)
                .max(mark - interval.end())
                .max(0.0);
            let distance = if wraps {
                (direct % CIRCLE).min(CIRCLE - direct % CIRCLE)
            } else {
                direct
            };
            let rank = |it: &Nearest| (it.distance, it.direct, -it.mark);
            let found = Nearest {
                position,
                mark,
                distance,
                direct,
            };
            if best.as_ref().is_none_or(|best| rank(&found) < rank(best)) {
                best = Some(found);
            }
        })?;
        Ok(best)
    }

    /// The error for a request that finds nothing, which shows the nearest value.
    fn absence(&self, written: &str, interval: &RangeInclusive<f64>) -> Result<Error> {
        let problem = format!("{} has no {}", shown(&self.coordinate.name), shown(written));
        let Some(nearest) = self.nearest(interval)? else {
            return Ok(error!(Missing, "{problem}, nor any other value"));
        };
        let spelled = |position| self.coordinate.spelled_at(self.engine, &[position]);
        let (first, last) = (spelled(0)?, spelled(self.coordinate.array.shape()[0] - 1)?);
        let remedy = match self.manner.dialect {
            _ if written.contains("..") => "",
            SelectionRules::Command => ", which --nearest takes",
            SelectionRules::Xarray => ", which method='nearest' takes",
        };
        let nearest = spelled(nearest.position)?;
        Ok(error!(
            Missing,
            "{problem}; it runs from {first} to {last}, and the nearest is {nearest}{remedy}"
        ))
    }
}

/// A value of a coordinate, as a candidate for the nearest to something.
struct Nearest {
    position: usize,
    mark: f64,
    distance: f64,
    /// The distance without going around the globe.
    direct: f64,
}

fn seconds(nanos: Instant) -> f64 {
    nanos.div_euclid(SECOND) as f64 + nanos.rem_euclid(SECOND) as f64 / SECOND as f64
}
