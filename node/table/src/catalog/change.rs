//! Everything that can happen to the catalog, and the draft in which it happens.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use cluster_config::{ClusterId, NodeId, TableId, TabletId, TenantId, Timestamp};
use serde::{Deserialize, Serialize};

use super::history::RecordId;
use super::records::Key;
use super::{
    AccountChange, Catalog, Global, Goal, Job, NodeChange, Reach, Reservation, ResourceChange,
    Scope, TableName, Tenant, TransferChange,
};
use crate::schema::{Schema, is_default};
use crate::value::Collation;
use crate::{Error, Result};

/// An entry of the meta group's log. What depends on the proposer, such as zone data or which
/// nodes it can reach, is settled before proposing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// Makes `sys` and `test`, given the nodes' peer addresses. Only the first one counts.
    Found {
        id: ClusterId,
        nodes: BTreeMap<NodeId, String>,
    },
    Nodes(NodeChange),
    BeginMoves(Vec<Goal>),
    /// Each tablet, with the epoch whose members its log now has.
    FinishMoves(Vec<(TabletId, u32)>),

    CreateTenant {
        caller: TenantId,
        name: String,
    },
    DropTenant {
        caller: TenantId,
        name: String,
    },
    CreateDatabase {
        tenant: TenantId,
        name: String,
        #[serde(default, skip_serializing_if = "is_default")]
        collation: Collation,
    },
    AlterDatabase {
        tenant: TenantId,
        name: String,
        collation: Collation,
    },
    DropDatabase {
        tenant: TenantId,
        name: String,
    },
    /// `hosts` has an item for each partition.
    CreateTable {
        name: TableName,
        schema: Arc<Schema>,
        hosts: Vec<Vec<NodeId>>,
    },
    /// Refused unless `schema` is the version after the table's.
    AlterTable {
        table: TableId,
        schema: Arc<Schema>,
    },
    DropTable {
        name: TableName,
    },
    TruncateTable {
        name: TableName,
    },
    RenameTables {
        renames: Vec<(TableName, TableName)>,
    },
    FinishJob {
        table: TableId,
        job: Job,
    },
    /// Ends the job of installing `version`, which a stored row has refused.
    AbandonBuild {
        table: TableId,
        version: u64,
        reason: Error,
    },
    /// Ends [`Job::Replace`].
    ReplaceTable {
        table: TableId,
        hosts: Vec<Vec<NodeId>>,
    },
    ReserveIds {
        table: TableId,
        reservation: Reservation,
    },
    Resources(ResourceChange),
    Accounts(AccountChange),
    Transfers(TransferChange),

    SetParameters {
        tenants: Vec<TenantId>,
        values: Vec<(String, String)>,
    },
    SetGlobal {
        tenant: TenantId,
        global: Global,
    },

    BeginFreeze {
        tenants: Vec<TenantId>,
        reach: Reach,
    },
    BeginDailyFreeze {
        tenant: TenantId,
        due: Timestamp,
    },
    ReportFreeze {
        tenant: TenantId,
        node: NodeId,
        round: u64,
    },
    FinishFreeze {
        tenant: TenantId,
        round: u64,
    },

    /// With `table`, a trigger covers only that one.
    ControlTtl {
        caller: TenantId,
        scope: Scope,
        command: ttl::Command,
        table: Option<TableName>,
    },
    Ttl {
        tenant: TenantId,
        event: ttl::Event,
    },
    ForgetHistory {
        records: Vec<RecordId>,
    },
}

/// What the proposer of a change is told.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepted {
    pub warnings: Vec<Error>,
    /// The tables whose jobs must finish before the statement is done.
    pub jobs: Vec<TableId>,
    /// Those that were reserved, or that of a new resource.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ids: Range<u64>,
}

/// The next catalog in the making. A refusal drops it, so no rule has to undo anything.
pub(super) struct Draft {
    pub catalog: Catalog,
    /// The entry's stamp.
    pub now: Timestamp,
    /// The records to store again, or to delete if they are gone.
    pub touched: BTreeSet<Key>,
    /// The history to add, and with `None` to delete.
    pub history: Vec<(RecordId, Option<ttl::Record>)>,
    pub accepted: Accepted,
}

impl Catalog {
    /// Whether this catalog would accept the change.
    pub(crate) fn check(&self, change: &Change) -> Result<()> {
        self.draft(change.clone(), Timestamp::default()).map(drop)
    }

    pub(super) fn draft(&self, change: Change, now: Timestamp) -> Result<Draft> {
        let mut draft = Draft {
            catalog: self.clone(),
            now,
            touched: BTreeSet::from([Key::Counters]),
            history: Vec::new(),
            accepted: Accepted::default(),
        };
        draft.catalog.counters.version += 1;
        draft.apply(change)?;
        Ok(draft)
    }
}

impl Draft {
    fn apply(&mut self, change: Change) -> Result<()> {
        let now = self.now;
        self.catalog.spare_resources(&change)?;
        match change {
            Change::Found { id, nodes } => self.found(id, nodes)?,
            Change::Nodes(change) => self.change_nodes(change)?,
            Change::BeginMoves(goals) => self.begin_moves(goals),
            Change::FinishMoves(settled) => self.finish_moves(settled),

            Change::CreateTenant { caller, name } => self.create_tenant(caller, name)?,
            Change::DropTenant { caller, name } => self.drop_tenant(caller, &name)?,
            Change::CreateDatabase { tenant, name, collation } => {
                self.create_database(tenant, name, collation)?;
            }
            Change::AlterDatabase { tenant, name, collation } => {
                self.alter_database(tenant, &name, collation)?;
            }
            Change::DropDatabase { tenant, name } => self.drop_database(tenant, &name)?,
            Change::CreateTable { name, schema, hosts } => {
                self.create_table(name, schema, hosts)?
            }
            Change::AlterTable { table, schema } => self.alter_table(table, schema)?,
            Change::DropTable { name } => self.drop_table(&name)?,
            Change::TruncateTable { name } => self.truncate_table(&name)?,
            Change::RenameTables { renames } => {
                renames.iter().try_for_each(|(from, to)| self.rename_table(from, to))?;
            }
            Change::FinishJob { table, job } => self.finish_job(table, job),
            Change::AbandonBuild { table, version, reason } => {
                self.abandon_build(table, version, reason);
            }
            Change::ReplaceTable { table, hosts } => self.replace_table(table, hosts),
            Change::ReserveIds { table, reservation } => self.reserve_ids(table, reservation)?,
            Change::Resources(change) => self.change_resources(change)?,
            Change::Accounts(change) => self.change_accounts(change)?,
            Change::Transfers(change) => self.change_transfers(change)?,

            Change::SetParameters { tenants, values } => {
                for tenant in tenants {
                    self.set_parameters(tenant, &values)?;
                }
            }
            Change::SetGlobal { tenant, global } => self.set_global(tenant, global)?,

            Change::BeginFreeze { tenants, reach } => {
                for tenant in tenants {
                    self.tenant_mut(tenant)?.freezes.begin(&reach, now);
                }
            }
            Change::BeginDailyFreeze { tenant, due } => {
                self.tenant_mut(tenant)?.freezes.begin_duty(due, now);
            }
            Change::ReportFreeze { tenant, node, round } => {
                let nodes = self.catalog.nodes.clone();
                self.tenant_mut(tenant)?.freezes.report(node, round, nodes.keys().copied());
            }
            Change::FinishFreeze { tenant, round } => {
                self.tenant_mut(tenant)?.freezes.finish(round, now);
            }

            Change::ControlTtl { caller, scope, command, table } => {
                self.control_ttl(caller, &scope, command, table.as_ref())?;
            }
            Change::Ttl { tenant, event } => self.apply_to_tasks(tenant, &event, None)?,
            Change::ForgetHistory { records } => {
                self.history.extend(records.into_iter().map(|id| (id, None)));
            }
        }
        Ok(())
    }

    pub fn tenant_mut(&mut self, id: TenantId) -> Result<&mut Tenant> {
        self.catalog.tenant(id)?;
        self.touched.insert(Key::Tenant(id));
        Ok(Arc::make_mut(&mut self.catalog.tenants[&id]))
    }

    fn found(&mut self, id: ClusterId, nodes: BTreeMap<NodeId, String>) -> Result<()> {
        if !self.catalog.tenants.is_empty() {
            return Ok(());
        }
        self.catalog.cluster_id = id;
        self.touched.insert(Key::Cluster);
        self.add_founders(nodes);
        self.add_tenant(TenantId::SYS, "sys".to_owned());
        self.create_tenant(TenantId::SYS, "test".to_owned())
    }
}
