//! Requests in the table's terms, and its values in the protocol's. There is no I/O here.
//!
//! Some refusals are in OceanBase's own words, since its clients' tests compare them.

mod filter;
mod operation;
mod query;
#[cfg(test)]
mod tests;
mod totals;
mod value;

use table::catalog::Table;
use table::schema::{COLUMNS_MAX, Column};
use table::value::Value;

pub use self::operation::{mutation, rights, row_call, row_calls};
pub use self::query::range_query;
pub use self::totals::Totals;
use self::value::Shape;
use crate::Answer;
use crate::wire::{ResultCode, Rows};

/// A column of an answer.
pub struct Heading {
    /// As the request spelt it, since the client looks it up by that.
    pub label: String,
    pub shape: Shape,
}

/// The positions of the columns that are named, or else of all.
pub fn selected(table: &Table, names: &[impl AsRef<str>]) -> Answer<(Vec<usize>, Vec<Heading>)> {
    if names.len() > COLUMNS_MAX {
        return Err(
            ResultCode::TOO_LARGE.because(format!("A request may name {COLUMNS_MAX} columns"))
        );
    }
    let heading = |label: &str, (position, column)| {
        Ok((position, Heading { label: label.to_owned(), shape: Shape::of(column)? }))
    };
    if names.is_empty() {
        return table.schema.columns.iter().enumerate().map(|it| heading(&it.1.name, it)).collect();
    }
    names.iter().map(|name| heading(name.as_ref(), column(table, name.as_ref())?)).collect()
}

pub fn rows(headings: &[Heading], rows: Vec<Vec<Value>>) -> Rows {
    let objs =
        |row: Vec<Value>| headings.iter().zip(row).map(|(it, value)| it.shape.obj(value)).collect();
    let columns = headings.iter().map(|heading| heading.label.clone()).collect();
    Rows { columns, rows: rows.into_iter().map(objs).collect() }
}

fn column<'a>(table: &'a Table, name: &str) -> Answer<(usize, &'a Column)> {
    let position = table.schema.position(name).ok_or_else(|| {
        ResultCode::UNKNOWN_COLUMN
            .because(format!("Unknown column '{name:.64}' in '{}'", table.name))
    })?;
    Ok((position, &table.schema.columns[position]))
}
