//! The statements about a connection, and those that tools send around their work.

use table::Result;
use table::cluster::Kill;

use super::Rule;
use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{Chore, Named, Statement, TableName, Transaction, Variable, VariableScope};
use crate::error::unsupported;

const NAME_CHARS_MAX: usize = 64;

pub const STATEMENTS: &[Rule] = &[
    ("BEGIN", |c| c.begin()),
    ("START TRANSACTION", |c| c.begin()),
    ("COMMIT", |c| c.end(Transaction::Commit)),
    ("ROLLBACK", |c| c.rollback()),
    ("SAVEPOINT", |c| c.name().map(Transaction::Savepoint).map(Statement::Transaction)),
    ("RELEASE SAVEPOINT", |c| c.name().map(Transaction::Release).map(Statement::Transaction)),
    ("USE", |c| c.name().map(Statement::Use)),
    ("DO", |c| c.list(Cursor::expression).map(Statement::Do)),
    ("KILL", |c| c.kill()),
    ("PREPARE", |c| c.prepare()),
    ("EXECUTE", |c| c.execute()),
    ("DEALLOCATE PREPARE", |c| c.deallocate()),
    ("DROP PREPARE", |c| c.deallocate()),
    ("LOCK", |c| c.lock()),
    ("UNLOCK TABLES", |_| Ok(Statement::Nothing)),
    ("UNLOCK TABLE", |_| Ok(Statement::Nothing)),
    ("FLUSH", |c| c.flush()),
    ("PURGE RECYCLEBIN", |_| Ok(Statement::Nothing)),
    ("ANALYZE", |c| c.maintain("analyze")),
    ("OPTIMIZE", |c| c.maintain("optimize")),
    ("REPAIR", |c| c.maintain("repair")),
];

impl Cursor<'_> {
    fn begin(&mut self) -> Result<Statement> {
        let (mut read_only, mut wants_snapshot) = (None, false);
        if self.is("READ") || self.is("WITH") {
            self.list(|c| {
                match c.choose(&[("READ ONLY", true), ("READ WRITE", false)]) {
                    Some(mode) => read_only = Some(mode),
                    None => wants_snapshot = c.expect("WITH CONSISTENT SNAPSHOT").map(|()| true)?,
                }
                Ok(())
            })?;
        } else {
            self.eat("WORK");
        }
        Ok(Statement::Transaction(Transaction::Begin { read_only, wants_snapshot }))
    }

    fn end(&mut self, ending: Transaction) -> Result<Statement> {
        for default in ["WORK", "AND NO CHAIN", "NO RELEASE"] {
            self.eat(default);
        }
        if self.is("AND") || self.is("RELEASE") {
            return Err(unsupported("AND CHAIN and RELEASE"));
        }
        Ok(Statement::Transaction(ending))
    }

    fn rollback(&mut self) -> Result<Statement> {
        self.eat("WORK");
        if self.eat_any(&["TO SAVEPOINT", "TO"]) {
            return Ok(Statement::Transaction(Transaction::RollbackTo(self.name()?)));
        }
        self.end(Transaction::Rollback)
    }

    fn kill(&mut self) -> Result<Statement> {
        let kill = self.choose(&[("QUERY", Kill::Statement), ("CONNECTION", Kill::Connection)]);
        Ok(Statement::Kill(kill.unwrap_or(Kill::Connection), self.expression()?))
    }

    fn prepare(&mut self) -> Result<Statement> {
        let name = self.statement_name()?;
        self.expect("FROM")?;
        Ok(Statement::Named(Named::Prepare { name, text: self.expression()? }))
    }

    fn execute(&mut self) -> Result<Statement> {
        if self.is("IMMEDIATE") && !matches!(self.peek(), Token::End | Token::Symbol(";")) {
            return Err(self.unsupported_form("EXECUTE"));
        }
        let name = self.statement_name()?;
        let arguments = self.clause("USING", |c| c.list(Self::argument))?.unwrap_or_default();
        Ok(Statement::Named(Named::Execute { name, arguments }))
    }

    fn argument(&mut self) -> Result<String> {
        match self.variable() {
            Some(Variable { scope: VariableScope::User, name }) => Ok(name),
            _ => Err(self.unexpected("a user variable")),
        }
    }

    fn deallocate(&mut self) -> Result<Statement> {
        Ok(Statement::Named(Named::Deallocate(self.statement_name()?)))
    }

    fn statement_name(&mut self) -> Result<String> {
        match self.name()? {
            name if name.chars().nth(NAME_CHARS_MAX).is_none() => Ok(name.to_lowercase()),
            name => Err(table::Code::NAME_TOO_LONG
                .error(format!("Identifier name '{name:.64}…' is too long"))),
        }
    }

    fn lock(&mut self) -> Result<Statement> {
        if !self.eat_any(&["TABLES", "TABLE"]) {
            return Err(self.unsupported_form("LOCK"));
        }
        Ok(Statement::Chore(Chore::Lock(self.list(Self::locked_table)?)))
    }

    fn locked_table(&mut self) -> Result<TableName> {
        const MODES: &[&str] = &["READ LOCAL", "READ", "LOW_PRIORITY WRITE", "WRITE"];
        let table = self.table_name()?;
        if !self.eat_any(MODES) {
            self.eat("AS");
            self.name()?;
            if !self.eat_any(MODES) {
                return Err(self.unexpected("READ or WRITE"));
            }
        }
        Ok(table)
    }

    /// Ebb caches nothing that these would empty, and each write is on disk when it returns.
    fn flush(&mut self) -> Result<Statement> {
        self.eat_any(&["LOCAL", "NO_WRITE_TO_BINLOG"]);
        if !self.eat_any(&["TABLES", "TABLE"]) {
            self.list(|c| match c.eat_any(&["PRIVILEGES", "HOSTS", "LOGS", "STATUS"]) {
                true => Ok(()),
                false => Err(c.unsupported_form("FLUSH")),
            })?;
            return Ok(Statement::Nothing);
        }
        let tables = if self.is_name() { self.list(Self::table_name)? } else { Vec::new() };
        Ok(match self.eat("WITH READ LOCK") {
            true => Statement::Chore(Chore::Lock(tables)),
            false => Statement::Nothing,
        })
    }

    fn maintain(&mut self, operation: &'static str) -> Result<Statement> {
        self.eat_any(&["LOCAL", "NO_WRITE_TO_BINLOG"]);
        if !self.eat_any(&["TABLE", "TABLES"]) {
            return Err(self.unsupported_form(&operation.to_uppercase()));
        }
        Ok(Statement::Chore(Chore::Maintain(operation, self.list(Self::table_name)?)))
    }
}
