//! A decimal as text, as a double, and as the bytes of rows, keys and messages.

use std::fmt;
use std::str::FromStr;

use num_bigint::BigInt;

use super::{Decimal, KEPT_SCALE_MAX, Mantissa};
use crate::value::number::split_number;

/// More whole digits than any column or result has. Reading text saturates here.
const WHOLE_DIGITS_MAX: u8 = 81;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a decimal number")]
pub struct NotADecimal;

impl Decimal {
    /// Reads a number that [`split_number`] found. An empty one is zero.
    pub(in crate::value) fn saturating_parse(number: &str) -> Self {
        let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let furthest = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
        let exponent = i64::from(exponent.parse().unwrap_or(furthest));
        let fraction = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
        let significant = digits.bytes().filter(u8::is_ascii_digit).skip_while(|&d| d == b'0');
        let count = significant.clone().count() as i64;
        let whole = if count == 0 { 0 } else { count - fraction + exponent };
        let magnitude = if whole > WHOLE_DIGITS_MAX.into() {
            Self::greatest(WHOLE_DIGITS_MAX, 0)
        } else {
            let kept = (fraction - exponent).clamp(0, KEPT_SCALE_MAX.into());
            let padded = significant.chain(std::iter::repeat(b'0'));
            let taken = padded.take((whole + kept).max(0) as usize);
            Self::exactly(Mantissa::from_digits(taken), kept as u8)
        };
        if number.starts_with('-') { magnitude.negated() } else { magnitude }
    }

    /// The shortest decimal that reads back as `number`.
    pub(crate) fn from_f64(number: f64) -> Self {
        Self::saturating_parse(split_number(&format!("{number:e}")).0)
    }

    /// The nearest double.
    pub(crate) fn to_f64(&self) -> f64 {
        match self.mantissa {
            // Both are exact, so the division rounds once.
            Mantissa::Small(number) if number.unsigned_abs() < 1 << 53 && self.kept <= 15 => {
                number as f64 / 10_u64.pow(self.kept.into()) as f64
            }
            _ => format!("{}e-{}", self.mantissa, self.kept).parse().unwrap_or_default(),
        }
    }

    /// The digits without the point, if they fit.
    pub(crate) fn small_mantissa(&self) -> Option<i64> {
        if let Mantissa::Small(number) = self.mantissa { Some(number) } else { None }
    }

    /// The two scales, then the mantissa in two's complement, least significant byte first.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [&[self.kept, self.scale][..], &self.mantissa.big().to_signed_bytes_le()].concat()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[kept, scale], mantissa) = bytes.split_first_chunk()?;
        let is_valid = kept <= KEPT_SCALE_MAX && scale <= kept.min(Self::SCALE_MAX);
        is_valid.then(|| Self {
            mantissa: BigInt::from_signed_bytes_le(mantissa).into(),
            kept,
            scale,
        })
    }

    /// Appends bytes that sort as the number does, whatever its scale, and are no other's prefix:
    /// the sign, the place of the first digit, the digits up to the last that is not 0, and an end.
    pub(crate) fn write_sort_key(&self, key: &mut Vec<u8>) {
        key.push((self.signum() + 1) as u8);
        if self.signum() == 0 {
            return;
        }
        let text = self.mantissa.to_string();
        let digits = text.trim_start_matches('-');
        let place = (digits.len() + usize::from(KEPT_SCALE_MAX - self.kept)) as u8;
        let magnitude = [place].into_iter().chain(digits.trim_end_matches('0').bytes()).chain([0]);
        let mask = if self.signum() < 0 { 0xff } else { 0 };
        key.extend(magnitude.map(|byte| byte ^ mask));
    }
}

impl FromStr for Decimal {
    type Err = NotADecimal;

    fn from_str(text: &str) -> Result<Self, NotADecimal> {
        let (number, rest) = split_number(text);
        let decimal = Self::saturating_parse(number);
        let fits = decimal.whole_digits() <= Self::PRECISION_MAX.into();
        (!number.is_empty() && rest.is_empty() && fits).then_some(decimal).ok_or(NotADecimal)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, scale) = (self.rescaled(self.scale).mantissa.to_string(), self.scale.into());
        let (sign, digits) = text.split_at(text.starts_with('-').into());
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        write!(f, "{sign}{whole:0>1}")?;
        if scale > 0 { write!(f, ".{fraction:0>scale$}") } else { Ok(()) }
    }
}

impl From<Decimal> for String {
    fn from(number: Decimal) -> Self {
        number.to_string()
    }
}

impl TryFrom<String> for Decimal {
    type Error = NotADecimal;

    fn try_from(text: String) -> Result<Self, NotADecimal> {
        text.parse()
    }
}
