//! Sizes, durations and switches as people type them, in any letter case. A size or a duration is
//! a whole number and a unit.
//!
//! A formatter picks the largest unit that is exact, so what it prints parses to the same value.

use std::time::Duration;

/// Each unit's worth and its spellings, largest first. The first spelling is the one printed.
type Units = [(u64, &'static [&'static str])];

const BYTES: &Units = &[
    (1 << 40, &["T", "TB", "TiB"]),
    (1 << 30, &["G", "GB", "GiB"]),
    (1 << 20, &["M", "MB", "MiB"]),
    (1 << 10, &["K", "KB", "KiB"]),
    (1, &["B", ""]),
];

const MICROS: &Units = &[
    (86_400_000_000, &["d", "day", "days"]),
    (3_600_000_000, &["h", "hour", "hours"]),
    (60_000_000, &["m", "min", "minute", "minutes"]),
    (1_000_000, &["s", "sec", "second", "seconds"]),
    (1_000, &["ms"]),
    (1, &["us"]),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    #[error("'{0}' is not a size: write a whole number and B, K, M, G or T, as in '512M'")]
    NotASize(String),
    #[error("'{0}' is not a duration: write a whole number and us, ms, s, m, h or d, as in '30s'")]
    NotADuration(String),
    #[error("'{0}' is too large")]
    TooLarge(String),
}

/// Bytes. `K` is 1024, and a number without a unit counts bytes.
pub(crate) fn parse_size(text: &str) -> Result<u64, UnitError> {
    parse(text, BYTES, UnitError::NotASize)
}

pub fn parse_duration(text: &str) -> Result<Duration, UnitError> {
    parse(text, MICROS, UnitError::NotADuration).map(Duration::from_micros)
}

pub(crate) fn parse_switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "on" | "yes" | "1" => Some(true),
        "false" | "off" | "no" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn format_size(bytes: u64) -> String {
    format(bytes, BYTES).unwrap_or_else(|| "0B".to_owned())
}

/// Drops what is below a microsecond.
pub fn format_duration(duration: Duration) -> String {
    let micros = duration.as_micros().try_into().unwrap_or(u64::MAX);
    format(micros, MICROS).unwrap_or_else(|| "0s".to_owned())
}

fn parse(text: &str, units: &Units, malformed: fn(String) -> UnitError) -> Result<u64, UnitError> {
    let trimmed = text.trim();
    let (digits, unit) = trimmed.split_at(trimmed.bytes().take_while(u8::is_ascii_digit).count());
    let is_unit = |spelling: &&str| spelling.eq_ignore_ascii_case(unit.trim_start());
    match units.iter().find(|(_, spellings)| spellings.iter().any(is_unit)) {
        Some((worth, _)) if !digits.is_empty() => digits
            .parse()
            .ok()
            .and_then(|count: u64| count.checked_mul(*worth))
            .ok_or_else(|| UnitError::TooLarge(text.to_owned())),
        _ => Err(malformed(text.to_owned())),
    }
}

/// `None` for zero, which every unit divides.
fn format(amount: u64, units: &Units) -> Option<String> {
    let (worth, spellings) =
        units.iter().find(|(worth, _)| amount >= *worth && amount.is_multiple_of(*worth))?;
    Some(format!("{}{}", amount / worth, spellings[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_any_spelling_of_their_unit() {
        for text in ["512M", "512m", "512MB", " 512 MiB ", "524288k", "536870912"] {
            assert_eq!(parse_size(text), Ok(512 << 20), "{text}");
        }
    }

    #[test]
    fn durations_take_any_spelling_of_their_unit() {
        for text in ["2h", "2H", "2 hours", "120m", "7200S", "7200000ms"] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(7200)), "{text}");
        }
    }

    #[test]
    fn malformed_text_is_refused() {
        for text in ["", "M", "-1M", "+1M", "1.5G", "1,000", "12Q", "1M1", "１M"] {
            assert_eq!(parse_size(text), Err(UnitError::NotASize(text.into())));
        }
        for text in ["", "30", "s", "-1s", "1h30m", "1w"] {
            assert_eq!(parse_duration(text), Err(UnitError::NotADuration(text.into())));
        }
    }

    #[test]
    fn overflow_is_refused() {
        assert!(matches!(parse_size("16777216T"), Err(UnitError::TooLarge(_))));
        assert!(matches!(parse_duration("99999999999999999999d"), Err(UnitError::TooLarge(_))));
    }

    #[test]
    fn formatting_picks_the_largest_exact_unit() {
        for text in ["0B", "1025B", "1536K", "512M", "3T"] {
            assert_eq!(format_size(parse_size(text).unwrap()), text);
        }
        for text in ["0s", "1500ms", "90s", "36h", "7d"] {
            assert_eq!(format_duration(parse_duration(text).unwrap()), text);
        }
    }
}
