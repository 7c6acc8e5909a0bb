//! `information_schema`: MySQL's views of the catalog, which SHOW also takes its rows from.
//!
//! Nothing here does I/O. A view turns one [`Subject`] into rows, and `execute` chooses the
//! subjects, which are all of the caller's tenant. What Ebb does not keep, such as sizes and times,
//! is NULL, and a view of things that it lacks is empty.

mod absent;
mod columns;
mod keys;
pub mod server;
mod subject;
mod tables;

use table::value::{ColumnType, Value, Zone};
use table::{Code, Result};

pub use self::columns::{COLUMNS, default_of};
pub use self::keys::STATISTICS;
pub use self::subject::{Body, Subject};
pub use self::tables::TABLES;
use crate::wire::Heading;

pub const DATABASE: &str = "information_schema";
/// MySQL has one catalog, by this name.
const CATALOG: &str = "def";
const NULL: Value = Value::Null;

type Row = Vec<Value>;

/// A row of whatever converts to values.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(table::value::Value::from($cell)),*] };
}
pub(crate) use row;

pub struct View {
    pub name: &'static str,
    /// As [`columns`] reads them.
    pub columns: &'static str,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub enum Content {
    /// The zone is the session's.
    OfEachTable(fn(&Subject, &Zone) -> Vec<Row>),
    Databases,
    Processes,
    Constant(fn() -> Vec<Row>),
}

pub fn all() -> impl Iterator<Item = &'static View> {
    [tables::VIEWS, &[COLUMNS], keys::VIEWS, server::VIEWS, absent::VIEWS].into_iter().flatten()
}

pub fn is_named(database: &str) -> bool {
    database.eq_ignore_ascii_case(DATABASE)
}

pub fn find(name: &str) -> Result<&'static View> {
    let unknown = || Code::UNKNOWN_VIEW.error(format!("Unknown table '{name:.64}' in {DATABASE}"));
    all().find(|view| view.name.eq_ignore_ascii_case(name)).ok_or_else(unknown)
}

/// Reads names between spaces. One after `#` holds numbers, one after `@` times, and the rest text.
pub fn columns(names: &str) -> impl Iterator<Item = (&str, ColumnType)> {
    names.split_ascii_whitespace().map(|name| match name.split_at_checked(1) {
        Some(("#", name)) => (name, ColumnType::BIGINT_UNSIGNED),
        Some(("@", name)) => (name, ColumnType::DateTime(0)),
        _ => (name, ColumnType::varchar(4096)),
    })
}

/// As [`columns`], with `+` for a space within a name.
pub fn headings(names: &str) -> Vec<Heading> {
    columns(names).map(|(name, kind)| Heading::computed(name.replace('+', " "), kind)).collect()
}

/// A place in a list, as SQL counts it.
fn ordinal(index: usize) -> u64 {
    index as u64 + 1
}
