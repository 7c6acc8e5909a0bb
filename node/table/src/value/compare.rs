//! Comparison across types.
//!
//! Two values are first brought into one [`Domain`], which their types choose. Scans, `IN` lists
//! and the choice of key ranges all go through it, so they cannot disagree.

use std::borrow::Cow;
use std::cmp::Ordering;

use ttl::Zone;

use super::{Collation, ColumnType, FSP_MAX, Number, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Exact,
    Double,
    Text(Collation),
    Binary,
    WallTime,
    Instant,
}

impl Domain {
    /// Where `value` compares with its own kind. `None` for NULL.
    pub(crate) fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Int(_) | Value::UInt(_) | Value::Decimal(_) => Self::Exact,
            Value::Double(_) => Self::Double,
            Value::Text(_, collation) => Self::Text(*collation),
            Value::Bytes(_) => Self::Binary,
            Value::DateTime(..) => Self::WallTime,
            Value::Timestamp(..) => Self::Instant,
        })
    }

    /// That of a type's values.
    pub(crate) fn of_type(column_type: ColumnType) -> Option<Self> {
        Some(match column_type {
            ColumnType::Null => return None,
            ColumnType::Int(..) | ColumnType::Decimal { .. } => Self::Exact,
            ColumnType::Double => Self::Double,
            ColumnType::Char(_, collation) | ColumnType::VarChar(_, collation) => {
                Self::Text(collation)
            }
            ColumnType::VarBinary(_) => Self::Binary,
            ColumnType::DateTime(_) => Self::WallTime,
            ColumnType::Timestamp(_) => Self::Instant,
        })
    }

    /// Where a value of this domain compares with one of `other`.
    pub(crate) fn meet(self, other: Self) -> Self {
        use Domain::{Binary, Double, Exact, Instant, Text, WallTime};
        match (self, other) {
            (Instant, Instant) => Instant,
            (Instant | WallTime, _) | (_, Instant | WallTime) => WallTime,
            (Double, _) | (_, Double) => Double,
            (Exact, _) | (_, Exact) => Exact,
            (Binary, _) | (_, Binary) => Binary,
            (Text(left), Text(right)) => Text(left.max(right)),
        }
    }

    /// `value` as a member of this domain. `None` for a date that cannot be read.
    pub(crate) fn admit<'a>(self, value: &'a Value, zone: &Zone) -> Option<Cow<'a, Value>> {
        if Self::of(value)? == self {
            return Some(Cow::Borrowed(value));
        }
        Some(Cow::Owned(match self {
            Self::Exact => Value::Decimal(value.to_exact_number(zone)?.to_decimal()),
            Self::Double => Value::Double(value.to_number(zone)?.to_f64()),
            Self::Text(collation) => Value::Text(value.to_text(zone)?.into(), collation),
            Self::Binary => Value::Bytes(value.to_bytes(zone)?.into()),
            Self::WallTime => Value::DateTime(value.to_wall_time(zone)?.micros, FSP_MAX),
            Self::Instant => value.to_instant(zone)?.0.into(),
        }))
    }
}

impl Value {
    /// SQL's comparison. `None` is unknown: a NULL, or a time against something that is no date.
    pub fn compare(&self, other: &Self, zone: &Zone) -> Option<Ordering> {
        if let (Self::Int(left), Self::Int(right)) = (self, other) {
            return Some(left.cmp(right));
        }
        Some(match Domain::of(self)?.meet(Domain::of(other)?) {
            Domain::Exact => match (self.to_exact_number(zone)?, other.to_exact_number(zone)?) {
                (Number::Int(left, _), Number::Int(right, _)) => left.cmp(&right),
                (left, right) => left.to_decimal().cmp(&right.to_decimal()),
            },
            Domain::Double => {
                self.to_number(zone)?.to_f64().partial_cmp(&other.to_number(zone)?.to_f64())?
            }
            Domain::Text(collation) => {
                collation.compare(&self.to_text(zone)?, &other.to_text(zone)?)
            }
            Domain::Binary => self.to_bytes(zone)?.cmp(&other.to_bytes(zone)?),
            Domain::WallTime => {
                self.to_wall_time(zone)?.micros.cmp(&other.to_wall_time(zone)?.micros)
            }
            Domain::Instant => self.to_instant(zone)?.0.cmp(&other.to_instant(zone)?.0),
        })
    }

    /// The order of `ORDER BY`, with NULL first. It is total, so that no sort can panic: values of
    /// different domains, which one type never holds, are kept apart rather than converted.
    pub fn sort_order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => left.cmp(right),
            (Self::UInt(left), Self::UInt(right)) => left.cmp(right),
            (Self::Double(left), Self::Double(right)) => (left + 0.0).total_cmp(&(right + 0.0)),
            (Self::Text(left, one), Self::Text(right, another)) if one == another => {
                one.compare(left, right)
            }
            (Self::Bytes(left), Self::Bytes(right)) => left.cmp(right),
            (Self::DateTime(left, _), Self::DateTime(right, _))
            | (Self::Timestamp(left, _), Self::Timestamp(right, _)) => left.cmp(right),
            _ => self.tag().cmp(&other.tag()).then_with(|| self.exact().cmp(&other.exact())),
        }
    }

    /// Appends bytes that are the same for two values just if [`sort_order`](Self::sort_order)
    /// finds them equal: a hash key for `DISTINCT`. Those of several values may be concatenated.
    pub fn write_identity(&self, identity: &mut Vec<u8>) {
        identity.push(self.tag());
        match self {
            Self::Null | Self::Int(_) | Self::UInt(_) | Self::Decimal(_) => {
                identity.extend(self.exact().unwrap_or_default().normalize().serialize());
            }
            Self::Double(number) => identity.extend((number + 0.0).to_le_bytes()),
            Self::Text(text, collation) => collation.write_sort_key(text, identity),
            Self::Bytes(bytes) => {
                identity.extend(bytes.len().to_le_bytes());
                identity.extend_from_slice(bytes);
            }
            Self::DateTime(micros, _) | Self::Timestamp(micros, _) => {
                identity.extend(micros.to_le_bytes());
            }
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
        })
    }

    fn exact(&self) -> Option<super::Decimal> {
        match *self {
            Self::Int(number) => Some(number.into()),
            Self::UInt(number) => Some(number.into()),
            Self::Decimal(number) => Some(number),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use Ordering::{Equal, Greater, Less};

    use super::*;

    #[test]
    fn types_choose_how_values_compare() {
        let zone = Zone::parse("+08:00").unwrap();
        let cases: [(Value, Value, _); 12] = [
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
            (Value::Null, Value::Null, None),
        ];
        for (left, right, expected) in cases {
            assert_eq!(left.compare(&right, &zone), expected, "{left:?} {right:?}");
            assert_eq!(right.compare(&left, &zone), expected.map(Ordering::reverse));
        }
    }
}
