//! The statements that create, alter and drop.

use table::schema::{Alteration, TableDefinition};
use table::value::Collation;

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
    CreateDatabase(String, Collation),
    /// Without a name, the current one.
    AlterDatabase(Option<String>, Collation),
    DropDatabase(String),
    CreateTable(TableName, Box<TableDefinition>),
    CreateTableLike {
        name: TableName,
        model: TableName,
    },
    /// Also `CREATE INDEX` and `DROP INDEX`.
    AlterTable {
        name: TableName,
        actions: Vec<Alteration>,
        new_name: Option<TableName>,
    },
    RenameTables(Vec<(TableName, TableName)>),
    TruncateTable(TableName),
    DropTables(Vec<TableName>),
}
