//! Reads a CSV or JSON file, as people save it, into rows for a table.
//!
//! Much about a file cannot be told from one line of it: whether it is UTF-8, or whether
//! `03/04/2025` is in March. So [`Survey::of`] first reads all of it and settles each such question,
//! by an [option](Options) or by evidence in the file. Then [`Survey::rows`] can read it any number
//! of times.
//!
//! | Step | Module |
//! |---|---|
//! | Bytes to text | `charset`, [`text`] |
//! | Text to fields | `scanner`, `csv`, `escapes`, `json` |
//! | Fields to columns | `layout`, `names`, `records` |
//! | A field to a value | `cell`, `number`, `date`, under the `convention` of its column |
//!
//! Invariants:
//!
//! - Nothing is guessed. What could be read in two ways is a [`Problem`] that names the line, the
//!   column and the option that settles it. What is skipped or rounded gets a [note](Notes).
//! - Memory is bounded by the longest record, which is bounded too.
//! - What [`export`] writes is read back as the same values.
//!
//! Left out: workbooks, compressed files, and months in other languages than English.

mod cell;
mod charset;
mod convention;
mod csv;
mod date;
mod escapes;
pub mod export;
mod json;
mod layout;
mod lines;
mod names;
mod number;
mod options;
mod problem;
mod records;
mod scanner;
mod survey;
#[cfg(test)]
mod tests;
pub mod text;

use jiff::tz::TimeZone;

pub use self::lines::Lines;
pub use self::options::Options;
pub use self::problem::{Notes, Problem};
pub use self::survey::{Rows, Survey};

/// No statement could carry a longer row.
const RECORD_BYTES_MAX: usize = 16 << 20;

/// What a file is read for.
#[derive(Clone, Debug)]
pub struct Table {
    pub columns: Vec<Column>,
    /// The zone whose wall clock the rows' times are to show.
    pub zone: TimeZone,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub nullable: bool,
    /// Whether the table has something to put there if a row has nothing.
    pub has_default: bool,
}

/// As much of a column's type as bears on how its values are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Decimal {
        scale: u8,
    },
    Float,
    Text,
    Binary,
    /// A number that is stored as bytes.
    Bits,
    Json,
    Date,
    DateTime {
        scale: u8,
    },
    Timestamp {
        scale: u8,
    },
}

impl Kind {
    fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal { .. } | Self::Float)
    }

    fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::DateTime { .. } | Self::Timestamp { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Where it starts in the file, from 1.
    pub line: u64,
    /// One for each of the table's columns.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Null,
    /// The file says nothing, so the table decides.
    Default,
    /// Numbers and dates are spelled as in SQL.
    Text(String),
    Bytes(Vec<u8>),
}

/// A value as the file has it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Field {
    text: String,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Bare,
    Quoted,
    /// Without quotes, and with an escape that has been undone.
    Escaped,
    JsonString,
    /// Any JSON but a string, as it was written.
    JsonValue,
}

impl Field {
    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}
