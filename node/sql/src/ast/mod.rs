//! A statement as it was written: names are still names, and nothing has been looked up.

mod accounts;
mod definition;
mod expr;
mod load;
mod routing;
mod rows;
mod session;
mod system;

use std::sync::Arc;

use table::cluster::Kill;
use table::schema::Alteration;

pub use self::accounts::*;
pub use self::definition::*;
pub use self::expr::*;
pub use self::load::*;
pub use self::routing::*;
pub use self::rows::*;
pub use self::session::*;
pub use self::system::*;

#[derive(Debug, PartialEq)]
pub enum Statement {
    Select(Box<Select>),
    Insert(Box<Insert>),
    Change(Box<Change>),
    /// Holds one of the three above.
    Explain(Arc<Statement>),
    Load(Box<Load>),
    Define(Definition),
    /// Counts the rows that a TTL definition would expire, and changes nothing.
    ExplainAlter {
        table: TableName,
        alteration: Alteration,
    },
    /// Compares the replicas of each table.
    CheckTables(Vec<TableName>),
    AlterSystem(AlterSystem),
    Accounts(Accounts),
    Set(Vec<Set>),
    Use(String),
    Show(Show),
    Transaction(Transaction),
    Do(Vec<Expr>),
    Kill(Kill, Expr),
    Named(Named),
    Chore(Chore),
    Routing(Routing),
    /// Only comments, or a request for what is so already.
    Nothing,
}

impl Statement {
    /// Whether it changes rows or tables.
    pub fn writes(&self) -> bool {
        matches!(self, Self::Insert(_) | Self::Change(_) | Self::Load(_) | Self::Define(_))
    }

    /// Whether it is sure to have changed nothing if it is stopped half way.
    pub fn only_reads(&self) -> bool {
        !self.writes() && !matches!(self, Self::AlterSystem(_) | Self::Accounts(_) | Self::Set(_))
    }

    /// What others are shown in place of its text, if that may hold a password or a key.
    pub fn discreet_text(&self) -> Option<&'static str> {
        match self {
            Self::Accounts(Accounts::Edit { .. }) => Some("<a statement about accounts>"),
            Self::AlterSystem(AlterSystem {
                action: SystemAction::SetDocumentKey { .. }, ..
            }) => Some("<a statement about the document key>"),
            _ => None,
        }
    }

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
pub struct TableName {
    pub database: Option<String>,
    pub table: String,
}
