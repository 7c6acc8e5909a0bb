//! Values and column types, with MySQL's rules for comparing and converting them.
//!
//! A [`Value`] describes itself: text knows its collation, and a time its fractional digits. So
//! comparing or printing one needs no column, only the zone in which to show an instant.
//!
//! There are two ways to convert. [`ColumnType::store`] is strict: what does not fit the column is
//! an error, under MySQL's number. Expressions are lenient, as MySQL's are: `'12 apples'` is 12,
//! and a date that cannot be read is NULL.
//!
//! Apply runs these rules on every replica, so they consult nothing but their arguments.
//!
//! Left out: dates that are only partly zero, character sets other than utf8mb4, SET and geometry.

mod cast;
mod collation;
mod column_type;
mod compare;
mod decimal;
mod describe;
pub(crate) mod json;
mod number;
mod obkv;
pub(crate) mod order;
mod refinement;
mod store;
pub(crate) mod temporal;
mod weights;
mod wire;

use std::borrow::Cow;
use std::fmt::Write as _;

use cluster_config::Timestamp;
pub use collation::Collation;
pub use column_type::{ColumnType, IntWidth, LobSize, Sign};
pub(crate) use compare::Domain;
pub use decimal::Decimal;
pub(crate) use decimal::Rounding;
pub use describe::TypeFacts;
pub(crate) use number::{Number, format_double, split_number};
pub use refinement::Refinement;
use serde::{Deserialize, Serialize};
pub use temporal::{FSP_MAX, ZERO_DATE};
pub use ttl::{Zone, calendar};

/// How many digits of a second's fraction a time shows, from 0 to [`FSP_MAX`].
pub type Fsp = u8;

/// `==` means identical. For SQL's equality, see [`Value::compare`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Null,
    Int(i64),
    /// Also a YEAR or a BIT.
    UInt(u64),
    Decimal(Decimal),
    Float(f32),
    Double(f64),
    Text(String, Collation),
    Bytes(Vec<u8>),
    /// A member, and its place in its list, from 1. It compares as text, but sorts by the place.
    Enum(String, Collation, u16),
    /// Valid JSON, as it was written.
    Json(String),
    /// The wall-clock reading at a day's start.
    Date(i64),
    /// A time of day or a length of time, in microseconds.
    Time(i64, Fsp),
    /// A wall-clock reading, in microseconds since the clock showed 1970-01-01.
    DateTime(i64, Fsp),
    /// An instant, in microseconds since the Unix epoch.
    Timestamp(i64, Fsp),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(Domain::of(self), Some(Domain::Exact | Domain::Double))
    }

    /// The value as a condition. `None` is SQL's unknown.
    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Int(number) => Some(*number != 0),
            _ => self.to_number(&Zone::utc()).map(|number| number.to_f64() != 0.0),
        }
    }

    /// The form that MySQL's text protocol sends. `None` for NULL.
    pub fn to_bytes(&self, zone: &Zone) -> Option<Cow<'_, [u8]>> {
        if let Self::Bytes(bytes) = self {
            return Some(bytes.into());
        }
        Some(match self.to_text(zone)? {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        })
    }

    /// As [`to_bytes`](Self::to_bytes), with U+FFFD for bytes that are not UTF-8.
    pub fn to_text(&self, zone: &Zone) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Null => return None,
            Self::Int(number) => number.to_string().into(),
            Self::UInt(number) => number.to_string().into(),
            Self::Decimal(number) => number.to_string().into(),
            Self::Float(number) => number::format_float(*number).into(),
            Self::Double(number) => format_double(*number).into(),
            Self::Text(text, _) | Self::Enum(text, ..) | Self::Json(text) => text.into(),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes),
            Self::Time(micros, fsp) => temporal::format_duration(*micros, *fsp).into(),
            Self::Date(_) | Self::DateTime(..) | Self::Timestamp(..) => {
                temporal::format(self.to_wall_time(zone)?).into()
            }
        })
    }

    /// A short, printable form for an error message.
    pub fn excerpt(&self, zone: &Zone) -> String {
        const CHARS_MAX: usize = 128;
        if let Self::Bytes(bytes) = self {
            return bytes.iter().take(CHARS_MAX).fold(String::new(), |mut shown, &byte| {
                match byte {
                    b' '..=b'~' => shown.push(byte.into()),
                    _ => write!(shown, "\\x{byte:02X}").expect("a String takes any write"),
                }
                shown
            });
        }
        self.to_text(zone).map_or("NULL".into(), |text| text.chars().take(CHARS_MAX).collect())
    }

    /// Roughly what the value takes in memory, for limits.
    pub fn footprint_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text, _) | Self::Enum(text, ..) | Self::Json(text) => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                _ => 0,
            }
    }

    /// The collation under which the value compares as a string. Bytes have none.
    pub(crate) fn collation(&self) -> Option<Collation> {
        match self {
            Self::Bytes(_) => None,
            Self::Text(_, collation) | Self::Enum(_, collation, _) => Some(*collation),
            Self::Json(_) => Some(Collation::Bin),
            _ => Some(Collation::default()),
        }
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::UInt(number)
    }
}

impl From<Decimal> for Value {
    fn from(number: Decimal) -> Self {
        Self::Decimal(number)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Int(truth.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text, Collation::default())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Timestamp> for Value {
    fn from(instant: Timestamp) -> Self {
        Self::Timestamp(instant.0, FSP_MAX)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
