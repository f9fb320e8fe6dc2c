//! Times, which files store as numbers of some unit since some date.
//!
//! They stay numbers in data. [`TimeUnits`] turns one into an instant and back wherever dates are
//! asked for, shown or compared.

use std::ops::Range;

use super::attributes::Attributes;
use super::calendar::{Calendar, DAY, Date, HOUR, Instant, MINUTE, SECOND};
use crate::dtype::{DType, Scalar};
use crate::error::{Result, error, fail};
use crate::phrases::shown;

/// Further from its epoch than this, a time is no date. It keeps all arithmetic on dates in range.
const FARTHEST: Instant = 1_000_000_000 * 366 * DAY;

/// The spellings of each unit that UDUNITS and cftime have in common, without a plural's `s`.
const UNITS: [(&[&str], Instant); 8] = [
    (&["nanosecond", "ns"], 1),
    (&["microsecond", "microsec", "us"], 1000),
    (&["millisecond", "millisec", "msec", "ms"], 1_000_000),
    (&["second", "sec", "s"], SECOND),
    (&["minute", "min"], MINUTE),
    (&["hour", "hr", "h"], HOUR),
    (&["day", "d"], DAY),
    (&["week"], 7 * DAY),
];

/// What the numbers of a time coordinate count, and from when.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeUnits {
    unit: Instant,
    epoch: Instant,
    pub calendar: Calendar,
}

/// The last part of a date that was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// A date as somebody wrote it, such as `2020-06` or `1-1-1 00:00:0.0 -6:00`.
#[derive(Debug, Clone, Copy)]
pub struct WrittenDate {
    date: Date,
    /// How far its zone is ahead of UTC.
    zone: Instant,
    pub precision: Precision,
}

/// Takes the digits off the front of `text`, and gives their number if there are at most `most`.
fn digits(text: &mut &str, most: usize) -> Option<i64> {
    let len = text.bytes().take_while(u8::is_ascii_digit).count();
    let number = text[..len].parse().ok().filter(|_| len <= most)?;
    *text = &text[len..];
    Some(number)
}

/// The same for at most two digits that follow one of these marks. Without them `text` stays whole.
fn part_after(text: &mut &str, marks: &[char]) -> Option<i64> {
    let mut rest = text.strip_prefix(marks)?.trim_start();
    let number = digits(&mut rest, 2)?;
    *text = rest;
    Some(number)
}

fn zone_offset(text: &str) -> Option<Instant> {
    let text = text.trim();
    if ["", "Z", "UTC", "GMT"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(text))
    {
        return Some(0);
    }
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some(unsigned) => (-1, unsigned),
        None => (1, text.trim_start_matches('+')),
    };
    let (hours, minutes) = match unsigned.split_once(':') {
        Some(parts) => parts,
        None if unsigned.len() > 2 => unsigned.split_at_checked(unsigned.len() - 2)?,
        None => (unsigned, "0"),
    };
    let (hours, minutes): (u8, u8) = (hours.parse().ok()?, minutes.parse().ok()?);
    (hours < 24 && minutes < 60)
        .then(|| sign * (Instant::from(hours) * HOUR + Instant::from(minutes) * MINUTE))
}

impl WrittenDate {
    /// The date that a text spells, or `None` if it has not the form of one. Whether the day exists is the
    /// calendar's to say.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let mut rest = text.strip_prefix('-').unwrap_or(text);
        let year = digits(&mut rest, 6)? * if text.starts_with('-') { -1 } else { 1 };
        let (mut date, mut precision) = (Date::at_midnight(year, 1, 1), Precision::Year);
        let later: [(&[char], Precision); 5] = [
            (&['-'], Precision::Month),
            (&['-'], Precision::Day),
            (&['T', 't', ' '], Precision::Hour),
            (&[':'], Precision::Minute),
            (&[':'], Precision::Second),
        ];
        for (marks, part) in later {
            let Some(number) = part_after(&mut rest, marks) else {
                break;
            };
            precision = part;
            match part {
                Precision::Month => date.month = number,
                Precision::Day => date.day = number,
                Precision::Hour if number < 24 => date.time += Instant::from(number) * HOUR,
                Precision::Minute if number < 60 => date.time += Instant::from(number) * MINUTE,
                Precision::Second if number < 60 => date.time += Instant::from(number) * SECOND,
                _ => return None,
            }
        }
        if let Some(fraction) = rest
            .strip_prefix('.')
            .filter(|_| precision == Precision::Second)
        {
            let len = fraction.bytes().take_while(u8::is_ascii_digit).count();
            date.time += format!("{:0<9.9}", &fraction[..len])
                .parse::<Instant>()
                .ok()?;
            rest = &fraction[len..];
        }
        let zone = zone_offset(rest).filter(|_| precision >= Precision::Day || rest.is_empty())?;
        Some(Self {
            date,
            zone,
            precision,
        })
    }

    /// The instants of the whole year, month, day, hour, minute or second that was written.
    pub fn period(self, calendar: Calendar) -> Result<Range<Instant>> {
        let Some(start) = calendar.instant(self.date) else {
            fail!("the {} calendar has no {}", calendar.name(), self.date);
        };
        let end = match self.precision {
            Precision::Year => calendar.start_of_month(self.date.month_number() + 12),
            Precision::Month => calendar.start_of_month(self.date.month_number() + 1),
            Precision::Day => start + DAY,
            Precision::Hour => start + HOUR,
            Precision::Minute => start + MINUTE,
            Precision::Second if start % SECOND == 0 => start + SECOND,
            Precision::Second => start + 1,
        };
        Ok(start - self.zone..end - self.zone)
    }
}

impl TimeUnits {
    /// Whether the attributes say that the numbers are times, even in units that are not understood.
    pub fn are_declared(attributes: &Attributes) -> bool {
        let units = attributes.text("units").unwrap_or_default();
        units.to_lowercase().contains(" since ")
    }

    /// The units that the attributes declare. The error says why there are none, in words that follow a
    /// coordinate's name.
    pub fn of(attributes: &Attributes) -> Result<Self> {
        let Some(units) = attributes.text("units") else {
            fail!("has no units, so its numbers are no dates");
        };
        let name = attributes.text("calendar").unwrap_or("standard");
        let Some(calendar) = Calendar::named(name) else {
            fail!("has the calendar '{}', which is none of CF's", shown(name));
        };
        Self::parse(&units.to_lowercase(), calendar).ok_or_else(|| {
            error!(
                "has the units '{}', which tensor cannot read as dates; choose by its numbers",
                shown(units)
            )
        })
    }

    fn parse(units: &str, calendar: Calendar) -> Option<Self> {
        let (word, epoch) = units.split_once(" since ")?;
        let word = word.trim();
        let singular = word.strip_suffix('s').unwrap_or(word);
        let is_spelled = |row: &&(&[&str], _)| row.0.contains(&word) || row.0.contains(&singular);
        // Months and years have a fixed length only in some calendars.
        let unit = match (singular, calendar) {
            ("month", Calendar::Day360) => 30 * DAY,
            ("common_year", Calendar::NoLeap) => 365 * DAY,
            _ => UNITS.iter().find(is_spelled)?.1,
        };
        let epoch = WrittenDate::parse(epoch)?.period(calendar).ok()?.start;
        Some(Self {
            unit,
            epoch,
            calendar,
        })
    }

    /// The instant that a number of this dtype stands for. `None` for NaN, and beyond all dates.
    ///
    /// A float that is as near to a whole second as its dtype can come is that second. Any other is
    /// rounded to a microsecond.
    pub fn instant(self, number: Scalar, dtype: DType) -> Option<Instant> {
        let elapsed = match number.integer() {
            Some(count) => count * self.unit,
            None if number.real().abs() * (self.unit as f64) < FARTHEST as f64 => {
                let count = number.real();
                let fraction = (count.fract() * self.unit as f64).round() as Instant;
                let exact = count.trunc() as Instant * self.unit + fraction;
                let rounded = |to: Instant| (exact + to / 2).div_euclid(to) * to;
                let epsilon = if dtype == DType::F64 {
                    f64::EPSILON
                } else {
                    f32::EPSILON.into()
                };
                let is_a_second =
                    ((exact - rounded(SECOND)).abs() as f64) <= exact.abs() as f64 * epsilon;
                rounded(if is_a_second {
                    SECOND
                } else {
                    self.unit.min(1000)
                })
            }
            None => return None,
        };
        (elapsed.abs() < FARTHEST).then_some(self.epoch + elapsed)
    }

    /// The number that stands for an instant: an integer where that is exact.
    pub fn number(self, instant: Instant) -> Scalar {
        let elapsed = instant - self.epoch;
        let (whole, rest) = (elapsed.div_euclid(self.unit), elapsed.rem_euclid(self.unit));
        match i64::try_from(whole) {
            Ok(whole) if rest == 0 => Scalar::Int(whole),
            _ => Scalar::Float(whole as f64 + rest as f64 / self.unit as f64),
        }
    }

    /// The number that stands for the start of a date as a user writes it.
    pub fn number_of_date(self, text: &str) -> Result<Scalar> {
        let date =
            WrittenDate::parse(text).ok_or_else(|| error!("'{}' is no date", shown(text)))?;
        Ok(self.number(date.period(self.calendar)?.start))
    }

    /// Whether a number in these units and one in others are one instant, as far as their dtypes tell.
    pub fn are_one_instant(
        self,
        own: (Scalar, DType),
        units: Self,
        other: (Scalar, DType),
    ) -> bool {
        let slack = |units: Self, (number, dtype): (Scalar, DType)| match dtype {
            DType::F64 => number.real().abs() * f64::EPSILON * units.unit as f64,
            DType::F32 => number.real().abs() * f64::from(f32::EPSILON) / 2.0 * units.unit as f64,
            _ => 0.0,
        };
        match (self.instant(own.0, own.1), units.instant(other.0, other.1)) {
            (Some(a), Some(b)) => (a - b).abs() as f64 <= slack(self, own).max(slack(units, other)),
            (a, b) => a == b,
        }
    }

    /// The date that a number of this dtype stands for. `None` where it has no instant.
    pub fn date(self, number: Scalar, dtype: DType) -> Option<Date> {
        Some(self.calendar.date(self.instant(number, dtype)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn date(units: &str, number: f64, dtype: DType) -> Option<String> {
        let units = TimeUnits::parse(&units.to_lowercase(), Calendar::Standard)?;
        Some(units.date(Scalar::Float(number), dtype)?.to_string())
    }

    #[test]
    fn units_are_read_as_files_spell_them() {
        for (units, number, want) in [
            ("hours since 1-1-1 00:00:0.0", 17_067_072.0, "1948-01-01"),
            ("days since 1850-1-1", 0.5, "1850-01-01T12:00:00"),
            (
                "Seconds since 1970-01-01T00:00:00Z",
                1.25,
                "1970-01-01T00:00:01.25",
            ),
            ("hr since 2000-01-01 00:00 UTC", -1.0, "1999-12-31T23:00:00"),
            (
                "s since 1992-10-8 15:15:42.5 -6:00",
                0.0,
                "1992-10-08T21:15:42.5",
            ),
            (
                "minutes since 2020-01-01 06:00:00+0530",
                0.0,
                "2020-01-01T00:30:00",
            ),
            ("days since 2020-01-01 00:00:00 0:00", 1.0, "2020-01-02"),
        ] {
            assert_eq!(
                date(units, number, DType::F64).as_deref(),
                Some(want),
                "{units}"
            );
        }
        for units in [
            "months since 2000-01-01",
            "days since then",
            "days",
            "d since 2001-2-29",
        ] {
            assert_eq!(date(units, 0.0, DType::F64), None, "{units}");
        }
    }

    #[test]
    fn a_narrow_float_stands_for_the_second_that_it_is_nearest_to() {
        let seven_hours = f64::from(7.0f32 / 24.0);
        let found = date("days since 2020-01-01", seven_hours, DType::F32);
        assert_eq!(found.as_deref(), Some("2020-01-01T07:00:00"));
        assert_eq!(date("days since 2020-01-01", 1e36, DType::F32), None);
    }
}
