//! The statements about one table. They return as those of `statements` do.

use std::sync::Arc;

use cluster_config::NodeId;
use parking_lot::Mutex;

use super::{Cluster, Deadline, Warning};
use crate::catalog::{Catalog, Change, TableName};
use crate::expr::Context;
use crate::schema::{Alteration, Schema};
use crate::{Code, Result};

impl Cluster {
    pub async fn create_table(
        &self,
        name: TableName,
        schema: Schema,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        let schema = Arc::new(schema);
        let change = |catalog: &Catalog| {
            let hosts = self.place(catalog, &schema);
            Ok(Change::CreateTable { name: name.clone(), schema: schema.clone(), hosts })
        };
        Ok(self.define(name.tenant, change, deadline).await?.warnings)
    }

    /// The nodes for each tablet of a new table.
    pub(super) fn place(&self, catalog: &Catalog, schema: &Schema) -> Vec<Vec<NodeId>> {
        catalog.place(schema.partitions(), &self.conditions(catalog))
    }

    /// Returns once new indexes are built, and dropped ones are gone. If a stored row refuses the
    /// alteration, that is the error, and none of it has happened.
    pub async fn alter_table(
        &self,
        name: TableName,
        alteration: Alteration,
        context: &Context,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        let build = Mutex::new(None);
        let change = |catalog: &Catalog| {
            let table = catalog.table(name.tenant, &name.database, &name.table)?;
            table.check_settled()?;
            let zone = &catalog.tenant(name.tenant)?.globals.time_zone;
            let schema = Arc::new(table.schema.altered(&alteration, context, zone)?);
            *build.lock() = schema.is_building().then_some((table.id, schema.version));
            Ok(Change::AlterTable { table: table.id, schema })
        };
        let warnings = self.define(name.tenant, change, deadline).await?.warnings;
        let Some((id, version)) = build.into_inner() else { return Ok(warnings) };
        match self.catalog().table_by_id(id).map(|table| table.refusal.clone()) {
            Some(None) => Ok(warnings),
            Some(Some((refused, _))) if refused < version => Ok(warnings),
            Some(Some((refused, reason))) if refused == version => Err(reason),
            _ => Err(Code::OUTCOME_UNKNOWN
                .error("Another statement changed or dropped the table before this one had ended")),
        }
    }

    /// Puts an empty table, with a new id and new tablets, in the old one's place.
    pub async fn truncate_table(&self, name: TableName, deadline: Deadline) -> Result<()> {
        let change = |_: &_| Ok(Change::TruncateTable { name: name.clone() });
        self.define(name.tenant, change, deadline).await?;
        let is_ready = |catalog: &Catalog| {
            let table = catalog.table(name.tenant, &name.database, &name.table);
            !table.is_ok_and(|table| table.schema.version == 1 && table.job().is_some())
        };
        self.wait_for_catalog(is_ready, deadline).await;
        Ok(())
    }

    /// Refuses what [`Self::rename_tables`] would, as far as this node's catalog can tell.
    pub fn check_renames(&self, renames: &[(TableName, TableName)]) -> Result<()> {
        match self.catalog().check(&Change::RenameTables { renames: renames.to_vec() }) {
            Err(error) if error.code != Code::NAME_BUSY => Err(error),
            _ => Ok(()),
        }
    }

    /// In order, and all or none. So two tables can swap their names by way of a third.
    pub async fn rename_tables(
        &self,
        renames: Vec<(TableName, TableName)>,
        deadline: Deadline,
    ) -> Result<()> {
        let Some((first, _)) = renames.first() else { return Ok(()) };
        let change = |_: &_| Ok(Change::RenameTables { renames: renames.clone() });
        self.define(first.tenant, change, deadline).await.map(drop)
    }

    pub async fn drop_table(&self, name: TableName, deadline: Deadline) -> Result<()> {
        let change = |_: &_| Ok(Change::DropTable { name: name.clone() });
        self.define(name.tenant, change, deadline).await.map(drop)
    }
}
