//! Lengths of time in microseconds, and month arithmetic on wall times.

use jiff::civil::DateTime;
use jiff::{SignedDuration, Span};

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// 10000-01-01 00:00:00, the first moment that no column can hold.
pub const END_OF_TIME: i64 = 253_402_300_800 * SECOND;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// `None` past the year 9999.
pub fn civil(wall_time: i64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(wall_time)).ok()
}

pub fn wall_time(civil: DateTime) -> i64 {
    let since_epoch = civil.duration_since(EPOCH);
    since_epoch.as_secs() * SECOND + i64::from(since_epoch.subsec_micros())
}

/// As `DATE_ADD`: a day that the new month lacks becomes its last. `None` past the year 9999.
pub fn add_months(wall_time: i64, months: i64) -> Option<i64> {
    let later = civil(wall_time)?.checked_add(Span::new().try_months(months).ok()?).ok()?;
    Some(self::wall_time(later))
}
