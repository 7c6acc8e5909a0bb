//! The rules for altering, truncating and renaming tables.

use std::sync::Arc;

use cluster_config::{NodeId, TableId};

use super::change::Draft;
use super::ddl::busy;
use super::{Job, Table, TableName, TableState, names};
use crate::schema::Schema;
use crate::{Code, Error, Result};

impl Table {
    /// Refuses while the table is in a job that a further statement must not overtake.
    pub(crate) fn check_settled(&self) -> Result<()> {
        if matches!(self.state, TableState::Truncating | TableState::Renewing) {
            return Err(busy("Table", &self.name, "truncated"));
        }
        if self.endings.is_some() || !self.schema.conversions.is_empty() {
            return Err(busy("Table", &self.name, "altered"));
        }
        Ok(())
    }
}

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

    /// Call when every tablet has the table's schema, and has worked off what that asks of it.
    pub fn finish_installing(&mut self, table: &Table) {
        let (schema, state) = match (&table.endings, table.schema.after_conversions()) {
            (Some(endings), _) => (endings.proved.clone(), TableState::Altering),
            (None, Some(next)) => (next.into(), TableState::Altering),
            (None, None) => (table.schema.clone(), TableState::Ready),
        };
        self.put_table(Table { schema, state, endings: None, ..table.clone() });
    }

    pub fn abandon_build(&mut self, id: TableId, version: u64, reason: Error) {
        let table = self.catalog.tables.get(&id).cloned();
        if let Some(table) = table.filter(|it| it.job() == Some(Job::InstallSchema { version }))
            && let Some(endings) = &table.endings
        {
            let (schema, refusal) = (endings.refused.clone(), Some((version, reason)));
            self.put_table(Table { schema, refusal, endings: None, ..Table::clone(&table) });
        }
    }

    pub fn truncate_table(&mut self, name: &TableName) -> Result<()> {
        let table = self.catalog.table(name.tenant, &name.database, &name.table)?;
        table.check_settled()?;
        self.begin_job(Table { state: TableState::Truncating, ..Table::clone(table) })
    }

    /// The old tablets refuse every request by now, so the name can pass to an empty table. That
    /// is visible at once, and a request waits for a tablet that has yet to get its schema.
    pub fn replace_table(&mut self, id: TableId, hosts: Vec<Vec<NodeId>>) {
        let old = self.catalog.tables.get(&id).filter(|it| it.state == TableState::Truncating);
        let Some(old) = old.cloned() else { return };
        if hosts.iter().flatten().any(|&node| self.catalog.node(node).is_none()) {
            // A node has left since they were chosen. The job will choose again.
            return;
        }
        let (schema, name) = (old.schema.for_empty_table().into(), old.name.clone());
        let new = self.new_table(old.tenant, old.database, name, schema, hosts);
        self.put_table(Table { state: TableState::Replaced, ..Table::clone(&old) });
        self.put_table(Table { state: TableState::Renewing, ..new });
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
