//! Sums and differences of times, all on the wall clock.

use ttl::calendar::{DAY, SECOND, add_months};

use super::IntervalUnit;
use super::fields::Fields;
use crate::Result;
use crate::expr::call::{Call, Eval, Stop};
use crate::value::temporal::full_year;
use crate::value::{FSP_MAX, Fsp, Value};

pub(super) fn unit(call: &Call, at: usize) -> Result<IntervalUnit> {
    IntervalUnit::numbered(call.setting(at)?).ok_or_else(|| call.bad_arguments())
}

/// `DATE_ADD` and `DATE_SUB`.
pub(in crate::expr) fn shift(call: &Call, sign: i64) -> Eval {
    let (start, unit) = (call.value(0)?, unit(call, 2)?);
    let (amount, added_fsp) = amount(call, unit)?;
    let amount = amount.saturating_mul(sign);
    if let Value::Time(micros, fsp) = *start
        && !unit.is_months()
    {
        return call.time_value(micros.saturating_add(amount), fsp.max(added_fsp));
    }
    let wall = call.as_date(&start)?;
    let end = call.in_calendar(match unit.is_months() {
        true => add_months(wall.micros, amount),
        false => wall.micros.checked_add(amount),
    })?;
    let end = match wall.date_only && unit.is_whole_days() {
        true => Value::Date(end),
        false => Value::DateTime(end, wall.fsp.max(added_fsp)),
    };
    Ok(like_start(call, &start, end))
}

/// A string gives a string, which has a fraction only if it needs one.
fn like_start(call: &Call, start: &Value, mut end: Value) -> Value {
    if let Value::Date(_) | Value::Time(..) | Value::DateTime(..) | Value::Timestamp(..) = start {
        return end;
    }
    if let Value::Time(micros, fsp) | Value::DateTime(micros, fsp) = &mut end {
        *fsp = if *micros % SECOND == 0 { 0 } else { FSP_MAX };
    }
    end.to_text(call.zone()).as_deref().into()
}

/// In months or in microseconds. Saturates.
fn amount(call: &Call, unit: IntervalUnit) -> Eval<(i64, Fsp)> {
    let amount = match unit.parts() {
        [IntervalUnit::Second] => return call.seconds(1),
        [_] => call.integer(1)?.saturating_mul(unit.length()),
        parts => compound(&call.text(1)?, parts).ok_or(Stop::Null)?,
    };
    Ok((amount, unit.fsp()))
}

/// Reads numbers with anything between them. If there are too few, they are the last parts.
fn compound(text: &str, parts: &[IntervalUnit]) -> Option<i64> {
    let mut numbers = text.rsplit(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
    let mut sum = 0_i64;
    for (&part, digits) in parts.iter().rev().zip(&mut numbers) {
        // Microseconds are a fraction, in which `5` is a half.
        let places = if part == IntervalUnit::Microsecond { FSP_MAX.into() } else { 0_usize };
        let length = part.length() * 10_i64.pow(places.saturating_sub(digits.len()) as u32);
        sum = sum.saturating_add(digits.parse().unwrap_or(i64::MAX).saturating_mul(length));
    }
    numbers.next().is_none().then(|| if text.trim_ascii().starts_with('-') { -sum } else { sum })
}

/// `ADDTIME` and `SUBTIME`.
pub(in crate::expr) fn add_time(call: &Call, sign: i64) -> Eval {
    let start = call.value(0)?;
    let Value::Time(added, added_fsp) = call.as_time_or_date(&*call.value(1)?)? else {
        return Err(Stop::Null);
    };
    let end = match call.as_time_or_date(&start)? {
        Value::Time(micros, fsp) => call.time_value(micros + sign * added, fsp.max(added_fsp))?,
        date => {
            let wall = call.as_date(&date)?;
            let end = call.in_calendar(wall.micros.checked_add(sign * added))?;
            Value::DateTime(end, wall.fsp.max(added_fsp))
        }
    };
    Ok(like_start(call, &start, end))
}

pub(in crate::expr) fn date_diff(call: &Call) -> Eval {
    Ok(Value::Int(call.date(0)?.micros.div_euclid(DAY) - call.date(1)?.micros.div_euclid(DAY)))
}

/// A time of day and a date have no difference.
pub(in crate::expr) fn time_diff(call: &Call) -> Eval {
    let read = |at| call.as_time_or_date(&*call.value(at)?);
    match (read(0)?, read(1)?) {
        (Value::Time(end, one), Value::Time(start, another)) => {
            call.time_value(end - start, one.max(another))
        }
        (Value::Time(..), _) | (_, Value::Time(..)) => Err(Stop::Null),
        (end, start) => {
            let (end, start) = (call.as_date(&end)?, call.as_date(&start)?);
            call.time_value(end.micros.saturating_sub(start.micros), end.fsp.max(start.fsp))
        }
    }
}

/// Counts only whole units.
pub(in crate::expr) fn timestamp_diff(call: &Call) -> Eval {
    let (start, end, unit) = (call.date(0)?.micros, call.date(1)?.micros, unit(call, 2)?);
    if !unit.is_months() {
        return Ok(Value::Int(end.saturating_sub(start) / unit.length()));
    }
    let [earlier, later] = [start.min(end), start.max(end)].map(|micros| {
        let Fields { year, month, day, .. } = Fields::of_date(micros);
        (year * 12 + month, (day, micros.rem_euclid(DAY)))
    });
    let months = later.0 - earlier.0 - i64::from(later.1 < earlier.1);
    Ok(Value::Int(if end < start { -months } else { months } / unit.length()))
}

/// The months from the year 0 to a period, which is `YYMM` or `YYYYMM`.
fn period(call: &Call, at: usize) -> Eval<i64> {
    match call.integer(at)? {
        period @ 1..=999_912 if (1..=12).contains(&(period % 100)) => {
            Ok(full_year(period / 100) * 12 + period % 100 - 1)
        }
        _ => Err(call.bad_arguments().into()),
    }
}

pub(in crate::expr) fn period_add(call: &Call) -> Eval {
    match period(call, 0)?.saturating_add(call.integer(1)?) {
        months @ 0..120_000 => Ok(Value::Int(months / 12 * 100 + months % 12 + 1)),
        _ => Err(call.bad_arguments().into()),
    }
}

pub(in crate::expr) fn period_diff(call: &Call) -> Eval {
    Ok(Value::Int(period(call, 0)? - period(call, 1)?))
}
