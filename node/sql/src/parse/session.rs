//! The statements about a connection: SET, USE, SHOW and transactions.

use table::Result;

use super::Rule;
use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{
    Expr, Listing, Set, Show, ShowFilter, Statement, Transaction, Variable, VariableScope,
};
use crate::error::unsupported;

pub const STATEMENTS: &[Rule] = &[
    ("BEGIN", |c| c.begin()),
    ("START TRANSACTION", |c| c.begin()),
    ("COMMIT", |c| c.commit()),
    ("ROLLBACK", |c| c.rollback()),
    ("SAVEPOINT", |c| c.savepoint()),
    ("RELEASE SAVEPOINT", |c| c.release_savepoint()),
    ("SET", |c| c.set()),
    ("USE", |c| c.use_database()),
    ("SHOW", |c| c.show()),
];

impl Cursor<'_> {
    pub fn begin(&mut self) -> Result<Statement> {
        self.eat_any(&["WORK", "READ WRITE"]);
        if self.is("READ") || self.is("WITH") {
            return Err(unsupported("READ ONLY and WITH CONSISTENT SNAPSHOT"));
        }
        Ok(Statement::Transaction(Transaction::Begin))
    }

    pub fn commit(&mut self) -> Result<Statement> {
        self.eat("WORK");
        Ok(Statement::Transaction(Transaction::Commit))
    }

    pub fn rollback(&mut self) -> Result<Statement> {
        self.eat("WORK");
        let to_savepoint = self.eat_any(&["TO SAVEPOINT", "TO"]);
        Ok(Statement::Transaction(if to_savepoint {
            Transaction::RollbackTo(self.name()?)
        } else {
            Transaction::Rollback
        }))
    }

    pub fn savepoint(&mut self) -> Result<Statement> {
        Ok(Statement::Transaction(Transaction::Savepoint(self.name()?)))
    }

    pub fn release_savepoint(&mut self) -> Result<Statement> {
        Ok(Statement::Transaction(Transaction::Release(self.name()?)))
    }

    pub fn use_database(&mut self) -> Result<Statement> {
        Ok(Statement::Use(self.name()?))
    }

    pub fn set(&mut self) -> Result<Statement> {
        // As in MySQL, GLOBAL holds until another scope is named.
        let mut scope = VariableScope::Session;
        let sets = self.list(|c| {
            scope = c.scope().unwrap_or(scope);
            c.setting(scope)
        })?;
        Ok(Statement::Set(sets))
    }

    fn scope(&mut self) -> Option<VariableScope> {
        use VariableScope::{Global, Session};
        self.choose(&[("GLOBAL", Global), ("SESSION", Session), ("LOCAL", Session)])
    }

    fn setting(&mut self, scope: VariableScope) -> Result<Set> {
        let set = |name: &str, value: String| Set {
            variable: Variable { scope, name: name.to_owned() },
            value: Expr::Literal(value.into()),
        };
        if self.eat_any(&["NAMES", "CHARACTER SET", "CHARSET"]) {
            let charset = if self.eat("DEFAULT") { "utf8mb4".to_owned() } else { self.word()? };
            return Ok(match self.clause("COLLATE", Self::word)? {
                Some(collation) => set("collation_connection", collation),
                None => set("character_set_client", charset),
            });
        }
        if self.eat("TRANSACTION") {
            return match self.choose(TRANSACTION_MODES) {
                Some((name, value)) => Ok(set(name, value.to_owned())),
                None => Err(self.unexpected("an isolation level or an access mode")),
            };
        }
        let variable = match self.token {
            Token::Variable(spelling) => {
                self.advance();
                Variable::spelled(spelling)
            }
            _ => Variable { scope, name: self.name()?.to_ascii_lowercase() },
        };
        if !self.eat(":=") {
            self.expect("=")?;
        }
        let value = if self.eat("DEFAULT") {
            Expr::Default
        } else if self.eat("ON") {
            Expr::Literal("ON".into())
        } else {
            match self.expression()? {
                Expr::Column(word) if word.qualifier.is_empty() => Expr::Literal(word.name.into()),
                other => other,
            }
        };
        Ok(Set { variable, value })
    }

    pub fn show(&mut self) -> Result<Statement> {
        let full = self.eat("FULL");
        let scope = self.scope().unwrap_or(VariableScope::Session);
        let listing = if self.eat_any(&["DATABASES", "SCHEMAS"]) {
            Listing::Databases
        } else if self.eat("TABLES") {
            Listing::Tables { database: self.in_database()?, full }
        } else if self.eat("CREATE TABLE") {
            Listing::CreateTable(self.table_name()?)
        } else if self.eat_any(&["COLUMNS FROM", "COLUMNS IN", "FIELDS FROM", "FIELDS IN"]) {
            let mut table = self.table_name()?;
            table.database = self.in_database()?.or(table.database);
            Listing::Columns { table, full }
        } else if self.eat("VARIABLES") {
            Listing::Variables(scope)
        } else if self.eat("STATUS") {
            Listing::Status(scope)
        } else if self.eat("WARNINGS") {
            Listing::Warnings
        } else if self.eat("ERRORS") {
            Listing::Errors
        } else if self.eat("PARAMETERS") {
            let filter = self.show_filter()?;
            let listing = Listing::Parameters(self.tenants()?);
            return Ok(Statement::Show(Show { listing, filter }));
        } else {
            let form = if self.eat("CREATE") { "SHOW CREATE" } else { "SHOW" };
            return Err(self.unsupported_form(form));
        };
        Ok(Statement::Show(Show { listing, filter: self.show_filter()? }))
    }

    fn in_database(&mut self) -> Result<Option<String>> {
        self.eat_any(&["FROM", "IN"]).then(|| self.name()).transpose()
    }

    fn show_filter(&mut self) -> Result<Option<ShowFilter>> {
        Ok(match self.clause("LIKE", Self::string)? {
            Some(pattern) => Some(ShowFilter::Like(pattern)),
            None => self.clause("WHERE", Self::expression)?.map(ShowFilter::Where),
        })
    }

    pub fn describe_table(&mut self) -> Result<Statement> {
        let listing = Listing::Columns { table: self.table_name()?, full: false };
        Ok(Statement::Show(Show { listing, filter: None }))
    }
}

/// The forms of SET TRANSACTION, and the variable and value that each stands for.
const TRANSACTION_MODES: &[(&str, (&str, &str))] = &[
    ("ISOLATION LEVEL READ UNCOMMITTED", ("transaction_isolation", "READ-UNCOMMITTED")),
    ("ISOLATION LEVEL READ COMMITTED", ("transaction_isolation", "READ-COMMITTED")),
    ("ISOLATION LEVEL REPEATABLE READ", ("transaction_isolation", "REPEATABLE-READ")),
    ("ISOLATION LEVEL SERIALIZABLE", ("transaction_isolation", "SERIALIZABLE")),
    ("READ WRITE", ("transaction_read_only", "0")),
    ("READ ONLY", ("transaction_read_only", "1")),
];
