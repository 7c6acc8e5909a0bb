//! A table or a system view, as `information_schema` describes it.

use std::sync::Arc;

use table::catalog::Table;
use table::schema::Schema;
use table::value::ColumnType;

pub struct Subject {
    pub database: String,
    pub name: String,
    pub body: Body,
    /// The next AUTO_INCREMENT value, if it has such a column.
    pub next_id: Option<u64>,
}

pub enum Body {
    Table(Arc<Table>),
    /// Its columns.
    View(Vec<(&'static str, ColumnType)>),
}

impl Subject {
    pub fn schema(&self) -> Option<&Schema> {
        match &self.body {
            Body::Table(table) => Some(&table.schema),
            Body::View(_) => None,
        }
    }
}
