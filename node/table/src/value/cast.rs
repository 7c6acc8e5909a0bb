//! Lenient conversion of a value to an expression's type.

use ttl::Zone;

use super::{ColumnType, Domain, Sign, Value, temporal};

impl ColumnType {
    /// Gives an expression's value its [result type](crate::expr::Expr::result_type). The two can
    /// differ where branches do: `COALESCE(created, 'never')` is text, whichever it picks.
    pub fn cast(self, value: Value, zone: &Zone) -> Value {
        match (self, value) {
            (Self::Int(_, Sign::Signed), value @ Value::Int(_))
            | (Self::Enum(..), value @ Value::Enum(..))
            | (Self::Json, value @ Value::Json(_))
            | (Self::Binary(_) | Self::VarBinary(_) | Self::Blob(_), value @ Value::Bytes(_)) => {
                value
            }
            (_, Value::Text(text, _)) if let Some(collation) = self.collation() => {
                Value::Text(text, collation)
            }
            (_, value) => self.convert(&value, zone).unwrap_or_default(),
        }
    }

    fn convert(self, value: &Value, zone: &Zone) -> Option<Value> {
        let number = || value.to_number(zone);
        Some(match self {
            Self::Int(_, sign) => sign.value(number()?.rounded())?,
            Self::Year | Self::Bit(_) => Sign::Unsigned.value(number()?.rounded())?,
            Self::Decimal { scale, .. } => number()?.into_decimal().rescaled(scale).into(),
            Self::Float => Value::Float(number()?.to_f64() as f32),
            Self::Double => Value::Double(number()?.to_f64()),
            Self::Date => Value::Date(temporal::midnight(value.to_wall_time(zone)?.micros)),
            Self::Time(fsp) => Value::Time(value.to_duration(zone)?.0, fsp),
            Self::DateTime(fsp) => Value::DateTime(value.to_wall_time(zone)?.micros, fsp),
            Self::Timestamp(fsp) => Value::Timestamp(value.to_instant(zone)?.0.0, fsp),
            _ if let Some(collation) = self.collation() => {
                Value::Text(value.to_text(zone)?.into_owned(), collation)
            }
            _ => Domain::of_type(self)?.admit(value, zone)?.into_owned(),
        })
    }
}
