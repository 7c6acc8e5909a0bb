//! Keeps this node's replicas and memstore budgets as the catalog says they should be.

use std::collections::HashSet;
use std::sync::Arc;

use cluster_config::{ReplicaId, TabletId, TenantId};
use futures_util::{StreamExt, stream};
use raftstore::{Budget, ReplicaSpec, Source, StateMachine};
use slog::error;
use tokio::time::timeout;

use super::{ATTEMPT, Cluster, until};
use crate::catalog::{Catalog, Tablet};
use crate::tablet::TabletMachine;

const REPLICAS_AT_ONCE: usize = 8;

impl Cluster {
    /// Waits until this node has acted on that version of the catalog.
    pub(super) async fn reconciled(&self, version: u64) {
        until(&self.0.reconciled, |reconciled| *reconciled >= version).await;
    }

    pub(super) async fn reconcile_replicas(self) {
        let mut catalogs = self.watch_catalog();
        let mut open = HashSet::new();
        // The last catalog that the replicas matched in full. Most changes leave its tables alone.
        let mut matched: Option<Arc<Catalog>> = None;
        loop {
            let catalog = catalogs.borrow_and_update().clone();
            self.set_budgets(&catalog);
            if !matched.as_ref().is_some_and(|matched| matched.has_same_tables(&catalog)) {
                self.0.accounts.forget_dropped(&catalog);
                let destroyed = self.destroy_dropped(&catalog, &mut open).await;
                let opened = self.open_missing(&catalog, &mut open).await;
                matched = (destroyed && opened).then(|| catalog.clone());
            }
            self.0.reconciled.send_replace(catalog.version());
            timeout(ATTEMPT, catalogs.changed()).await.ok();
        }
    }

    fn set_budgets(&self, catalog: &Catalog) {
        for tenant in catalog.tenants() {
            let limit_bytes = tenant.parameters.memstore_limit_bytes();
            let trigger_bytes = tenant.parameters.freeze_trigger_bytes();
            self.store().set_memstore_budget(tenant.id, Budget { limit_bytes, trigger_bytes });
        }
    }

    /// True if none failed.
    async fn open_missing(&self, catalog: &Catalog, open: &mut HashSet<TabletId>) -> bool {
        let mut missing = Vec::new();
        for table in catalog.all_tables() {
            let tablets = table.tablets_on(self.node()).filter(|it| !open.contains(&it.id));
            missing.extend(tablets.map(|tablet| replica(table.tenant, tablet)));
        }
        let opening = |spec: ReplicaSpec| async { (spec.tablet, self.store().open(spec).await) };
        let mut results = stream::iter(missing).map(opening).buffer_unordered(REPLICAS_AT_ONCE);
        let mut all_opened = true;
        while let Some((tablet, result)) = results.next().await {
            match result {
                Ok(()) => drop(open.insert(tablet)),
                Err(error) => {
                    error!(self.logger(), "cannot open tablet {tablet}"; "error" => %error);
                    all_opened = false;
                }
            }
        }
        all_opened
    }

    /// True if none failed.
    async fn destroy_dropped(&self, catalog: &Catalog, open: &mut HashSet<TabletId>) -> bool {
        open.retain(|&tablet| !catalog.has_dropped(tablet));
        let mut dropped = self.store().stored_tablets();
        dropped.retain(|&tablet| catalog.has_dropped(tablet));
        let destroying = |tablet| async move { (tablet, self.store().destroy(tablet).await) };
        let mut results = stream::iter(dropped).map(destroying).buffer_unordered(REPLICAS_AT_ONCE);
        let mut all_destroyed = true;
        while let Some((tablet, result)) = results.next().await {
            if let Err(error) = result {
                error!(self.logger(), "cannot delete tablet {tablet}"; "error" => %error);
                all_destroyed = false;
            }
        }
        all_destroyed
    }
}

fn replica(tenant: TenantId, tablet: &Tablet) -> ReplicaSpec {
    let voters = tablet.hosts.iter().map(|&node| ReplicaId::new(node, 0)).collect();
    let machine = Arc::new(|source: &dyn Source| {
        Ok(Box::new(TabletMachine::open(source)?) as Box<dyn StateMachine>)
    });
    ReplicaSpec { tablet: tablet.id, tenant, voters, learners: Vec::new(), machine }
}
