//! The calendars of the CF conventions, as integer arithmetic between dates and a count of days.
//!
//! The three calendars of the real world share one count, so their instants can be compared. Years
//! are astronomical: the one before 1 is 0.

use std::fmt;

/// Nanoseconds from the start of a calendar's day 0.
pub type Instant = i128;

/// A second as a difference of instants.
pub const SECOND: Instant = 1_000_000_000;
/// Always 60 seconds, since no calendar has leap seconds.
pub const MINUTE: Instant = 60 * SECOND;
/// Always 60 minutes.
pub const HOUR: Instant = 60 * MINUTE;
/// Always 24 hours, since instants are in UTC.
pub const DAY: Instant = 24 * HOUR;

/// A way to divide the days into years and months.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Calendar {
    /// Julian until 4 October 1582, and Gregorian from the next day, which is the 15th.
    Standard,
    ProlepticGregorian,
    Julian,
    NoLeap,
    AllLeap,
    Day360,
}

/// A day, and a time on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    pub year: i64,
    /// From 1.
    pub month: i64,
    /// From 1.
    pub day: i64,
    /// Nanoseconds since midnight.
    pub time: Instant,
}

const NAMES: [(&str, Calendar); 9] = [
    ("standard", Calendar::Standard),
    ("gregorian", Calendar::Standard),
    ("proleptic_gregorian", Calendar::ProlepticGregorian),
    ("julian", Calendar::Julian),
    ("noleap", Calendar::NoLeap),
    ("365_day", Calendar::NoLeap),
    ("all_leap", Calendar::AllLeap),
    ("366_day", Calendar::AllLeap),
    ("360_day", Calendar::Day360),
];

const MONTH_LENGTHS: [i64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const FIRST_GREGORIAN_DAY: Date = Date::at_midnight(1582, 10, 15);

impl Date {
    /// The start of a day.
    pub const fn at_midnight(year: i64, month: i64, day: i64) -> Self {
        Self {
            year,
            month,
            day,
            time: 0,
        }
    }

    /// The months from January of the year 0 to this date's.
    pub fn month_number(self) -> i64 {
        self.year * 12 + self.month - 1
    }

    /// The start of the month that has this [`Self::month_number`].
    pub fn of_month_number(number: i64) -> Self {
        Self::at_midnight(number.div_euclid(12), number.rem_euclid(12) + 1, 1)
    }

    /// The date in ISO form, with its time even at midnight.
    pub fn with_time(self) -> String {
        match self.time {
            0 => format!("{self}T00:00:00"),
            _ => self.to_string(),
        }
    }
}

/// ISO form, without the time if that is midnight.
impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.year < 0 { "-" } else { "" };
        let (year, time) = (self.year.abs(), self.time);
        write!(f, "{sign}{year:04}-{:02}-{:02}", self.month, self.day)?;
        if time != 0 {
            let (minutes, seconds) = (time % HOUR / MINUTE, time % MINUTE / SECOND);
            write!(f, "T{:02}:{minutes:02}:{seconds:02}", time / HOUR)?;
        }
        match time % SECOND {
            0 => Ok(()),
            nanos => write!(f, ".{}", format!("{nanos:09}").trim_end_matches('0')),
        }
    }
}

impl Calendar {
    /// The calendar that CF's attribute names, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let is_named = |row: &&(&str, Self)| row.0.eq_ignore_ascii_case(name.trim());
        Some(NAMES.iter().find(is_named)?.1)
    }

    /// The calendar's usual name in CF's attribute.
    pub fn name(self) -> &'static str {
        NAMES
            .iter()
            .find(|row| row.1 == self)
            .map_or("", |row| row.0)
    }

    /// Whether an instant is the same moment in two calendars, and today has the same date in both.
    pub fn agrees_with(self, other: Self) -> bool {
        self == other || (self.is_gregorian() && other.is_gregorian())
    }

    /// Whether today's dates are those of the world's usual calendar.
    pub fn is_gregorian(self) -> bool {
        matches!(self, Self::Standard | Self::ProlepticGregorian)
    }

    /// The number of the first day of a year. Not for the standard calendar, which is made of two.
    fn new_year(self, year: i64) -> i64 {
        let multiples_before = |of: i64| (year + of - 1).div_euclid(of);
        match self {
            Self::NoLeap => 365 * year,
            Self::AllLeap => 366 * year,
            Self::Day360 => 360 * year,
            // The two have the same dates in the third century.
            Self::Julian => 365 * year + multiples_before(4) - 2,
            Self::Standard | Self::ProlepticGregorian => {
                365 * year + multiples_before(4) - multiples_before(100) + multiples_before(400)
            }
        }
    }

    fn month_length(self, year: i64, month: i64) -> i64 {
        match (self, month) {
            (Self::Day360, _) => 30,
            (_, 2) => 28 + self.new_year(year + 1) - self.new_year(year) - 365,
            _ => MONTH_LENGTHS[month as usize - 1],
        }
    }

    /// The instant of a date. `None` if the calendar has no such day.
    pub fn instant(self, date: Date) -> Option<Instant> {
        if self == Self::Standard {
            let in_force = match date < FIRST_GREGORIAN_DAY {
                true => Self::Julian,
                false => Self::ProlepticGregorian,
            };
            return in_force.instant(date).filter(|&it| self.date(it) == date);
        }
        let Date {
            year,
            month,
            day,
            time,
        } = date;
        if !(1..=12).contains(&month) || !(1..=self.month_length(year, month)).contains(&day) {
            return None;
        }
        let earlier_months: i64 = (1..month).map(|it| self.month_length(year, it)).sum();
        Some(Instant::from(self.new_year(year) + earlier_months + day - 1) * DAY + time)
    }

    /// The instant at which the month of a [`Date::month_number`] begins.
    pub fn start_of_month(self, number: i64) -> Instant {
        let first = Date::of_month_number(number);
        self.instant(first).expect("every month has a first day")
    }

    /// The date of an instant in this calendar.
    pub fn date(self, instant: Instant) -> Date {
        if self == Self::Standard {
            let gregorian = Self::ProlepticGregorian.date(instant);
            return match gregorian < FIRST_GREGORIAN_DAY {
                true => Self::Julian.date(instant),
                false => gregorian,
            };
        }
        let number = instant.div_euclid(DAY) as i64;
        let days_in_400_years = self.new_year(400) - self.new_year(0);
        let mut year = (number * 400).div_euclid(days_in_400_years) - 1;
        while self.new_year(year + 1) <= number {
            year += 1;
        }
        let (mut month, mut day) = (1, number - self.new_year(year) + 1);
        while day > self.month_length(year, month) {
            day -= self.month_length(year, month);
            month += 1;
        }
        Date {
            year,
            month,
            day,
            time: instant.rem_euclid(DAY),
        }
    }

    /// Which day of its year an instant lies in, from 1.
    pub fn day_of_year(self, instant: Instant) -> i64 {
        let new_year = self.start_of_month(self.date(instant).year * 12);
        ((instant - new_year) / DAY) as i64 + 1
    }

    /// The day of the week, from 0 for Monday. Only the real world's calendars have one.
    pub fn day_of_week(self, instant: Instant) -> Option<i64> {
        // Day 0 was a Saturday.
        let is_real = matches!(
            self,
            Self::Standard | Self::ProlepticGregorian | Self::Julian
        );
        is_real.then(|| (instant.div_euclid(DAY) + 5).rem_euclid(7) as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days_between(calendar: Calendar, [from, to]: [(i64, i64, i64); 2]) -> Instant {
        let at = |(year, month, day)| calendar.instant(Date::at_midnight(year, month, day));
        (at(to).unwrap() - at(from).unwrap()) / DAY
    }

    #[test]
    fn days_are_counted_as_cftime_counts_them() {
        for (calendar, days) in [
            (Calendar::Standard, 730_181),
            (Calendar::ProlepticGregorian, 730_179),
            (Calendar::Julian, 730_194),
            (Calendar::NoLeap, 729_694),
            (Calendar::AllLeap, 731_694),
            (Calendar::Day360, 719_700),
        ] {
            assert_eq!(
                days_between(calendar, [(1, 1, 1), (2000, 3, 1)]),
                days,
                "{calendar:?}"
            );
        }
    }

    #[test]
    fn the_standard_calendar_lacks_ten_days_of_1582() {
        assert_eq!(
            days_between(Calendar::Standard, [(1582, 10, 4), (1582, 10, 15)]),
            1
        );
        assert_eq!(
            Calendar::Standard.instant(Date::at_midnight(1582, 10, 10)),
            None
        );
        assert!(
            Calendar::Standard
                .instant(Date::at_midnight(1500, 2, 29))
                .is_some()
        );
        let monday = Calendar::Standard
            .instant(Date::at_midnight(2024, 1, 1))
            .unwrap();
        assert_eq!(Calendar::Standard.day_of_week(monday), Some(0));
    }

    #[test]
    fn every_instant_is_that_of_its_date() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (calendar, instant) = (
                NAMES[rng.usize(..9)].1,
                rng.i128(-4_000_000 * DAY..4_000_000 * DAY),
            );
            assert_eq!(calendar.instant(calendar.date(instant)), Some(instant));
        }
    }
}
