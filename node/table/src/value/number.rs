//! Values read as numbers.

use std::borrow::Cow;

use ttl::Zone;

use super::{Decimal, Rounding, Sign, Value, temporal};

/// In arithmetic, each kind absorbs the ones above it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i128, Sign),
    Decimal(Decimal),
    Double(f64),
}

impl Number {
    pub(crate) fn to_f64(&self) -> f64 {
        match self {
            Self::Int(number, _) => *number as f64,
            Self::Decimal(number) => number.to_f64(),
            Self::Double(number) => *number,
        }
    }

    /// Saturates, outside the range of any column.
    pub(crate) fn into_decimal(self) -> Decimal {
        match self {
            Self::Int(number, _) => Decimal::new(number, 0),
            Self::Decimal(number) => number,
            Self::Double(number) => Decimal::from_f64(number),
        }
    }

    /// The nearest integer. As in MySQL, an exact half goes away from zero, and a double's to even.
    pub(crate) fn rounded(&self) -> i128 {
        match self {
            Self::Int(number, _) => *number,
            Self::Decimal(number) => number.to_integer(Rounding::Nearest),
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
            Self::Decimal(number) => Number::Decimal(number.clone()),
            Self::Float(number) => Number::Double((*number).into()),
            Self::Double(number) => Number::Double(*number),
            Self::Enum(_, _, index) => Number::Double((*index).into()),
            Self::Text(..) | Self::Bytes(_) | Self::Json(_) => {
                let number = split_number(&self.spelled_number()?).0.parse::<f64>();
                Number::Double(number.unwrap_or_default().clamp(f64::MIN, f64::MAX))
            }
            Self::Date(_) | Self::Time(..) | Self::DateTime(..) | Self::Timestamp(..) => {
                parse_exact(&temporal::packed(&self.to_text(zone)?))
            }
        })
    }

    /// The same, but a string keeps its digits, which a double could not for a 64-bit id.
    pub(crate) fn to_exact_number(&self, zone: &Zone) -> Option<Number> {
        match self.spelled_number() {
            Some(text) => Some(parse_exact(split_number(&text).0)),
            None => self.to_number(zone),
        }
    }

    /// The text in which to look for a number, if the value is a string.
    pub(crate) fn spelled_number(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Text(text, _) => text.into(),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes),
            Self::Json(text) => match text.trim_ascii() {
                "true" => "1".into(),
                "false" => "0".into(),
                scalar => scalar.trim_matches('"').into(),
            },
            _ => return None,
        })
    }
}

/// Splits `text` into the number that it starts with, which may be empty, and the rest.
pub(crate) fn split_number(text: &str) -> (&str, &str) {
    let text = text.trim_ascii();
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

fn parse_exact(number: &str) -> Number {
    match number.parse::<i64>() {
        Ok(integer) => Number::Int(integer.into(), Sign::Signed),
        Err(_) => Number::Decimal(Decimal::saturating_parse(number)),
    }
}

/// The fewest digits that read back as `number`, with an exponent where MySQL writes one.
pub(crate) fn format_double(number: f64) -> String {
    let has_fraction = number.abs() >= 1.0 && number.fract() != 0.0;
    if number == 0.0 || has_fraction || (1e-15..1e15).contains(&number.abs()) {
        format!("{number}")
    } else {
        format!("{number:e}")
    }
}

/// MySQL shows six digits of a FLOAT.
pub(super) fn format_float(number: f32) -> String {
    format_double(format!("{number:.5e}").parse().unwrap_or_default())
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
        assert_eq!(rounded("18446744073709551615"), i128::from(u64::MAX));
        assert_eq!(rounded("-2.5"), -3);
        assert_eq!(rounded("1e3"), 1000);
        assert_eq!(rounded(""), 0);
        assert_eq!(rounded("1e-999"), 0);
        assert_eq!(rounded("1e999"), i128::MAX);
        assert_eq!(rounded(&format!("{}7.0", "0".repeat(1 << 20))), 7);
    }

    #[test]
    fn floating_numbers_print_as_in_mysql() {
        let doubles = [1e14, 1e15, 1_234_567_890_123_456.8, 1e-16].map(format_double);
        assert_eq!(doubles, ["100000000000000", "1e15", "1234567890123456.8", "1e-16"]);
        let floats = [0.1, 1.234_567_9, 1_234_567.0, 1e20].map(format_float);
        assert_eq!(floats, ["0.1", "1.23457", "1234570", "1e20"]);
    }
}
