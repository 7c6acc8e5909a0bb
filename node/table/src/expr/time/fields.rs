//! The fields of a date or a time, and what the calendar makes of them.

use ttl::calendar::{self, DAY, HOUR, MINUTE, SECOND};

use super::{IntervalUnit, interval};
use crate::expr::call::{Call, Eval};
use crate::value::Value;

/// `TO_DAYS('1970-01-01')`
pub(super) const EPOCH_DAYS: i64 = 719_528;

/// Those that a TIME or the zero date lacks are 0.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::expr) struct Fields {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    /// Since the start of the year 0.
    pub days: i64,
    pub is_negative: bool,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub micros: i64,
}

pub(super) fn days_before(year: i64) -> i64 {
    let multiples = |of: i64| (year + of - 1).div_euclid(of);
    365 * year + multiples(4) - multiples(100) + multiples(400)
}

/// 0 on a Monday. The year 0 began on a Saturday.
fn weekday(days: i64) -> i64 {
    (days + 5).rem_euclid(7)
}

/// The day on which a year's first week starts, in one of the eight modes of `WEEK`.
pub(super) fn first_week(year: i64, mode: i64) -> i64 {
    let (starts_on_monday, needs_only_four_days) =
        (mode & 1 == 1, matches!(mode & 7, 1 | 3 | 4 | 6));
    let new_year = days_before(year);
    let days_in_old_year = (weekday(new_year) + i64::from(!starts_on_monday)) % 7;
    let is_first = days_in_old_year <= if needs_only_four_days { 3 } else { 0 };
    new_year - days_in_old_year + if is_first { 0 } else { 7 }
}

impl Fields {
    pub fn of_time(micros: i64) -> Self {
        let length = micros.saturating_abs();
        Self {
            is_negative: micros < 0,
            hour: length / HOUR,
            minute: length / MINUTE % 60,
            second: length / SECOND % 60,
            micros: length % SECOND,
            ..Self::default()
        }
    }

    pub fn of_date(wall_time: i64) -> Self {
        calendar::civil(wall_time).map_or_else(Self::default, |civil| Self {
            year: civil.year().into(),
            month: civil.month().into(),
            day: civil.day().into(),
            days: wall_time.div_euclid(DAY) + EPOCH_DAYS,
            ..Self::of_time(wall_time.rem_euclid(DAY))
        })
    }

    pub fn quarter(&self) -> i64 {
        (self.month + 2) / 3
    }

    pub fn weekday(&self) -> i64 {
        weekday(self.days)
    }

    pub fn since_sunday(&self) -> i64 {
        (self.weekday() + 1) % 7
    }

    pub fn day_of_year(&self) -> i64 {
        self.days - days_before(self.year) + 1
    }

    pub fn seconds(&self) -> i64 {
        ((self.days * 24 + self.hour) * 60 + self.minute) * 60 + self.second
    }

    /// The year that the week counts towards, and its number. Half the modes have no week 0.
    pub fn week(&self, mode: i64) -> (i64, i64) {
        let has_begun = |&year: &i64| first_week(year, mode) <= self.days;
        let year = match mode & 2 {
            0 => self.year,
            _ => [self.year + 1, self.year].into_iter().find(has_begun).unwrap_or(self.year - 1),
        };
        (year, (self.days - first_week(year, mode)).div_euclid(7) + 1)
    }

    fn part(&self, unit: IntervalUnit) -> i64 {
        match unit {
            IntervalUnit::Year => self.year,
            IntervalUnit::Quarter => self.quarter(),
            IntervalUnit::Month => self.month,
            IntervalUnit::Week => self.week(0).1,
            IntervalUnit::Day => self.day,
            IntervalUnit::Hour => self.hour,
            IntervalUnit::Minute => self.minute,
            IntervalUnit::Second => self.second,
            _ => self.micros,
        }
    }
}

/// For the fields that even the zero date has.
pub(in crate::expr) fn of_date(call: &Call, field: fn(Fields) -> i64) -> Eval {
    Ok(field(Fields::of_date(call.wall_time(0)?.micros)).into())
}

pub(in crate::expr) fn of_day(call: &Call, field: fn(Fields) -> i64) -> Eval {
    Ok(field(Fields::of_date(call.date(0)?.micros)).into())
}

pub(in crate::expr) fn of_time(call: &Call, field: fn(Fields) -> i64) -> Eval {
    Ok(field(Fields::of_time(call.duration(0)?.0)).into())
}

pub(in crate::expr) fn week(call: &Call) -> Eval {
    Ok(Fields::of_date(call.date(0)?.micros).week(call.integer_or(1, 0)?).1.into())
}

pub(in crate::expr) fn year_week(call: &Call) -> Eval {
    let (year, week) = Fields::of_date(call.date(0)?.micros).week(call.integer_or(1, 0)? | 2);
    Ok(Value::Int(year * 100 + week))
}

/// The parts of a compound unit are written side by side.
pub(in crate::expr) fn extract(call: &Call) -> Eval {
    let (value, unit) = (call.value(0)?, interval::unit(call, 1)?);
    let fields = match unit {
        IntervalUnit::Week => Fields::of_date(call.as_date(&value)?.micros),
        _ if unit.is_whole_days() => Fields::of_date(call.as_wall_time(&value)?.micros),
        _ => match call.as_time_or_date(&value)? {
            Value::Time(micros, _) => Fields::of_time(micros),
            date => Fields::of_date(call.as_wall_time(&date)?.micros),
        },
    };
    let room = |part| if part == IntervalUnit::Microsecond { SECOND } else { 100 };
    let digits =
        unit.parts().iter().fold(0, |digits, &part| digits * room(part) + fields.part(part));
    Ok(Value::Int(if fields.is_negative { -digits } else { digits }))
}
