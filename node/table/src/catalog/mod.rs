//! What the cluster knows about itself: its nodes, tenants, tables and TTL tasks.
//!
//! The catalog is the state of the meta group. Every node holds a replica of that group, so every
//! node reads the catalog from its own memory, and row traffic never waits for it. A [`Catalog`]
//! is immutable and shares its structure with the one before. Only a [`Change`] makes the next
//! one, and a change that is refused leaves no trace. Its rules are methods of a `Draft`, in the
//! file of their subject, and each notes which `records` must be stored again.
//!
//! # DDL
//!
//! A tablet checks each request against its own copy of the schema, so a statement about a table
//! has two halves. The change records what must become true, as the table's [`TableState`]. A
//! [`Job`] then makes it true in each tablet, and a second change marks it done. Jobs follow from
//! the catalog alone and are safe to repeat, so any meta leader finishes what another began.
//!
//! An alteration that the stored rows can refuse, such as a new index, takes two jobs in a row. A
//! TRUNCATE retires the table's tablets, and then gives its name to a new table.
//!
//! A backup or a restore is one of the `transfers`.
//!
//! # Nodes and moves
//!
//! Nodes join and leave by `nodes`. The meta leader asks `upkeep` what should move, and records it
//! as each tablet's goal (`tablet`, `moves`), which the tablet's own leader then reaches.
//!
//! # Invariants
//!
//! - No id is used twice.
//! - A created table is visible only once each of its tablets has a schema.
//! - The name of a dropped table, database or tenant stays taken until each of its tablets has
//!   been retired. So by the time a name means a new table, the old one refuses every request,
//!   however stale the node that sends it.
//! - A TTL task's record leaves the live tasks in the same entry that adds it to the history.
//!
//! # Left out
//!
//! The history of TTL tasks can be large, so it stays in the meta group's keys (`history`).
//! Leaders, memory use and who is reachable change too fast to replicate, and are asked of the
//! nodes when a view needs them.

mod accounts;
mod alter;
mod change;
mod ddl;
mod freeze;
pub(crate) mod history;
mod jobs;
mod machine;
mod moves;
mod names;
mod nodes;
mod records;
mod resources;
mod scope;
mod sequence;
mod settings;
mod table;
mod tablet;
mod tasks;
mod tenant;
#[cfg(test)]
mod tests;
mod transfers;
mod upkeep;

use std::sync::Arc;

use cluster_config::{ClusterId, DatabaseId, NodeId, TableId, TabletId, TenantId};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};
use ttl::Tasks;

pub use self::accounts::{AccountChange, AccountEdit, UserName};
pub(crate) use self::change::{Accepted, Change};
pub use self::freeze::FreezeKind;
pub(crate) use self::freeze::{Freezes, Reach};
pub(crate) use self::machine::{Answer, MetaMachine};
pub(crate) use self::moves::Goal;
pub use self::names::SYSTEM_DATABASE;
pub(crate) use self::names::fold;
use self::nodes::Membership;
pub use self::nodes::{JoinToken, NodeInfo, NodeState};
pub(crate) use self::nodes::{Member, NodeChange};
pub(crate) use self::resources::ResourceChange;
use self::resources::Resources;
pub use self::resources::{Family, NewResource, Resource, ResourceId, ResourceKind, Revision};
pub use self::scope::Scope;
pub(crate) use self::sequence::{Reservation, Sequence};
pub(crate) use self::table::Job;
pub use self::table::{Table, TableName, TableState};
pub use self::tablet::{Move, Tablet};
pub(crate) use self::tenant::only_sys_can;
pub use self::tenant::{Database, Global, Globals, Tenant};
use self::transfers::Transfers;
pub(crate) use self::transfers::check_may_transfer;
pub use self::transfers::{
    Image, Origin, Part, Report, Stage, Transfer, TransferChange, TransferId,
};
pub use self::upkeep::Condition;
pub(crate) use self::upkeep::{Agenda, Conditions};
use crate::{Code, Result};

#[derive(Clone, Default)]
pub struct Catalog {
    cluster_id: ClusterId,
    counters: Counters,
    nodes: OrdMap<NodeId, Member>,
    membership: Membership,
    tenants: OrdMap<TenantId, Arc<Tenant>>,
    tasks: OrdMap<TenantId, Tasks>,
    tables: OrdMap<TableId, Arc<Table>>,
    /// Apart from `tables`, so that reserving ids outdates nobody's plan.
    sequences: OrdMap<TableId, Sequence>,
    resources: Resources,
    transfers: Transfers,
    // Indexes of `tables`, which are not stored.
    table_names: OrdMap<DatabaseId, OrdMap<String, TableId>>,
    tablet_owners: OrdMap<TabletId, TableId>,
}

/// The last of each kind of number to be given out.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Counters {
    version: u64,
    tenant: u64,
    database: u64,
    table: u64,
    tablet: u64,
    #[serde(default, skip_serializing_if = "crate::schema::is_default")]
    resource: u32,
    #[serde(default, skip_serializing_if = "crate::schema::is_default")]
    transfer: u64,
}

impl Default for Counters {
    /// Ids fall in the ranges that OceanBase gives to users' objects.
    fn default() -> Self {
        Self {
            version: 0,
            tenant: 1001,
            database: 500_000,
            table: 500_000,
            tablet: 200_000,
            resource: 0,
            transfer: 0,
        }
    }
}

impl Catalog {
    /// How many changes have been accepted. 0 until the cluster is founded.
    pub fn version(&self) -> u64 {
        self.counters.version
    }

    pub fn cluster_id(&self) -> ClusterId {
        self.cluster_id
    }

    /// By id, so `sys` comes first.
    pub fn tenants(&self) -> impl Iterator<Item = &Arc<Tenant>> {
        self.all_tenants().filter(|tenant| !tenant.restoring)
    }

    /// Including those that are being restored, which no request may reach.
    pub(crate) fn all_tenants(&self) -> impl Iterator<Item = &Arc<Tenant>> {
        self.tenants.values().filter(|tenant| !tenant.dropping)
    }

    pub(crate) fn user_tenants(&self) -> impl Iterator<Item = &Arc<Tenant>> {
        self.tenants().filter(|tenant| tenant.id != TenantId::SYS)
    }

    pub fn tenant(&self, id: TenantId) -> Result<&Arc<Tenant>> {
        let tenant = self.tenants.get(&id).filter(|tenant| !tenant.dropping);
        let dropped = || Code::UNKNOWN_TENANT.error(format!("Tenant {id} has been dropped"));
        tenant.ok_or_else(dropped).and_then(Tenant::unless_restoring)
    }

    pub fn tenant_named(&self, name: &str) -> Result<&Arc<Tenant>> {
        let tenant = self.all_tenants().find(|tenant| tenant.is_named(name));
        let unknown = || Code::UNKNOWN_TENANT.error(format!("Unknown tenant '{name:.64}'"));
        tenant.ok_or_else(unknown).and_then(Tenant::unless_restoring)
    }

    pub fn tasks(&self, tenant: TenantId) -> Option<&Tasks> {
        self.tasks.get(&tenant)
    }

    pub fn table(&self, tenant: TenantId, database: &str, name: &str) -> Result<&Arc<Table>> {
        let id = self.tenant(tenant)?.user_database(database)?.id;
        self.holder_of_name(id, name).filter(|table| table.is_visible()).ok_or_else(|| {
            Code::UNKNOWN_TABLE.error(format!("Table '{database}.{name:.64}' doesn't exist"))
        })
    }

    pub fn table_by_id(&self, id: TableId) -> Option<&Arc<Table>> {
        self.tables.get(&id).filter(|table| table.is_visible())
    }

    pub(crate) fn sequence(&self, table: TableId) -> Sequence {
        self.sequences.get(&table).copied().unwrap_or_default()
    }

    pub(crate) fn table_of(&self, tablet: TabletId) -> Option<&Arc<Table>> {
        self.table_by_id(*self.tablet_owners.get(&tablet)?)
    }

    pub(crate) fn tenant_of(&self, tablet: TabletId) -> Option<TenantId> {
        Some(self.tables.get(self.tablet_owners.get(&tablet)?)?.tenant)
    }

    /// Of any table, visible or not.
    pub(crate) fn tablet(&self, id: TabletId) -> Option<&Tablet> {
        let tablets = &self.tables.get(self.tablet_owners.get(&id)?)?.tablets;
        tablets.get(tablets.binary_search_by_key(&id, |tablet| tablet.id).ok()?)
    }

    /// By id.
    pub fn tables(&self, tenant: TenantId) -> impl Iterator<Item = &Arc<Table>> {
        self.all_tables().filter(move |table| table.tenant == tenant && table.is_visible())
    }

    /// Empty once the table's database is gone.
    pub fn database_name(&self, table: &Table) -> &str {
        let mut databases = self.tenants.get(&table.tenant).into_iter().flat_map(|t| &t.databases);
        databases.find(|(_, it)| it.id == table.database).map_or("", |(_, it)| &it.name)
    }

    /// Of every tenant, and including those that are being created or dropped.
    pub(crate) fn all_tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.values()
    }

    /// Cheap, and errs only towards `false`.
    pub(crate) fn has_same_tables(&self, other: &Self) -> bool {
        self.tables.ptr_eq(&other.tables)
    }

    pub(crate) fn has_job(&self, table: TableId) -> bool {
        self.tables.get(&table).is_some_and(|table| table.job().is_some())
    }

    /// Whether the tablet is gone for good. Being absent is not enough: after a restart a node's
    /// catalog replays from an old state, which has yet to hear of the newer tablets.
    pub(crate) fn has_dropped(&self, tablet: TabletId) -> bool {
        tablet != TabletId::META
            && self.has_heard_of(tablet)
            && !self.tablet_owners.contains_key(&tablet)
    }

    pub(crate) fn has_heard_of(&self, tablet: TabletId) -> bool {
        tablet.0 <= self.counters.tablet
    }

    /// The table that has the name, visible or not.
    fn holder_of_name(&self, database: DatabaseId, name: &str) -> Option<&Arc<Table>> {
        self.tables.get(self.table_names.get(&database)?.get(&*fold(name))?)
    }

    fn insert_table(&mut self, table: Arc<Table>) {
        if table.state != TableState::Replaced {
            let names = self.table_names.entry(table.database).or_default();
            names.insert(fold(&table.name).into_owned(), table.id);
        }
        self.tablet_owners.extend(table.tablets.iter().map(|tablet| (tablet.id, table.id)));
        self.tables.insert(table.id, table);
    }

    fn release_name(&mut self, table: &Table) {
        let names = self.table_names.entry(table.database).or_default();
        names.remove(&*fold(&table.name));
        if names.is_empty() {
            self.table_names.remove(&table.database);
        }
    }

    fn remove_table(&mut self, table: &Table) {
        if table.state != TableState::Replaced {
            self.release_name(table);
        }
        self.sequences.remove(&table.id);
        for tablet in &table.tablets {
            self.tablet_owners.remove(&tablet.id);
        }
        self.tables.remove(&table.id);
    }
}
