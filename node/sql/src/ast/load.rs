//! LOAD DATA.

use encoding_rs::Encoding;

use super::{Assignment, ColumnName, TableName, Variable};

#[derive(Debug, PartialEq)]
pub struct Load {
    pub file_name: String,
    /// Otherwise a row whose key is taken is skipped, as always with `LOCAL`.
    pub replaces: bool,
    pub table: TableName,
    pub partitions: Option<Vec<String>>,
    pub format: FileFormat,
    /// Where each field goes. Empty means the table's columns.
    pub targets: Vec<FieldTarget>,
    pub assignments: Vec<Assignment>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FieldTarget {
    Column(ColumnName),
    Variable(Variable),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileFormat {
    /// `None` takes the bytes as they are.
    pub encoding: Option<&'static Encoding>,
    pub field_end: Vec<u8>,
    pub enclosure: Option<u8>,
    pub escape: Option<u8>,
    pub line_start: Vec<u8>,
    /// `None` if the statement does not say.
    pub line_end: Option<Vec<u8>>,
    /// `None` if the statement does not say.
    pub ignored_lines: Option<u64>,
}

impl Default for FileFormat {
    fn default() -> Self {
        Self {
            encoding: None,
            field_end: b"\t".into(),
            enclosure: None,
            escape: Some(b'\\'),
            line_start: Vec::new(),
            line_end: None,
            ignored_lines: None,
        }
    }
}
