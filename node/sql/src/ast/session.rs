//! What a session knows, sets and shows.

use table::catalog::Scope;

use super::{Expr, TableName, User};

/// Something that the session knows, and that may differ each time a statement runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Variable(Variable),
    Database,
    User,
    ConnectionId,
    LastInsertId,
    RowCount,
    FoundRows,
}

impl Fact {
    /// Finds the fact that a function without arguments gives.
    pub fn named(function: &str) -> Option<Self> {
        Some(match function.to_ascii_uppercase().as_str() {
            "DATABASE" | "SCHEMA" => Self::Database,
            "USER" | "CURRENT_USER" | "SESSION_USER" | "SYSTEM_USER" => Self::User,
            "CONNECTION_ID" => Self::ConnectionId,
            "LAST_INSERT_ID" => Self::LastInsertId,
            "ROW_COUNT" => Self::RowCount,
            "FOUND_ROWS" => Self::FoundRows,
            "VERSION" => Self::Variable(Variable::spelled("@@version")),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub scope: VariableScope,
    /// In lower case.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VariableScope {
    Session,
    Global,
    /// `@name`
    User,
    /// SET TRANSACTION, without a scope.
    NextTransaction,
}

impl Variable {
    /// Reads `@name`, `@'name'`, `@@name` or `@@scope.name`.
    pub fn spelled(spelling: &str) -> Self {
        let Some(spelling) = spelling.strip_prefix("@@") else {
            let name = spelling.strip_prefix('@').unwrap_or(spelling);
            let unquoted = |quote| name.strip_prefix(quote)?.strip_suffix(quote);
            let name = ['\'', '"', '`'].into_iter().find_map(unquoted).unwrap_or(name);
            return Self { scope: VariableScope::User, name: name.to_lowercase() };
        };
        let spelling = spelling.to_ascii_lowercase();
        let (scope, name) = match spelling.split_once('.') {
            Some(("global", name)) => (VariableScope::Global, name),
            Some(("session" | "local", name)) => (VariableScope::Session, name),
            _ => (VariableScope::Session, &*spelling),
        };
        Self { scope, name: name.to_owned() }
    }
}

#[derive(Debug, PartialEq)]
pub struct Set {
    pub variable: Variable,
    pub value: Expr,
}

#[derive(Debug, PartialEq)]
pub struct Show {
    pub listing: Listing,
    pub filter: Option<ShowFilter>,
}

#[derive(Debug, PartialEq)]
pub enum Listing {
    DocumentKey,
    Databases,
    Tables {
        database: Option<String>,
        full: bool,
    },
    TableStatus {
        database: Option<String>,
    },
    CreateTable(TableName),
    CreateDatabase {
        name: String,
        is_conditional: bool,
    },
    Columns {
        table: TableName,
        full: bool,
    },
    Indexes(TableName),
    Variables(VariableScope),
    Status(VariableScope),
    Conditions {
        only_errors: bool,
        offset: usize,
        count: usize,
    },
    ConditionCount {
        only_errors: bool,
    },
    Processes {
        full: bool,
    },
    Collations,
    CharacterSets,
    Engines,
    Grants(User),
    /// Of things that Ebb has none of.
    Absent {
        labels: &'static str,
        database: Option<String>,
    },
    Parameters(Scope),
}

#[derive(Debug, PartialEq)]
pub enum ShowFilter {
    Like(Expr),
    Where(Expr),
}

#[derive(Debug, PartialEq)]
pub enum Transaction {
    Begin { read_only: Option<bool>, wants_snapshot: bool },
    Commit,
    Rollback,
    Savepoint(String),
    RollbackTo(String),
    Release(String),
}

/// The statements about a prepared statement that has a name.
#[derive(Debug, PartialEq)]
pub enum Named {
    Prepare {
        name: String,
        text: Expr,
    },
    /// The arguments are user variables.
    Execute {
        name: String,
        arguments: Vec<String>,
    },
    Deallocate(String),
}

/// What tools ask to be done to tables, and Ebb has no use for.
#[derive(Debug, PartialEq)]
pub enum Chore {
    Lock(Vec<TableName>),
    /// ANALYZE, OPTIMIZE or REPAIR, in lower case.
    Maintain(&'static str, Vec<TableName>),
}
