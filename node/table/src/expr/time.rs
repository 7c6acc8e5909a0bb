//! Date functions. What falls outside the years 0000 to 9999 is NULL.

use ttl::Zone;
use ttl::calendar::{DAY, HOUR, MINUTE, SECOND, add_months};

use crate::value::{Decimal, FSP_MAX, Fsp, Number, Value, temporal};
use crate::{Code, Result};

/// The numbers are stored in log entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalUnit {
    Microsecond = 1,
    Second = 2,
    Minute = 3,
    Hour = 4,
    Day = 5,
    Week = 6,
    Month = 7,
    Quarter = 8,
    Year = 9,
}

impl IntervalUnit {
    pub(super) const KEYWORDS: [(Self, &str); 9] = [
        (Self::Microsecond, "MICROSECOND"),
        (Self::Second, "SECOND"),
        (Self::Minute, "MINUTE"),
        (Self::Hour, "HOUR"),
        (Self::Day, "DAY"),
        (Self::Week, "WEEK"),
        (Self::Month, "MONTH"),
        (Self::Quarter, "QUARTER"),
        (Self::Year, "YEAR"),
    ];

    /// Takes the SQL keyword in any letter case.
    pub fn parse(keyword: &str) -> Option<Self> {
        let found = Self::KEYWORDS.iter().find(|(_, known)| known.eq_ignore_ascii_case(keyword));
        found.map(|(unit, _)| *unit)
    }
}

/// As `DATE_ADD`: on the wall clock, and a string gives a string.
pub(super) fn add_interval(
    start: &Value,
    amount: &Value,
    unit: IntervalUnit,
    zone: &Zone,
) -> Option<Value> {
    let wall = start.to_wall_time(zone)?;
    let amount = amount.to_exact_number(zone)?;
    let whole = amount.rounded();
    let times = |length: i64| i64::try_from(whole).ok()?.checked_mul(length);
    let after = |micros: i64| wall.micros.checked_add(micros);
    let (end, fsp) = match unit {
        IntervalUnit::Microsecond => (after(times(1)?), FSP_MAX),
        IntervalUnit::Second => seconds(amount).map(|(micros, fsp)| (after(micros), fsp))?,
        IntervalUnit::Minute => (after(times(MINUTE)?), 0),
        IntervalUnit::Hour => (after(times(HOUR)?), 0),
        IntervalUnit::Day => (after(times(DAY)?), 0),
        IntervalUnit::Week => (after(times(7 * DAY)?), 0),
        IntervalUnit::Month => (add_months(wall.micros, times(1)?), 0),
        IntervalUnit::Quarter => (add_months(wall.micros, times(3)?), 0),
        IntervalUnit::Year => (add_months(wall.micros, times(12)?), 0),
    };
    let end = Value::DateTime(temporal::in_calendar(end?)?, wall.fsp.max(fsp));
    if let Value::DateTime(..) | Value::Timestamp(..) = start {
        return Some(end);
    }
    let mut text = end.to_text(zone)?.into_owned();
    if wall.date_only && unit as u8 >= IntervalUnit::Day as u8 {
        text.truncate("YYYY-MM-DD".len());
    }
    Some(text.into())
}

/// A number of seconds, in microseconds, and the fractional digits that it has.
fn seconds(number: Number) -> Option<(i64, Fsp)> {
    let seconds = number.into_decimal();
    let micros = Number::Decimal(seconds.times(&SECOND.into())).rounded();
    Some((micros.try_into().ok()?, seconds.scale().min(FSP_MAX)))
}

pub(super) fn precision(digits: &Value) -> Result<Fsp> {
    match *digits {
        Value::Int(digits @ 0..=6) => Ok(digits as Fsp),
        _ => Err(Code::PRECISION_TOO_BIG.error("The precision of NOW() must be from 0 to 6")),
    }
}

pub(super) fn unix_timestamp(time: &Value, zone: &Zone) -> Option<Value> {
    let (instant, fsp) = time.to_instant(zone)?;
    let micros = instant.0.max(0);
    Some(match fsp {
        0 => Value::Int(micros / SECOND),
        _ => Value::Decimal(Decimal::new(micros.into(), FSP_MAX).rescaled(fsp)),
    })
}

pub(super) fn from_unix_time(number: &Value, zone: &Zone) -> Option<Value> {
    let (micros, fsp) = seconds(number.to_exact_number(zone)?)?;
    (micros >= 0).then_some(Value::Timestamp(temporal::in_calendar(micros)?, fsp))
}
