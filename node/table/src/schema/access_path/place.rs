//! Where a constant falls among the values of a column, for choosing ranges of keys.

use ttl::Zone;
use ttl::calendar::HOUR;

use crate::schema::Column;
use crate::value::{ColumnType, Domain, IntWidth, Sign, Value, ZERO_DATE, temporal};

/// No zone is further than this from UTC.
const OFFSET_MAX: i64 = 26 * HOUR;

/// From here on a double equals more than one integer.
const DOUBLE_INEXACT_FROM: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Where a constant falls among a column's values. Any that is below `low` is less than the
/// constant, and any that is above `high` is greater.
pub(super) enum Place {
    Between {
        low: Value,
        high: Value,
    },
    /// `low` and `high` at once.
    At(Value),
    /// Nothing but this can equal the constant, and the order is another matter.
    EqualOnlyAt(Value),
    /// Every comparison is unknown.
    Nowhere,
    Anywhere,
}

impl Column {
    /// A constant that the column could not hold is placed at a neighbour that it could: a fraction
    /// is rounded, a number out of range is clamped, and a long string is cut.
    pub(super) fn place(&self, constant: &Value, zone: &Zone) -> Place {
        self.place_unless_null(constant, zone).unwrap_or(Place::Nowhere)
    }

    fn place_unless_null(&self, constant: &Value, zone: &Zone) -> Option<Place> {
        use ColumnType as T;
        let column_type = match self.column_type {
            T::Year | T::Bit(_) => T::Int(IntWidth::Big, Sign::Unsigned),
            other => other,
        };
        let domain = Domain::of_type(column_type)?.meet(Domain::of(constant)?);
        let admitted = || domain.admit(constant, zone);
        let length = column_type.display_chars();
        Some(match (column_type, domain) {
            (T::Int(..), Domain::Double)
                if constant.to_number(zone)?.to_f64().abs() >= DOUBLE_INEXACT_FROM =>
            {
                Place::Anywhere
            }
            (T::Int(width, sign), Domain::Exact | Domain::Double) => {
                let (min, max) = width.range(sign).into_inner();
                Place::At(sign.value(constant.to_exact_number(zone)?.rounded().clamp(min, max))?)
            }
            (T::Decimal { precision, .. }, Domain::Double)
                if u32::from(precision) > f64::DIGITS =>
            {
                Place::Anywhere
            }
            (T::Float, Domain::Double) => {
                let nearest = constant.to_number(zone)?.to_f64() as f32;
                Place::At(Value::Float(nearest.clamp(f32::MIN, f32::MAX)))
            }
            (T::Decimal { .. } | T::Double, Domain::Exact | Domain::Double)
            | (T::Date | T::DateTime(_), _)
            | (T::Time(_), Domain::Duration)
            | (T::Timestamp(_), Domain::Instant) => {
                Place::At(column_type.cast(admitted()?.into_owned(), zone))
            }
            (T::Enum(_, own), Domain::Text(_) | Domain::Binary) => {
                let text = constant.to_text(zone)?;
                // The empty string may be a member, and also what stands for an ignored value.
                if own.compare(&text, "").is_eq() {
                    return Some(Place::Anywhere);
                }
                let index = self.refinement.index_of(&text, own).unwrap_or(0);
                Place::EqualOnlyAt(self.refinement.member(index, own)?)
            }
            (_, Domain::Text(_) | Domain::Binary) if let Some(own) = column_type.collation() => {
                let value = Value::Text(first(&constant.to_text(zone)?, length).to_owned(), own);
                if domain == Domain::Text(own) {
                    Place::At(value)
                } else {
                    Place::EqualOnlyAt(value)
                }
            }
            (_, Domain::Binary) => {
                let bytes = constant.to_bytes(zone)?;
                Place::At(Value::Bytes(bytes[..bytes.len().min(length as usize)].to_vec()))
            }
            (T::Timestamp(_), _) => match admitted()?.to_wall_time(zone)?.micros {
                ZERO_DATE => Place::At(column_type.zero()),
                wall_time => place_among_instants(wall_time, zone),
            },
            _ => Place::Anywhere,
        })
    }
}

pub(super) fn first(text: &str, chars: u32) -> &str {
    text.char_indices().nth(chars as usize).map_or(text, |(end, _)| &text[..end])
}

/// A wall clock keeps the order of instants, unless it is ever set back, or has stopped at an end
/// of the calendar.
fn place_among_instants(wall_time: i64, zone: &Zone) -> Place {
    let inside = temporal::in_calendar(wall_time - 1).and(temporal::in_calendar(wall_time + 1));
    if zone.is_fixed() && inside.is_some() {
        return Place::At(zone.instant(wall_time).into());
    }
    let at = |micros| Value::Timestamp(micros, 0);
    Place::Between { low: at(wall_time - OFFSET_MAX), high: at(wall_time + OFFSET_MAX) }
}
