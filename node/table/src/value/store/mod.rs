//! Conversion of a value into a column: the value that it stores, or why it cannot.

use ttl::Zone;

use super::temporal::{self, TIME_MAX, ZERO_DATE};
use super::{Collation, ColumnType, Decimal, Fsp, Number, Sign, Value, json, split_number};
use crate::{Code, Error, Result};

/// A value that does not fit.
pub(crate) struct Misfit {
    problem: Problem,
    /// What `IGNORE` stores in its place.
    pub nearest: Value,
}

pub(super) enum Problem {
    OutOfRange,
    TooLong,
    /// Such as a number followed by something else.
    Truncated,
    Incorrect(&'static str, Code),
    Json(Box<Error>),
}

impl Problem {
    pub(super) fn instead(self, nearest: Value) -> Misfit {
        Misfit { problem: self, nearest }
    }
}

impl Misfit {
    /// `value` is what did not fit.
    pub fn explain(&self, value: &Value, column: &str, zone: &Zone) -> Error {
        let (code, problem) = match &self.problem {
            Problem::OutOfRange => (Code::OUT_OF_RANGE, "Out of range value".into()),
            Problem::TooLong => (Code::DATA_TOO_LONG, "Data too long".into()),
            Problem::Truncated => (Code::TRUNCATED, "Data truncated".into()),
            Problem::Incorrect(kind, code) => {
                (*code, format!("Incorrect {kind} value: '{}'", value.excerpt(zone)))
            }
            Problem::Json(error) => (error.code, error.message.clone()),
        };
        code.error(format!("{problem} for column '{column}'"))
    }
}

impl ColumnType {
    /// `value` as a column of this type holds it. NULL passes. `column` is for the error.
    pub fn store(self, mut value: Value, column: &str, zone: &Zone) -> Result<Value> {
        self.fit(&mut value, zone).map_err(|misfit| misfit.explain(&value, column, zone))
    }

    /// May take a string out of `value`, unless the misfit's explanation quotes it.
    pub(crate) fn fit(self, value: &mut Value, zone: &Zone) -> Result<Value, Misfit> {
        if value.is_null() {
            return Ok(Value::Null);
        }
        match self {
            Self::Int(..) | Self::Decimal { .. } | Self::Float | Self::Double | Self::Year => {
                self.fit_number(value, zone)
            }
            Self::Bit(bits) => bit(value, bits, zone),
            Self::Char(_, collation)
            | Self::VarChar(_, collation)
            | Self::Text(_, collation)
            | Self::Enum(_, collation) => self.fit_text(value, collation, zone),
            Self::Binary(_) | Self::VarBinary(_) | Self::Blob(_) => self.fit_bytes(value, zone),
            Self::Json => document(value, zone),
            Self::Time(fsp) => time(value, fsp, zone),
            Self::Date | Self::DateTime(_) | Self::Timestamp(_) => {
                let kind = if self == Self::Date { "date" } else { "datetime" };
                let problem = Problem::Incorrect(kind, Code::BAD_TEMPORAL_VALUE);
                match self.fit_date(value, zone) {
                    Some(later @ Value::Timestamp(..)) if is_skipped(value, zone) => {
                        Err(problem.instead(later))
                    }
                    fitted => fitted.ok_or_else(|| problem.instead(self.zero())),
                }
            }
            Self::Null => Ok(Value::Null),
        }
    }

    /// MySQL's implicit default: zero, the empty string or the zero date.
    pub(crate) fn zero(self) -> Value {
        match self {
            Self::Binary(bytes) => Value::Bytes(vec![0; bytes as usize]),
            Self::Json => Value::Json("null".to_owned()),
            _ if self.is_string() => self.cast("".into(), &Zone::utc()),
            _ => self.cast(Value::Int(0), &Zone::utc()),
        }
    }

    fn fit_number(self, value: &Value, zone: &Zone) -> Result<Value, Misfit> {
        let is_floating = matches!(self, Self::Float | Self::Double);
        let number = match value {
            // As in MySQL, even if it would round to zero.
            Value::Decimal(number)
                if number.signum() < 0 && matches!(self, Self::Int(_, Sign::Unsigned)) =>
            {
                return Err(Problem::OutOfRange.instead(Value::UInt(0)));
            }
            Value::DateTime(..) | Value::Timestamp(..) | Value::Date(_) if self == Self::Year => {
                value.to_civil(zone).map(|civil| Number::Int(civil.year().into(), Sign::Signed))
            }
            // Unlike the number, the string of one or two zeros is the year 2000.
            Value::Text(text, _) if self == Self::Year && matches!(&**text, "0" | "00") => {
                return Ok(Value::UInt(2000));
            }
            _ if is_floating => value.to_number(zone),
            _ => value.to_exact_number(zone),
        };
        let fitted = self.clamp(number.unwrap_or(Number::Int(0, Sign::Signed)))?;
        let Some(text) = value.spelled_number() else { return Ok(fitted) };
        let problem = match (split_number(&text), self) {
            ((digits, ""), _) if !digits.is_empty() => {
                if !is_floating || digits.parse().is_ok_and(f64::is_finite) {
                    return Ok(fitted);
                }
                Problem::OutOfRange
            }
            (_, Self::Decimal { .. }) => Problem::Incorrect("decimal", Code::BAD_VALUE),
            (("", _), _) if !is_floating => Problem::Incorrect("integer", Code::BAD_VALUE),
            _ => Problem::Truncated,
        };
        Err(problem.instead(fitted))
    }

    fn clamp(self, number: Number) -> Result<Value, Misfit> {
        let (fitted, is_in_range) = match self {
            Self::Int(width, sign) => {
                let (number, range) = (number.rounded(), width.range(sign));
                let nearest = sign.value(number.clamp(*range.start(), *range.end()));
                (nearest.unwrap_or_default(), range.contains(&number))
            }
            Self::Decimal { precision, scale } => {
                let number = number.into_decimal().rescaled(scale);
                if number.whole_digits() + u32::from(scale) <= precision.into() {
                    return Ok(number.into());
                }
                let sign = Decimal::from(number.signum());
                (Decimal::greatest(precision, scale).times(&sign).into(), false)
            }
            Self::Year => match number.rounded() {
                year @ (0 | 1901..=2155) => (Value::UInt(year as u64), true),
                year @ 1..100 => (Value::UInt(temporal::full_year(year as i64) as u64), true),
                _ => (Value::UInt(0), false),
            },
            Self::Float => {
                let number = number.to_f64() as f32;
                (Value::Float(number.clamp(f32::MIN, f32::MAX)), number.is_finite())
            }
            _ => (Value::Double(number.to_f64()), number.to_f64().is_finite()),
        };
        if is_in_range { Ok(fitted) } else { Err(Problem::OutOfRange.instead(fitted)) }
    }

    /// Spaces beyond the column's length are dropped without complaint.
    fn fit_text(
        self,
        value: &mut Value,
        collation: Collation,
        zone: &Zone,
    ) -> Result<Value, Misfit> {
        let mut problem = None;
        let mut text = match value {
            Value::Text(text, _) => std::mem::take(text),
            Value::Bytes(bytes) => {
                let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                let incorrect = Problem::Incorrect("string", Code::BAD_VALUE);
                problem = (valid.len() < bytes.len()).then_some(incorrect);
                valid.to_owned()
            }
            _ => value.to_text(zone).unwrap_or_default().into_owned(),
        };
        let length = self.display_chars() as usize;
        if text.len() > length {
            let end = match self {
                Self::Text(..) => text.floor_char_boundary(length),
                _ => text.char_indices().nth(length).map_or(text.len(), |(end, _)| end),
            };
            if text.trim_end_matches(' ').len() > end {
                problem.get_or_insert(Problem::TooLong);
            }
            text.truncate(end);
        }
        if let Self::Char(..) = self {
            text.truncate(text.trim_end_matches(' ').len());
        }
        let fitted = Value::Text(text, collation);
        if let Some(problem) = problem { Err(problem.instead(fitted)) } else { Ok(fitted) }
    }

    fn fit_bytes(self, value: &mut Value, zone: &Zone) -> Result<Value, Misfit> {
        let mut bytes = match std::mem::take(value) {
            Value::Bytes(bytes) => bytes,
            Value::Text(text, _) => text.into_bytes(),
            other => other.to_bytes(zone).unwrap_or_default().into_owned(),
        };
        let length = self.display_chars() as usize;
        let is_too_long = bytes.len() > length;
        if is_too_long || matches!(self, Self::Binary(_)) {
            bytes.resize(length, 0);
        }
        let fitted = Value::Bytes(bytes);
        if is_too_long { Err(Problem::TooLong.instead(fitted)) } else { Ok(fitted) }
    }

    /// As in OceanBase, a TIMESTAMP has a DATETIME's range, and does not end in 2038.
    pub(crate) fn fit_date(self, value: &Value, zone: &Zone) -> Option<Value> {
        let (fitted, wall_time) = match self {
            Self::Timestamp(fsp) => {
                let (mut instant, _) = value.to_instant(zone)?;
                instant.0 = temporal::round(instant.0, fsp);
                let is_zero = instant.0 == ZERO_DATE;
                let wall_time = if is_zero { ZERO_DATE } else { zone.wall_time(instant) };
                (Value::Timestamp(instant.0, fsp), wall_time)
            }
            Self::DateTime(fsp) => {
                let micros = temporal::round(value.to_wall_time(zone)?.micros, fsp);
                (Value::DateTime(micros, fsp), micros)
            }
            _ => return Some(Value::Date(temporal::midnight(value.to_wall_time(zone)?.micros))),
        };
        (wall_time == ZERO_DATE || temporal::in_calendar(wall_time).is_some()).then_some(fitted)
    }
}

/// Whether the zone's clocks are put forward over this time, and so never show it.
fn is_skipped(value: &Value, zone: &Zone) -> bool {
    let is_never_shown =
        |micros| micros != ZERO_DATE && zone.wall_time(zone.instant(micros)) != micros;
    !zone.is_fixed() && value.to_wall_time(zone).is_some_and(|wall| is_never_shown(wall.micros))
}

/// A string gives its bytes, most significant first.
fn bit(value: &Value, bits: u8, zone: &Zone) -> Result<Value, Misfit> {
    let number = match value {
        Value::Text(..) | Value::Bytes(_) => {
            let add = |number: u64, &byte: &u8| Some(number.checked_mul(256)? + u64::from(byte));
            value.to_bytes(zone).and_then(|bytes| bytes.iter().try_fold(0, add))
        }
        Value::Int(number) => Some(number.cast_unsigned()),
        _ => value.to_number(zone).and_then(|number| number.rounded().try_into().ok()),
    };
    let greatest = u64::MAX >> (u64::BITS - u32::from(bits).clamp(1, u64::BITS));
    let fitted = number.filter(|&number| number <= greatest).map(Value::UInt);
    fitted.ok_or_else(|| Problem::TooLong.instead(Value::UInt(greatest)))
}

fn document(value: &mut Value, zone: &Zone) -> Result<Value, Misfit> {
    if let Value::Json(_) = value {
        return Ok(std::mem::take(value));
    }
    match json::parse(value, zone) {
        Ok(_) => Ok(Value::Json(value.to_text(zone).unwrap_or_default().into_owned())),
        Err(error) => Err(Problem::Json(error.into()).instead(ColumnType::Json.zero())),
    }
}

fn time(value: &Value, fsp: Fsp, zone: &Zone) -> Result<Value, Misfit> {
    let micros = value.to_duration(zone).map(|(micros, _)| temporal::round_duration(micros, fsp));
    let nearest = micros.unwrap_or(0).clamp(-TIME_MAX, TIME_MAX);
    let (fitted, problem) =
        (Value::Time(nearest, fsp), Problem::Incorrect("time", Code::BAD_TEMPORAL_VALUE));
    if micros == Some(nearest) { Ok(fitted) } else { Err(problem.instead(fitted)) }
}

#[cfg(test)]
mod tests;
