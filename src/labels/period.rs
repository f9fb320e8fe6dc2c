//! The ways in which times are divided: into parts of the calendar, and into periods that follow
//! each other.

use std::str::FromStr;

use super::array::{Array, Coordinate, Labels};
use super::calendar::{Calendar, DAY, HOUR, Instant, MINUTE, SECOND};
use super::coordinate::mapped_numbers;
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::ops::gather::gather;
use crate::phrases::shown;

/// A part of a date, as in `time.month`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DatePart {
    Year,
    Quarter,
    Season,
    Month,
    Day,
    DayOfYear,
    DayOfWeek,
    DaysInMonth,
    Hour,
    Minute,
    Second,
}

/// Every part of a date, by xarray's name for it.
pub const DATE_PARTS: [(&str, DatePart); 11] = [
    ("year", DatePart::Year),
    ("month", DatePart::Month),
    ("day", DatePart::Day),
    ("hour", DatePart::Hour),
    ("dayofyear", DatePart::DayOfYear),
    ("season", DatePart::Season),
    ("quarter", DatePart::Quarter),
    ("dayofweek", DatePart::DayOfWeek),
    ("days_in_month", DatePart::DaysInMonth),
    ("minute", DatePart::Minute),
    ("second", DatePart::Second),
];

/// In the order of the year, which begins in the first.
const SEASONS: [&str; 4] = ["DJF", "MAM", "JJA", "SON"];
const MONTHS: [&str; 12] = [
    "JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC",
];
/// In the order of [`Calendar::day_of_week`].
const WEEKDAYS: [&str; 7] = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

impl FromStr for DatePart {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = DATE_PARTS.iter().find(|row| row.0 == name);
        let known = || Vec::from_iter(DATE_PARTS.iter().map(|row| row.0)).join(", ");
        Ok(found
            .ok_or_else(|| {
                error!(
                    Missing,
                    "a date has no part '{}'; it has {}",
                    shown(name),
                    known()
                )
            })?
            .1)
    }
}

impl DatePart {
    /// xarray's name for the part, which an axis of groups by it gets too.
    pub fn name(self) -> &'static str {
        DATE_PARTS
            .iter()
            .find(|row| row.1 == self)
            .map_or("", |row| row.0)
    }

    /// A season is given by its place in [`SEASONS`].
    fn of(self, calendar: Calendar, instant: Instant) -> Option<i64> {
        let date = calendar.date(instant);
        let start_of_month = |ahead: i64| calendar.start_of_month(date.month_number() + ahead);
        Some(match self {
            Self::Year => date.year,
            Self::Quarter => (date.month + 2) / 3,
            Self::Season => date.month % 12 / 3,
            Self::Month => date.month,
            Self::Day => date.day,
            Self::DayOfYear => calendar.day_of_year(instant),
            Self::DayOfWeek => calendar.day_of_week(instant)?,
            Self::DaysInMonth => ((start_of_month(1) - start_of_month(0)) / DAY) as i64,
            Self::Hour => (date.time / HOUR) as i64,
            Self::Minute => (date.time % HOUR / MINUTE) as i64,
            Self::Second => (date.time % MINUTE / SECOND) as i64,
        })
    }
}

impl Coordinate {
    /// A part of each date, along the same axes: `int64`, or text for the season.
    pub fn date_part(&self, engine: &Engine, part: DatePart) -> Result<Array> {
        let (units, times) = (self.time_units()?, &self.array.tensor);
        let (name, dtype) = (shown(&self.name), times.dtype());
        let numbers = mapped_numbers(engine, times, DType::I64, &|number| {
            let Some(instant) = units.instant(number, dtype) else {
                fail!(
                    "{name} holds {}, which is no date; 'sel {name}=..' keeps the others",
                    number.text(dtype)
                );
            };
            let lacks_part = || {
                error!(
                    "the {} calendar has no {}",
                    units.calendar.name(),
                    part.name()
                )
            };
            part.of(units.calendar, instant)
                .map(Scalar::Int)
                .ok_or_else(lacks_part)
        })?;
        let labels = Labels {
            axes: self.array.labels().axes.clone(),
            dataset: self.array.labels().dataset.clone(),
            skips_nan: self.array.labels().skips_nan,
            ..Labels::default()
        };
        if part != DatePart::Season {
            return Ok(Array::new(numbers, labels));
        }
        let names = Array::of_strings(&SEASONS, &[SEASONS.len()], Labels::default());
        Ok(Array::of_string_bytes(
            gather(engine, &names.tensor, &numbers, 0)?,
            labels,
        ))
    }
}

/// The length of the periods of `--every` and `resample`, and where they are anchored. It is parsed
/// from pandas' names, such as `6h`, `W-MON`, `2MS` or `QE-NOV`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Period {
    /// So many nanoseconds, counted from the first day's midnight.
    Fixed(Instant),
    /// So many weeks that end with the weekday `last_day`, in which 0 is Monday.
    Weeks { count: i64, last_day: i64 },
    /// `count` months. The month at `edge` is a multiple of `unit` after `anchor`, in which 0 is January.
    Months {
        count: i64,
        unit: i64,
        anchor: i64,
        edge: PeriodEdge,
    },
}

/// The day of a period that is anchored in the calendar, and whose midnight labels the period.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PeriodEdge {
    FirstDay,
    LastDay,
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        use PeriodEdge::{FirstDay, LastDay};
        const JANUARY: i64 = 0;
        const DECEMBER: i64 = 11;
        const SUNDAY: i64 = 6;
        let unknown = || {
            error!(
                "'{}' is no period; write one such as 30min, 6h, 1D, W, MS, ME, QS-DEC or YS, or day, month or year",
                shown(text)
            )
        };
        let word = text.trim().trim_start_matches(|c: char| c.is_ascii_digit());
        let times = match &text.trim()[..text.trim().len() - word.len()] {
            "" => 1,
            digits => digits
                .parse::<u32>()
                .ok()
                .filter(|&it| it > 0)
                .ok_or_else(unknown)?,
        };
        let place_among = |names: &[&str], name: &str| {
            let place = names.iter().position(|it| it.eq_ignore_ascii_case(name));
            place.map(|it| it as i64).ok_or_else(unknown)
        };
        let (word, anchor) = match word.split_once('-') {
            Some((word @ ("QS" | "QE" | "YS" | "YE" | "AS"), month)) => {
                (word, Some(place_among(&MONTHS, month)?))
            }
            Some(("W", weekday)) => ("W", Some(place_among(&WEEKDAYS, weekday)?)),
            _ => (word, None),
        };
        let fixed = |unit: Instant| Self::Fixed(Instant::from(times) * unit);
        let months = |unit: i64, usual_anchor: i64, edge| Self::Months {
            count: i64::from(times) * unit,
            unit,
            anchor: anchor.unwrap_or(usual_anchor),
            edge,
        };
        Ok(match word {
            "us" => fixed(SECOND / 1_000_000),
            "ms" => fixed(SECOND / 1000),
            "s" => fixed(SECOND),
            "min" => fixed(MINUTE),
            "h" | "H" | "hour" => fixed(HOUR),
            "D" | "d" | "day" => fixed(DAY),
            "W" => Self::Weeks {
                count: times.into(),
                last_day: anchor.unwrap_or(SUNDAY),
            },
            "MS" | "month" => months(1, JANUARY, FirstDay),
            "ME" => months(1, DECEMBER, LastDay),
            "QS" => months(3, JANUARY, FirstDay),
            "QE" => months(3, DECEMBER, LastDay),
            "season" => months(3, DECEMBER, FirstDay),
            "YS" | "AS" | "year" => months(12, JANUARY, FirstDay),
            "YE" => months(12, DECEMBER, LastDay),
            _ => return Err(unknown()),
        })
    }
}

/// The periods of one length that follow each other, numbered from the one that holds a first instant.
///
/// As in pandas, period 0 has its anchored day as near to that instant as can be. So from 15 January,
/// `2MS` begins with January and February, but `2ME` with December and January.
#[derive(Debug, Clone, Copy)]
pub struct Periods {
    calendar: Calendar,
    /// Whether `origin` and `length` count months. Otherwise they count nanoseconds.
    is_in_months: bool,
    /// Where period 0 begins: a [`Date::month_number`](super::calendar::Date::month_number), or an instant.
    origin: i128,
    length: i128,
    edge: PeriodEdge,
}

impl Periods {
    /// The periods of which number 0 holds the instant `first`. Fails for weeks in a model's calendar.
    pub fn starting_with(first: Instant, period: Period, calendar: Calendar) -> Result<Self> {
        let (origin, length, edge) = match period {
            Period::Fixed(length) => {
                let origin = first - first.rem_euclid(DAY) % length;
                (origin, length, PeriodEdge::FirstDay)
            }
            Period::Weeks { count, last_day } => {
                let Some(weekday) = calendar.day_of_week(first) else {
                    fail!(
                        "the {} calendar has no weekdays; 7D gives periods of seven days",
                        calendar.name()
                    );
                };
                let days_left = (last_day - weekday).rem_euclid(7) + 1;
                let end = (first.div_euclid(DAY) + Instant::from(days_left)) * DAY;
                let length = Instant::from(7 * count) * DAY;
                (end - length, length, PeriodEdge::LastDay)
            }
            Period::Months {
                count,
                unit,
                anchor,
                edge,
            } => {
                let month = calendar.date(first).month_number();
                let origin = match edge {
                    PeriodEdge::FirstDay => month - (month - anchor).rem_euclid(unit),
                    PeriodEdge::LastDay => month + (anchor - month).rem_euclid(unit) + 1 - count,
                };
                (origin.into(), count.into(), edge)
            }
        };
        Ok(Self {
            calendar,
            is_in_months: matches!(period, Period::Months { .. }),
            origin,
            length,
            edge,
        })
    }

    /// The number of the period that holds an instant.
    pub fn number_of(self, instant: Instant) -> i128 {
        let place = match self.is_in_months {
            true => self.calendar.date(instant).month_number().into(),
            false => instant,
        };
        (place - self.origin).div_euclid(self.length)
    }

    /// The instant that labels the period of this number: its start, or the start of its last day.
    pub fn label_of(self, number: i64) -> Instant {
        match self.edge {
            PeriodEdge::FirstDay => self.start_of(number),
            PeriodEdge::LastDay => self.start_of(number + 1) - DAY,
        }
    }

    fn start_of(self, number: i64) -> Instant {
        let place = self.origin + i128::from(number) * self.length;
        match self.is_in_months {
            true => self.calendar.start_of_month(place as i64),
            false => place,
        }
    }
}
