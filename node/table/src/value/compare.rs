//! Comparison across types.
//!
//! Two values are first brought into one [`Domain`], which their types choose. Scans, `IN` lists
//! and the choice of key ranges all go through it, so they cannot disagree.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use ttl::Zone;

use super::{Collation, ColumnType, Decimal, FSP_MAX, Number, Value, json};

/// For values of one domain, which compare alike in every zone.
static UTC: LazyLock<Zone> = LazyLock::new(Zone::utc);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Exact,
    Double,
    Text(Collation),
    Binary,
    Json,
    Duration,
    WallTime,
    Instant,
}

impl Domain {
    /// Where `value` compares with its own kind. `None` for NULL.
    pub(crate) fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Int(_) | Value::UInt(_) | Value::Decimal(_) => Self::Exact,
            Value::Float(_) | Value::Double(_) => Self::Double,
            Value::Text(_, collation) | Value::Enum(_, collation, _) => Self::Text(*collation),
            Value::Bytes(_) => Self::Binary,
            Value::Json(_) => Self::Json,
            Value::Time(..) => Self::Duration,
            Value::Date(_) | Value::DateTime(..) => Self::WallTime,
            Value::Timestamp(..) => Self::Instant,
        })
    }

    /// That of a type's values.
    pub(crate) fn of_type(column_type: ColumnType) -> Option<Self> {
        use ColumnType as T;
        Some(match column_type {
            T::Null => return None,
            T::Int(..) | T::Decimal { .. } | T::Year | T::Bit(_) => Self::Exact,
            T::Float | T::Double => Self::Double,
            T::Char(_, collation)
            | T::VarChar(_, collation)
            | T::Text(_, collation)
            | T::Enum(_, collation) => Self::Text(collation),
            T::Binary(_) | T::VarBinary(_) | T::Blob(_) => Self::Binary,
            T::Json => Self::Json,
            T::Time(_) => Self::Duration,
            T::Date | T::DateTime(_) => Self::WallTime,
            T::Timestamp(_) => Self::Instant,
        })
    }

    /// Where a value of this domain compares with one of `other`.
    pub(crate) fn meet(self, other: Self) -> Self {
        use Domain::{Binary, Double, Duration, Exact, Instant, Json, Text, WallTime};
        match (self, other) {
            (Instant, Instant) => Instant,
            (Instant | WallTime, _) | (_, Instant | WallTime) => WallTime,
            (Duration, _) | (_, Duration) => Duration,
            (Json, _) | (_, Json) => Json,
            (Double, _) | (_, Double) => Double,
            (Exact, _) | (_, Exact) => Exact,
            (Binary, _) | (_, Binary) => Binary,
            (Text(left), Text(right)) => Text(left.max(right)),
        }
    }

    /// `value` as a member of this domain. `None` for NULL, and for what is no date or time.
    pub(crate) fn admit<'a>(self, value: &'a Value, zone: &Zone) -> Option<Cow<'a, Value>> {
        if Self::of(value)? == self {
            return Some(Cow::Borrowed(value));
        }
        Some(Cow::Owned(match self {
            Self::Exact => Value::Decimal(value.to_exact_number(zone)?.into_decimal()),
            Self::Double => Value::Double(value.to_number(zone)?.to_f64()),
            Self::Text(collation) => Value::Text(value.to_text(zone)?.into(), collation),
            Self::Binary => Value::Bytes(value.to_bytes(zone)?.into()),
            Self::Json => Value::Json(json::print(&json::of(value, zone))),
            Self::Duration => Value::Time(duration(value, zone)?, FSP_MAX),
            Self::WallTime => Value::DateTime(wall_time(value, zone)?, FSP_MAX),
            Self::Instant => value.to_instant(zone)?.0.into(),
        }))
    }
}

fn wall_time(value: &Value, zone: &Zone) -> Option<i64> {
    value.to_wall_time(zone).map(|wall| wall.micros)
}

fn duration(value: &Value, zone: &Zone) -> Option<i64> {
    value.to_duration(zone).map(|(micros, _)| micros)
}

impl Value {
    /// SQL's comparison. `None` if either is NULL, or has to be a date or a time and is none: any
    /// stand-in for it would match rows that nobody meant.
    pub fn compare(&self, other: &Self, zone: &Zone) -> Option<Ordering> {
        if let (Self::Int(left), Self::Int(right)) = (self, other) {
            return Some(left.cmp(right));
        }
        Some(match Domain::of(self)?.meet(Domain::of(other)?) {
            Domain::Exact => match (self.to_exact_number(zone)?, other.to_exact_number(zone)?) {
                (Number::Int(left, _), Number::Int(right, _)) => left.cmp(&right),
                (left, right) => left.into_decimal().compare(&right.into_decimal()),
            },
            Domain::Double => {
                self.to_number(zone)?.to_f64().partial_cmp(&other.to_number(zone)?.to_f64())?
            }
            Domain::Text(collation) => {
                collation.compare(&self.to_text(zone)?, &other.to_text(zone)?)
            }
            Domain::Binary => self.to_bytes(zone)?.cmp(&other.to_bytes(zone)?),
            Domain::Json => json::compare(self, other, zone),
            Domain::Duration => duration(self, zone)?.cmp(&duration(other, zone)?),
            Domain::WallTime => wall_time(self, zone)?.cmp(&wall_time(other, zone)?),
            Domain::Instant => self.to_instant(zone)?.0.cmp(&other.to_instant(zone)?.0),
        })
    }

    /// The order of `ORDER BY`, with NULL first. It is total, so that no sort can panic: values of
    /// different domains, which one type never holds, are kept apart rather than converted.
    pub fn sort_order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => left.cmp(right),
            (Self::UInt(left), Self::UInt(right)) => left.cmp(right),
            (Self::Enum(.., left), Self::Enum(.., right)) => left.cmp(right),
            (Self::Text(left, one), Self::Text(right, another)) if one == another => {
                one.compare(left, right)
            }
            _ => {
                let rank = |value: &Self| (value.tag(), matches!(value, Self::Enum(..)));
                let within = || self.compare(other, &UTC).unwrap_or(Ordering::Equal);
                rank(self).cmp(&rank(other)).then_with(within)
            }
        }
    }

    /// Appends bytes that are the same for two values just if [`sort_order`](Self::sort_order)
    /// finds them equal: a hash key for `DISTINCT`. Those of several values may be concatenated.
    pub fn write_identity(&self, identity: &mut Vec<u8>) {
        identity.push(self.tag());
        match self {
            Self::Null => {}
            Self::Int(number) => write_exact(&(*number).into(), identity),
            Self::UInt(number) => write_exact(&(*number).into(), identity),
            Self::Decimal(number) => write_exact(number, identity),
            Self::Float(number) => identity.extend((f64::from(*number) + 0.0).to_le_bytes()),
            Self::Double(number) => identity.extend((number + 0.0).to_le_bytes()),
            Self::Text(text, collation) | Self::Enum(text, collation, _) => {
                collation.write_sort_key(text, identity);
            }
            Self::Bytes(bytes) => {
                identity.extend(bytes.len().to_le_bytes());
                identity.extend_from_slice(bytes);
            }
            Self::Json(_) => json::write_identity(&json::of(self, &UTC), identity),
            Self::Date(micros)
            | Self::Time(micros, _)
            | Self::DateTime(micros, _)
            | Self::Timestamp(micros, _) => identity.extend(micros.to_le_bytes()),
        }
    }

    fn tag(&self) -> u8 {
        Domain::of(self).map_or(0, |domain| match domain {
            Domain::Exact => 1,
            Domain::Double => 2,
            Domain::Text(Collation::GeneralCi) => 3,
            Domain::Text(Collation::Bin) => 4,
            Domain::Binary => 5,
            Domain::WallTime => 6,
            Domain::Instant => 7,
            Domain::Duration => 8,
            Domain::Json => 9,
        })
    }
}

/// Most are small integers, which need not be spelled out in digits.
fn write_exact(number: &Decimal, identity: &mut Vec<u8>) {
    const SMALL: u8 = 0xff;
    let whole = number.rescaled(0);
    match whole.small_mantissa().filter(|_| whole.compare(number).is_eq()) {
        Some(small) => identity.extend([SMALL].into_iter().chain(small.to_le_bytes())),
        None => number.write_sort_key(identity),
    }
}

#[cfg(test)]
mod tests {
    use Ordering::{Equal, Greater, Less};

    use super::*;

    #[test]
    fn types_choose_how_values_compare() {
        let zone = Zone::parse("+08:00").unwrap();
        let cases: [(Value, Value, _); 17] = [
            (Value::Int(-1), Value::UInt(u64::MAX), Some(Less)),
            ("10".into(), "9".into(), Some(Less)),
            ("10".into(), Value::Int(9), Some(Greater)),
            ("apple".into(), Value::Int(0), Some(Equal)),
            ("9007199254740993".into(), Value::Int(9_007_199_254_740_992), Some(Greater)),
            (Value::Double(1.5), Value::Int(1), Some(Greater)),
            ("a".into(), Value::Text("A".into(), Collation::Bin), Some(Greater)),
            ("a".into(), Value::Bytes(b"a ".into()), Some(Less)),
            (Value::Timestamp(0, 0), "1970-1-1 8:00".into(), Some(Equal)),
            (Value::DateTime(0, 0), Value::Int(19_700_101), Some(Equal)),
            (Value::DateTime(0, 0), "soon".into(), None),
            (Value::Date(0), "1970-01-01 00:00:01".into(), Some(Less)),
            (Value::Time(3_600_000_000, 0), "1:00".into(), Some(Equal)),
            (Value::Float(0.1), Value::Double(0.1), Some(Greater)),
            (Value::Json("\"a\"".into()), "a".into(), Some(Equal)),
            (Value::Enum("b".into(), Collation::GeneralCi, 1), "A".into(), Some(Greater)),
            (Value::Null, Value::Null, None),
        ];
        for (left, right, expected) in cases {
            assert_eq!(left.compare(&right, &zone), expected, "{left:?} {right:?}");
            assert_eq!(right.compare(&left, &zone), expected.map(Ordering::reverse));
        }
    }
}
