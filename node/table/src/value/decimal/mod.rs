//! Exact decimal numbers, with MySQL's range and rounding.
//!
//! As in MySQL, a quotient keeps more digits than it shows, so that `1 / 3` prints as `0.3333` and
//! `1 / 3 * 3` as `1.0000`.

mod encoding;
mod mantissa;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use self::mantissa::Mantissa;

/// The most fractional digits that are kept, shown or not.
const KEPT_SCALE_MAX: u8 = 72;

/// MySQL computes in words of this many digits, and a quotient fills its last one.
const WORD_DIGITS: u8 = 9;

/// `==` means identical, so `1.0` is not `1.00`. See [`Decimal::compare`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Decimal {
    mantissa: Mantissa,
    /// The number is `mantissa / 10^kept`.
    kept: u8,
    /// The fractional digits that it prints with. Never more than are kept.
    scale: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    /// A half goes away from zero.
    Nearest,
    TowardZero,
    Floor,
    Ceiling,
}

impl Decimal {
    pub const ZERO: Self = Self { mantissa: Mantissa::ZERO, kept: 0, scale: 0 };
    pub const PRECISION_MAX: u8 = 65;
    pub const SCALE_MAX: u8 = 30;
    /// What `/` adds to its dividend's scale: MySQL's `div_precision_increment`.
    pub(crate) const DIVISION_DIGITS: u8 = 4;

    /// `mantissa / 10^scale`
    pub fn new(mantissa: i128, scale: u8) -> Self {
        Self::exactly(mantissa.into(), scale)
    }

    fn exactly(mantissa: Mantissa, scale: u8) -> Self {
        Self { mantissa, kept: scale, scale: scale.min(Self::SCALE_MAX) }
    }

    /// The greatest value of `DECIMAL(precision, scale)`.
    pub(crate) fn greatest(precision: u8, scale: u8) -> Self {
        Self::exactly(Mantissa::power_of_ten(precision.into()).minus(&Mantissa::Small(1)), scale)
    }

    pub fn scale(&self) -> u8 {
        self.scale
    }

    /// The digits before the point. A number below one has none.
    pub(crate) fn whole_digits(&self) -> u32 {
        self.mantissa.digits().saturating_sub(self.kept.into())
    }

    pub(crate) fn signum(&self) -> i64 {
        self.mantissa.signum()
    }

    pub(crate) fn negated(&self) -> Self {
        Self { mantissa: Mantissa::ZERO.minus(&self.mantissa), ..*self }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let kept = self.kept.max(other.kept);
        self.widened(kept).cmp(&other.widened(kept))
    }

    /// The mantissa at `kept` digits, which must be no fewer than its own.
    fn widened(&self, kept: u8) -> Mantissa {
        self.mantissa.times(&Mantissa::power_of_ten((kept - self.kept).into()))
    }

    fn aligned(&self, other: &Self, combine: fn(&Mantissa, &Mantissa) -> Mantissa) -> Self {
        let kept = self.kept.max(other.kept);
        let mantissa = combine(&self.widened(kept), &other.widened(kept));
        Self { mantissa, kept, scale: self.scale.max(other.scale) }
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        self.aligned(other, Mantissa::plus)
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        self.aligned(other, Mantissa::minus)
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        let exact = self.kept + other.kept;
        let kept = exact.min(KEPT_SCALE_MAX);
        let dropped = Mantissa::power_of_ten((exact - kept).into());
        let scale = (self.scale + other.scale).min(Self::SCALE_MAX);
        Self { mantissa: self.mantissa.times(&other.mantissa).quotient(&dropped), kept, scale }
    }

    /// `None` if `divisor` is zero.
    pub(crate) fn divided_by(&self, divisor: &Self) -> Option<Self> {
        let words = |digits: u8| digits.next_multiple_of(WORD_DIGITS);
        let needed = words(self.kept + divisor.kept + Self::DIVISION_DIGITS);
        let kept = needed.max(words(self.kept) + words(divisor.kept)).min(KEPT_SCALE_MAX);
        let scale = (self.scale + Self::DIVISION_DIGITS).min(Self::SCALE_MAX);
        let mantissa = || self.widened(kept + divisor.kept).quotient(&divisor.mantissa);
        (divisor.signum() != 0).then(|| Self { mantissa: mantissa(), kept, scale })
    }

    /// `None` if `divisor` is zero.
    pub(crate) fn remainder(&self, divisor: &Self) -> Option<Self> {
        (divisor.signum() != 0).then(|| self.aligned(divisor, Mantissa::remainder))
    }

    /// With exactly `places` fractional digits. A negative count rounds to tens, hundreds and so on.
    pub(crate) fn rounded(&self, places: i8, rounding: Rounding) -> Self {
        let scale = places.max(0).cast_unsigned();
        let Ok(dropped @ 1..) = u32::try_from(i32::from(self.kept) - i32::from(places)) else {
            return Self::exactly(self.widened(scale), scale);
        };
        let unit = Mantissa::power_of_ten(dropped);
        let rest = self.mantissa.remainder(&unit);
        let carry = match rounding {
            Rounding::Nearest => rest.plus(&rest).quotient(&unit),
            Rounding::TowardZero => Mantissa::ZERO,
            Rounding::Floor => Mantissa::Small(rest.signum().min(0)),
            Rounding::Ceiling => Mantissa::Small(rest.signum().max(0)),
        };
        let zeros = Mantissa::power_of_ten(places.min(0).unsigned_abs().into());
        Self::exactly(self.mantissa.quotient(&unit).plus(&carry).times(&zeros), scale)
    }

    pub(crate) fn rescaled(&self, scale: u8) -> Self {
        self.rounded(scale.min(Self::SCALE_MAX).cast_signed(), Rounding::Nearest)
    }

    /// Saturates.
    pub(crate) fn to_integer(&self, rounding: Rounding) -> i128 {
        self.rounded(0, rounding).mantissa.saturating_i128()
    }
}

impl From<i64> for Decimal {
    fn from(number: i64) -> Self {
        Self::exactly(Mantissa::Small(number), 0)
    }
}

impl From<u64> for Decimal {
    fn from(number: u64) -> Self {
        Self::new(number.into(), 0)
    }
}
