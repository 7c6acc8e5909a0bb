//! A statement as it was written: names are still names, and nothing has been looked up.

use std::fmt;

use table::catalog::{FreezeKind, Scope};
use table::consistency::ConsistencyLevel;
use table::expr::{AggregateFunction, Function, IntervalUnit};
use table::schema::{Alteration, TableDefinition};
use table::value::Value;

#[derive(Debug, PartialEq)]
pub enum Statement {
    Select(Box<Select>),
    Insert(Box<Insert>),
    Change(Box<Change>),
    Define(Definition),
    /// Counts the rows that a TTL definition would expire, and changes nothing.
    ExplainAlter {
        table: TableName,
        alteration: Alteration,
    },
    /// Compares the replicas of each table.
    CheckTables(Vec<TableName>),
    AlterSystem(AlterSystem),
    Set(Vec<Set>),
    Use(String),
    Show(Show),
    Transaction(Transaction),
    /// Only comments.
    Nothing,
}

impl Statement {
    /// The table whose rows the statement reads or writes, and the clause that names it.
    pub fn subject(&self) -> (Option<&TableName>, Option<&Source>) {
        let source = match self {
            Self::Insert(insert) => return (Some(&insert.table), None),
            Self::Select(select) => select.source.as_ref(),
            Self::Change(change) => Some(&change.source),
            _ => None,
        };
        (source.map(|source| &source.table), source)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Value),
    /// Bytes, except beside a number.
    Hex(Vec<u8>),
    Parameter(usize),
    Fact(Fact),
    Column(Box<ColumnName>),
    /// `VALUES(column)`: what an INSERT that met a duplicate key was going to store.
    Proposed(Box<ColumnName>),
    /// Only as the whole of a value that is assigned.
    Default,
    Call(Function, Vec<Expr>),
    /// The value, and then the list.
    In(Vec<Expr>),
    AddInterval(Box<[Expr; 2]>, IntervalUnit),
    Aggregate {
        function: AggregateFunction,
        distinct: bool,
        operands: Vec<Expr>,
    },
}

impl Expr {
    pub fn has_aggregate(&self) -> bool {
        match self {
            Self::Aggregate { .. } => true,
            Self::Call(_, operands) | Self::In(operands) => {
                operands.iter().any(Self::has_aggregate)
            }
            Self::AddInterval(operands, _) => operands.iter().any(Self::has_aggregate),
            _ => false,
        }
    }
}

/// Something that the session knows, and that may differ each time a statement runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Variable(Variable),
    Database,
    User,
    ConnectionId,
}

impl Fact {
    /// Finds the fact that a function without arguments gives.
    pub fn named(function: &str) -> Option<Self> {
        Some(match function.to_ascii_uppercase().as_str() {
            "DATABASE" | "SCHEMA" => Self::Database,
            "USER" | "CURRENT_USER" | "SESSION_USER" | "SYSTEM_USER" => Self::User,
            "CONNECTION_ID" => Self::ConnectionId,
            "VERSION" => Self::Variable(Variable::spelled("version")),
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
}

impl Variable {
    /// Reads what follows `@@`.
    pub fn spelled(spelling: &str) -> Self {
        let spelling = spelling.to_ascii_lowercase();
        let (scope, name) = match spelling.split_once('.') {
            Some(("global", name)) => (VariableScope::Global, name),
            Some(("session" | "local", name)) => (VariableScope::Session, name),
            _ => (VariableScope::Session, &*spelling),
        };
        Self { scope, name: name.to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableName {
    pub database: Option<String>,
    pub table: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnName {
    /// Nothing, a table, or a database and a table.
    pub qualifier: Vec<String>,
    pub name: String,
}

impl fmt::Display for ColumnName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.qualifier.iter().try_for_each(|part| write!(f, "{part}."))?;
        f.write_str(&self.name)
    }
}

#[derive(Debug, PartialEq)]
pub struct Source {
    pub table: TableName,
    pub partitions: Option<Vec<String>>,
    pub alias: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Select {
    /// The `READ_CONSISTENCY` hint.
    pub level: Option<ConsistencyLevel>,
    pub distinct: bool,
    pub items: Vec<Item>,
    pub source: Option<Source>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
    pub order_by: Vec<Order>,
    pub limit: Option<Limit>,
}

#[derive(Debug, PartialEq)]
pub enum Item {
    Wildcard {
        qualifier: Vec<String>,
    },
    /// The label is the alias, or else what MySQL would call the column.
    Expr {
        expr: Expr,
        label: String,
    },
}

impl Item {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Wildcard { .. } => None,
            Self::Expr { expr, .. } => Some(expr),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Order {
    pub expr: Expr,
    pub descending: bool,
}

#[derive(Debug, PartialEq)]
pub struct Limit {
    pub count: Expr,
    pub offset: Option<Expr>,
}

#[derive(Debug, PartialEq)]
pub struct Insert {
    pub table: TableName,
    /// Empty means all.
    pub columns: Vec<ColumnName>,
    pub rows: Rows,
    pub on_duplicate: OnDuplicate,
}

/// `count` rows of `width` cells each, end to end.
#[derive(Debug, PartialEq)]
pub struct Rows {
    pub count: usize,
    pub width: usize,
    pub cells: Vec<Expr>,
}

#[derive(Debug, PartialEq)]
pub enum OnDuplicate {
    Refuse,
    Skip,
    Replace,
    Update(Vec<Assignment>),
}

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub column: ColumnName,
    pub value: Expr,
}

/// An UPDATE or a DELETE.
#[derive(Debug, PartialEq)]
pub struct Change {
    pub source: Source,
    /// `None` deletes.
    pub assignments: Option<Vec<Assignment>>,
    pub filter: Option<Expr>,
    pub order_by: Vec<Order>,
    pub limit: Option<Expr>,
}

#[derive(Debug, PartialEq)]
pub struct Definition {
    pub action: Ddl,
    /// `IF EXISTS` or `IF NOT EXISTS`.
    pub is_conditional: bool,
}

#[derive(Debug, PartialEq)]
pub enum Ddl {
    CreateTenant(String),
    DropTenant(String),
    CreateDatabase(String),
    DropDatabase(String),
    CreateTable(TableName, Box<TableDefinition>),
    AlterTable(TableName, Alteration),
    DropTables(Vec<TableName>),
}

#[derive(Debug, PartialEq)]
pub struct AlterSystem {
    pub action: SystemAction,
    pub tenants: Scope,
}

#[derive(Debug, PartialEq)]
pub enum SystemAction {
    Set(Vec<(String, String)>),
    Ttl { command: ttl::Command, table: Option<TableName> },
    Freeze(FreezeKind),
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
    Databases,
    Tables { database: Option<String>, full: bool },
    CreateTable(TableName),
    Columns { table: TableName, full: bool },
    Variables(VariableScope),
    Status(VariableScope),
    Warnings,
    Errors,
    Parameters(Scope),
}

#[derive(Debug, PartialEq)]
pub enum ShowFilter {
    Like(String),
    Where(Expr),
}

#[derive(Debug, PartialEq)]
pub enum Transaction {
    Begin,
    Commit,
    Rollback,
    Savepoint(String),
    RollbackTo(String),
    Release(String),
}
