//! The node, as the coordinator and the executors see it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cluster_config::{TableId, TabletId, TenantId, Timestamp};
use ttl::{Event, Facts, Failed, Fence, Found, Progress, Search, Standing, Storage, Sweep};

use super::due::Forecasts;
use crate::catalog::Change;
use crate::cluster::{Cluster, Deadline, absent, off_arbiter, state};
use crate::tablet::{self, Command, Reply};
use crate::{Error, Result};

/// How long a request waits for a majority. Meanwhile it keeps an executor from other tablets.
const ATTEMPT: Duration = Duration::from_secs(3);

/// Belongs to one actor.
#[derive(Clone)]
pub struct Host {
    cluster: Cluster,
    forecasts: Rc<Forecasts>,
    /// The store counts these as clients' requests, and executors must not yield to themselves.
    own_reads: Rc<Cell<u64>>,
}

impl Host {
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, forecasts: Rc::default(), own_reads: Rc::default() }
    }

    /// The task's total in the tablet, if the replica here stands where `sweep` begins.
    fn deleted_before(&self, tablet: TabletId, sweep: &Sweep) -> Option<u64> {
        let view = self.cluster.store().local_view(tablet)?;
        let Progress { fence, checkpoint, counters, .. } = &state(&view).progress;
        (fence.task == sweep.fence.task && *checkpoint == sweep.from).then(|| counters.deleted())
    }

    async fn propose(&self, id: TabletId, command: Command) -> Result<Progress> {
        let catalog = self.cluster.catalog();
        let tablet = catalog.tablet(id).ok_or_else(|| absent(id))?;
        match self.cluster.propose(tablet, &command, attempt()).await? {
            Reply::Progress(progress) => Ok(progress),
            _ => unreachable!("TTL commands are answered with progress"),
        }
    }
}

impl Facts for Host {
    fn now(&self) -> Option<Timestamp> {
        // Apply goes by the meta group's stamp, which may be a little ahead of this node's clock.
        let store = self.cluster.store();
        Some(store.now()?.max(store.local_view(TabletId::META)?.at().stamp))
    }

    fn tenants(&self) -> Vec<ttl::Tenant> {
        let catalog = self.cluster.catalog();
        let tenants = catalog.user_tenants().filter_map(|tenant| {
            Some(ttl::Tenant {
                id: tenant.id,
                parameters: tenant.parameters.clone(),
                zone: tenant.globals.time_zone.clone(),
                tasks: catalog.tasks(tenant.id)?.clone(),
            })
        });
        tenants.collect()
    }

    fn standing(&self, table: TableId) -> Standing {
        let catalog = self.cluster.catalog();
        match catalog.table_by_id(table) {
            Some(table) if table.is_swept() => Standing::Covered,
            Some(_) => Standing::Exempt,
            // The job that drops it keeps the tablets until they have given their final counts.
            None if catalog.has_job(table) => Standing::Exempt,
            None => Standing::Dropped,
        }
    }

    fn leads(&self, tablet: TabletId) -> bool {
        self.cluster.leads(tablet)
    }

    fn memstore_is_full(&self, tenant: TenantId) -> bool {
        self.cluster.store().memstore(tenant).is_pressed()
    }

    fn foreground_requests(&self) -> u64 {
        self.cluster.store().foreground_requests().saturating_sub(self.own_reads.get())
    }
}

impl Storage for Host {
    async fn commit(&self, tenant: TenantId, event: Event) -> Result<(), Failed> {
        self.cluster.change(Change::Ttl { tenant, event }, attempt()).await?;
        Ok(())
    }

    async fn progress(&self, tablet: TabletId) -> Result<Progress, Failed> {
        self.own_reads.update(|reads| reads + 1);
        Ok(state(&self.cluster.current_view(tablet, attempt()).await?).progress.clone())
    }

    async fn find(&self, tablet: TabletId, search: Search) -> Result<Found, Failed> {
        let view = self.cluster.view_here(tablet)?;
        let now = self.cluster.now()?;
        Ok(off_arbiter(move || {
            Ok(tablet::find_expired(&view, state(&view), view.at().index, &search, now)?)
        })
        .await?)
    }

    async fn sweep(&self, tablet: TabletId, sweep: Sweep) -> Result<Progress, Failed> {
        let before = self.deleted_before(tablet, &sweep);
        let (task, progress) =
            (sweep.fence.task, self.propose(tablet, Command::Sweep(sweep)).await?);
        if let Some(before) = before.filter(|_| progress.fence.task == task)
            && let Some(tenant) = self.cluster.catalog().tenant_of(tablet)
        {
            let rows = progress.counters.deleted().saturating_sub(before);
            self.cluster.monitor().meters.of(tenant).note_sweep(rows);
        }
        Ok(progress)
    }

    async fn fence(&self, tablet: TabletId, fence: Fence) -> Result<Progress, Failed> {
        Ok(self.propose(tablet, Command::Fence(fence)).await?)
    }

    async fn has_rows_due(&self, tenant: TenantId) -> Result<bool, Failed> {
        Ok(self.forecasts.has_rows_due(&self.cluster, tenant).await?)
    }
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self(error.message)
    }
}

fn attempt() -> Deadline {
    Deadline::now() + ATTEMPT
}
