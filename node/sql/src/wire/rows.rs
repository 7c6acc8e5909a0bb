//! Result sets: what each column is, and each row as text or in binary.

use bytes::BufMut;
use table::value::{Collation, ColumnType, IntWidth, Sign, Value};
use ttl::Zone;

use super::fields::{put_count, put_counted};
use super::{BINARY, UTF8MB4_BIN, UTF8MB4_GENERAL_CI, kind};

const NOT_NULL_FLAG: u16 = 1;
const PRIMARY_KEY_FLAG: u16 = 1 << 1;
const UNSIGNED_FLAG: u16 = 1 << 5;
const BINARY_FLAG: u16 = 1 << 7;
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
        let Origin { database, table, table_alias, column, .. } = origin;
        for name in ["def", database, table_alias, table, &self.label, column] {
            put_counted(out, name.as_bytes());
        }
        let column_type = self.column_type;
        let (character_set, bytes_per_char) = match column_type.collation() {
            Some(Collation::GeneralCi) => (UTF8MB4_GENERAL_CI, 4),
            Some(Collation::Bin) => (UTF8MB4_BIN, 4),
            None => (BINARY, 1),
        };
        let flags = [
            (NOT_NULL_FLAG, origin.is_required),
            (PRIMARY_KEY_FLAG, origin.is_in_key),
            (UNSIGNED_FLAG, matches!(column_type, ColumnType::Int(_, Sign::Unsigned))),
            (BINARY_FLAG, character_set == BINARY),
        ];
        let (kind, decimals) = kind_and_decimals(column_type);
        out.push(FIXED_FIELDS_BYTES);
        out.put_u16_le(character_set.into());
        out.put_u32_le(column_type.display_chars().saturating_mul(bytes_per_char));
        out.push(kind);
        out.put_u16_le(flags.iter().map(|&(flag, is_set)| flag * u16::from(is_set)).sum());
        out.extend([decimals, 0, 0]);
    }
}

fn kind_and_decimals(column_type: ColumnType) -> (u8, u8) {
    match column_type {
        ColumnType::Int(width, _) => (integer_layout(width).0, 0),
        ColumnType::Char(..) => (kind::STRING, 0),
        ColumnType::VarChar(..) | ColumnType::VarBinary(_) => (kind::VAR_STRING, 0),
        ColumnType::DateTime(fsp) => (kind::DATETIME, fsp),
        ColumnType::Timestamp(fsp) => (kind::TIMESTAMP, fsp),
        ColumnType::Decimal { scale } => (kind::NEW_DECIMAL, scale),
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
            Self::Text => row.iter().for_each(|value| put_text(out, value, zone)),
            Self::Binary => put_binary_row(out, headings, row, zone),
        }
    }
}

fn put_text(out: &mut Vec<u8>, value: &Value, zone: &Zone) {
    const NULL: u8 = 0xfb;
    match value.to_bytes(zone) {
        Some(bytes) => put_counted(out, &bytes),
        None => out.push(NULL),
    }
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
        (_, Value::Double(number)) => out.put_f64_le(*number),
        (_, Value::DateTime(..) | Value::Timestamp(..)) => {
            let time = value.to_civil(zone)?;
            let micros = time.subsec_nanosecond() as u32 / 1000;
            out.push(if micros == 0 { 7 } else { 11 });
            out.put_i16_le(time.year());
            let fields = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
            out.extend(fields.map(i8::cast_unsigned));
            if micros != 0 {
                out.put_u32_le(micros);
            }
        }
        _ => put_counted(out, &value.to_bytes(zone)?),
    }
    Some(())
}
