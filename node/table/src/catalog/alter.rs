//! The rules for altering, truncating and renaming tables.

use std::sync::Arc;

use cluster_config::TableId;

use super::change::Draft;
use super::{Table, TableName, TableState, names};
use crate::schema::Schema;
use crate::{Code, Error, Result};

impl Draft {
    pub fn table(&self, id: TableId) -> Result<&Arc<Table>> {
        self.catalog.table_by_id(id).ok_or_else(overtaken)
    }

    pub fn alter_table(&mut self, id: TableId, schema: Arc<Schema>) -> Result<()> {
        let mut table = Table::clone(self.table(id)?);
        table.check_settled()?;
        if table.schema.version + 1 != schema.version {
            return Err(overtaken());
        }
        if table.schema.ttl != schema.ttl {
            self.warn_if_ttl_is_idle(table.tenant, &schema)?;
        }
        (table.schema, table.endings) = match schema.is_building() {
            true => table.schema.stages(&schema).map(|(it, endings)| (it.into(), Some(endings)))?,
            false => (schema, None),
        };
        self.begin_job(Table { state: TableState::Altering, ..table })
    }

    pub fn truncate_table(&mut self, name: &TableName) -> Result<()> {
        let table = self.catalog.table(name.tenant, &name.database, &name.table)?;
        table.check_settled()?;
        self.begin_job(Table { state: TableState::Truncating, ..Table::clone(table) })
    }

    /// The schema gets a new version, so that a node which still has the old name is turned away.
    pub fn rename_table(&mut self, from: &TableName, to: &TableName) -> Result<()> {
        let old = self.catalog.table(from.tenant, &from.database, &from.table)?.clone();
        old.check_settled()?;
        let database = self.catalog.tenant(old.tenant)?.user_database(&to.database)?.id;
        names::check_table(&to.table)?;
        self.catalog.release_name(&old);
        self.check_name_is_free(database, &to.table)?;
        let schema = Schema { version: old.schema.version + 1, ..Schema::clone(&old.schema) };
        let (name, schema, state) = (to.table.clone(), schema.into(), TableState::Altering);
        self.begin_job(Table { database, name, schema, state, ..Table::clone(&old) })
    }
}

fn overtaken() -> Error {
    Code::SCHEMA_CHANGED.error("The table was changed by another statement")
}
