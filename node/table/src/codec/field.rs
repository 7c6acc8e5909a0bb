//! One column's value in a stored row.

use std::borrow::Cow;

use cluster_config::ColumnId;
use ttl::calendar::DAY;

use super::varint::{read_signed, read_varint, write_signed, write_varint};
use crate::schema::Column;
use crate::value::{ColumnType, Decimal, Sign, Value};

const NULL: u64 = 0;
const INTEGER: u64 = 1;
const STRING: u64 = 2;

/// A number is its bits, a decimal its digits without the point, a date its days, and a member of
/// an ENUM its place. Only a decimal of more than 64 bits is a string that is not borrowed.
#[derive(Clone, PartialEq)]
pub(super) enum Field<'a> {
    Null,
    Integer(i64),
    String(Cow<'a, [u8]>),
}

impl<'a> Field<'a> {
    /// The value must be as its column stores it.
    pub fn of(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Int(number)
            | Value::Time(number, _)
            | Value::DateTime(number, _)
            | Value::Timestamp(number, _) => Self::Integer(*number),
            Value::UInt(number) => Self::Integer(number.cast_signed()),
            Value::Float(number) => Self::Integer(number.to_bits().cast_signed().into()),
            Value::Double(number) => Self::Integer(number.to_bits().cast_signed()),
            Value::Decimal(number) => number
                .small_mantissa()
                .map_or_else(|| Self::String(number.to_bytes().into()), Self::Integer),
            Value::Date(micros) => Self::Integer(micros / DAY),
            Value::Enum(.., index) => Self::Integer((*index).into()),
            Value::Text(text, _) | Value::Json(text) => Self::String(text.as_bytes().into()),
            Value::Bytes(bytes) => Self::String(bytes.into()),
        }
    }

    pub fn to_value(&self, column: &Column) -> Option<Value> {
        use ColumnType as T;
        Some(match (self, column.column_type) {
            (Self::Null, _) => Value::Null,
            (&Self::Integer(number), column_type) => match column_type {
                T::Int(_, Sign::Signed) => Value::Int(number),
                T::Int(_, Sign::Unsigned) | T::Year | T::Bit(_) => {
                    Value::UInt(number.cast_unsigned())
                }
                T::Decimal { scale, .. } => Decimal::new(number.into(), scale).into(),
                T::Float => Value::Float(f32::from_bits(number as u32)),
                T::Double => Value::Double(f64::from_bits(number.cast_unsigned())),
                T::Enum(_, collation) => {
                    column.refinement.member(number.try_into().ok()?, collation)?
                }
                T::Date => Value::Date(number.checked_mul(DAY)?),
                T::Time(fsp) => Value::Time(number, fsp),
                T::DateTime(fsp) => Value::DateTime(number, fsp),
                T::Timestamp(fsp) => Value::Timestamp(number, fsp),
                _ => return None,
            },
            (Self::String(bytes), column_type) => match column_type {
                T::Char(_, collation) | T::VarChar(_, collation) | T::Text(_, collation) => {
                    Value::Text(str::from_utf8(bytes).ok()?.to_owned(), collation)
                }
                T::Binary(_) | T::VarBinary(_) | T::Blob(_) => Value::Bytes(bytes.to_vec()),
                T::Json => Value::Json(str::from_utf8(bytes).ok()?.to_owned()),
                T::Decimal { .. } => Decimal::from_bytes(bytes)?.into(),
                _ => return None,
            },
        })
    }

    pub fn write(&self, column: ColumnId, out: &mut Vec<u8>) {
        let tag = u64::from(column.0) << 2;
        match self {
            Self::Null => write_varint(tag | NULL, out),
            Self::Integer(number) => {
                write_varint(tag | INTEGER, out);
                write_signed(*number, out);
            }
            Self::String(bytes) => {
                write_varint(tag | STRING, out);
                write_varint(bytes.len() as u64, out);
                out.extend_from_slice(bytes);
            }
        }
    }

    pub fn read(input: &mut &'a [u8]) -> Option<(ColumnId, Self)> {
        let tag = read_varint(input)?;
        let field = match tag & 3 {
            NULL => Self::Null,
            INTEGER => Self::Integer(read_signed(input)?),
            STRING => {
                let length = read_varint(input)?.try_into().ok()?;
                Self::String(input.split_off(..length)?.into())
            }
            _ => return None,
        };
        Some((ColumnId((tag >> 2).try_into().ok()?), field))
    }
}
