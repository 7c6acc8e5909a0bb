//! SQL text to [`Statement`].
//!
//! The parser is Ebb's own, for three reasons. Many clauses are OceanBase's. The rows of an INSERT
//! must be read a token at a time. And a grammar that takes only what the planner carries out
//! cannot ignore a clause: whatever is left over is an error.
//!
//! Invariants: any bytes give a statement or an error, in linear time; and no tree that leaves
//! this module is deep, so the code after it may recurse.

mod accounts;
mod column_type;
mod cursor;
mod define;
mod explain;
mod expression;
mod hint;
mod lexer;
mod load;
mod outline;
#[cfg(test)]
mod properties;
mod routing;
mod rows;
mod schema;
mod session;
mod set;
mod show;
mod system;
mod table_options;
#[cfg(test)]
mod tests;
mod words;

use table::{Code, Result};

use self::cursor::Cursor;
pub use self::expression::number;
use self::lexer::{Lexer, Token};
pub use self::lexer::{Syntax, unescape};
pub use self::outline::outline;
pub use self::routing::parse_routing;
pub use self::table_options::switch;
use crate::ast::{Set, Statement};
use crate::error::unsupported;

/// The words that start a statement, and what parses the rest of it.
type Rule = (&'static str, fn(&mut Cursor<'_>) -> Result<Statement>);

/// The first rule that matches counts.
const GRAMMAR: &[&[Rule]] = &[
    rows::STATEMENTS,
    session::STATEMENTS,
    accounts::STATEMENTS,
    &[("SET", |c| c.set()), ("SHOW", |c| c.show())],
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
    "BINLOG", "CALL", "CHANGE", "CHECKSUM", "GET", "HANDLER", "HELP", "INSTALL", "PURGE", "RESET",
    "SHUTDOWN", "SIGNAL", "START", "STOP", "WITH", "XA",
];

#[derive(Debug, PartialEq)]
pub struct Parsed {
    pub statement: Statement,
    /// What SET STATEMENT and hints set for it.
    pub settings: Vec<Set>,
    /// How many `?` it holds.
    pub parameters: usize,
    /// Whether a string in it was converted from latin1.
    pub has_latin1: bool,
    pub warnings: Vec<table::Error>,
}

/// Parses the first statement. Also returns where the next starts, if there is one.
pub fn parse_first(source: &[u8], syntax: Syntax) -> Result<(Parsed, Option<usize>)> {
    if source.trim_ascii().is_empty() {
        return Err(Code::EMPTY_QUERY.error("Query was empty"));
    }
    let mut cursor = Cursor::new(source, syntax);
    cursor.settings = cursor.statement_settings()?;
    let statement = cursor.statement()?;
    let settings = std::mem::take(&mut cursor.settings);
    if !settings.is_empty() && matches!(statement, Statement::Set(_) | Statement::Named(_)) {
        return Err(unsupported("SET STATEMENT for SET, PREPARE or EXECUTE"));
    }
    if cursor.token != Token::End && !cursor.is(";") {
        return Err(cursor.unexpected("the end of the statement"));
    }
    while cursor.eat(";") {}
    let read = cursor.behind();
    let (parameters, has_latin1) = (read.parameters(), read.has_latin1());
    let next = (cursor.token != Token::End).then_some(read.offset());
    Ok((Parsed { statement, settings, parameters, has_latin1, warnings: cursor.warnings }, next))
}

#[cfg(test)]
pub fn parse(source: &[u8]) -> Result<Parsed> {
    parse_first(source, Syntax::default()).map(|(parsed, _)| parsed)
}

/// `sql` with its names between double quotes, as ANSI_QUOTES has them, in place of backticks.
pub fn with_ansi_quotes(sql: &str) -> String {
    let mut lexer = Lexer::new(sql.as_bytes(), Syntax::default());
    let (mut requoted, mut copied) = (String::new(), 0);
    loop {
        match lexer.next_token() {
            (Token::End | Token::Invalid(_), _) => return requoted + &sql[copied..],
            (Token::Name(name), start) => {
                requoted += &format!("{}\"{}\"", &sql[copied..start], name.replace('"', "\"\""));
                copied = lexer.offset();
            }
            _ => {}
        }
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
