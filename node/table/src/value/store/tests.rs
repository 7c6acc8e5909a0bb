use super::*;
use crate::value::{IntWidth, LobSize};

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
    assert_eq!(stored(ColumnType::BIGINT_UNSIGNED, Value::Decimal(Decimal::new(-4, 1))), Err(1264));
    assert_eq!(stored(ColumnType::BIGINT_UNSIGNED, "-0.4"), Ok("0".into()));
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
        assert_eq!(stored(of(0), 0_i64), Ok("0000-00-00 00:00:00".into()));
    }
}

#[test]
fn what_does_not_fit_has_an_error_and_a_nearest_value() {
    use ColumnType as T;
    let zone = Zone::utc();
    for (column_type, given, code, nearest) in [
        (T::INT, "12 apples", 1265, "12"),
        (T::decimal(2, 2), "-99.995", 1264, "-99.99"),
        (T::decimal(2, 2), "1x", 1366, "1.00"),
        (T::Float, "1e39", 1264, "3.40282e38"),
        (T::Double, "", 1265, "0"),
        (T::Double, "1e999", 1264, "1.7976931348623157e308"),
        (T::Bit(4), "a", 1406, "15"),
        (T::Year, "1900", 1264, "0"),
        (T::Binary(2), "abc", 1406, "ab"),
        (T::Text(LobSize::Tiny, Collation::Bin), &"é".repeat(128), 1406, &"é".repeat(127)),
        (T::Json, "{a}", 3140, "null"),
        (T::Date, "2023-02-29", 1292, "0000-00-00"),
        (T::Time(0), "-839:00:00", 1292, "-838:59:59"),
    ] {
        let mut value = Value::from(given);
        let misfit = column_type.fit(&mut value, &zone).unwrap_err();
        assert_eq!(misfit.explain(&value, "c", &zone).code, Code(code), "{column_type}");
        assert_eq!(misfit.nearest.excerpt(&zone), nearest);
    }
}
