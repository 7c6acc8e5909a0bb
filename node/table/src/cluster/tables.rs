//! The statements about one table. They return as those of `statements` do.

use std::sync::Arc;
use std::time::Duration;

use cluster_config::NodeId;
use parking_lot::Mutex;

use super::{Cluster, Deadline, Warning, after};
use crate::catalog::{Catalog, Change, Table, TableName, TableState};
use crate::codec::Keys;
use crate::consistency::ConsistencyLevel;
use crate::expr::{Context, Expr};
use crate::schema::{Alteration, Contents, Schema, id_in};
use crate::tablet::{Output, ReadRequest, Visibility};
use crate::{Code, Result};

/// How long each tablet has to say how many rows it holds.
const SURVEY_ALLOWANCE: Duration = Duration::from_secs(30);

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
        let contents = Box::pin(self.contents(&name, &alteration, context, deadline)).await?;
        let build = Mutex::new(None);
        let change = |catalog: &Catalog| {
            let table = catalog.table(name.tenant, &name.database, &name.table)?;
            table.schema.check_is_no_container()?;
            table.check_settled()?;
            let zone = &catalog.tenant(name.tenant)?.globals.time_zone;
            let schema =
                Arc::new(table.schema.altered_given(&alteration, contents, context, zone)?);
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

    /// Finds out as much as `alteration` needs, after any job that it would have to wait for.
    async fn contents(
        &self,
        name: &TableName,
        alteration: &Alteration,
        context: &Context,
        deadline: Deadline,
    ) -> Result<Contents> {
        if !alteration.depends_on_contents() {
            return Ok(Contents::default());
        }
        let find = |it: &Catalog| it.table(name.tenant, &name.database, &name.table).cloned();
        self.fresh_catalog(deadline).await?;
        let is_idle = |catalog: &Catalog| !find(catalog).is_ok_and(|table| table.job().is_some());
        self.wait_for_catalog(is_idle, deadline).await;
        let table = find(&self.catalog())?;
        let is_empty = self.stored_rows(&table, deadline.min(after(SURVEY_ALLOWANCE))).await? == 0;
        let highest_id = match alteration.new_counter(&table.schema) {
            Some(column) => self.highest_id(&table, column, context, deadline).await?,
            None => 0,
        };
        Ok(Contents { is_empty, highest_id })
    }

    async fn highest_id(
        &self,
        table: &Arc<Table>,
        column: usize,
        context: &Context,
        deadline: Deadline,
    ) -> Result<u64> {
        let (client, mut highest) = (self.client(table.tenant), 0);
        let reader = client.reader(client.consistency(Some(ConsistencyLevel::Strong)));
        let (shown, ids) = (Visibility::ShowExpired, Output::Rows(vec![Expr::Column(column)]));
        let request = ReadRequest::new(&table.schema, context.clone(), shown, Keys::all(), ids);
        for partition in 0..table.tablets.len() {
            let mut scan = reader.scan(table.clone(), partition, request.clone());
            while let Some(page) = scan.next(deadline).await? {
                highest = page.rows.iter().flatten().filter_map(id_in).fold(highest, u64::max);
            }
        }
        Ok(highest)
    }

    /// Puts an empty table, with a new id and new tablets, in the old one's place.
    pub async fn truncate_table(&self, name: TableName, deadline: Deadline) -> Result<()> {
        let change = |_: &_| Ok(Change::TruncateTable { name: name.clone() });
        self.define(name.tenant, change, deadline).await?;
        let is_ready = |catalog: &Catalog| {
            let table = catalog.table(name.tenant, &name.database, &name.table);
            !table.is_ok_and(|table| table.state == TableState::Renewing)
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
