//! The statements that create, alter and drop.

use table::schema::{Alteration, TableDefinition};

use super::TableName;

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
