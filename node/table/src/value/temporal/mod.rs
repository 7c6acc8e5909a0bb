//! Values read as dates and times.

mod spelling;

use cluster_config::Timestamp;
use jiff::civil::DateTime;
use ttl::Zone;
use ttl::calendar::{self, DAY, END_OF_TIME, HOUR, MINUTE, SECOND};

use super::{Fsp, Value};

pub const FSP_MAX: Fsp = 6;

/// `0000-00-00 00:00:00` in any zone. It sorts before every date, but is none: nothing can be
/// computed from it, and it never expires. The number is OceanBase's, which hashes it.
pub const ZERO_DATE: i64 = -106_751_991 * DAY;

/// `838:59:59`, the longest TIME.
pub(crate) const TIME_MAX: i64 = 839 * HOUR - SECOND;

/// The years 0000 to 9999.
const WALL_TIMES: std::ops::Range<i64> = -62_167_219_200 * SECOND..END_OF_TIME;

/// A wall-clock reading or [`ZERO_DATE`], and how precisely it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WallTime {
    pub micros: i64,
    pub fsp: Fsp,
    pub date_only: bool,
}

impl Value {
    /// What `text` spells: a TIME if `is_duration`, or else a date, with its time if it has one.
    pub fn spelled_time(text: &str, is_duration: bool) -> Option<Self> {
        let is_in_range =
            |it: &Self| matches!(it, Self::Time(micros, _) if micros.abs() <= TIME_MAX);
        if is_duration { spelling::time(text).filter(is_in_range) } else { spelling::date(text) }
    }

    /// What a clock in `zone` shows. `None` for NULL, the zero date, and what is no date.
    pub fn to_civil(&self, zone: &Zone) -> Option<DateTime> {
        calendar::civil(self.to_wall_time(zone)?.micros)
    }

    pub(crate) fn to_wall_time(&self, zone: &Zone) -> Option<WallTime> {
        let (micros, fsp) = match *self {
            Self::Null | Self::Time(..) => return None,
            Self::Date(micros) => return Some(WallTime { micros, fsp: 0, date_only: true }),
            Self::DateTime(micros, fsp) | Self::Timestamp(micros @ ZERO_DATE, fsp) => (micros, fsp),
            // The last hours of 9999 in one zone are beyond the calendar in the next.
            Self::Timestamp(micros, fsp) => {
                (zone.wall_time(Timestamp(micros)).clamp(WALL_TIMES.start, WALL_TIMES.end - 1), fsp)
            }
            _ => return self.spelled_date(zone)?.to_wall_time(zone),
        };
        Some(WallTime { micros, fsp, date_only: false })
    }

    pub(crate) fn to_instant(&self, zone: &Zone) -> Option<(Timestamp, Fsp)> {
        match *self {
            Self::Timestamp(micros, fsp) | Self::DateTime(micros @ ZERO_DATE, fsp) => {
                Some((Timestamp(micros), fsp))
            }
            Self::DateTime(micros, fsp) => Some((zone.instant(micros), fsp)),
            Self::Date(micros) => Self::DateTime(micros, 0).to_instant(zone),
            Self::Null | Self::Time(..) => None,
            _ => self.spelled_date(zone)?.to_instant(zone),
        }
    }

    /// As a TIME, in microseconds, which may be beyond [`TIME_MAX`]. Of a date, its time of day.
    pub(crate) fn to_duration(&self, zone: &Zone) -> Option<(i64, Fsp)> {
        match *self {
            Self::Time(micros, fsp) => Some((micros, fsp)),
            Self::Date(_) | Self::DateTime(..) | Self::Timestamp(..) => {
                self.to_wall_time(zone).map(|wall| (wall.micros.rem_euclid(DAY), wall.fsp))
            }
            _ => self.to_time_or_date(zone)?.to_duration(zone),
        }
    }

    /// For what takes either. Digits alone are a TIME unless there are twelve or more.
    pub(crate) fn to_time_or_date(&self, zone: &Zone) -> Option<Self> {
        if let Self::Time(..) | Self::Date(_) | Self::DateTime(..) | Self::Timestamp(..) = self {
            return Some(self.clone());
        }
        spelling::time(&self.to_text(zone)?).or_else(|| self.spelled_date(zone))
    }

    /// The date that a string or a number spells.
    fn spelled_date(&self, zone: &Zone) -> Option<Self> {
        let text = self.to_text(zone)?;
        match self {
            Self::Text(..) | Self::Bytes(_) | Self::Enum(..) => spelling::date(&text),
            Self::Json(_) => spelling::date(text.trim_matches('"')),
            _ if text.starts_with('-') => None,
            // A number has lost the zeros at its start.
            _ => {
                let digits = text.find('.').unwrap_or(text.len());
                let width = [6, 8, 12, 14].into_iter().find(|&width| width >= digits)?;
                spelling::date(&("0".repeat(width - digits) + &text))
            }
        }
    }
}

/// `None` outside the years 0000 to 9999.
pub(crate) fn in_calendar(wall_time: i64) -> Option<i64> {
    WALL_TIMES.contains(&wall_time).then_some(wall_time)
}

/// A year of two digits is one from 1970 to 2069.
pub(crate) fn full_year(year: i64) -> i64 {
    match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    }
}

pub(crate) fn midnight(wall_time: i64) -> i64 {
    wall_time.saturating_sub(wall_time.rem_euclid(DAY))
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

pub(crate) fn round_duration(micros: i64, fsp: Fsp) -> i64 {
    micros.signum() * round(micros.saturating_abs(), fsp)
}

pub(super) fn format(wall: WallTime) -> String {
    let date = calendar::civil(wall.micros).map(|civil| civil.date());
    let [year, month, day] =
        date.map_or([0; 3], |date| [date.year(), date.month().into(), date.day().into()]);
    let mut text = String::with_capacity(26);
    push_field("", year.abs().into(), 4, &mut text);
    push_field("-", month.into(), 2, &mut text);
    push_field("-", day.into(), 2, &mut text);
    if !wall.date_only {
        push_clock(" ", wall.micros.rem_euclid(DAY), wall.fsp, &mut text);
    }
    text
}

pub(super) fn format_duration(micros: i64, fsp: Fsp) -> String {
    let mut text = String::with_capacity(17);
    push_clock(if micros < 0 { "-" } else { "" }, micros.saturating_abs(), fsp, &mut text);
    text
}

fn push_clock(before: &str, micros: i64, fsp: Fsp, text: &mut String) {
    push_field(before, micros / HOUR, if micros < 100 * HOUR { 2 } else { 3 }, text);
    push_field(":", micros / MINUTE % 60, 2, text);
    push_field(":", micros / SECOND % 60, 2, text);
    if fsp > 0 {
        push_field(".", micros % SECOND / step_us(fsp), fsp.min(FSP_MAX).into(), text);
    }
}

fn push_field(before: &str, field: i64, digits: u32, text: &mut String) {
    let digit = |place| char::from(b'0' + (field / 10_i64.pow(place) % 10) as u8);
    text.push_str(before);
    text.extend((0..digits).rev().map(digit));
}

/// A printed date or time as the number that MySQL takes it for.
pub(super) fn packed(printed: &str) -> String {
    let is_kept = |&(at, c): &(usize, char)| at == 0 || c == '.' || c.is_ascii_digit();
    printed.char_indices().filter(is_kept).map(|(_, character)| character).collect()
}
