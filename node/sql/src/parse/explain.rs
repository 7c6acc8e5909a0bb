//! EXPLAIN, in front of a statement about rows or of a table's name.

use std::sync::Arc;

use table::Result;

use super::cursor::Cursor;
use super::lexer::Token;
use super::rows;
use crate::ast::Statement;

/// These ask for columns that EXPLAIN always has.
const SAME_FORMS: &[&str] = &["EXTENDED", "PARTITIONS", "FORMAT = TRADITIONAL"];

impl Cursor<'_> {
    /// DESCRIBE, DESC and EXPLAIN are one statement.
    pub fn explain(&mut self) -> Result<Statement> {
        let start = self.mark();
        let analyzes = self.eat("ANALYZE");
        self.eat_any(SAME_FORMS);
        if !analyzes && let Some(rule) = self.choose(rows::STATEMENTS) {
            return Ok(Statement::Explain(Arc::new(rule(self)?)));
        }
        self.rewind(start);
        if analyzes || !self.is_name() || self.peek() == Token::Symbol("=") {
            return Err(self.unsupported_form("EXPLAIN"));
        }
        self.describe_table()
    }
}
