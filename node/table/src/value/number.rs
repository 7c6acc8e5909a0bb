//! Values read as numbers.

use rust_decimal::RoundingStrategy;
use rust_decimal::prelude::{FromPrimitive, ToPrimitive};
use ttl::Zone;

use super::{Decimal, Sign, Value, temporal};

/// In arithmetic, each kind absorbs the ones above it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i128, Sign),
    Decimal(Decimal),
    Double(f64),
}

impl Number {
    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Int(number, _) => number as f64,
            Self::Decimal(number) => number.to_f64().unwrap_or_default(),
            Self::Double(number) => number,
        }
    }

    /// Saturates, far outside the range of any integer column.
    pub(crate) fn to_decimal(self) -> Decimal {
        let converted = match self {
            Self::Int(number, _) => Decimal::from_i128(number),
            Self::Decimal(number) => Some(number),
            Self::Double(number) if number.abs() < 1e-28 => Some(Decimal::ZERO),
            Self::Double(number) => Decimal::from_f64(number),
        };
        converted.unwrap_or_else(|| if self.to_f64() < 0.0 { Decimal::MIN } else { Decimal::MAX })
    }

    /// The nearest integer. As in MySQL, an exact half goes away from zero, and a double's to even.
    pub(crate) fn rounded(self) -> i128 {
        match self {
            Self::Int(number, _) => number,
            Self::Decimal(number) => {
                number.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero).mantissa()
            }
            Self::Double(number) => number.round_ties_even() as i128,
        }
    }
}

impl Value {
    /// The value in arithmetic, where a string is a double and a time is `YYYYMMDDhhmmss`.
    pub(crate) fn to_number(&self, zone: &Zone) -> Option<Number> {
        Some(match self {
            Self::Null => return None,
            Self::Int(number) => Number::Int((*number).into(), Sign::Signed),
            Self::UInt(number) => Number::Int((*number).into(), Sign::Unsigned),
            Self::Decimal(number) => Number::Decimal(*number),
            Self::Double(number) => Number::Double(*number),
            Self::Text(..) | Self::Bytes(_) => {
                Number::Double(parse_double(split_number(&self.to_text(zone)?).0))
            }
            Self::DateTime(_, fsp) | Self::Timestamp(_, fsp) => {
                temporal::to_number(self.to_civil(zone)?, *fsp)
            }
        })
    }

    /// The same, but a string keeps its digits, which a double could not for a 64-bit id.
    pub(crate) fn to_exact_number(&self, zone: &Zone) -> Option<Number> {
        match self {
            Self::Text(..) | Self::Bytes(_) => {
                Some(parse_exact(split_number(&self.to_text(zone)?).0))
            }
            _ => self.to_number(zone),
        }
    }
}

/// Splits `text` into the number that it starts with, which may be empty, and the rest.
pub(super) fn split_number(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let bytes = text.as_bytes();
    let one_of = |at: usize, set: &[u8]| bytes.get(at).is_some_and(|byte| set.contains(byte));
    let after_sign = |at| at + usize::from(one_of(at, b"+-"));
    let after_digits = |at| at + bytes.iter().skip(at).take_while(|b| b.is_ascii_digit()).count();

    let mut end = after_digits(after_sign(0));
    if one_of(end, b".") {
        end = after_digits(end + 1);
    }
    if !bytes[..end].iter().any(u8::is_ascii_digit) {
        return ("", text);
    }
    let exponent = after_sign(end + 1);
    if one_of(end, b"eE") && after_digits(exponent) > exponent {
        end = after_digits(exponent);
    }
    text.split_at(end)
}

fn parse_double(number: &str) -> f64 {
    number.parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX)
}

pub(super) fn parse_exact(number: &str) -> Number {
    // The decimal parser recurses once for each byte.
    const DECIMAL_BYTES_MAX: usize = 64;
    if let Ok(integer) = number.parse::<i64>() {
        return Number::Int(integer.into(), Sign::Signed);
    }
    let decimal = (number.len() <= DECIMAL_BYTES_MAX).then(|| number.parse().ok()).flatten();
    Number::Decimal(decimal.unwrap_or_else(|| Number::Double(parse_double(number)).to_decimal()))
}

pub(super) fn format_double(number: f64) -> String {
    if number == 0.0 || (1e-15..1e15).contains(&number.abs()) {
        format!("{number}")
    } else {
        format!("{number:e}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_the_number_that_it_starts_with() {
        assert_eq!(split_number(" 12 apples"), ("12", " apples"));
        assert_eq!(split_number("-.5e+3é"), ("-.5e+3", "é"));
        assert_eq!(split_number("1.e"), ("1.", "e"));
        assert_eq!(split_number("-.e1"), ("", "-.e1"));
        assert_eq!(split_number("inf"), ("", "inf"));
    }

    #[test]
    fn exact_parsing_keeps_digits_and_survives_extremes() {
        let rounded = |text: &str| parse_exact(text).rounded();
        assert_eq!(rounded("18446744073709551615"), u64::MAX.into());
        assert_eq!(rounded("-2.5"), -3);
        assert_eq!(rounded("1e3"), 1000);
        assert_eq!(rounded(""), 0);
        assert_eq!(rounded("1e-999"), 0);
        assert_eq!(rounded("1e999"), Decimal::MAX.mantissa());
        assert_eq!(rounded(&format!("{}7.0", "0".repeat(1 << 20))), 7);
    }
}
