//! Numbers as people write them: `1.234,5`, `1 234`, `(12)`, `1.5E+3`.

use std::fmt;

use crate::options::DecimalMark;

/// Beyond any double, and short enough to write out.
const EXPONENT_MAX: u32 = 400;
/// From this many digits on, a spreadsheet shows a number with an exponent, and saves what it shows.
const SHORTENED_DIGITS_MIN: usize = 12;
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Exact, and without needless zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    is_negative: bool,
    whole: String,
    pub fraction: String,
    /// Whether it is long, and its last digits are only the zeros of its exponent.
    pub is_shortened: bool,
}

impl Number {
    pub fn parse(text: &str, mark: DecimalMark) -> Option<Self> {
        let (point, group) = match mark {
            DecimalMark::Point => ('.', ','),
            DecimalMark::Comma => (',', '.'),
        };
        let (is_negative, text) = unsigned(text);
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, _)) if mantissa.contains(group) => return None,
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
        let mut digits = ungrouped(whole, group)?;
        let point_at = digits.len() as i64 + i64::from(exponent);
        digits.push_str(fraction);
        if digits.is_empty() || !is_digits(&digits) || exponent.unsigned_abs() > EXPONENT_MAX {
            return None;
        }
        let is_padded = point_at > digits.len() as i64;
        digits.insert_str(0, &"0".repeat((-point_at).max(0) as usize));
        let point_at = point_at.max(0) as usize;
        digits.push_str(&"0".repeat(point_at.saturating_sub(digits.len())));
        let (whole, fraction) = digits.split_at(point_at);
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        Some(Self {
            is_negative: is_negative && !(whole.is_empty() && fraction.is_empty()),
            is_shortened: is_padded && whole.len() >= SHORTENED_DIGITS_MIN,
            whole: whole.to_owned(),
            fraction: fraction.to_owned(),
        })
    }

    /// The number times `unit`, to the nearest whole one. `None` if that is huge.
    pub fn times(&self, unit: i128) -> Option<i128> {
        const SCALE: i128 = 10_i128.pow(15);
        let scaled: i128 = format!("{}{:0<15.15}", self.whole, self.fraction).parse().ok()?;
        let product = scaled.checked_mul(unit)?.checked_add(SCALE / 2)? / SCALE;
        Some(if self.is_negative { -product } else { product })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        let whole = if self.whole.is_empty() { "0" } else { &self.whole };
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{sign}{whole}{point}{}", self.fraction)
    }
}

/// Whether it is what a spreadsheet makes of a long number, such as an account's or a phone's.
pub fn looks_shortened(text: &str) -> bool {
    let shortened = |mark| Number::parse(text, mark).is_some_and(|number| number.is_shortened);
    text.len() < 24
        && text.contains("E+")
        && (shortened(DecimalMark::Point) || shortened(DecimalMark::Comma))
}

pub fn boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let is_true = is_among(["true", "t", "yes", "y", "on"]);
    (is_true || is_among(["false", "f", "no", "n", "off"])).then_some(is_true)
}

pub fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it is negative, and the rest.
fn unsigned(text: &str) -> (bool, &str) {
    let in_brackets = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-')).or_else(in_brackets) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Groups have three digits, or in India two before the last.
fn ungrouped(whole: &str, group: char) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| *c == group || GROUP_MARKS.contains(c)) else {
        return Some(whole.to_owned());
    };
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let all_have = |length| first.len() <= length && middle.iter().all(|g| g.len() == length);
    let is_regular = (all_have(3) || all_have(2)) && last.len() == 3;
    (is_regular && !first.is_empty() && !first.starts_with('0')).then(|| groups.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_read_under_the_marks_that_allow_it() {
        let cases = [
            ("007", "7", "7"),
            ("-0.0", "0", ""),
            ("1,234", "1234", "1.234"),
            ("0,123", "", "0.123"),
            ("1234.567", "1234.567", ""),
            ("1.234.567,80", "", "1234567.8"),
            ("12,34,567.5", "1234567.5", ""),
            ("1\u{a0}234,5", "", "1234.5"),
            ("1'234.5", "1234.5", ""),
            ("(12.5)", "-12.5", ""),
            ("12-", "-12", "-12"),
            ("−.5", "-0.5", ""),
            ("1.234E+3", "1234", ""),
            ("25e-4", "0.0025", "0.0025"),
        ];
        let read =
            |text, mark| Number::parse(text, mark).map(|n| n.to_string()).unwrap_or_default();
        for (text, point, comma) in cases {
            assert_eq!(read(text, DecimalMark::Point), point, "{text}");
            assert_eq!(read(text, DecimalMark::Comma), comma, "{text}");
        }
        for text in ["", ".", "-", "--1", "1 2", "1,23,4", "1e", "1e999", "$5", "NaN", "１２"] {
            assert_eq!(read(text, DecimalMark::Point) + &read(text, DecimalMark::Comma), "");
        }
    }
}
