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
use crate::phrases::{shown, some_of};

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

/// Each by xarray's name.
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
        let numbers = mapped_numbers(engine, times, DType::I64, |number| {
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

/// The length of the periods of `--every` and `resample`, by pandas' names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Period {
    /// So many nanoseconds, counted from the first day's midnight.
    Fixed(Instant),
    /// So many months, from the start of a month that is a multiple of `unit` after `anchor`, in
    /// which 0 is January.
    Months { count: i64, unit: i64, anchor: i64 },
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown = || {
            let forms = some_of(["6h", "1D", "MS", "QS-DEC", "YS"]);
            error!(
                "'{}' is no period; write one such as {forms}, or day, month or year",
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
        let (word, anchor) = match word.split_once('-') {
            Some((word @ ("QS" | "YS" | "AS"), month)) => (
                word,
                MONTHS
                    .iter()
                    .position(|it| it.eq_ignore_ascii_case(month))
                    .ok_or_else(unknown)?,
            ),
            _ => (word, 0),
        };
        let fixed = |unit: Instant| Ok(Self::Fixed(Instant::from(times) * unit));
        let months = |unit: i64, anchor: usize| {
            Ok(Self::Months {
                count: i64::from(times) * unit,
                unit,
                anchor: anchor as i64,
            })
        };
        match word {
            "s" => fixed(SECOND),
            "min" => fixed(MINUTE),
            "h" | "H" | "hour" => fixed(HOUR),
            "D" | "d" | "day" => fixed(DAY),
            "MS" | "month" => months(1, 0),
            "QS" => months(3, anchor),
            "season" => months(3, 11),
            "YS" | "AS" | "year" => months(12, anchor),
            _ => Err(unknown()),
        }
    }
}

/// The periods of one length that follow each other, from the one that holds a first instant.
#[derive(Debug, Clone, Copy)]
pub struct Periods {
    period: Period,
    calendar: Calendar,
    /// Where period 0 begins: an instant, or the number of a month.
    origin: Instant,
}

impl Periods {
    /// The periods of which number 0 holds the instant `first`.
    pub fn starting_with(first: Instant, period: Period, calendar: Calendar) -> Self {
        let origin = match period {
            Period::Fixed(length) => first - first.rem_euclid(DAY) % length,
            Period::Months { unit, anchor, .. } => {
                let month = calendar.date(first).month_number();
                (month - (month - anchor).rem_euclid(unit)).into()
            }
        };
        Self {
            period,
            calendar,
            origin,
        }
    }

    /// The number of the period that holds an instant.
    pub fn number_of(self, instant: Instant) -> i128 {
        match self.period {
            Period::Fixed(length) => (instant - self.origin).div_euclid(length),
            Period::Months { count, .. } => {
                let month = i128::from(self.calendar.date(instant).month_number());
                (month - self.origin).div_euclid(count.into())
            }
        }
    }

    /// The instant at which the period of this number begins.
    pub fn start_of(self, number: i64) -> Instant {
        match self.period {
            Period::Fixed(length) => self.origin + Instant::from(number) * length,
            Period::Months { count, .. } => self
                .calendar
                .start_of_month(self.origin as i64 + number * count),
        }
    }
}
