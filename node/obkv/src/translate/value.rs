//! Values. As in OceanBase none is converted: its type must be its column's, except that any string
//! fits any string column.

use table::schema::Column;
use table::value::{ColumnType, FSP_MAX, Value};

use crate::Answer;
use crate::wire::{Obj, ObjType, ResultCode, Status};

/// How a column's values are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    kind: ObjType,
    collation: u8,
}

impl Shape {
    pub fn of(column: &Column) -> Answer<Self> {
        let shape = column.column_type.obkv_type().and_then(|(number, collation)| {
            Some(Self { kind: ObjType::numbered(number)?, collation })
        });
        shape.ok_or_else(|| {
            ResultCode::NOT_SUPPORTED.because(format!(
                "Column '{}' has a type that OBKV clients cannot carry: use SQL for it",
                column.name
            ))
        })
    }

    pub fn obj(self, value: Value) -> Obj {
        let Self { kind, collation } = self;
        match value {
            Value::Null => Obj::Null,
            Value::Int(number) => Obj::Int(kind, number),
            Value::UInt(number) => Obj::UInt(kind, number),
            Value::Float(number) => Obj::Float(number),
            Value::Double(number) => Obj::Double(number),
            Value::DateTime(micros, _) => Obj::DateTime(micros),
            Value::Timestamp(micros, _) => Obj::Timestamp(micros),
            Value::Text(text, _) => Obj::String { kind, collation, bytes: text.into_bytes() },
            Value::Bytes(bytes) => Obj::String { kind, collation, bytes },
            Value::Decimal(_)
            | Value::Enum(..)
            | Value::Json(_)
            | Value::Date(_)
            | Value::Time(..) => {
                unreachable!("a column that holds {value:?} has no shape")
            }
        }
    }
}

/// A value of the column's kind, which may still be too long or too large for it.
pub fn value(column: &Column, obj: &Obj) -> Answer<Value> {
    let expected = Shape::of(column)?.kind;
    let given = match obj.kind() {
        // Such a column is sent as an INT, and may be written as either.
        ObjType::MediumInt => ObjType::Int,
        ObjType::UMediumInt => ObjType::UInt,
        given => given,
    };
    let refuse = |code: ResultCode, what| {
        Err(code.because(format!("The {what} for column '{}' is out of range", column.name)))
    };
    Ok(match *obj {
        Obj::Null => Value::Null,
        Obj::String { ref bytes, .. } if column.column_type.is_string() => {
            string(column, bytes.clone())?
        }
        _ if given != expected => return Err(wrong_type(column, expected, given)),
        Obj::Int(_, number) => Value::Int(number),
        Obj::UInt(_, number) => Value::UInt(number),
        Obj::Float(number) if number.is_finite() => Value::Float(number),
        Obj::Double(number) if number.is_finite() => Value::Double(number),
        Obj::Float(_) | Obj::Double(_) => return refuse(ResultCode::OUT_OF_RANGE, "number"),
        Obj::DateTime(micros) if ColumnType::has_time(micros) => Value::DateTime(micros, FSP_MAX),
        Obj::Timestamp(micros) if ColumnType::has_time(micros) => Value::Timestamp(micros, FSP_MAX),
        Obj::DateTime(_) | Obj::Timestamp(_) => {
            return refuse(ResultCode::TIME_OUT_OF_RANGE, "time");
        }
        Obj::String { .. } | Obj::Min | Obj::Max => {
            return Err(wrong_type(column, expected, given));
        }
    })
}

/// Clients label text and bytes alike, so the column decides which these are.
pub(super) fn string(column: &Column, bytes: Vec<u8>) -> Answer<Value> {
    let Some(collation) = column.column_type.collation() else { return Ok(Value::Bytes(bytes)) };
    String::from_utf8(bytes).map(|text| Value::Text(text, collation)).map_err(|_| {
        let message = format!("Column '{}' holds text, and the value is not UTF-8", column.name);
        ResultCode::WRONG_COLLATION.because(message)
    })
}

fn wrong_type(column: &Column, expected: ObjType, given: ObjType) -> Status {
    let (name, expected, given) = (&column.name, expected.name(), given.name());
    ResultCode::WRONG_TYPE.because(format!(
        "Column type for '{name}' not match, schema column type is '{expected}', input column type \
         is '{given}'"
    ))
}
