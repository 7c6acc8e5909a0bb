//! The statements that read and write rows.

use table::consistency::ConsistencyLevel;

use super::{ColumnName, Expr, TableName};

#[derive(Debug, PartialEq)]
pub struct Source {
    pub table: TableName,
    pub partitions: Option<Vec<String>>,
    pub alias: Option<String>,
    pub hints: Vec<IndexHint>,
}

#[derive(Debug, PartialEq)]
pub struct IndexHint {
    /// `IGNORE`, and not `USE` or `FORCE`.
    pub ignores: bool,
    pub keys: Vec<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Select {
    /// The `READ_CONSISTENCY` hint.
    pub level: Option<ConsistencyLevel>,
    pub distinct: bool,
    pub items: Vec<Item>,
    pub source: Option<Source>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Order>,
    pub rollup: bool,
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

#[derive(Clone, Debug, PartialEq)]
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
    pub partitions: Option<Vec<String>>,
    /// Empty means all.
    pub columns: Vec<ColumnName>,
    pub values: Values,
    pub alias: Option<RowAlias>,
    pub on_duplicate: OnDuplicate,
    /// Whether a bad value is adjusted, with a warning, as `IGNORE` has it.
    pub lenient: bool,
}

#[derive(Debug, PartialEq)]
pub enum Values {
    Rows(Rows),
    Select(Box<Select>),
}

/// `AS new (a, b)`: what `ON DUPLICATE KEY UPDATE` calls the row that was to be inserted.
#[derive(Debug, PartialEq)]
pub struct RowAlias {
    pub name: String,
    /// Empty keeps the table's names.
    pub columns: Vec<String>,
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
    Update(Assignments),
}

#[derive(Debug, PartialEq)]
pub struct Assignments {
    pub list: Vec<Assignment>,
    /// The column whose new value is wrapped in `LAST_INSERT_ID(…)`.
    pub remembered: Option<ColumnName>,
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
    pub assignments: Option<Assignments>,
    pub filter: Option<Expr>,
    pub order_by: Vec<Order>,
    pub limit: Option<Expr>,
    /// `IGNORE`
    pub lenient: bool,
}
