//! Functions that make dates and times. What falls outside the years 0000 to 9999 is NULL.

pub(super) mod fields;
pub(super) mod format;
pub(super) mod interval;
mod operands;
pub(super) mod scan;
mod unit;
pub(super) mod zones;

use ttl::calendar::{self, DAY, HOUR, MINUTE, SECOND};

use self::fields::{EPOCH_DAYS, Fields, days_before};
pub use self::unit::IntervalUnit;
use super::Function;
use super::call::{Call, Eval, Stop};
use crate::value::{Decimal, FSP_MAX, Fsp, Value, temporal};

pub(super) fn now(call: &Call) -> Eval {
    Ok(call.scope.context.current_timestamp(call.precision(0)?))
}

/// The parts of `NOW`, and their like in UTC.
pub(super) fn clock(call: &Call) -> Eval {
    use Function::{CurDate, CurTime, UtcDate, UtcTime};
    let fsp = call.precision(0)?;
    let is_local = matches!(call.function, CurDate | CurTime);
    let wall_time = if is_local { call.zone().wall_time(call.now()) } else { call.now().0 };
    let wall_time = temporal::truncate(wall_time, fsp);
    Ok(match call.function {
        CurDate | UtcDate => Value::Date(temporal::midnight(wall_time)),
        CurTime | UtcTime => Value::Time(wall_time.rem_euclid(DAY), fsp),
        _ => Value::DateTime(wall_time, fsp),
    })
}

fn in_seconds(micros: i64, fsp: Fsp) -> Value {
    match fsp {
        0 => Value::Int(micros / SECOND),
        _ => Decimal::new(micros.into(), FSP_MAX).rescaled(fsp).into(),
    }
}

/// Before 1970 it is 0.
pub(super) fn unix_timestamp(call: &Call) -> Eval {
    if !call.has(0) {
        return Ok(in_seconds(call.now().0, 0));
    }
    let value = call.value(0)?;
    let (instant, fsp) = match value.to_instant(call.zone()) {
        Some(instant) => instant,
        None => call.as_wall_time(&value).map(|it| (call.zone().instant(it.micros), it.fsp))?,
    };
    Ok(in_seconds(instant.0.max(0), fsp))
}

pub(super) fn from_unix_time(call: &Call) -> Eval {
    let (micros, fsp) = call.seconds(0)?;
    let micros = temporal::in_calendar(micros).filter(|&micros| micros >= 0).ok_or(Stop::Null)?;
    let instant = Value::Timestamp(micros, fsp);
    if !call.has(1) {
        return Ok(instant);
    }
    format::fill(call, &Fields::of_date(call.as_date(&instant)?.micros), &call.text(1)?)
}

pub(super) fn date(call: &Call) -> Eval {
    Ok(Value::Date(temporal::midnight(call.wall_time(0)?.micros)))
}

pub(super) fn time(call: &Call) -> Eval {
    call.duration(0).map(|(micros, fsp)| Value::Time(micros, fsp))
}

pub(super) fn timestamp(call: &Call) -> Eval {
    if !call.has(1) {
        return call.wall_time(0).map(|it| Value::DateTime(it.micros, it.fsp));
    }
    let (start, (added, fsp)) = (call.date(0)?, call.duration(1)?);
    Ok(Value::DateTime(call.in_calendar(start.micros.checked_add(added))?, start.fsp.max(fsp)))
}

pub(super) fn last_day(call: &Call) -> Eval {
    let civil = calendar::civil(call.date(0)?.micros).ok_or(Stop::Null)?;
    Ok(Value::Date(calendar::wall_time(civil.date().last_of_month().into())))
}

/// Of the day with this number, as `TO_DAYS` counts.
fn start_of_day(days: i64) -> Option<i64> {
    days.checked_sub(EPOCH_DAYS)?.checked_mul(DAY)
}

pub(super) fn from_days(call: &Call) -> Eval {
    Ok(Value::Date(match call.integer(0)? {
        days if days < days_before(1) => temporal::ZERO_DATE,
        days => call.in_calendar(start_of_day(days))?,
    }))
}

pub(super) fn make_date(call: &Call) -> Eval {
    let (year @ 0..=9999, day @ 1..) = (call.integer(0)?, call.integer(1)?) else {
        return Err(Stop::Null);
    };
    let start = start_of_day(days_before(temporal::full_year(year)).saturating_add(day - 1));
    Ok(start.and_then(temporal::in_calendar).map(Value::Date).into())
}

pub(super) fn make_time(call: &Call) -> Eval {
    let (hours, minutes @ 0..60, (micros @ 0..MINUTE, fsp)) =
        (call.integer(0)?, call.integer(1)?, call.seconds(2)?)
    else {
        return Err(Stop::Null);
    };
    let length = hours.abs().saturating_mul(HOUR).saturating_add(minutes * MINUTE + micros);
    call.time_value(if hours < 0 { -length } else { length }, fsp)
}

pub(super) fn sec_to_time(call: &Call) -> Eval {
    call.seconds(0).and_then(|(micros, fsp)| call.time_value(micros, fsp))
}

pub(super) fn time_to_sec(call: &Call) -> Eval {
    call.duration(0).map(|(micros, fsp)| in_seconds(micros, fsp))
}
