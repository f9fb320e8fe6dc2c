//! Finding written values on a coordinate.
//!
//! A [`NumberLine`] gives each value of a coordinate a *mark*, a `float64`, whether the values are
//! numbers, times or strings. What the user writes is then an interval: `2020-06` is the seconds of that
//! month, and `10.1` is 10.1 give or take the rounding of the dtype. The coordinate is scanned for the
//! marks in the interval, so it need not be sorted.

use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use super::array::Coordinate;
use super::calendar::{DAY, HOUR, Instant, MINUTE, SECOND};
use super::coordinate::{for_each_number, slack};
use super::request::{Manner, SelectionRules};
use super::time::{Precision, TimeUnits, WrittenDate};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::layout::sorted_order;
use crate::phrases::{shown, some_of};

/// Degrees of longitude around the globe.
const CIRCLE: f64 = 360.0;

/// Positions on an axis, as runs of consecutive ones.
#[derive(Default)]
pub struct PositionRuns(Vec<Range<usize>>);

impl PositionRuns {
    fn push(&mut self, position: usize) {
        match self.0.last_mut() {
            Some(run) if run.end == position => run.end += 1,
            _ => self.0.push(position..position + 1),
        }
    }

    /// The runs, none of them empty, in the order in which they were found.
    pub fn runs(&self) -> &[Range<usize>] {
        &self.0
    }

    /// Every position, in the order in which they were found.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }

    /// The position, if there is exactly one.
    pub fn only(&self) -> Option<usize> {
        match self.runs() {
            [run] if run.len() == 1 => Some(run.start),
            _ => None,
        }
    }
}

/// A longitude that lies in a range once it is taken around the globe.
#[derive(Clone, Copy)]
pub struct WrappedLongitude {
    pub position: usize,
    /// The multiple of 360 that is added to the longitude.
    pub shift: f64,
    /// The longitude with that shift.
    mark: f64,
}

/// Whether a written value stands for one place, or for a whole period.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueSpan {
    Point,
    Period,
}

/// What marks count.
enum MarkUnits {
    /// The coordinate's own units, from this integer on. Floats have the origin 0.
    Numbers { origin: i128 },
    /// Seconds from this instant on.
    Times { units: TimeUnits, origin: Instant },
    /// Places in this list, which is the coordinate's.
    Strings(Vec<String>),
}

/// The values of one coordinate of one axis, as marks that can be compared with what a user writes.
pub struct NumberLine<'a> {
    engine: &'a Engine,
    coordinate: &'a Coordinate,
    manner: Manner,
    counts: MarkUnits,
    /// The largest magnitude of the values, and the least distance between two neighbours.
    magnitude: f64,
    spacing: f64,
    is_descending: bool,
    /// Whether the values never rise, or never fall.
    is_sorted: bool,
    /// The last part that a date needs to spell every time, from the day to the second.
    resolution: Precision,
}

impl Coordinate {
    /// How each value of a coordinate of one axis compares with the next, ties apart. `None` unless they
    /// are sorted. Strings count as sorted in the order that they have.
    pub(super) fn direction(&self, engine: &Engine) -> Result<Option<Ordering>> {
        let manner = Manner {
            takes_nearest: false,
            dialect: SelectionRules::Xarray,
        };
        let line = NumberLine::of(engine, self, manner)?;
        Ok(line.is_sorted.then_some(match line.is_descending {
            true => Ordering::Greater,
            false => Ordering::Less,
        }))
    }
}

impl<'a> NumberLine<'a> {
    /// Reads the coordinate once, for its direction and its spacing.
    pub fn of(engine: &'a Engine, coordinate: &'a Coordinate, manner: Manner) -> Result<Self> {
        let values = &coordinate.array.tensor;
        let first = match coordinate.array.labels().is_text {
            true => None,
            false => values
                .narrowed(0, 0..values.count().min(1))
                .scalars(engine)?
                .pop(),
        };
        let counts = match coordinate.time_units() {
            _ if coordinate.array.labels().is_text => {
                MarkUnits::Strings(coordinate.array.strings(engine)?)
            }
            Ok(units) => {
                let origin = first.and_then(|it| units.instant(it, values.dtype()));
                MarkUnits::Times {
                    units,
                    origin: origin.unwrap_or(0).div_euclid(DAY) * DAY,
                }
            }
            // Integers too large for a `float64` are told apart by their distance from the first.
            Err(_) => MarkUnits::Numbers {
                origin: first
                    .and_then(Scalar::integer)
                    .filter(|it| it.abs() > 1 << 53)
                    .unwrap_or(0),
            },
        };
        let mut line = Self {
            engine,
            coordinate,
            manner,
            counts,
            magnitude: 0.0,
            spacing: 0.0,
            is_descending: false,
            is_sorted: true,
            resolution: Precision::Day,
        };
        let (mut magnitude, mut spacing, mut resolution) = (0f64, f64::INFINITY, Precision::Day);
        // Most steps tell which way the axis runs, though a longitude may jump at the date line.
        let (mut previous, mut rises, mut falls) = (f64::NAN, 0usize, 0usize);
        line.scan(&mut |_, mark| {
            let step = mark - std::mem::replace(&mut previous, mark);
            if step.abs() > 0.0 {
                spacing = spacing.min(step.abs());
                *(if step > 0.0 { &mut rises } else { &mut falls }) += 1;
            }
            magnitude = magnitude.max(mark.abs());
            resolution = resolution.max(precision_of(mark));
        })?;
        (line.magnitude, line.spacing, line.resolution) = (magnitude, spacing, resolution);
        (line.is_descending, line.is_sorted) = (falls > rises, rises == 0 || falls == 0);
        Ok(line)
    }

    /// How far from a mark a value of the coordinate may be by rounding alone.
    fn slack(&self, mark: f64) -> f64 {
        match self.counts {
            MarkUnits::Numbers { .. } => {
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

    /// Where a number of the coordinate lies on the line. NaN for one that is missing.
    fn mark(&self, number: Scalar, dtype: DType) -> f64 {
        match self.counts {
            MarkUnits::Times { units, origin } => units
                .instant(number, dtype)
                .map_or(f64::NAN, |it| seconds(it - origin)),
            MarkUnits::Numbers { origin } => number
                .integer()
                .map_or(number.real() - origin as f64, |it| (it - origin) as f64),
            MarkUnits::Strings(_) => f64::NAN,
        }
    }

    /// Calls `visit` with each position that has a value, and where that lies on the line.
    fn scan(&self, visit: &mut (dyn FnMut(usize, f64) + Send)) -> Result<()> {
        if let MarkUnits::Strings(strings) = &self.counts {
            (0..strings.len()).for_each(|position| visit(position, position as f64));
            return Ok(());
        }
        let values = &self.coordinate.array.tensor;
        for_each_number(self.engine, values, &mut |position, number| {
            let mark = self.mark(number, values.dtype());
            if mark.is_finite() {
                visit(position, mark);
            }
            Ok(())
        })
    }

    /// The interval that a written value stands for.
    fn locate(&self, text: &str) -> Result<(RangeInclusive<f64>, ValueSpan)> {
        let name = shown(&self.coordinate.name);
        let point = |mark: f64| {
            Ok((
                mark - self.slack(mark)..=mark + self.slack(mark),
                ValueSpan::Point,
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
        match (&self.counts, date, number) {
            (MarkUnits::Strings(strings), ..) => match strings.iter().position(|it| it == text) {
                Some(position) => point(position as f64),
                None => fail!(
                    Missing,
                    "{name} has no '{}'; it has {}",
                    shown(text),
                    some_of(strings)
                ),
            },
            (&MarkUnits::Times { units, origin }, Some(date), _) => {
                let period = date
                    .period(units.calendar)
                    .map_err(|why| why.about(&name))?;
                let is_point = date.precision
                    >= match self.manner.dialect {
                        SelectionRules::Command => Precision::Hour,
                        SelectionRules::Xarray => self.resolution,
                    };
                let [start, end] = [period.start, period.end].map(|it| seconds(it - origin));
                Ok((
                    start..=end.next_down().max(start),
                    if is_point {
                        ValueSpan::Point
                    } else {
                        ValueSpan::Period
                    },
                ))
            }
            (_, _, Some(number)) if number.is_finite() => point(self.mark(number, DType::F64)),
            (_, Some(_), _) => Err(self
                .coordinate
                .time_units()
                .expect_err("its marks would be of times")),
            (MarkUnits::Times { .. }, ..) => {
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

    /// The positions that have a written value. Fails if there are none, and shows the nearest value.
    pub fn find(&self, text: &str) -> Result<(PositionRuns, ValueSpan)> {
        let widest = match self.manner.dialect {
            SelectionRules::Xarray if self.manner.takes_nearest => ValueSpan::Point,
            _ => ValueSpan::Period,
        };
        self.find_up_to(text, widest)
    }

    /// The positions of each written value in turn. To xarray, a date in a list is one instant.
    pub fn find_each(&self, texts: &[String]) -> Result<PositionRuns> {
        let widest = match self.manner.dialect {
            SelectionRules::Command => ValueSpan::Period,
            SelectionRules::Xarray => ValueSpan::Point,
        };
        let mut all = PositionRuns::default();
        for text in texts {
            let (found, _) = self.find_up_to(text, widest)?;
            found.iter().for_each(|position| all.push(position));
        }
        Ok(all)
    }

    /// With `widest` a point, a date stands only for the start of its period.
    fn find_up_to(&self, text: &str, widest: ValueSpan) -> Result<(PositionRuns, ValueSpan)> {
        let (interval, span) = self.locate(text)?;
        let mut found = PositionRuns::default();
        if let MarkUnits::Strings(strings) = &self.counts {
            (0..strings.len())
                .filter(|&at| strings[at] == text)
                .for_each(|at| found.push(at));
            return Ok((found, span));
        }
        if [span, widest] == [ValueSpan::Period; 2] {
            let found = self.within(&interval)?;
            if !found.runs().is_empty() {
                return Ok((found, span));
            }
            if !self.manner.takes_nearest {
                return Err(self.absence(text, &interval)?);
            }
        }
        let middle = interval.start().midpoint(*interval.end());
        let wanted = match (&self.counts, self.coordinate.array.tensor.dtype()) {
            // As in xarray, so that a value between two goes the same way.
            (MarkUnits::Numbers { .. }, DType::F32) if (middle as f32).is_finite() => {
                f64::from(middle as f32)
            }
            (MarkUnits::Numbers { .. }, _) => middle,
            _ => *interval.start(),
        };
        let slack = self.slack(if self.wraps() {
            wanted.abs().max(wanted.rem_euclid(CIRCLE))
        } else {
            wanted
        });
        let nearest = self.nearest(&(wanted..=wanted))?;
        match nearest.filter(|it| it.distance <= slack || self.manner.takes_nearest) {
            Some(Nearest { mark, .. }) => Ok((self.within(&(mark..=mark))?, ValueSpan::Point)),
            None => Err(self.absence(text, &(wanted..=wanted))?),
        }
    }

    /// The marks between two written ends, both included. An end that is `None` is open.
    pub fn interval(&self, low: Option<&str>, high: Option<&str>) -> Result<RangeInclusive<f64>> {
        let name = shown(&self.coordinate.name);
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
            SelectionRules::Xarray
                if !self.is_sorted && matches!(self.counts, MarkUnits::Numbers { .. }) =>
            {
                fail!(
                    "{name} is not sorted, so what lies between two values is in doubt; sortby('{name}') first"
                )
            }
            SelectionRules::Xarray if self.is_descending => std::mem::swap(&mut low, &mut high),
            _ => {}
        }
        let interval = low.map_or(f64::NEG_INFINITY, |it| *it.start())
            ..=high.map_or(f64::INFINITY, |it| *it.end());
        if interval.is_empty() {
            fail!(
                "the slice runs against {name}, so it is empty; give its ends in the other order"
            );
        }
        Ok(interval)
    }

    /// The positions whose marks lie in an interval. Fails if there are none, and quotes it as `written`.
    pub fn some_within(
        &self,
        written: &str,
        interval: &RangeInclusive<f64>,
    ) -> Result<PositionRuns> {
        let found = self.within(interval)?;
        match found.runs().is_empty() {
            true => Err(self.absence(written, interval)?),
            false => Ok(found),
        }
    }

    fn within(&self, interval: &RangeInclusive<f64>) -> Result<PositionRuns> {
        let mut positions = PositionRuns::default();
        self.scan(&mut |position, mark| {
            if interval.contains(&mark) {
                positions.push(position);
            }
        })?;
        Ok(positions)
    }

    /// The longitudes in an interval, in the direction of the axis. `None` unless the interval holds some
    /// of them only once they are taken around the globe.
    pub fn around_the_globe(
        &self,
        interval: &RangeInclusive<f64>,
    ) -> Result<Option<Vec<WrappedLongitude>>> {
        if !self.wraps() || !(interval.end() - interval.start()).is_finite() {
            return Ok(None);
        }
        let mut found = Vec::new();
        self.scan(&mut |position, mark| {
            let shift = match interval.contains(&mark) {
                true => 0.0,
                false => ((interval.start() - mark) / CIRCLE).ceil() * CIRCLE,
            };
            let mark = mark + shift;
            if interval.contains(&mark) {
                found.push(WrappedLongitude {
                    position,
                    shift,
                    mark,
                });
            }
        })?;
        let order = sorted_order(found.len(), &|a, b| {
            let (a, b) = (found[a], found[b]);
            let by_shift = a.shift.abs().total_cmp(&b.shift.abs());
            a.mark.total_cmp(&b.mark).then(by_shift)
        });
        let mut found = Vec::from_iter(order.into_iter().map(|at| found[at]));
        // A grid may have both 0 and 360.
        found.dedup_by(|later, earlier| {
            later.mark - earlier.mark <= 2.0 * self.slack(CIRCLE) && later.shift != earlier.shift
        });
        if self.is_descending {
            found.reverse();
        }
        Ok(found.iter().any(|it| it.shift != 0.0).then_some(found))
    }

    /// The value that is nearest to an interval. Of two as near it is the greater, as in pandas.
    fn nearest(&self, interval: &RangeInclusive<f64>) -> Result<Option<Nearest>> {
        let (wraps, mut best) = (self.wraps(), None::<Nearest>);
        self.scan(&mut |position, mark| {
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

/// The last part that a date needs for a time that is so many seconds from a midnight.
fn precision_of(mark: f64) -> Precision {
    let parts = [
        (DAY, Precision::Day),
        (HOUR, Precision::Hour),
        (MINUTE, Precision::Minute),
    ];
    let whole = parts.iter().find(|it| mark % seconds(it.0) == 0.0);
    whole.map_or(Precision::Second, |it| it.1)
}

fn seconds(nanos: Instant) -> f64 {
    nanos.div_euclid(SECOND) as f64 + nanos.rem_euclid(SECOND) as f64 / SECOND as f64
}
