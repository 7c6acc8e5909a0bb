//! The spellings of dates and times that MySQL takes.

use jiff::civil::DateTime;
use ttl::calendar::{self, HOUR, MINUTE, SECOND};

use super::{FSP_MAX, ZERO_DATE, full_year, in_calendar, step_us};
use crate::value::{Fsp, Value};

/// Takes `2024-02-03 04:05:06.7` with any punctuation, short fields or a `T`; the same without
/// separators; either with a two-digit year; and either without some or all of the time. With `Z`
/// or an offset after it, it is an instant.
pub(super) fn date(text: &str) -> Option<Value> {
    let (mut rest, offset_us) = split_offset(text.trim_ascii().as_bytes());
    let run = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let packed = run > 4;
    let year_width = if packed && run != 8 && run < 14 { 2 } else { 4 };

    let year_digits = take_digits(&mut rest, year_width)?;
    let year = match year_digits.len() {
        2 => full_year(number(year_digits)),
        _ => number(year_digits),
    };
    let mut fields = [0; 5];
    let mut given = 0;
    while given < fields.len() && !rest.is_empty() {
        let starts_time = given == 2;
        let separates = |byte: &&u8| {
            (byte.is_ascii_punctuation() && !packed) || (starts_time && b" T".contains(byte))
        };
        let separators = rest.iter().take_while(separates).count();
        if separators == 0 && !packed {
            return None;
        }
        rest = &rest[separators..];
        fields[given] = number(take_digits(&mut rest, 2)?) as i8;
        given += 1;
    }
    let (fraction_us, fsp) = parse_fraction(rest)?;

    let micros = if given >= 2 && (number(year_digits), fields, fraction_us) == (0, [0; 5], 0) {
        ZERO_DATE
    } else {
        let [month, day, hour, minute, second] = fields;
        let civil = DateTime::new(year as i16, month, day, hour, minute, second, 0).ok()?;
        in_calendar(calendar::wall_time(civil) + fraction_us)?
    };
    Some(match offset_us {
        Some(offset_us) => Value::Timestamp(in_calendar(micros - offset_us)?, fsp),
        None if given == 2 => Value::Date(micros),
        None => Value::DateTime(micros, fsp),
    })
}

/// Takes `Z` or `+08:00` off the end of a time that has colons.
fn split_offset(text: &[u8]) -> (&[u8], Option<i64>) {
    match text {
        [time @ .., b'Z'] if time.contains(&b':') => (time, Some(0)),
        &[ref time @ .., sign @ (b'+' | b'-'), h, hh, b':', m @ b'0'..=b'5', mm]
            if time.contains(&b':') && [h, hh, mm].iter().all(u8::is_ascii_digit) =>
        {
            let offset_us = number(&[h, hh]) * HOUR + number(&[m, mm]) * MINUTE;
            let signed = if sign == b'-' { -offset_us } else { offset_us };
            if offset_us <= 14 * HOUR { (time, Some(signed)) } else { (text, None) }
        }
        _ => (text, None),
    }
}

/// Takes `-1 02:03:04.5`, with or without its sign, days, last fields and fraction; and `20304.5`.
pub(super) fn time(text: &str) -> Option<Value> {
    let text = text.trim_ascii().as_bytes();
    let (sign, mut rest) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let first = number(take_digits(&mut rest, 7)?);
    let mut field_after = |separator: &[u8]| {
        let mut after = rest.strip_prefix(separator)?;
        let field = number(take_digits(&mut after, 2)?);
        rest = after;
        Some(field)
    };
    let (hours, minutes, seconds) = match (field_after(b" "), field_after(b":"), field_after(b":"))
    {
        (None, None, _) => (first / 10_000, first / 100 % 100, first % 100),
        (hours, minutes, seconds) => {
            let hours = hours.map_or(first, |hours| first * 24 + hours);
            (hours, minutes.unwrap_or(0), seconds.unwrap_or(0))
        }
    };
    let (fraction_us, fsp) = parse_fraction(rest)?;
    let micros = hours * HOUR + minutes * MINUTE + seconds * SECOND + fraction_us;
    (minutes < 60 && seconds < 60).then_some(Value::Time(sign * micros, fsp))
}

/// Rounds to microseconds.
fn parse_fraction(rest: &[u8]) -> Option<(i64, Fsp)> {
    let digits = match rest {
        [] => rest,
        [b'.', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => digits,
        _ => return None,
    };
    let (kept, dropped) = digits.split_at(digits.len().min(FSP_MAX.into()));
    let fsp = kept.len() as Fsp;
    let carry = dropped.first().is_some_and(|&digit| digit >= b'5');
    Some((number(kept) * step_us(fsp) + i64::from(carry), fsp))
}

fn take_digits<'a>(rest: &mut &'a [u8], most: usize) -> Option<&'a [u8]> {
    let count = rest.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
    rest.split_off(..count).filter(|digits| !digits.is_empty())
}

fn number(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'))
}

#[cfg(test)]
mod tests {
    use ttl::Zone;

    use super::*;

    fn respelled(text: &str) -> Option<String> {
        date(text).map(|date| date.excerpt(&Zone::utc()))
    }

    #[test]
    fn dates_are_read_as_people_type_them() {
        for text in [
            "2024/2/3 4:5:6",
            "20240203040506",
            "240203040506",
            "20240203T040506",
            "2024-02-03T04:05:06",
            "2024-02-03T04:05:06Z",
            "2024-02-03 09:35:06+05:30",
            " 24.02.03  04.05.06 ",
        ] {
            assert_eq!(respelled(text).as_deref(), Some("2024-02-03 04:05:06"), "{text}");
        }
        for (text, expected) in [
            ("2024-02-03", "2024-02-03"),
            ("700203", "1970-02-03"),
            ("2024-02-03 04:05", "2024-02-03 04:05:00"),
            ("1969-12-31 23:59:59.25", "1969-12-31 23:59:59.25"),
            ("2024-12-31 23:59:59.9999995", "2025-01-01 00:00:00.000000"),
            ("0001-01-01", "0001-01-01"),
            ("0000-00-00 00:00:00", "0000-00-00 00:00:00"),
        ] {
            assert_eq!(respelled(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn what_is_no_date_is_refused() {
        for text in [
            "",
            "é",
            "2024",
            "2024-02",
            "2024-02-30",
            "2024-0203",
            "2024-00-01",
            "0000-00-00 00:00:01",
            "2024-02-03 24:00:00",
            "2024-02-03 04:05:60",
            "2024-02-03 04:05:06 pm",
            "2024-02-03 04:05:06+15:00",
            "12024-02-03",
            "9999-12-31 23:59:59.9999995",
        ] {
            assert_eq!(respelled(text), None, "{text}");
        }
    }

    #[test]
    fn times_are_read_with_or_without_days_and_colons() {
        for (text, expected) in [
            ("1:2", Some("01:02:00")),
            ("-2 3:04:05.60", Some("-51:04:05.60")),
            ("2 3", Some("51:00:00")),
            ("1112", Some("00:11:12")),
            ("8385959", Some("838:59:59")),
            ("10:60", None),
            ("2024-02-03", None),
        ] {
            assert_eq!(time(text).map(|time| time.excerpt(&Zone::utc())).as_deref(), expected);
        }
    }
}
