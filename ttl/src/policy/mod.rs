//! When a row is expired. Reads, writes and sweeps all ask [`Policy::expires_at`].
//!
//! The rule runs forward, from a row's column to its expiry, and never backward from the present
//! to a cutoff. Months make the two differ: 30 January 23:00 and 31 January 01:00 are two hours
//! apart, but a month later the second comes 22 hours before the first.
//!
//! Whatever is in doubt keeps the row. NULL never expires, nor does a sum past the year 9999.
//!
//! A change of the zone's offset makes the wall clock disagree with elapsed time. Which one counts
//! follows from the column and the unit, and where those two pull apart, both must have passed:
//!
//! |                      | SECOND, MINUTE, HOUR | DAY        | MONTH, YEAR |
//! |----------------------|----------------------|------------|-------------|
//! | TIMESTAMP, integers  | elapsed time         | both       | wall clock  |
//! | DATETIME             | both                 | wall clock | wall clock  |

#[cfg(test)]
mod tests;

use std::fmt;

use cluster_config::{ColumnId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Zone;
use crate::calendar::{DAY, END_OF_TIME, HOUR, MINUTE, SECOND, add_months};

/// A table's TTL definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// A row expires when any of these says so.
    pub rules: Vec<Rule>,
    /// For an HBase table, how many cells of each `(K, Q)` a sweep keeps.
    pub max_versions: Option<u32>,
    /// Pinned when the policy is defined, so that no later setting moves an expiry.
    pub zone: Zone,
    /// `TTL_ENABLE`: whether tasks cover the table.
    pub enabled: bool,
    /// `TTL_HIDE`: whether SQL treats expired rows as absent.
    pub hide: bool,
    /// What a column reads as in the rows that were stored before it was added, unless NULL.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backfills: Vec<(ColumnId, i64)>,
}

/// `column + INTERVAL amount unit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub column: ColumnId,
    pub kind: ColumnKind,
    pub amount: u64,
    pub unit: Unit,
}

/// What the integer in a TTL column means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnKind {
    /// Microseconds since the epoch.
    Timestamp,
    /// A wall time in the policy's zone, in microseconds.
    DateTime,
    /// `FROM_UNIXTIME(column)`.
    EpochSeconds,
    /// `FROM_UNIXTIME(column / 1000)`.
    EpochMillis,
    /// An HBase table's `T`.
    NegatedMillis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Year,
}

impl Policy {
    pub fn new(rules: Vec<Rule>, zone: Zone) -> Self {
        Self { rules, max_versions: None, zone, enabled: true, hide: false, backfills: Vec::new() }
    }

    /// The policy of an HBase table whose `T` column is `time`.
    pub fn hbase(time: ColumnId, time_to_live_s: Option<u64>, max_versions: Option<u32>) -> Self {
        let kind = ColumnKind::NegatedMillis;
        let rule =
            time_to_live_s.map(|amount| Rule { column: time, kind, amount, unit: Unit::Second });
        Self { max_versions, ..Self::new(rule.into_iter().collect(), Zone::utc()) }
    }

    /// Whether the same rows are due under both, at any time.
    pub fn judges_like(&self, other: &Self) -> bool {
        *self == Self { enabled: self.enabled, hide: self.hide, ..other.clone() }
    }

    /// The columns that the rules read.
    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        self.rules.iter().map(|rule| rule.column)
    }

    /// The first instant at which a row is expired, or `None` for never. `column` gives the row's
    /// integers, as [`ColumnKind`] describes them, and `None` for NULL.
    #[inline]
    pub fn expires_at(&self, mut column: impl FnMut(ColumnId) -> Option<i64>) -> Option<Timestamp> {
        self.rules.iter().filter_map(|rule| rule.expires_at(column(rule.column)?, &self.zone)).min()
    }

    #[inline]
    pub fn is_expired(&self, column: impl FnMut(ColumnId) -> Option<i64>, now: Timestamp) -> bool {
        self.expires_at(column).is_some_and(|expiry| expiry <= now)
    }
}

impl Rule {
    fn expires_at(&self, value: i64, zone: &Zone) -> Option<Timestamp> {
        let start = self.kind.micros(value)?;
        let is_wall_time = self.kind == ColumnKind::DateTime;
        let instant = || if is_wall_time { zone.instant(start).0 } else { start };
        let wall_time = || if is_wall_time { start } else { zone.wall_time(Timestamp(start)) };
        let times = |length: i64| i64::try_from(self.amount).ok()?.checked_mul(length);
        let add = |start: i64, length| start.checked_add(times(length)?);

        let elapsed = |length| add(instant(), length).map(Timestamp);
        let on_the_wall = |length| add(wall_time(), length).map(|end| zone.instant(end));
        let both = |length| Some(elapsed(length)?.max(on_the_wall(length)?));
        let expiry = match self.unit.length() {
            Length::Months(months) => Some(zone.instant(add_months(wall_time(), times(months)?)?)),
            // The two agree, so the common cases cost an addition and no look-up.
            Length::Micros(length) if zone.is_fixed() => elapsed(length),
            Length::Micros(DAY) if is_wall_time => on_the_wall(DAY),
            Length::Micros(length) if is_wall_time || length == DAY => both(length),
            Length::Micros(length) => elapsed(length),
        };
        expiry.filter(|expiry| expiry.0 < END_OF_TIME)
    }
}

impl ColumnKind {
    fn micros(self, value: i64) -> Option<i64> {
        match self {
            Self::Timestamp | Self::DateTime => Some(value),
            // `FROM_UNIXTIME` of a negative number is NULL.
            Self::EpochSeconds | Self::EpochMillis if value < 0 => None,
            Self::EpochSeconds => value.checked_mul(SECOND),
            Self::EpochMillis => value.checked_mul(1000),
            Self::NegatedMillis => value.checked_mul(-1000),
        }
    }
}

enum Length {
    Micros(i64),
    Months(i64),
}

impl Unit {
    pub const ALL: [Self; 6] =
        [Self::Second, Self::Minute, Self::Hour, Self::Day, Self::Month, Self::Year];

    /// Takes the SQL keyword in any letter case.
    pub fn parse(keyword: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.keyword().eq_ignore_ascii_case(keyword))
    }

    fn keyword(self) -> &'static str {
        match self {
            Self::Second => "SECOND",
            Self::Minute => "MINUTE",
            Self::Hour => "HOUR",
            Self::Day => "DAY",
            Self::Month => "MONTH",
            Self::Year => "YEAR",
        }
    }

    fn length(self) -> Length {
        match self {
            Self::Second => Length::Micros(SECOND),
            Self::Minute => Length::Micros(MINUTE),
            Self::Hour => Length::Micros(HOUR),
            Self::Day => Length::Micros(DAY),
            Self::Month => Length::Months(1),
            Self::Year => Length::Months(12),
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())
    }
}
