//! The types of columns and of results.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use ttl::Zone;

use super::{Collation, Fsp, Number, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnType {
    Int(IntWidth, Sign),
    /// The length is in characters. Trailing spaces are not kept.
    Char(u32, Collation),
    VarChar(u32, Collation),
    VarBinary(u32),
    DateTime(Fsp),
    Timestamp(Fsp),
    /// Only a result has this type or the ones below: a table's column cannot.
    Decimal {
        scale: u8,
    },
    Double,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IntWidth {
    Tiny,
    Small,
    Medium,
    Int,
    Big,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl IntWidth {
    pub(crate) fn range(self, sign: Sign) -> RangeInclusive<i128> {
        let bits = match self {
            Self::Tiny => 8,
            Self::Small => 16,
            Self::Medium => 24,
            Self::Int => 32,
            Self::Big => 64,
        };
        match sign {
            Sign::Signed => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
            Sign::Unsigned => 0..=(1 << bits) - 1,
        }
    }
}

impl Sign {
    /// `None` if `number` does not fit in 64 bits.
    pub(crate) fn value(self, number: i128) -> Option<Value> {
        match self {
            Self::Signed => number.try_into().ok().map(Value::Int),
            Self::Unsigned => number.try_into().ok().map(Value::UInt),
        }
    }
}

impl ColumnType {
    pub const INT: Self = Self::Int(IntWidth::Int, Sign::Signed);
    pub const BIGINT: Self = Self::Int(IntWidth::Big, Sign::Signed);
    pub const BIGINT_UNSIGNED: Self = Self::Int(IntWidth::Big, Sign::Unsigned);

    /// `VARCHAR(chars)` under the default collation.
    pub const fn varchar(chars: u32) -> Self {
        Self::VarChar(chars, Collation::GeneralCi)
    }

    /// The type of a literal.
    pub fn of(value: &Value) -> Self {
        let length = |length: usize| length.try_into().unwrap_or(u32::MAX);
        match value {
            Value::Null => Self::Null,
            Value::Int(_) => Self::BIGINT,
            Value::UInt(_) => Self::BIGINT_UNSIGNED,
            Value::Decimal(number) => Self::Decimal { scale: number.scale() as u8 },
            Value::Double(_) => Self::Double,
            Value::Text(text, collation) => Self::VarChar(length(text.chars().count()), *collation),
            Value::Bytes(bytes) => Self::VarBinary(length(bytes.len())),
            Value::DateTime(_, fsp) => Self::DateTime(*fsp),
            Value::Timestamp(_, fsp) => Self::Timestamp(*fsp),
        }
    }

    /// `None` unless this is a type of text.
    pub fn collation(self) -> Option<Collation> {
        match self {
            Self::Char(_, collation) | Self::VarChar(_, collation) => Some(collation),
            _ => None,
        }
    }

    /// `None` unless this is a type of time.
    pub fn fsp(self) -> Option<Fsp> {
        match self {
            Self::DateTime(fsp) | Self::Timestamp(fsp) => Some(fsp),
            _ => None,
        }
    }

    /// The most characters that a value prints as.
    pub fn display_chars(self) -> u32 {
        match self {
            Self::Int(IntWidth::Big, _) => 20,
            Self::Int(width, sign) => {
                width.range(sign).end().ilog10() + 1 + u32::from(sign == Sign::Signed)
            }
            Self::Char(length, _) | Self::VarChar(length, _) | Self::VarBinary(length) => length,
            Self::DateTime(0) | Self::Timestamp(0) => 19,
            Self::DateTime(fsp) | Self::Timestamp(fsp) => 20 + u32::from(fsp),
            Self::Decimal { .. } => 31,
            Self::Double => 23,
            Self::Null => 0,
        }
    }

    /// The most bytes that a value takes, as MySQL's limits on keys and rows count them.
    pub(crate) fn bytes_max(self) -> u64 {
        match self {
            Self::Char(chars, _) | Self::VarChar(chars, _) => 4 * u64::from(chars),
            Self::VarBinary(bytes) => bytes.into(),
            _ => 8,
        }
    }

    /// Gives an expression's value its [result type](crate::expr::Expr::result_type). The two can
    /// differ where branches do: `COALESCE(created, 'never')` is text, whichever it picks.
    pub fn cast(self, value: Value, zone: &Zone) -> Value {
        let number = |value: Value| value.to_number(zone);
        let cast = match (self, value) {
            (_, Value::Null) | (Self::Null, _) => None,
            (Self::Int(_, sign), value) => number(value).and_then(|n| sign.value(n.rounded())),
            (Self::Decimal { scale }, value) => number(value).map(|number| {
                let mut decimal = number.to_decimal();
                decimal.rescale(scale.into());
                Value::Decimal(decimal)
            }),
            (Self::Double, value) => number(value).map(Number::to_f64).map(Value::Double),
            (Self::Char(_, collation) | Self::VarChar(_, collation), value) => match value {
                Value::Text(text, _) => Some(Value::Text(text, collation)),
                _ => value.to_text(zone).map(|text| Value::Text(text.into_owned(), collation)),
            },
            (Self::VarBinary(_), Value::Bytes(bytes)) => Some(Value::Bytes(bytes)),
            (Self::VarBinary(_), value) => value.to_bytes(zone).map(|b| Value::Bytes(b.into())),
            (Self::DateTime(fsp), value) => {
                value.to_wall_time(zone).map(|wall| Value::DateTime(wall.micros, fsp))
            }
            (Self::Timestamp(fsp), value) => {
                value.to_instant(zone).map(|(instant, _)| Value::Timestamp(instant.0, fsp))
            }
        };
        cast.unwrap_or_default()
    }
}

/// As in `SHOW CREATE TABLE`, without the collation.
impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(width, sign) => {
                let prefix = match width {
                    IntWidth::Tiny => "tiny",
                    IntWidth::Small => "small",
                    IntWidth::Medium => "medium",
                    IntWidth::Int => "",
                    IntWidth::Big => "big",
                };
                let suffix = if sign == Sign::Unsigned { " unsigned" } else { "" };
                write!(f, "{prefix}int({}){suffix}", self.display_chars())
            }
            Self::Char(chars, _) => write!(f, "char({chars})"),
            Self::VarChar(chars, _) => write!(f, "varchar({chars})"),
            Self::VarBinary(bytes) => write!(f, "varbinary({bytes})"),
            Self::DateTime(0) => f.write_str("datetime"),
            Self::DateTime(fsp) => write!(f, "datetime({fsp})"),
            Self::Timestamp(0) => f.write_str("timestamp"),
            Self::Timestamp(fsp) => write!(f, "timestamp({fsp})"),
            Self::Decimal { scale } => write!(f, "decimal(28,{scale})"),
            Self::Double => f.write_str("double"),
            Self::Null => f.write_str("null"),
        }
    }
}
