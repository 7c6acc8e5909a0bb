//! Values read as dates and times, in the spellings that MySQL takes.

use cluster_config::Timestamp;
use jiff::civil::DateTime;
use ttl::Zone;
use ttl::calendar::{self, END_OF_TIME, SECOND};

use super::{Decimal, Fsp, Number, Sign, Value};

pub const FSP_MAX: Fsp = 6;

/// The years 0000 to 9999.
const WALL_TIMES: std::ops::Range<i64> = -62_167_219_200 * SECOND..END_OF_TIME;

/// A wall-clock reading, and how precisely it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WallTime {
    pub micros: i64,
    pub fsp: Fsp,
    pub date_only: bool,
}

impl Value {
    /// A DATETIME. `None` before the year 0.
    pub fn from_civil(civil: DateTime, fsp: Fsp) -> Option<Self> {
        Some(Self::DateTime(from_civil(civil)?, fsp))
    }

    /// What a clock in `zone` shows. `None` for NULL, and for what is no date.
    pub fn to_civil(&self, zone: &Zone) -> Option<DateTime> {
        calendar::civil(self.to_wall_time(zone)?.micros)
    }

    pub(crate) fn to_wall_time(&self, zone: &Zone) -> Option<WallTime> {
        let (micros, fsp) = match *self {
            Self::Null => return None,
            Self::DateTime(micros, fsp) => (micros, fsp),
            // The last hours of 9999 in one zone are beyond the calendar in the next.
            Self::Timestamp(micros, fsp) => {
                (zone.wall_time(Timestamp(micros)).clamp(WALL_TIMES.start, WALL_TIMES.end - 1), fsp)
            }
            _ => return parse(&self.to_text(zone)?),
        };
        Some(WallTime { micros, fsp, date_only: false })
    }

    pub(crate) fn to_instant(&self, zone: &Zone) -> Option<(Timestamp, Fsp)> {
        match *self {
            Self::Timestamp(micros, fsp) => Some((Timestamp(micros), fsp)),
            _ => self.to_wall_time(zone).map(|wall| (zone.instant(wall.micros), wall.fsp)),
        }
    }
}

/// `None` outside the years 0000 to 9999.
pub(crate) fn in_calendar(wall_time: i64) -> Option<i64> {
    WALL_TIMES.contains(&wall_time).then_some(wall_time)
}

fn from_civil(civil: DateTime) -> Option<i64> {
    in_calendar(calendar::wall_time(civil))
}

/// The microseconds in the last digit that `fsp` shows.
fn step_us(fsp: Fsp) -> i64 {
    10_i64.pow(FSP_MAX.saturating_sub(fsp).into())
}

pub(crate) fn truncate(micros: i64, fsp: Fsp) -> i64 {
    micros.saturating_sub(micros.rem_euclid(step_us(fsp)))
}

pub(crate) fn round(micros: i64, fsp: Fsp) -> i64 {
    truncate(micros.saturating_add(step_us(fsp) / 2), fsp)
}

pub(super) fn format(civil: DateTime, fsp: Fsp) -> String {
    let fields = [
        (i32::from(civil.year()), 4, '-'),
        (civil.month().into(), 2, '-'),
        (civil.day().into(), 2, ' '),
        (civil.hour().into(), 2, ':'),
        (civil.minute().into(), 2, ':'),
        (civil.second().into(), 2, '.'),
        (civil.subsec_nanosecond() / 1000, 6, ' '),
    ];
    let mut text = String::with_capacity(27);
    for (field, digits, separator) in fields {
        let digit = |place| char::from(b'0' + (field.abs() / 10_i32.pow(place) % 10) as u8);
        text.extend((0..digits).rev().map(digit));
        text.push(separator);
    }
    text.truncate(if fsp == 0 { 19 } else { 20 + usize::from(fsp.min(FSP_MAX)) });
    text
}

/// `YYYYMMDDhhmmss`, with the fraction if there is one.
pub(super) fn to_number(civil: DateTime, fsp: Fsp) -> Number {
    let fields = [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()];
    let whole = fields.into_iter().fold(i128::from(civil.year()), |n, f| n * 100 + i128::from(f));
    if fsp == 0 {
        return Number::Int(whole, Sign::Signed);
    }
    let micros = whole * i128::from(SECOND) + i128::from(civil.subsec_nanosecond() / 1000);
    let scale = fsp.min(FSP_MAX).into();
    Number::Decimal(Decimal::from_i128_with_scale(micros / i128::from(step_us(fsp)), scale))
}

/// Takes `2024-02-03 04:05:06.7` with any punctuation, short fields or a `T`; the same without
/// separators; either with a two-digit year; and either without some or all of the time.
fn parse(text: &str) -> Option<WallTime> {
    let mut rest = text.trim_ascii().as_bytes();
    let run = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let packed = run > 4;
    let year_width = if packed && run != 8 && run < 14 { 2 } else { 4 };

    let year_digits = take_digits(&mut rest, year_width)?;
    let century = match number(year_digits) {
        _ if year_digits.len() != 2 => 0,
        70.. => 1900,
        _ => 2000,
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

    let [month, day, hour, minute, second] = fields;
    let year = (century + number(year_digits)) as i16;
    let civil = DateTime::new(year, month, day, hour, minute, second, 0).ok()?;
    let micros = in_calendar(from_civil(civil)? + fraction_us)?;
    Some(WallTime { micros, fsp, date_only: given == 2 })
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
    use super::*;

    fn respelled(text: &str) -> Option<String> {
        parse(text).map(|wall| format(calendar::civil(wall.micros).unwrap(), wall.fsp))
    }

    #[test]
    fn dates_are_read_as_people_type_them() {
        for text in [
            "2024/2/3 4:5:6",
            "20240203040506",
            "240203040506",
            "20240203T040506",
            "2024-02-03T04:05:06",
            " 24.02.03  04.05.06 ",
        ] {
            assert_eq!(respelled(text).as_deref(), Some("2024-02-03 04:05:06"), "{text}");
        }
        for (text, expected) in [
            ("2024-02-03", "2024-02-03 00:00:00"),
            ("700203", "1970-02-03 00:00:00"),
            ("2024-02-03 04:05", "2024-02-03 04:05:00"),
            ("1969-12-31 23:59:59.25", "1969-12-31 23:59:59.25"),
            ("2024-12-31 23:59:59.9999995", "2025-01-01 00:00:00.000000"),
            ("0001-01-01", "0001-01-01 00:00:00"),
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
            "0000-00-00 00:00:00",
            "2024-02-03 24:00:00",
            "2024-02-03 04:05:60",
            "2024-02-03 04:05:06 pm",
            "2024-02-03 04:05:06Z",
            "12024-02-03",
            "9999-12-31 23:59:59.9999995",
        ] {
            assert_eq!(respelled(text), None, "{text}");
        }
    }
}
