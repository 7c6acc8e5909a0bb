//! What the coordinator and the executors need from the node that they run on.

use cluster_config::parameters::Parameters;
use cluster_config::{TableId, TabletId, TenantId, Timestamp};

use crate::{Context, Event, Fence, Progress, Sweep, Tasks, Zone};

/// A user tenant, as this node's catalog has it. It may be behind the meta group's.
#[derive(Clone, Debug)]
pub struct Tenant {
    pub id: TenantId,
    pub parameters: Parameters,
    pub zone: Zone,
    pub tasks: Tasks,
}

/// What has become of a table since a task took it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Covered,
    /// Its policy was removed or disabled, or it is being dropped.
    Exempt,
    /// Its tablets are gone and cannot be asked, so their records end as they stand.
    Dropped,
}

/// Bounds one sweep, and so the time for which it can hold up a tablet's writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub scanned_max: u64,
    pub deleted_max: u64,
}

/// Where to look for the next sweep, and how far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Search {
    pub fence: Fence,
    pub from: Vec<u8>,
    pub budget: Budget,
}

/// A sweep that is ready to propose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub sweep: Sweep,
    /// How many rows it would delete.
    pub rows: u64,
}

/// A request got no answer, and may or may not have had its effect. Every request is safe to
/// repeat, so the reason makes no difference but to the log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Failed(pub String);

/// What a node knows without asking. The cores read nothing else.
pub trait Facts {
    /// Cluster time, or `None` while this node's clock cannot be trusted.
    fn now(&self) -> Option<Timestamp>;
    fn tenants(&self) -> Vec<Tenant>;
    fn standing(&self, table: TableId) -> Standing;
    /// May be wrong for a moment, which costs work but not safety.
    fn leads(&self, tablet: TabletId) -> bool;
    /// Whether `MEMSTORE_USED` is above `FREEZE_TRIGGER` here.
    fn memstore_is_full(&self, tenant: TenantId) -> bool;
    /// How many client requests this node has served so far.
    fn foreground_requests(&self) -> u64;
}

/// What a node can be asked to do. Each request ends within a bounded time.
#[expect(async_fn_in_trait, reason = "an actor's futures stay on its thread, and need not be Send")]
pub trait Storage {
    /// Applies `event` in the meta group, and returns once [`Facts`] shows its effect.
    async fn commit(&self, tenant: TenantId, event: Event) -> Result<(), Failed>;
    /// Reads strongly, so that a later `find` sees every row written before the task began.
    async fn progress(&self, tablet: TabletId) -> Result<Progress, Failed>;
    /// Scans the local replica, and changes nothing.
    async fn find(&self, tablet: TabletId, search: Search) -> Result<Found, Failed>;
    /// Commits `sweep`. Returns the tablet's progress afterwards, whether or not it was admitted.
    async fn sweep(&self, tablet: TabletId, sweep: Sweep) -> Result<Progress, Failed>;
    /// Commits `fence`, and returns the tablet's progress afterwards.
    async fn fence(&self, tablet: TabletId, fence: Fence) -> Result<Progress, Failed>;
    /// Whether a task that started now would delete any row.
    async fn has_rows_due(&self, tenant: TenantId) -> Result<bool, Failed>;
}

impl Tenant {
    pub fn context(&self, now: Timestamp) -> Context<'_> {
        Context { now, parameters: &self.parameters, zone: &self.zone }
    }
}
