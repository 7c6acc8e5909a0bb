//! The types of columns and of results.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Collation, Decimal, Domain, Fsp, Value};

/// What a column's declaration may add is its [`Refinement`](super::Refinement).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnType {
    Int(IntWidth, Sign),
    Decimal {
        precision: u8,
        scale: u8,
    },
    Float,
    Double,
    Bit(u8),
    /// The length is in characters. Trailing spaces are not kept.
    Char(u32, Collation),
    VarChar(u32, Collation),
    Text(LobSize, Collation),
    /// With the length of the longest member.
    Enum(u32, Collation),
    /// Padded with zero bytes.
    Binary(u32),
    VarBinary(u32),
    Blob(LobSize),
    Json,
    Year,
    Date,
    Time(Fsp),
    DateTime(Fsp),
    Timestamp(Fsp),
    /// Only a result has this type.
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LobSize {
    Tiny,
    Normal,
    Medium,
    Long,
}

impl LobSize {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Tiny => 0xff,
            Self::Normal => 0xffff,
            Self::Medium => 0xff_ffff,
            Self::Long => u32::MAX,
        }
    }

    /// The smallest that holds this many bytes.
    pub fn holding(bytes: u32) -> Self {
        let fits = |size: &Self| size.bytes() >= bytes;
        [Self::Tiny, Self::Normal, Self::Medium].into_iter().find(fits).unwrap_or(Self::Long)
    }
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

    /// The DECIMAL with this many digits on each side of the point, or the nearest that there is.
    pub(crate) fn decimal(whole_digits: u32, scale: u8) -> Self {
        let scale = scale.min(Decimal::SCALE_MAX);
        let precision = (whole_digits + u32::from(scale)).clamp(1, Decimal::PRECISION_MAX.into());
        Self::Decimal { precision: precision as u8, scale }
    }

    /// The type of a literal.
    pub fn of(value: &Value) -> Self {
        let length = |length: usize| length.try_into().unwrap_or(u32::MAX);
        match value {
            Value::Null => Self::Null,
            Value::Int(_) => Self::BIGINT,
            Value::UInt(_) => Self::BIGINT_UNSIGNED,
            Value::Decimal(number) => Self::decimal(number.whole_digits().max(1), number.scale()),
            Value::Float(_) => Self::Float,
            Value::Double(_) => Self::Double,
            Value::Text(text, collation) => Self::VarChar(length(text.chars().count()), *collation),
            Value::Enum(text, collation, _) => Self::Enum(length(text.chars().count()), *collation),
            Value::Bytes(bytes) => Self::VarBinary(length(bytes.len())),
            Value::Json(_) => Self::Json,
            Value::Date(_) => Self::Date,
            Value::Time(_, fsp) => Self::Time(*fsp),
            Value::DateTime(_, fsp) => Self::DateTime(*fsp),
            Value::Timestamp(_, fsp) => Self::Timestamp(*fsp),
        }
    }

    pub fn is_number(self) -> bool {
        matches!(Domain::of_type(self), Some(Domain::Exact | Domain::Double))
    }

    /// Of text or of bytes.
    pub fn is_string(self) -> bool {
        matches!(Domain::of_type(self), Some(Domain::Text(_) | Domain::Binary))
    }

    /// Whether a value may be too long for a key.
    pub fn is_lob(self) -> bool {
        matches!(self, Self::Text(..) | Self::Blob(_) | Self::Json)
    }

    /// `None` unless this is a type of text.
    pub fn collation(self) -> Option<Collation> {
        if let Domain::Text(collation) = Domain::of_type(self)? { Some(collation) } else { None }
    }

    /// Changes only a type of text. No collation is the character set `binary`.
    pub fn with_collation(self, collation: Option<Collation>) -> Self {
        match (self, collation) {
            (Self::Char(chars, _), Some(collation)) => Self::Char(chars, collation),
            (Self::Char(chars, _), None) => Self::Binary(chars),
            (Self::VarChar(chars, _), Some(collation)) => Self::VarChar(chars, collation),
            (Self::VarChar(chars, _), None) => Self::VarBinary(chars),
            (Self::Text(size, _), Some(collation)) => Self::Text(size, collation),
            (Self::Text(size, _), None) => Self::Blob(size),
            (Self::Enum(chars, _), _) => Self::Enum(chars, collation.unwrap_or(Collation::Bin)),
            _ => self,
        }
    }

    /// `None` unless this is DATETIME or TIMESTAMP.
    pub fn fsp(self) -> Option<Fsp> {
        match self {
            Self::DateTime(fsp) | Self::Timestamp(fsp) => Some(fsp),
            _ => None,
        }
    }

    /// The most characters that a value prints as.
    pub fn display_chars(self) -> u32 {
        let fraction = |digits: u8| u32::from(digits) + u32::from(digits > 0);
        match self {
            Self::Int(IntWidth::Big, _) => 20,
            Self::Int(IntWidth::Medium, Sign::Signed) => 9,
            Self::Int(width, sign) => {
                width.range(sign).end().ilog10() + 1 + u32::from(sign == Sign::Signed)
            }
            Self::Decimal { precision, scale } => 1 + u32::from(precision) + u32::from(scale > 0),
            Self::Float => 12,
            Self::Double => 22,
            Self::Bit(bits) => bits.into(),
            Self::Char(length, _)
            | Self::VarChar(length, _)
            | Self::Enum(length, _)
            | Self::Binary(length)
            | Self::VarBinary(length) => length,
            Self::Text(size, _) | Self::Blob(size) => size.bytes(),
            Self::Json => LobSize::Long.bytes(),
            Self::Year => 4,
            Self::Date => 10,
            Self::Time(fsp) => 10 + fraction(fsp),
            Self::DateTime(fsp) | Self::Timestamp(fsp) => 19 + fraction(fsp),
            Self::Null => 0,
        }
    }

    /// The most bytes that a value takes, as MySQL's limits on keys and rows count them. For a
    /// [large type](Self::is_lob) that is only a pointer.
    pub(crate) fn bytes_max(self) -> u64 {
        match self {
            Self::Char(chars, _) | Self::VarChar(chars, _) => 4 * u64::from(chars),
            Self::Binary(bytes) | Self::VarBinary(bytes) => bytes.into(),
            Self::Decimal { precision, .. } => u64::from(precision) / 2 + 2,
            _ => 8,
        }
    }
}
