//! The statements that read and write rows.

use table::consistency::ConsistencyLevel;

use super::{ColumnName, Expr, TableName};

#[derive(Debug, PartialEq)]
pub struct Source {
    pub table: TableName,
    pub partitions: Option<Vec<String>>,
    pub alias: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Select {
    /// The `READ_CONSISTENCY` hint.
    pub level: Option<ConsistencyLevel>,
    pub distinct: bool,
    pub items: Vec<Item>,
    pub source: Option<Source>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
    pub order_by: Vec<Order>,
    pub limit: Option<Limit>,
}

#[derive(Debug, PartialEq)]
pub enum Item {
    Wildcard {
        qualifier: Vec<String>,
    },
    /// The label is the alias, or else what MySQL would call the column.
    Expr {
        expr: Expr,
        label: String,
    },
}

impl Item {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Wildcard { .. } => None,
            Self::Expr { expr, .. } => Some(expr),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Order {
    pub expr: Expr,
    pub descending: bool,
}

#[derive(Debug, PartialEq)]
pub struct Limit {
    pub count: Expr,
    pub offset: Option<Expr>,
}

#[derive(Debug, PartialEq)]
pub struct Insert {
    pub table: TableName,
    /// Empty means all.
    pub columns: Vec<ColumnName>,
    pub rows: Rows,
    pub on_duplicate: OnDuplicate,
}

/// `count` rows of `width` cells each, end to end.
#[derive(Debug, PartialEq)]
pub struct Rows {
    pub count: usize,
    pub width: usize,
    pub cells: Vec<Expr>,
}

#[derive(Debug, PartialEq)]
pub enum OnDuplicate {
    Refuse,
    Skip,
    Replace,
    Update(Vec<Assignment>),
}

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub column: ColumnName,
    pub value: Expr,
}

/// An UPDATE or a DELETE.
#[derive(Debug, PartialEq)]
pub struct Change {
    pub source: Source,
    /// `None` deletes.
    pub assignments: Option<Vec<Assignment>>,
    pub filter: Option<Expr>,
    pub order_by: Vec<Order>,
    pub limit: Option<Expr>,
}
