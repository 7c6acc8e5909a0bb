//! What each column of a result is.

use bytes::BufMut;
use table::schema::Column;
use table::value::{Collation, ColumnType, IntWidth, Sign};

use super::fields::put_counted;
use super::{BINARY, kind};

const NOT_NULL_FLAG: u16 = 1;
const PRIMARY_KEY_FLAG: u16 = 1 << 1;
const BLOB_FLAG: u16 = 1 << 4;
const UNSIGNED_FLAG: u16 = 1 << 5;
const BINARY_FLAG: u16 = 1 << 7;
const ENUM_FLAG: u16 = 1 << 8;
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
    pub(super) scale: Option<u8>,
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
        ColumnType::Json => (kind::JSON, 0),
        ColumnType::Bit(_) => (kind::BIT, 0),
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
pub(super) fn integer_layout(width: IntWidth) -> (u8, usize) {
    match width {
        IntWidth::Tiny => (kind::TINY, 1),
        IntWidth::Small => (kind::SHORT, 2),
        IntWidth::Medium => (kind::INT24, 4),
        IntWidth::Int => (kind::LONG, 4),
        IntWidth::Big => (kind::LONG_LONG, 8),
    }
}
