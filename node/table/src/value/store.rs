//! Strict conversion of a value into a column.

use ttl::Zone;

use super::{ColumnType, Fsp, IntWidth, Sign, Value, number, temporal};
use crate::{Code, Error, Result};

/// Why a value does not fit.
enum Misfit {
    OutOfRange,
    TooLong,
    /// A number followed by something else.
    Truncated,
    Incorrect(&'static str, Code),
}

const NOT_A_TIME: Misfit = Misfit::Incorrect("datetime", Code::BAD_TEMPORAL_VALUE);

impl ColumnType {
    /// `value` as a column of this type holds it. NULL passes. `column` is for the error.
    pub fn store(self, mut value: Value, column: &str, zone: &Zone) -> Result<Value> {
        if value.is_null() {
            return Ok(value);
        }
        let stored = match self {
            Self::Int(width, sign) => integer(&value, width, sign, zone),
            Self::Char(chars, collation) => text(&mut value, chars, zone).map(|mut text| {
                text.truncate(text.trim_end_matches(' ').len());
                Value::Text(text, collation)
            }),
            Self::VarChar(chars, collation) => {
                text(&mut value, chars, zone).map(|text| Value::Text(text, collation))
            }
            Self::VarBinary(bytes_max) => binary(&mut value, bytes_max, zone),
            Self::DateTime(fsp) => date_time(&value, fsp, zone),
            Self::Timestamp(fsp) => timestamp(&value, fsp, zone),
            Self::Decimal { .. } | Self::Double | Self::Null => return Ok(self.cast(value, zone)),
        };
        stored.map_err(|misfit| misfit.explain(&value, column, zone))
    }
}

impl Misfit {
    fn explain(self, value: &Value, column: &str, zone: &Zone) -> Error {
        let (code, problem) = match self {
            Self::OutOfRange => (Code::OUT_OF_RANGE, "Out of range value".into()),
            Self::TooLong => (Code::DATA_TOO_LONG, "Data too long".into()),
            Self::Truncated => (Code::TRUNCATED, "Data truncated".into()),
            Self::Incorrect(kind, code) => {
                (code, format!("Incorrect {kind} value: '{}'", value.excerpt(zone)))
            }
        };
        code.error(format!("{problem} for column '{column}'"))
    }
}

fn integer(value: &Value, width: IntWidth, sign: Sign, zone: &Zone) -> Result<Value, Misfit> {
    const INCORRECT: Misfit = Misfit::Incorrect("integer", Code::BAD_VALUE);
    let number = match value {
        Value::Text(..) | Value::Bytes(_) => {
            match number::split_number(value.to_text(zone).ok_or(INCORRECT)?.trim_ascii_end()) {
                ("", _) => return Err(INCORRECT),
                (digits, "") => number::parse_exact(digits),
                _ => return Err(Misfit::Truncated),
            }
        }
        Value::Double(number) if number.is_nan() => return Err(INCORRECT),
        _ => value.to_number(zone).ok_or(INCORRECT)?,
    };
    let rounded = Some(number.rounded()).filter(|number| width.range(sign).contains(number));
    rounded.and_then(|number| sign.value(number)).ok_or(Misfit::OutOfRange)
}

/// Spaces beyond the column's length are dropped without complaint.
fn text(value: &mut Value, chars_max: u32, zone: &Zone) -> Result<String, Misfit> {
    const INCORRECT: Misfit = Misfit::Incorrect("string", Code::BAD_VALUE);
    let mut text = match value {
        Value::Text(text, _) => std::mem::take(text),
        Value::Bytes(bytes) => str::from_utf8(bytes).map_err(|_| INCORRECT)?.to_owned(),
        _ => value.to_text(zone).ok_or(INCORRECT)?.into_owned(),
    };
    let chars_max = chars_max as usize;
    if text.len() > chars_max
        && let Some((end, _)) = text.char_indices().nth(chars_max)
    {
        if text.trim_end_matches(' ').len() > end {
            return Err(Misfit::TooLong);
        }
        text.truncate(end);
    }
    Ok(text)
}

fn binary(value: &mut Value, bytes_max: u32, zone: &Zone) -> Result<Value, Misfit> {
    let bytes = match std::mem::take(value) {
        Value::Bytes(bytes) => bytes,
        Value::Text(text, _) => text.into_bytes(),
        other => other.to_bytes(zone).unwrap_or_default().into_owned(),
    };
    if bytes.len() > bytes_max as usize { Err(Misfit::TooLong) } else { Ok(Value::Bytes(bytes)) }
}

fn date_time(value: &Value, fsp: Fsp, zone: &Zone) -> Result<Value, Misfit> {
    let micros = temporal::round(value.to_wall_time(zone).ok_or(NOT_A_TIME)?.micros, fsp);
    Ok(Value::DateTime(temporal::in_calendar(micros).ok_or(NOT_A_TIME)?, fsp))
}

/// As in OceanBase, a TIMESTAMP has a DATETIME's range, and does not end in 2038.
fn timestamp(value: &Value, fsp: Fsp, zone: &Zone) -> Result<Value, Misfit> {
    let (mut instant, _) = value.to_instant(zone).ok_or(NOT_A_TIME)?;
    instant.0 = temporal::round(instant.0, fsp);
    temporal::in_calendar(zone.wall_time(instant)).ok_or(NOT_A_TIME)?;
    Ok(Value::Timestamp(instant.0, fsp))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Collation, Decimal};

    fn stored(column_type: ColumnType, value: impl Into<Value>) -> Result<String, u16> {
        let zone = Zone::parse("America/New_York").unwrap();
        let stored = column_type.store(value.into(), "c", &zone).map_err(|error| error.code.0)?;
        Ok(stored.excerpt(&zone))
    }

    #[test]
    fn integers_round_and_must_fit() {
        let tiny = ColumnType::Int(IntWidth::Tiny, Sign::Signed);
        assert_eq!(stored(tiny, " -128 "), Ok("-128".into()));
        assert_eq!(stored(tiny, "1.5"), Ok("2".into()));
        assert_eq!(stored(tiny, Value::Decimal(Decimal::new(-25, 1))), Ok("-3".into()));
        assert_eq!(stored(tiny, Value::Double(2.5)), Ok("2".into()));
        assert_eq!(stored(tiny, "127.5"), Err(1264));
        assert_eq!(stored(ColumnType::INT, 3_000_000_000_i64), Err(1264));
        assert_eq!(stored(ColumnType::BIGINT_UNSIGNED, -1_i64), Err(1264));
        assert_eq!(stored(ColumnType::BIGINT_UNSIGNED, "18446744073709551616"), Err(1264));
        assert_eq!(stored(ColumnType::BIGINT, Value::Double(1e300)), Err(1264));
        assert_eq!(stored(tiny, "ten"), Err(1366));
        assert_eq!(stored(tiny, ""), Err(1366));
        assert_eq!(stored(tiny, "10 apples"), Err(1265));
    }

    #[test]
    fn strings_lose_nothing_but_spare_spaces() {
        assert_eq!(stored(ColumnType::varchar(3), "世界🙂"), Ok("世界🙂".into()));
        assert_eq!(stored(ColumnType::varchar(3), "é     "), Ok("é  ".into()));
        assert_eq!(stored(ColumnType::Char(3, Collation::Bin), "é "), Ok("é".into()));
        assert_eq!(stored(ColumnType::varchar(3), "abc d"), Err(1406));
        assert_eq!(stored(ColumnType::varchar(3), 1234_i64), Err(1406));
        assert_eq!(stored(ColumnType::varchar(3), Value::Bytes(vec![0xff])), Err(1366));
        assert_eq!(stored(ColumnType::VarBinary(2), "é"), Ok("\\xC3\\xA9".into()));
        assert_eq!(stored(ColumnType::VarBinary(2), "é "), Err(1406));
    }

    #[test]
    fn times_round_to_the_columns_precision() {
        for of in [ColumnType::DateTime, ColumnType::Timestamp] {
            assert_eq!(stored(of(0), "2024-02-03 04:05:06.6"), Ok("2024-02-03 04:05:07".into()));
            assert_eq!(stored(of(2), "1960-1-1 0:0:0.125"), Ok("1960-01-01 00:00:00.13".into()));
            assert_eq!(stored(of(0), 20_400_101_i64), Ok("2040-01-01 00:00:00".into()));
            assert_eq!(stored(of(0), "9999-12-31 23:59:59"), Ok("9999-12-31 23:59:59".into()));
            assert_eq!(stored(of(0), "9999-12-31 23:59:59.5"), Err(1292));
            assert_eq!(stored(of(0), "2024-02-30"), Err(1292));
            assert_eq!(stored(of(0), 0_i64), Err(1292));
        }
    }
}
