//! The statements about tenants, databases and tables, by their first words.

use table::Result;

use super::Rule;
use super::cursor::Cursor;
use crate::ast::Statement;

pub const STATEMENTS: &[Rule] = &[
    ("CREATE", |c| c.create()),
    ("DROP", |c| c.drop()),
    ("ALTER", |c| c.alter()),
    ("EXPLAIN ALTER TABLE", |c| c.explain_alter()),
    ("CHECK TABLE", |c| c.check_tables()),
];

impl Cursor<'_> {
    fn explain_alter(&mut self) -> Result<Statement> {
        let (table, alteration) = self.table_alteration()?;
        Ok(Statement::ExplainAlter { table, alteration })
    }
}
