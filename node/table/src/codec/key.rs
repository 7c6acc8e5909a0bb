//! Keys. The first byte gives the kind, and in a row's key the columns follow:
//!
//! | Column                 | Bytes                                                       |
//! |------------------------|-------------------------------------------------------------|
//! | signed integer, time   | eight, big-endian, with the sign bit flipped                |
//! | unsigned integer       | eight, big-endian                                           |
//! | FLOAT, DOUBLE          | a double's eight; the sign bit flipped, or all if negative  |
//! | DECIMAL                | its sign, magnitude and digits, whatever its scale          |
//! | ENUM                   | the member's place, in two                                  |
//! | text                   | its collation's sort key                                    |
//! | binary                 | each byte, with 00 written as 00 FF; then 00 00             |
//!
//! No column's bytes are a prefix of another value's, so what follows never affects the order.

use raftstore::KeyRange;

use crate::schema::IndexId;
use crate::value::Value;

const STATE: u8 = 1;
const ROW: u8 = 2;
const INDEX: u8 = 3;

// The tablet's own records.
pub const SCHEMA: &[u8] = &[STATE, b's'];
pub const RETIRED: &[u8] = &[STATE, b'r'];
pub const PROGRESS: &[u8] = &[STATE, b'p'];
pub const COUNTS: &[u8] = &[STATE, b'c'];
pub const SWEPT_VERSIONS: &[u8] = &[STATE, b'v'];
pub const OUTLOOK: &[u8] = &[STATE, b'o'];
pub const BACKLOG: &[u8] = &[STATE, b'b'];
pub const LOADED: &[u8] = &[STATE, b'l'];

/// Names one row of a tablet, even if its table has no primary key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowKey(pub(crate) Vec<u8>);

impl RowKey {
    /// The values must be as their columns store them. Fewer than all give a prefix of a key.
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut key = Vec::with_capacity(32);
        key.push(ROW);
        values.into_iter().for_each(|value| write_column(value, &mut key));
        Self(key)
    }

    /// The key of a table's `number`th row, if the table has no primary key.
    pub(crate) fn hidden(number: u64) -> Self {
        Self::of([&Value::UInt(number)])
    }
}

/// A front door may carry a key among the values of a row, and hand it back.
impl RowKey {
    pub fn into_value(self) -> Value {
        Value::Bytes(self.0)
    }

    pub fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Bytes(bytes) if is_row(&bytes) => Some(Self(bytes)),
            _ => None,
        }
    }
}

/// The keys of all rows.
pub fn rows() -> KeyRange {
    KeyRange::prefixed(&[ROW])
}

/// Whether `key` may be read or written as a row's.
pub fn is_row(key: &[u8]) -> bool {
    key.first() == Some(&ROW) && key.len() <= raftstore::KEY_BYTES_MAX
}

/// The keys of all index entries.
pub fn entries() -> KeyRange {
    KeyRange::prefixed(&[INDEX])
}

pub fn is_index(key: &[u8]) -> bool {
    key.first() == Some(&INDEX)
}

/// What each of an index's entries starts with.
pub fn index_prefix(index: IndexId) -> Vec<u8> {
    let mut key = Vec::with_capacity(48);
    key.push(INDEX);
    key.extend(index.0.to_be_bytes());
    key
}

/// The first key after `key`.
pub fn after(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}

/// The part of an HBase cell's key that names its `K` and `Q`.
pub fn without_version(key: &[u8]) -> &[u8] {
    &key[..key.len().saturating_sub(size_of::<i64>())]
}

pub const BYTES_END: [u8; 2] = [0, 0];

pub fn write_bytes(bytes: &[u8], key: &mut Vec<u8>) {
    for &byte in bytes {
        key.push(byte);
        key.extend((byte == 0).then_some(0xff));
    }
    key.extend(BYTES_END);
}

pub fn write_column(value: &Value, key: &mut Vec<u8>) {
    match value {
        Value::Int(number)
        | Value::Date(number)
        | Value::Time(number, _)
        | Value::DateTime(number, _)
        | Value::Timestamp(number, _) => {
            key.extend((number ^ i64::MIN).to_be_bytes());
        }
        Value::UInt(number) => key.extend(number.to_be_bytes()),
        Value::Text(text, collation) => collation.write_sort_key(text, key),
        Value::Bytes(bytes) => write_bytes(bytes, key),
        Value::Decimal(number) => number.write_sort_key(key),
        Value::Float(number) => write_column(&Value::Double((*number).into()), key),
        Value::Double(number) => {
            // Adding zero turns -0 into 0.
            let bits = (number + 0.0).to_bits().cast_signed();
            key.extend((bits ^ (bits >> 63 | i64::MIN)).to_be_bytes());
        }
        Value::Enum(.., index) => key.extend(index.to_be_bytes()),
        Value::Null | Value::Json(_) => unreachable!("no key column holds {value:?}"),
    }
}
