//! Times of day, as the daily schedules are written.

use std::fmt;

use serde::{Deserialize, Serialize};

const DAY_S: u32 = 86_400;

/// A reading of the local clock, from 00:00:00 to 23:59:59.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TimeOfDay(u32);

/// A stretch of each day. It may cross midnight, and is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    opens: TimeOfDay,
    length_s: u32,
}

impl TimeOfDay {
    pub(super) fn parse(text: &str) -> Option<Self> {
        parse_seconds(text).filter(|&seconds| seconds < DAY_S).map(Self)
    }

    /// Since midnight.
    pub fn seconds(self) -> u32 {
        self.0
    }
}

impl Window {
    /// Takes `[22:00:00, 24:00:00]`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (opens, closes) = text.strip_prefix('[')?.strip_suffix(']')?.split_once(',')?;
        let (opens, closes) = (parse_seconds(opens)?, parse_seconds(closes)?);
        let length_s = if opens <= closes { closes - opens } else { closes + DAY_S - opens };
        (length_s > 0).then_some(Self { opens: TimeOfDay(opens % DAY_S), length_s })
    }

    pub fn opens(self) -> TimeOfDay {
        self.opens
    }

    /// By the local clock, and at most a day.
    pub fn length_s(self) -> u32 {
        self.length_s
    }
}

/// Takes `H:M` or `H:M:S`, up to `24:00:00`.
fn parse_seconds(text: &str) -> Option<u32> {
    let field = |digits: &str| {
        let plain = digits.len() <= 2 && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse::<u32>().ok().filter(|&number| plain && number < 60)
    };
    let (hours, rest) = text.trim().split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let seconds = field(hours)? * 3600 + field(minutes)? * 60 + field(seconds)?;
    (seconds <= DAY_S).then_some(seconds)
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}:{:02}", self.0 / 3600, self.0 / 60 % 60, self.0 % 60)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_may_cross_midnight_or_fill_the_day() {
        for (text, opens, hours) in [
            ("[22:00:00, 24:00:00]", "22:00:00", 2),
            ("[22:00:00,02:00:00]", "22:00:00", 4),
            ("[ 1:5:0 , 3:5:0 ]", "01:05:00", 2),
            ("[24:00:00, 01:00:00]", "00:00:00", 1),
            ("[00:00:00, 24:00:00]", "00:00:00", 24),
        ] {
            let window = Window::parse(text).unwrap();
            assert_eq!(window.opens().to_string(), opens);
            assert_eq!(window.length_s(), hours * 3600);
        }
    }

    #[test]
    fn a_malformed_or_empty_window_is_refused() {
        for text in [
            "22:00:00, 23:00:00",
            "[22:00:00]",
            "[22, 23]",
            "[22:00:00, 24:00:01]",
            "[22:60:00, 23:00:00]",
            "[+1:00:00, 23:00:00]",
            "[1:00:00:00, 23:00:00]",
            "[03:00:00, 03:00:00]",
            "[24:00:00, 00:00:00]",
        ] {
            assert_eq!(Window::parse(text), None, "{text}");
        }
    }
}
