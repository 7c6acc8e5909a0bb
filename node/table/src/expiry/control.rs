//! `ALTER SYSTEM TRIGGER | SUSPEND | RESUME | CANCEL TTL`, and the wait for a task to stop.

use std::time::Duration;

use cluster_config::TenantId;
use tokio::time::timeout_at;
use ttl::{Command, Fence, Task};

use crate::catalog::{Catalog, Change, Scope, TableName};
use crate::cluster::{Cluster, Deadline, Warning};
use crate::{Code, Result};

/// Long enough for both the meta group and a tablet to elect a leader. A tablet that has not
/// answered by then is taken to be unreachable.
const STOP_WAIT: Duration = Duration::from_secs(6);

/// A task that has been told to stop, and the fence that does it.
struct Stop {
    tenant: TenantId,
    fence: Fence,
}

impl Cluster {
    /// `table` limits a trigger to that one. Suspend and cancel return once every tablet has
    /// stopped, and warn of any that could not be reached.
    pub async fn control_ttl(
        &self,
        caller: TenantId,
        scope: Scope,
        command: Command,
        table: Option<TableName>,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        let change = Change::ControlTtl { caller, scope: scope.clone(), command, table };
        let mut warnings = self.execute(|_| Ok(change.clone()), deadline).await?.warnings;
        if matches!(command, Command::Suspend | Command::Cancel) {
            warnings.extend(self.see_tasks_stop(caller, &scope, deadline).await);
        }
        Ok(warnings)
    }

    /// Waits for those tasks in `scope` that have been told to stop, and warns of any that has not.
    /// The coordinator does the fencing, and the task table shows how far it has got.
    pub(crate) async fn see_tasks_stop(
        &self,
        caller: TenantId,
        scope: &Scope,
        deadline: Deadline,
    ) -> Vec<Warning> {
        let catalog = self.catalog();
        let tenants = catalog.resolve(caller, scope).unwrap_or_default();
        let stops: Vec<_> = tenants.into_iter().filter_map(|id| Stop::of(&catalog, id)).collect();

        let mut catalogs = self.watch_catalog();
        let stopped = catalogs.wait_for(|it| stops.iter().all(|stop| stop.unconfirmed(it) == 0));
        timeout_at(deadline.min(Deadline::now() + STOP_WAIT), stopped).await.ok();
        let catalog = self.catalog();
        stops.iter().filter_map(|stop| stop.warning(&catalog)).collect()
    }
}

fn halted_task(catalog: &Catalog, tenant: TenantId) -> Option<&Task> {
    let parameters = &catalog.tenant(tenant).ok()?.parameters;
    catalog.tasks(tenant)?.current().filter(|task| !task.may_sweep(parameters))
}

impl Stop {
    fn of(catalog: &Catalog, tenant: TenantId) -> Option<Self> {
        halted_task(catalog, tenant).map(|task| Self { tenant, fence: task.fence() })
    }

    /// How many tablets may still be deleting. None count once a later command has overtaken this.
    fn unconfirmed(&self, catalog: &Catalog) -> usize {
        let task = halted_task(catalog, self.tenant).filter(|task| task.id() == self.fence.task);
        task.map_or(0, |task| task.behind(self.fence).count())
    }

    fn warning(&self, catalog: &Catalog) -> Option<Warning> {
        let tablets = Some(self.unconfirmed(catalog)).filter(|&tablets| tablets > 0)?;
        let (task, tenant) = (self.fence.task, &catalog.tenant(self.tenant).ok()?.name);
        Some(Code::UNAVAILABLE.error(format!(
            "{tablets} of the tablets in TTL task {task} of tenant '{tenant}' have not confirmed \
             that they stopped. Each will when it has a majority of its replicas again"
        )))
    }
}
