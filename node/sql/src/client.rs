//! What Ebb's own clients need to understand of SQL.

use table::Result;
use table::schema::Schema;
use table::value::Zone;

use crate::ast::{Ddl, Definition, Statement};
use crate::error::unsupported;
use crate::parse::{Syntax, parse_first};
pub use crate::render::quote_name;

/// The file that a `LOAD DATA LOCAL` statement names.
pub fn local_file(statement: &[u8]) -> Option<String> {
    // A dump's INSERTs are not parsed here as well.
    if !statement.windows(4).take(32).any(|word| word.eq_ignore_ascii_case(b"LOAD")) {
        return None;
    }
    match parse(statement).ok()? {
        Statement::Load(load) => Some(load.file_name),
        _ => None,
    }
}

/// The table that `SHOW CREATE TABLE` describes in `zone`.
pub fn schema(create_table: &str, zone: &Zone) -> Result<Schema> {
    match parse(create_table.as_bytes())? {
        Statement::Define(Definition { action: Ddl::CreateTable(_, table), .. }) => {
            Schema::new(*table, zone, zone)
        }
        _ => Err(unsupported("importing into a view")),
    }
}

fn parse(text: &[u8]) -> Result<Statement> {
    parse_first(text, Syntax::default()).map(|(parsed, _)| parsed.statement)
}
