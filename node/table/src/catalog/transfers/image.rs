//! A tenant's part of the catalog, as a backup holds it. Its ids are those that it had.

use std::collections::BTreeSet;
use std::sync::Arc;

use cluster_config::{DatabaseId, TableId, TenantId};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::backup::TabletCopy;
use crate::catalog::{Catalog, Resource, Table, Tenant};
use crate::schema::Schema;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub(super) tenant: Tenant,
    /// By id.
    pub(super) tables: Vec<TableImage>,
    /// Each after its parent.
    pub(super) resources: Vec<Arc<Resource>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TableImage {
    pub id: TableId,
    pub database: DatabaseId,
    pub name: String,
    pub schema: Arc<Schema>,
    /// The AUTO_INCREMENT counter. Rows that are copied later may be ahead of it.
    pub reserved_ids: u64,
}

impl Catalog {
    /// Leaves out what is being created or dropped.
    pub(crate) fn image(&self, id: TenantId) -> Result<Image> {
        let mut tenant = Tenant::clone(self.tenant(id)?);
        tenant.databases = tenant.databases.into_iter().filter(|(_, it)| !it.dropping).collect();
        let image_of = |table: &Arc<Table>| TableImage {
            id: table.id,
            database: table.database,
            name: table.name.clone(),
            schema: table.schema.clone(),
            reserved_ids: self.sequence(table.id).reserved,
        };
        let tables = self.tables(id).map(image_of).collect();
        Ok(Image { tenant, tables, resources: self.all_resources(id) })
    }
}

impl Image {
    pub(crate) fn table_ids(&self) -> Vec<TableId> {
        self.tables.iter().map(|table| table.id).collect()
    }

    /// Says why a tenant cannot be made of this and `copies`, which must be in the tables' order.
    pub(crate) fn check(&self, copies: &[TabletCopy]) -> Result<(), String> {
        let databases = BTreeSet::from_iter(self.tenant.databases().map(|it| it.id));
        let mut copies = copies.iter().map(|copy| (copy.table, copy.partition));
        for TableImage { id, database, name, schema, .. } in &self.tables {
            let count = schema.partitions();
            if !databases.contains(database) || !schema.is_whole() {
                return Err(format!("the table '{name:.64}' is not defined in full"));
            }
            if !copies.by_ref().take(count).eq((0..count).map(|partition| (*id, partition))) {
                return Err(format!("the manifest lacks a partition of the table '{name:.64}'"));
            }
        }
        match copies.next() {
            Some((table, _)) => Err(format!("it lacks table {table} of the manifest")),
            None => Ok(()),
        }
    }
}
