//! The units of `INTERVAL` and `EXTRACT`.

use ttl::calendar::{DAY, HOUR, MINUTE, SECOND};

use self::IntervalUnit::*;
use crate::value::{FSP_MAX, Fsp, Value};

/// The numbers are stored in log entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalUnit {
    Microsecond = 1,
    Second = 2,
    Minute = 3,
    Hour = 4,
    Day = 5,
    Week = 6,
    Month = 7,
    Quarter = 8,
    Year = 9,
    SecondMicrosecond = 10,
    MinuteMicrosecond = 11,
    MinuteSecond = 12,
    HourMicrosecond = 13,
    HourSecond = 14,
    HourMinute = 15,
    DayMicrosecond = 16,
    DaySecond = 17,
    DayMinute = 18,
    DayHour = 19,
    YearMonth = 20,
}

/// In the order of their numbers, each with the plain units that it is made of.
const UNITS: [(IntervalUnit, &str, &[IntervalUnit]); 20] = [
    (Microsecond, "MICROSECOND", &[Microsecond]),
    (Second, "SECOND", &[Second]),
    (Minute, "MINUTE", &[Minute]),
    (Hour, "HOUR", &[Hour]),
    (Day, "DAY", &[Day]),
    (Week, "WEEK", &[Week]),
    (Month, "MONTH", &[Month]),
    (Quarter, "QUARTER", &[Quarter]),
    (Year, "YEAR", &[Year]),
    (SecondMicrosecond, "SECOND_MICROSECOND", &[Second, Microsecond]),
    (MinuteMicrosecond, "MINUTE_MICROSECOND", &[Minute, Second, Microsecond]),
    (MinuteSecond, "MINUTE_SECOND", &[Minute, Second]),
    (HourMicrosecond, "HOUR_MICROSECOND", &[Hour, Minute, Second, Microsecond]),
    (HourSecond, "HOUR_SECOND", &[Hour, Minute, Second]),
    (HourMinute, "HOUR_MINUTE", &[Hour, Minute]),
    (DayMicrosecond, "DAY_MICROSECOND", &[Day, Hour, Minute, Second, Microsecond]),
    (DaySecond, "DAY_SECOND", &[Day, Hour, Minute, Second]),
    (DayMinute, "DAY_MINUTE", &[Day, Hour, Minute]),
    (DayHour, "DAY_HOUR", &[Day, Hour]),
    (YearMonth, "YEAR_MONTH", &[Year, Month]),
];

impl IntervalUnit {
    /// Takes the SQL keyword in any letter case.
    pub fn parse(keyword: &str) -> Option<Self> {
        let keyword = keyword.to_ascii_uppercase();
        let keyword = keyword.strip_prefix("SQL_TSI_").unwrap_or(&keyword);
        UNITS.iter().find(|(_, known, _)| *known == keyword).map(|(unit, ..)| *unit)
    }

    pub(in crate::expr) fn numbered(number: i64) -> Option<Self> {
        UNITS.iter().map(|(unit, ..)| *unit).find(|&unit| unit as i64 == number)
    }

    /// The greatest first.
    pub fn parts(self) -> &'static [Self] {
        UNITS[self as usize - 1].2
    }

    /// Whether it counts months rather than microseconds.
    pub(in crate::expr) fn is_months(self) -> bool {
        matches!(self, Month | Quarter | Year | YearMonth)
    }

    pub(in crate::expr) fn is_whole_days(self) -> bool {
        self.is_months() || matches!(self, Day | Week)
    }

    pub(in crate::expr) fn fsp(self) -> Fsp {
        if self.parts().contains(&Microsecond) { FSP_MAX } else { 0 }
    }

    /// Of a plain unit, in months or in microseconds.
    pub(super) fn length(self) -> i64 {
        match self {
            Second => SECOND,
            Minute => MINUTE,
            Hour => HOUR,
            Day => DAY,
            Week => 7 * DAY,
            Quarter => 3,
            Year => 12,
            _ => 1,
        }
    }
}

/// As an operand.
impl From<IntervalUnit> for Value {
    fn from(unit: IntervalUnit) -> Self {
        Self::Int(unit as i64)
    }
}
