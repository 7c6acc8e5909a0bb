//! How a table's job begins, and what the table becomes when it ends.

use std::sync::Arc;

use cluster_config::{NodeId, TableId};

use super::change::Draft;
use super::ddl::busy;
use super::records::Key;
use super::{Job, Table, TableState};
use crate::{Error, Result};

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
    pub fn begin_job(&mut self, table: Table) -> Result<()> {
        self.catalog.check_is_not_awaited(&table)?;
        self.accepted.jobs.push(table.id);
        self.put_table(table);
        Ok(())
    }

    /// A job that a later statement has overtaken finishes nothing.
    pub fn finish_job(&mut self, id: TableId, job: Job) {
        let table = self.catalog.tables.get(&id).filter(|table| table.job() == Some(job));
        let Some(table) = table.cloned() else { return };
        match job {
            Job::InstallSchema { .. } => self.finish_installing(&table),
            Job::Replace => {}
            Job::Retire => {
                self.touched.insert(Key::Table(id));
                self.touched.extend(self.catalog.sequences.get(&id).map(|_| Key::Sequence(id)));
                self.catalog.remove_table(&table);
                // A table without a name keeps neither its database nor its tenant alive.
                if table.state != TableState::Replaced {
                    self.remove_emptied(table.tenant);
                }
            }
        }
    }

    /// Call when every tablet has the table's schema, and has worked off what that asks of it.
    fn finish_installing(&mut self, table: &Table) {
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

    pub fn put_table(&mut self, table: Table) {
        self.touched.insert(Key::Table(table.id));
        self.catalog.insert_table(Arc::new(table));
    }
}
