//! SQL text to [`Statement`].
//!
//! Expressions are parsed by sqlparser (see [`expression`]). The clauses around them are parsed
//! here, for three reasons. Many are OceanBase's, which sqlparser does not know. The rows of an
//! INSERT must be read a token at a time. And a grammar that takes only what the planner carries
//! out cannot ignore a clause: whatever is left over is an error.
//!
//! Invariants: any bytes give a statement or an error, in linear time; and no tree that leaves
//! this module is deep, so the code after it may recurse.

mod column_type;
mod cursor;
mod define;
mod dialect;
mod explain;
mod expression;
mod hint;
mod lexer;
mod load;
mod lower;
mod rows;
mod schema;
mod session;
mod system;
mod table_options;
#[cfg(test)]
mod tests;
mod words;

use table::Result;

use self::cursor::Cursor;
use self::lexer::Token;
pub use self::lower::number;
pub use self::table_options::switch;
use crate::ast::Statement;
use crate::error::{code, unsupported};

/// The words that start a statement, and what parses the rest of it.
type Rule = (&'static str, fn(&mut Cursor<'_>) -> Result<Statement>);

/// The first rule that matches counts.
const GRAMMAR: &[&[Rule]] = &[
    explain::STATEMENTS,
    session::STATEMENTS,
    &[("ALTER SYSTEM", |c| c.alter_system())],
    define::STATEMENTS,
    &[
        ("LOAD", |c| c.load()),
        ("EXPLAIN", |c| c.explain()),
        ("DESCRIBE", |c| c.explain()),
        ("DESC", |c| c.explain()),
    ],
];

/// Statements that MySQL has and Ebb lacks, by their first word.
#[rustfmt::skip]
const MISSING_STATEMENTS: &[&str] = &[
    "ANALYZE", "CALL", "CHECKSUM", "DEALLOCATE", "DO", "EXECUTE", "FLUSH", "GRANT",
    "HANDLER", "KILL", "LOCK", "OPTIMIZE", "PREPARE", "RENAME", "REPAIR", "RESET",
    "REVOKE", "TRUNCATE", "UNLOCK", "WITH", "XA",
];

#[derive(Debug, PartialEq)]
pub struct Parsed {
    pub statement: Statement,
    /// How many `?` it holds.
    pub parameters: usize,
}

pub fn parse(source: &[u8]) -> Result<Parsed> {
    if source.trim_ascii().is_empty() {
        return Err(code::EMPTY_QUERY.error("Query was empty"));
    }
    let mut cursor = Cursor::new(source);
    let statement = cursor.statement()?;
    let is_terminated = cursor.is(";");
    while cursor.eat(";") {}
    match cursor.token {
        Token::End => Ok(Parsed { statement, parameters: cursor.parameters() }),
        Token::Word(_) if is_terminated => Err(unsupported("several statements in one query")),
        _ => Err(cursor.unexpected("the end of the statement")),
    }
}

impl Cursor<'_> {
    fn statement(&mut self) -> Result<Statement> {
        if let Some(rule) = GRAMMAR.iter().find_map(|rules| self.choose(rules)) {
            rule(self)
        } else if let Some(missing) = MISSING_STATEMENTS.iter().find(|word| self.is(word)) {
            Err(unsupported(format!("{missing} statements")))
        } else if self.token == Token::End || self.is(";") {
            Ok(Statement::Nothing)
        } else {
            Err(self.unexpected("a statement"))
        }
    }
}
