//! How a tablet's rows are stored, and which tablet a row belongs to.
//!
//! All of this is stored data. Its bytes are pinned by tests, and may be added to but never
//! changed.
//!
//! - A key sorts as its columns compare, so that ranges of values are ranges of keys and
//!   equal values collide. It cannot be decoded: `'Key'` and `'KEY '` share one.
//! - A row therefore holds every column as it was typed, those of the key included.
//! - The partition is computed as OceanBase computes it, since its clients do too.

mod column_set;
mod field;
pub(crate) mod key;
mod keys;
pub(crate) mod partition;
pub(crate) mod row;
mod varint;

pub(crate) use column_set::ColumnSet;
pub use key::RowKey;
pub use keys::Keys;
