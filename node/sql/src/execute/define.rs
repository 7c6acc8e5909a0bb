//! The statements that create, alter and drop.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use table::catalog::TableName;
use table::cluster::Deadline;
use table::expr::Context;
use table::schema::{Alteration, Schema, TableDefinition};
use table::{Code, Result};

use super::{Answer, Compiled, Executor};
use crate::ast::{Ddl, Definition};
use crate::session::Level;

/// How long a statement that visits every tablet may take, once the meta group has answered.
pub const JOB_ALLOWANCE: Duration = Duration::from_secs(120);
/// And how much longer, if it has to go through their rows.
const BUILD_ALLOWANCE: Duration = Duration::from_secs(24 * 3600);

impl Executor<'_> {
    pub(super) async fn define(
        &mut self,
        definition: &Definition,
        compiled: &Compiled,
    ) -> Result<Answer> {
        self.session.transaction.commit();
        let (cluster, tenant) = (&self.server.cluster, self.session.tenant);
        let deadline = self.long_deadline(JOB_ALLOWANCE).await?;
        let none = |result: Result<()>| result.map(|()| 0);
        let (result, excusable) = match &definition.action {
            Ddl::CreateTenant(name) => {
                (none(cluster.create_tenant(tenant, name, deadline).await), Code::TENANT_EXISTS)
            }
            Ddl::DropTenant(name) => {
                (none(cluster.drop_tenant(tenant, name, deadline).await), Code::UNKNOWN_TENANT)
            }
            Ddl::CreateDatabase(name, collation) => {
                let created = cluster.create_database(tenant, name, *collation, deadline).await;
                (created.map(|()| 1), Code::DATABASE_EXISTS)
            }
            Ddl::AlterDatabase(name, collation) => {
                let name = compiled.database_or(name.as_deref())?;
                let altered = cluster.alter_database(tenant, name, *collation, deadline).await;
                (altered.map(|()| 1), Code::UNKNOWN_DATABASE)
            }
            Ddl::DropDatabase(name) => {
                (self.drop_database(name, deadline).await, Code::NO_DATABASE_TO_DROP)
            }
            Ddl::CreateTable(name, table) => {
                let name = self.qualify(name, compiled)?;
                let schema = self.new_schema(&name, table)?;
                (none(self.create_table(name, schema, deadline).await), Code::TABLE_EXISTS)
            }
            Ddl::CreateTableLike { name, model } => {
                let schema = self.existing(&self.qualify(model, compiled)?)?.for_empty_table();
                let name = self.qualify(name, compiled)?;
                (none(self.create_table(name, schema, deadline).await), Code::TABLE_EXISTS)
            }
            Ddl::AlterTable { name, actions, new_name } => {
                let name = self.qualify(name, compiled)?;
                let new_name =
                    new_name.as_ref().map(|it| self.qualify(it, compiled)).transpose()?;
                (
                    none(self.alter_table(name, actions, new_name, deadline).await),
                    Code::UNKNOWN_TABLE,
                )
            }
            Ddl::RenameTables(renames) => {
                let qualify = |name| self.qualify(name, compiled);
                let renames = renames.iter().map(|(from, to)| Ok((qualify(from)?, qualify(to)?)));
                let renames = renames.collect::<Result<_>>()?;
                (none(cluster.rename_tables(renames, deadline).await), Code::UNKNOWN_TABLE)
            }
            Ddl::TruncateTable(name) => {
                let name = self.qualify(name, compiled)?;
                (none(cluster.truncate_table(name, deadline).await), Code::UNKNOWN_TABLE)
            }
            Ddl::DropTables(names) => {
                let names = names.iter().map(|name| self.qualify(name, compiled));
                let names = names.collect::<Result<_>>()?;
                return self.drop_tables(names, definition.is_conditional, deadline).await;
            }
        };
        self.excuse(result, definition.is_conditional.then_some(excusable)).map(Answer::affecting)
    }

    /// Turns the error that IF EXISTS or IF NOT EXISTS allows for into a note.
    fn excuse<T: Default>(&mut self, result: Result<T>, excusable: Option<Code>) -> Result<T> {
        match result {
            Err(error) if Some(error.code) == excusable => {
                self.session.report(Level::Note, [error]);
                Ok(T::default())
            }
            result => result,
        }
    }

    /// Fails within the query timeout if the meta group has no quorum, and otherwise allows more.
    pub(super) async fn long_deadline(&self, allowance: Duration) -> Result<Deadline> {
        self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        Ok(self.session.deadline() + allowance)
    }

    async fn drop_database(&mut self, name: &str, deadline: Deadline) -> Result<u64> {
        let tables = self.server.cluster.drop_database(self.session.tenant, name, deadline).await?;
        self.session.database.take_if(|current| current.to_lowercase() == name.to_lowercase());
        Ok(tables)
    }

    fn existing(&self, name: &TableName) -> Result<Arc<Schema>> {
        let catalog = self.server.cluster.catalog();
        Ok(catalog.table(name.tenant, &name.database, &name.table)?.schema.clone())
    }

    fn new_schema(&self, name: &TableName, table: &TableDefinition) -> Result<Schema> {
        let catalog = self.server.cluster.catalog();
        let tenant = catalog.tenant(name.tenant)?;
        let lent = tenant.database(&name.database).map(|database| database.collation);
        let table = TableDefinition { collation: table.collation.or(lent), ..table.clone() };
        Schema::new(table, &self.session.variables.time_zone, &tenant.globals.time_zone)
    }

    async fn create_table(
        &mut self,
        name: TableName,
        schema: Schema,
        deadline: Deadline,
    ) -> Result<()> {
        let warnings = self.server.cluster.create_table(name, schema, deadline).await?;
        self.session.report(Level::Warning, warnings);
        Ok(())
    }

    async fn alter_table(
        &mut self,
        name: TableName,
        actions: &[Alteration],
        new_name: Option<TableName>,
        mut deadline: Deadline,
    ) -> Result<()> {
        let cluster = &self.server.cluster;
        self.existing(&name)?;
        let rename = Vec::from_iter(new_name.map(|new_name| (name.clone(), new_name)));
        if !actions.is_empty() {
            // The rename is a change of its own, so what would refuse it must show first.
            cluster.check_renames(&rename)?;
            let alteration = Alteration::Several(actions.to_vec());
            if alteration.may_read_rows() {
                deadline += BUILD_ALLOWANCE;
            }
            let context = Context::new(self.session.variables.time_zone.clone(), cluster.now()?);
            let warnings = cluster.alter_table(name, alteration, &context, deadline).await?;
            self.session.report(Level::Warning, warnings);
        }
        cluster.rename_tables(rename, deadline).await
    }

    async fn drop_tables(
        &mut self,
        names: Vec<TableName>,
        if_exists: bool,
        deadline: Deadline,
    ) -> Result<Answer> {
        let cluster = &self.server.cluster;
        // A repeated or misspelled name in the list costs none of the others.
        let mut seen = HashSet::new();
        let mut is_new =
            |it: &TableName| seen.insert((it.database.to_lowercase(), it.table.to_lowercase()));
        if let Some(TableName { table, .. }) = names.iter().find(|name| !is_new(name)) {
            return Err(Code::TABLE_GIVEN_TWICE.error(format!("Not unique table/alias: '{table}'")));
        }
        let catalog = cluster.catalog();
        let is_missing =
            |it: &&TableName| catalog.table(it.tenant, &it.database, &it.table).is_err();
        let missing = names.iter().find(is_missing).filter(|_| !if_exists).cloned();
        for name in missing.into_iter().chain(names) {
            let dropped = cluster.drop_table(name, deadline).await;
            self.excuse(dropped, if_exists.then_some(Code::NO_TABLE_TO_DROP))?;
        }
        Ok(Answer::affecting(0))
    }
}
