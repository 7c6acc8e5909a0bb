//! Result sets: what each column is, and each row as text or in binary.

use bytes::BufMut;
use table::schema::Column;
use table::value::calendar::{DAY, HOUR, MINUTE, SECOND};
use table::value::{Collation, ColumnType, IntWidth, Sign, Value, Zone};

use super::fields::{put_count, put_counted};
use super::{BINARY, kind};

const NOT_NULL_FLAG: u16 = 1;
const PRIMARY_KEY_FLAG: u16 = 1 << 1;
const BLOB_FLAG: u16 = 1 << 4;
const UNSIGNED_FLAG: u16 = 1 << 5;
const BINARY_FLAG: u16 = 1 << 7;
const ENUM_FLAG: u16 = 1 << 8;
const BIT_KIND: u8 = 16;
const JSON_KIND: u8 = 245;
/// As a number of decimals: as many as it takes.
const FLOATING: u8 = 31;

/// A column of a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    pub label: String,
    pub column_type: ColumnType,
    /// Set if the column is a table's own, and not computed.
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub database: String,
    pub table: String,
    pub table_alias: String,
    pub column: String,
    pub is_required: bool,
    pub is_in_key: bool,
    pub declared: Declared,
}

/// What a column's declaration says beyond its type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Declared {
    width: Option<u8>,
    scale: Option<u8>,
    is_unsigned: bool,
}

impl From<&Column> for Declared {
    fn from(Column { refinement, .. }: &Column) -> Self {
        Self {
            width: refinement.width,
            scale: refinement.scale,
            is_unsigned: refinement.is_unsigned,
        }
    }
}

/// Queries are answered in text, and prepared statements in binary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Text,
    Binary,
}

pub fn put_column_count(out: &mut Vec<u8>, count: usize) {
    put_count(out, count as u64);
}

impl Heading {
    pub fn computed(label: impl Into<String>, column_type: ColumnType) -> Self {
        Self { label: label.into(), column_type, origin: None }
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        const FIXED_FIELDS_BYTES: u8 = 12;
        let none = Origin::default();
        let origin = self.origin.as_ref().unwrap_or(&none);
        let Origin { database, table, table_alias, column, declared, .. } = origin;
        for name in ["def", database, table_alias, table, &self.label, column] {
            put_counted(out, name.as_bytes());
        }
        let column_type = self.column_type;
        let (character_set, bytes_per_char) = match column_type.collation() {
            Some(collation) => (collation.number(), 4),
            // MySQL says binary, and old clients then give their users bytes.
            None if column_type == ColumnType::Json => (Collation::Bin.number(), 4),
            None => (BINARY, 1),
        };
        let is_unsigned = matches!(
            column_type,
            ColumnType::Int(_, Sign::Unsigned) | ColumnType::Year | ColumnType::Bit(_)
        );
        let flags = [
            (NOT_NULL_FLAG, origin.is_required),
            (PRIMARY_KEY_FLAG, origin.is_in_key),
            (BLOB_FLAG, column_type.is_lob()),
            (UNSIGNED_FLAG, is_unsigned || declared.is_unsigned),
            (BINARY_FLAG, character_set == BINARY),
            (ENUM_FLAG, matches!(column_type, ColumnType::Enum(..))),
        ];
        let (kind, decimals) = kind_and_decimals(column_type);
        out.push(FIXED_FIELDS_BYTES);
        out.put_u16_le(character_set.into());
        let chars = declared.width.map_or(column_type.display_chars(), u32::from);
        out.put_u32_le(chars.saturating_mul(bytes_per_char));
        out.push(kind);
        out.put_u16_le(flags.iter().map(|&(flag, is_set)| flag * u16::from(is_set)).sum());
        out.extend([declared.scale.unwrap_or(decimals), 0, 0]);
    }
}

fn kind_and_decimals(column_type: ColumnType) -> (u8, u8) {
    match column_type {
        ColumnType::Int(width, _) => (integer_layout(width).0, 0),
        ColumnType::Char(..) | ColumnType::Binary(_) | ColumnType::Enum(..) => (kind::STRING, 0),
        ColumnType::Text(..) | ColumnType::Blob(_) => (kind::BLOB, 0),
        ColumnType::Json => (JSON_KIND, 0),
        ColumnType::Bit(_) => (BIT_KIND, 0),
        ColumnType::Year => (kind::YEAR, 0),
        ColumnType::Date => (kind::DATE, 0),
        ColumnType::Time(fsp) => (kind::TIME, fsp),
        ColumnType::VarChar(..) | ColumnType::VarBinary(_) => (kind::VAR_STRING, 0),
        ColumnType::DateTime(fsp) => (kind::DATETIME, fsp),
        ColumnType::Timestamp(fsp) => (kind::TIMESTAMP, fsp),
        ColumnType::Decimal { scale, .. } => (kind::NEW_DECIMAL, scale),
        ColumnType::Float => (kind::FLOAT, FLOATING),
        ColumnType::Double => (kind::DOUBLE, FLOATING),
        ColumnType::Null => (kind::NULL, 0),
    }
}

/// An integer's kind, and the bytes that it takes in a binary row.
fn integer_layout(width: IntWidth) -> (u8, usize) {
    match width {
        IntWidth::Tiny => (kind::TINY, 1),
        IntWidth::Small => (kind::SHORT, 2),
        IntWidth::Medium => (kind::INT24, 4),
        IntWidth::Int => (kind::LONG, 4),
        IntWidth::Big => (kind::LONG_LONG, 8),
    }
}

impl Format {
    /// Each value must have been [cast](ColumnType::cast) to its heading's type.
    pub fn put_row(self, out: &mut Vec<u8>, headings: &[Heading], row: &[Value], zone: &Zone) {
        match self {
            Self::Text => headings
                .iter()
                .zip(row)
                .for_each(|(heading, value)| put_text(out, heading, value, zone)),
            Self::Binary => put_binary_row(out, headings, row, zone),
        }
    }
}

fn put_text(out: &mut Vec<u8>, heading: &Heading, value: &Value, zone: &Zone) {
    const NULL: u8 = 0xfb;
    let scale = heading.origin.as_ref().and_then(|origin| origin.declared.scale).map(usize::from);
    match (heading.column_type, value, scale) {
        (ColumnType::Bit(bits), Value::UInt(number), _) => put_bits(out, bits, *number),
        (ColumnType::Year, Value::UInt(0), _) => put_counted(out, b"0000"),
        (_, Value::Float(it), Some(scale)) => put_counted(out, format!("{it:.scale$}").as_bytes()),
        (_, Value::Double(it), Some(scale)) => put_counted(out, format!("{it:.scale$}").as_bytes()),
        _ => match value.to_bytes(zone) {
            Some(bytes) => put_counted(out, &bytes),
            None => out.push(NULL),
        },
    }
}

fn put_bits(out: &mut Vec<u8>, bits: u8, number: u64) {
    put_counted(out, &number.to_be_bytes()[size_of::<u64>() - usize::from(bits.div_ceil(8))..]);
}

fn put_binary_row(out: &mut Vec<u8>, headings: &[Heading], row: &[Value], zone: &Zone) {
    const UNUSED_BITS: usize = 2;
    out.push(0);
    let nulls = out.len();
    out.put_bytes(0, (UNUSED_BITS + row.len()).div_ceil(8));
    for (bit, (heading, value)) in (UNUSED_BITS..).zip(headings.iter().zip(row)) {
        if put_binary(out, heading.column_type, value, zone).is_none() {
            out[nulls + bit / 8] |= 1 << (bit % 8);
        }
    }
}

/// Writes nothing for NULL, and returns `None`.
fn put_binary(
    out: &mut Vec<u8>,
    column_type: ColumnType,
    value: &Value,
    zone: &Zone,
) -> Option<()> {
    match (column_type, value) {
        (ColumnType::Int(width, _), Value::Int(number)) => {
            out.put_int_le(*number, integer_layout(width).1);
        }
        (ColumnType::Int(width, _), Value::UInt(number)) => {
            out.put_uint_le(*number, integer_layout(width).1);
        }
        (ColumnType::Year, Value::UInt(year)) => out.put_u16_le(*year as u16),
        (ColumnType::Bit(bits), Value::UInt(number)) => put_bits(out, bits, *number),
        (_, Value::Float(number)) => out.put_f32_le(*number),
        (_, Value::Double(number)) => out.put_f64_le(*number),
        (_, Value::Time(micros, _)) => put_time(out, *micros),
        (_, Value::Date(_) | Value::DateTime(..) | Value::Timestamp(..)) => {
            put_date(out, value, zone)
        }
        _ => put_counted(out, &value.to_bytes(zone)?),
    }
    Some(())
}

/// Fields that are zero may be left off the end, and the zero date has none.
fn put_date(out: &mut Vec<u8>, value: &Value, zone: &Zone) {
    let Some(time) = value.to_civil(zone) else { return out.push(0) };
    let micros = time.subsec_nanosecond() as u32 / 1000;
    let length = match value {
        Value::Date(_) => 4,
        _ if micros == 0 => 7,
        _ => 11,
    };
    let fields = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
    let packed = time.year().to_le_bytes().into_iter().chain(fields.map(i8::cast_unsigned));
    out.push(length);
    out.extend(packed.chain(micros.to_le_bytes()).take(length.into()));
}

fn put_time(out: &mut Vec<u8>, signed_micros: i64) {
    let micros = signed_micros.abs();
    let fraction = (micros % SECOND) as u32;
    out.extend([if fraction == 0 { 8 } else { 12 }, u8::from(signed_micros < 0)]);
    out.put_u32_le((micros / DAY) as u32);
    out.extend([micros / HOUR % 24, micros / MINUTE % 60, micros / SECOND % 60].map(|it| it as u8));
    if fraction != 0 {
        out.put_u32_le(fraction);
    }
}
