//! What a server answers, and when two answers are the same.

use std::fmt;

use anyhow::Result;
use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error, Value};

#[derive(Debug)]
pub enum Answer {
    Affected(u64),
    Rows(Vec<Vec<Cell>>),
    Error { code: u16, message: String },
}

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Cell {
    Null,
    /// Sums of these depend on their order, and servers print them with different digits.
    Double(f64),
    Exact(Vec<u8>),
}

impl Answer {
    /// Rows are sorted, unless the statement orders them.
    pub async fn of(connection: &mut Conn, statement: &str) -> Result<Self> {
        let rows = match connection.query::<mysql_async::Row, _>(statement).await {
            Ok(_) if !is_query(statement) => return Ok(Self::Affected(connection.affected_rows())),
            Ok(rows) => rows,
            Err(Error::Server(error)) => {
                return Ok(Self::Error { code: error.code, message: error.message });
            }
            Err(error) => return Err(anyhow::Error::new(error).context(statement.to_owned())),
        };
        let cells = |row: mysql_async::Row| {
            let columns = row.columns();
            let values = columns.iter().zip(row.unwrap());
            values.map(|(column, value)| Cell::new(column.column_type(), value)).collect()
        };
        let mut rows: Vec<Vec<Cell>> = rows.into_iter().map(cells).collect();
        if !statement.contains("ORDER BY") {
            rows.sort_by(|a, b| a.partial_cmp(b).expect("SQL has no NaN"));
        }
        Ok(Self::Rows(rows))
    }

    /// 0 stands for success.
    pub fn code(&self) -> u16 {
        if let Self::Error { code, .. } = self { *code } else { 0 }
    }

    /// Empty for success.
    pub fn message(&self) -> &str {
        if let Self::Error { message, .. } = self { message } else { "" }
    }

    /// The two answers in words, if they differ. Of rows, only the first that differs is told.
    pub fn contrast(&self, other: &Self) -> Option<[String; 2]> {
        let is_same = match (self, other) {
            (Self::Rows(ours), Self::Rows(theirs)) => {
                let differs = |&at: &usize| match (ours.get(at), theirs.get(at)) {
                    (Some(a), Some(b)) => {
                        a.len() != b.len() || a.iter().zip(b).any(|(a, b)| !a.is_close_to(b))
                    }
                    _ => true,
                };
                let at = (0..ours.len().max(theirs.len())).find(differs)?;
                return Some([ours, theirs].map(|rows| {
                    let cells: Vec<_> =
                        rows.get(at).into_iter().flatten().map(Cell::to_string).collect();
                    format!("{} rows, row {}: ({})", rows.len(), at + 1, cells.join(", "))
                }));
            }
            (Self::Affected(ours), Self::Affected(theirs)) => ours == theirs,
            _ => self.code() == other.code(),
        };
        (!is_same).then(|| {
            [self, other].map(|answer| match answer {
                Self::Affected(rows) => format!("{rows} affected"),
                Self::Rows(rows) => format!("{} rows", rows.len()),
                Self::Error { code, message } => format!("error {code}: {message}"),
            })
        })
    }
}

pub fn is_query(statement: &str) -> bool {
    statement.starts_with("SELECT")
}

impl Cell {
    fn new(column_type: ColumnType, value: Value) -> Self {
        let Value::Bytes(bytes) = value else { return Self::Null };
        let is_approximate =
            matches!(column_type, ColumnType::MYSQL_TYPE_FLOAT | ColumnType::MYSQL_TYPE_DOUBLE);
        let double = str::from_utf8(&bytes).ok().and_then(|text| text.parse().ok());
        double.filter(|_| is_approximate).map_or(Self::Exact(bytes), Self::Double)
    }

    fn is_close_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Double(a), Self::Double(b)) => (a - b).abs() <= 1e-12 * a.abs().max(b.abs()),
            // Which type a result has is not compared, only what it shows.
            _ => self == other || self.to_string() == other.to_string(),
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Double(number) => write!(f, "\"{number}\""),
            Self::Exact(bytes) => match str::from_utf8(bytes) {
                Ok(text) => write!(f, "{text:?}"),
                Err(_) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            },
        }
    }
}
