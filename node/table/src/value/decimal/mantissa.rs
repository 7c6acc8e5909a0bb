//! An integer of any size, which takes no allocation while it fits in 64 bits.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigInt;

/// Invariant: `Big` holds only what `Small` cannot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Mantissa {
    Small(i64),
    Big(Box<BigInt>),
}

macro_rules! operations {
    ($($name:ident: $checked:ident, $operator:tt;)*) => {$(
        pub fn $name(&self, other: &Self) -> Self {
            if let (Self::Small(a), Self::Small(b)) = (self, other)
                && let Some(result) = a.$checked(*b)
            {
                return Self::Small(result);
            }
            (self.big() $operator other.big()).into()
        }
    )*};
}

impl Mantissa {
    pub const ZERO: Self = Self::Small(0);

    // Division truncates, and its divisor must not be zero.
    operations! {
        plus: checked_add, +;
        minus: checked_sub, -;
        times: checked_mul, *;
        quotient: checked_div, /;
        remainder: checked_rem, %;
    }

    pub fn power_of_ten(exponent: u32) -> Self {
        10_i64
            .checked_pow(exponent)
            .map_or_else(|| BigInt::from(10).pow(exponent).into(), Self::Small)
    }

    /// Takes ASCII digits.
    pub fn from_digits(digits: impl Iterator<Item = u8>) -> Self {
        digits.fold(Self::ZERO, |number, digit| {
            number.times(&Self::Small(10)).plus(&Self::Small((digit - b'0').into()))
        })
    }

    /// How many digits it has. Zero has none.
    pub fn digits(&self) -> u32 {
        match self {
            Self::Small(number) => number.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1),
            Self::Big(number) => number.magnitude().to_string().len() as u32,
        }
    }

    pub fn signum(&self) -> i64 {
        self.cmp(&Self::ZERO) as i64
    }

    pub fn saturating_i128(&self) -> i128 {
        match self {
            Self::Small(number) => (*number).into(),
            Self::Big(number) => {
                i128::try_from(&**number).unwrap_or(i128::from(self.signum()) * i128::MAX)
            }
        }
    }

    pub fn big(&self) -> BigInt {
        match self {
            Self::Small(number) => (*number).into(),
            Self::Big(number) => (**number).clone(),
        }
    }
}

impl From<BigInt> for Mantissa {
    fn from(number: BigInt) -> Self {
        i64::try_from(&number).map_or_else(|_| Self::Big(Box::new(number)), Self::Small)
    }
}

impl From<i128> for Mantissa {
    fn from(number: i128) -> Self {
        i64::try_from(number).map_or_else(|_| BigInt::from(number).into(), Self::Small)
    }
}

impl Ord for Mantissa {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Small(a), Self::Small(b)) => a.cmp(b),
            _ => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Mantissa {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Mantissa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Small(number) => number.fmt(f),
            Self::Big(number) => number.fmt(f),
        }
    }
}
