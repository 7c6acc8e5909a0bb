//! Dates and times as people write them: `3/4/2025 5:06 PM`, `Thu, 3 Apr 2025 17:06:00 GMT`.

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime, Time};
use jiff::tz::Offset;

use crate::number::{Number, is_digits};
use crate::options::{DateNumbers, DateOrder};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub wall: DateTime,
    pub offset: Option<Offset>,
}

/// A date that was read, and whether its century had to be supplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub moment: Moment,
    pub has_short_year: bool,
}

/// `order` counts only where the text does not show its own.
pub fn parse(text: &str, order: DateOrder) -> Option<Reading> {
    let mut cursor = Cursor(text);
    let (date, has_short_year) = cursor.date(order)?;
    cursor.skip(&[' ', '\u{a0}', ',', '.', 'T', 't', '_', '日', '일']);
    let (time, offset) = if cursor.0.is_empty() { (Time::MIN, None) } else { cursor.time()? };
    let moment = Moment { wall: date.to_datetime(time), offset };
    cursor.0.is_empty().then_some(Reading { moment, has_short_year })
}

pub fn has_short_year(text: &str) -> bool {
    let orders = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];
    orders.into_iter().filter_map(|order| parse(text, order)).any(|date| date.has_short_year)
}

pub fn from_number(number: &Number, unit: DateNumbers) -> Option<Moment> {
    const SECOND_NS: i128 = 1_000_000_000;
    let unix = (civil::date(1970, 1, 1), Some(Offset::UTC));
    let ((epoch, offset), nanoseconds) = match unit {
        DateNumbers::Unix => (unix, number.times(SECOND_NS)?),
        DateNumbers::UnixMs => (unix, number.times(SECOND_NS / 1000)?),
        // Spreadsheets disagree about the days before March 1900. A fraction of a day is saved
        // with too few digits to give more than the second.
        DateNumbers::Excel => {
            let seconds = number.times(86_400).filter(|seconds| *seconds >= 61 * 86_400)?;
            ((civil::date(1899, 12, 30), None), seconds.checked_mul(SECOND_NS)?)
        }
    };
    let seconds = i64::try_from(nanoseconds / SECOND_NS).ok()?;
    let since = SignedDuration::new(seconds, (nanoseconds % SECOND_NS) as i32);
    Some(Moment { wall: epoch.to_datetime(Time::MIN).checked_add(since).ok()?, offset })
}

#[derive(Clone, Copy)]
enum Part<'t> {
    Digits(&'t str),
    Month(i8),
}

struct Cursor<'t>(&'t str);

impl<'t> Cursor<'t> {
    fn take(&mut self, most: usize, wanted: fn(&u8) -> bool) -> &'t str {
        let (taken, rest) = self.0.split_at(self.0.bytes().take(most).take_while(wanted).count());
        self.0 = rest;
        taken
    }

    fn digits(&mut self, most: usize) -> &'t str {
        self.take(most, u8::is_ascii_digit)
    }

    fn skip(&mut self, marks: &[char]) {
        self.0 = self.0.trim_start_matches(marks);
    }

    /// Takes `word`, in any letter case.
    fn eat(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let rest = split.filter(|(start, _)| start.eq_ignore_ascii_case(word));
        rest.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// Takes one of `names`, or three or more of its first letters, and returns its index.
    fn name(&mut self, names: &[&str]) -> Option<usize> {
        let mut ahead = Cursor(self.0);
        let word = ahead.take(usize::MAX, u8::is_ascii_alphabetic).to_ascii_lowercase();
        let index = names.iter().position(|name| word.len() >= 3 && name.starts_with(&word))?;
        *self = ahead;
        Some(index)
    }

    fn date(&mut self, order: DateOrder) -> Option<(Date, bool)> {
        use Part::{Digits, Month};
        let parts = match Cursor(self.0).digits(usize::MAX).len() {
            8 | 14 if !self.0.starts_with('0') => [4, 2, 2].map(|n| Digits(self.digits(n))),
            _ => {
                self.name(&WEEKDAYS);
                [self.part()?, self.part()?, self.part()?]
            }
        };
        let (year, month, day) = match (parts, order) {
            ([Digits(year), month, Digits(day)], _) if year.len() == 4 => (year, month, day),
            ([Digits(year), month, Digits(day)], DateOrder::Ymd) => (year, month, day),
            ([month @ Month(_), Digits(day), Digits(year)], _)
            | ([Digits(day), month @ Month(_), Digits(year)], _)
            | ([Digits(day), month, Digits(year)], DateOrder::Dmy)
            | ([month, Digits(day), Digits(year)], DateOrder::Mdy) => (year, month, day),
            _ => return None,
        };
        let month = match month {
            Month(month) => month,
            Digits(digits) => small(digits)?,
        };
        let century = match (year.len(), year.parse::<i16>().ok()?) {
            (4, _) => 0,
            (2, 70..) => 1900,
            (2, _) => 2000,
            _ => return None,
        };
        let date = Date::new(century + year.parse::<i16>().ok()?, month, small(day)?).ok()?;
        Some((date, century != 0))
    }

    fn part(&mut self) -> Option<Part<'t>> {
        self.skip(&[' ', '\u{a0}', '-', '/', '.', ',', '年', '月', '년', '월']);
        let digits = self.digits(usize::MAX);
        if digits.is_empty() {
            return self.name(&MONTHS).map(|index| Part::Month(index as i8 + 1));
        }
        _ = ["st", "nd", "rd", "th"].iter().any(|suffix| self.eat(suffix));
        Some(Part::Digits(digits))
    }

    fn time(&mut self) -> Option<(Time, Option<Offset>)> {
        const SPACES: &[char] = &[' ', '\u{a0}', '\u{202f}'];
        let is_packed = Cursor(self.0).digits(usize::MAX).len() == 6;
        let hour = small(self.digits(2))?;
        let mut fields = [None; 2];
        for field in &mut fields {
            if is_packed || self.eat(":") {
                *field = Some(small(self.digits(2))?);
            }
        }
        let mut nanosecond = 0;
        if fields[1].is_some() && (self.eat(".") || self.eat(",")) {
            nanosecond = format!("{:0<9.9}", self.digits(usize::MAX)).parse().ok()?;
        }
        self.skip(SPACES);
        let halves = [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)];
        let hour = match halves.into_iter().find(|(word, _)| self.eat(word)) {
            Some((_, start)) if (1..=12).contains(&hour) => start + hour % 12,
            None if fields[0].is_some() => hour,
            _ => return None,
        };
        let [minute, second] = fields.map(Option::unwrap_or_default);
        self.skip(SPACES);
        let offset = if self.0.is_empty() { None } else { Some(self.offset()?) };
        Some((Time::new(hour, minute, second, nanosecond).ok()?, offset))
    }

    /// Names such as CST mean several zones, so only those of UTC are taken.
    fn offset(&mut self) -> Option<Offset> {
        let is_named = ["z", "utc", "gmt"].iter().any(|name| self.eat(name));
        let sign = match () {
            () if self.eat("+") => 1,
            () if self.eat("-") => -1,
            () => return is_named.then_some(Offset::UTC),
        };
        let hours = small(self.digits(2)).filter(|hours| *hours <= 14)?;
        self.eat(":");
        let minutes = if self.0.is_empty() { 0 } else { small(self.digits(2))? };
        let seconds = sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60);
        Offset::from_seconds(seconds).ok().filter(|_| minutes < 60)
    }
}

/// One or two digits.
fn small(digits: &str) -> Option<i8> {
    digits.parse().ok().filter(|_| digits.len() <= 2 && is_digits(digits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::DecimalMark;

    fn spelled(Moment { wall, offset }: Moment) -> String {
        format!("{wall}{}", offset.map(|offset| offset.to_string()).unwrap_or_default())
    }

    #[test]
    fn spellings_that_show_their_order_need_none() {
        let cases = [
            ("2025-04-03", "2025-04-03T00:00:00"),
            ("2025/4/3 5:6:7", "2025-04-03T05:06:07"),
            ("20250403", "2025-04-03T00:00:00"),
            ("20250403170607", "2025-04-03T17:06:07"),
            ("20250403T170607Z", "2025-04-03T17:06:07+00"),
            ("2025-04-03T17:06:07,25-0330", "2025-04-03T17:06:07.25-03:30"),
            ("2025-04-03 17:06:07+02", "2025-04-03T17:06:07+02"),
            ("2025年4月3日 17:06", "2025-04-03T17:06:00"),
            ("3-APR-2025", "2025-04-03T00:00:00"),
            ("April 3rd, 2025, 12:30 AM", "2025-04-03T00:30:00"),
            ("Sept. 3 2025 5 p.m.", "2025-09-03T17:00:00"),
            ("Thu, 03 Apr 2025 17:06:07 GMT", "2025-04-03T17:06:07+00"),
        ];
        for order in [DateOrder::Dmy, DateOrder::Mdy] {
            for (text, expected) in cases {
                assert_eq!(spelled(parse(text, order).expect(text).moment), expected);
            }
            for text in ["2025-02-30", "2025-04", "3/4/202", "2025-04-03 17", "45750", "03042025"] {
                assert_eq!(parse(text, order), None, "{text}");
            }
            for time in ["24:00", "13:00 PM", "17:06 CST", "17:06+25", "17:06 or so", "17:061"] {
                assert_eq!(parse(&format!("2025-04-03 {time}"), order), None, "{time}");
            }
        }
    }

    #[test]
    fn numbers_count_from_their_epochs() {
        let read = |text, unit| {
            from_number(&Number::parse(text, DecimalMark::Point).unwrap(), unit).map(spelled)
        };
        assert_eq!(read("1717243200.5", DateNumbers::Unix).unwrap(), "2024-06-01T12:00:00.5+00");
        assert_eq!(read("-1500", DateNumbers::UnixMs).unwrap(), "1969-12-31T23:59:58.5+00");
        assert_eq!(read("45444.33333", DateNumbers::Excel).unwrap(), "2024-06-01T08:00:00");
        assert_eq!(read("1717243200000", DateNumbers::Unix), None);
        assert_eq!(read("1e300", DateNumbers::Excel), None);
    }
}
