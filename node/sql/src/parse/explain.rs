//! The statements about rows, by their first words, and EXPLAIN in front of them.

use std::sync::Arc;

use table::Result;

use super::Rule;
use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::Statement;

pub const STATEMENTS: &[Rule] = &[
    ("SELECT", |c| c.select()),
    ("INSERT", |c| c.insert()),
    ("UPDATE", |c| c.update()),
    ("DELETE", |c| c.delete()),
    ("REPLACE", |c| c.replace()),
    ("( SELECT", |c| c.select_in_parentheses()),
];

/// These ask for columns that EXPLAIN always has.
const SAME_FORMS: &[&str] = &["EXTENDED", "PARTITIONS", "FORMAT = TRADITIONAL"];

impl Cursor<'_> {
    /// DESCRIBE, DESC and EXPLAIN are one statement.
    pub fn explain(&mut self) -> Result<Statement> {
        let start = self.mark();
        let analyzes = self.eat("ANALYZE");
        self.eat_any(SAME_FORMS);
        if !analyzes && let Some(rule) = self.choose(STATEMENTS) {
            return Ok(Statement::Explain(Arc::new(rule(self)?)));
        }
        self.rewind(start);
        if analyzes || !self.is_name() || self.peek() == Token::Symbol("=") {
            return Err(self.unsupported_form("EXPLAIN"));
        }
        self.describe_table()
    }
}
