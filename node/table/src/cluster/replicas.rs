//! Keeps this node's peers, replicas and memstore budgets as the catalog says they should be.
//!
//! After a restart the catalog replays from an old state. So nothing is deleted for being absent
//! from it, only for being known to have gone.

use std::collections::HashMap;
use std::sync::Arc;

use cluster_config::{TabletId, TenantId};
use futures_util::{StreamExt, stream};
use raftstore::{Budget, ReplicaSpec, Source, StateMachine, StorageError};
use slog::error;
use tokio::time::timeout;

use super::{ATTEMPT, Cluster, until};
use crate::catalog::{Catalog, Tablet};
use crate::tablet::TabletMachine;

const REPLICAS_AT_ONCE: usize = 64;

/// Each open replica's tablet, as the replica was last told of it.
type Steered = HashMap<TabletId, Tablet>;

impl Cluster {
    /// Waits until this node has acted on that version of the catalog.
    pub(super) async fn reconciled(&self, version: u64) {
        until(&self.0.reconciled, |reconciled| *reconciled >= version).await;
    }

    pub(super) async fn reconcile_replicas(self) {
        let (mut catalogs, mut steered) = (self.watch_catalog(), Steered::new());
        // The last catalog that was matched in full. Most changes leave its nodes and tables alone.
        let mut matched: Option<Arc<Catalog>> = None;
        until(&self.0.catalog, |catalog| catalog.version() > 0).await;
        loop {
            let catalog = catalogs.borrow_and_update().clone();
            let mut is_matched = true;
            self.set_budgets(&catalog);
            if !matched.as_ref().is_some_and(|matched| matched.has_same_nodes(&catalog)) {
                let adopted = self.store().adopt_roster(catalog.roster()).await;
                is_matched &= self.succeeded("store the roster for", TabletId::META, adopted);
                self.store().steer(TabletId::META, catalog.wanted_of(catalog.meta()));
            }
            if !matched.as_ref().is_some_and(|matched| matched.has_same_tables(&catalog)) {
                self.0.shares.forget_dropped(&catalog);
                is_matched &= self.open_and_steer(&catalog, &mut steered).await;
                is_matched &= self.destroy_gone(&catalog).await;
            }
            self.0.reconciled.send_replace(catalog.version());
            matched = is_matched.then_some(catalog);
            timeout(ATTEMPT, catalogs.changed()).await.ok();
        }
    }

    fn set_budgets(&self, catalog: &Catalog) {
        for tenant in catalog.all_tenants() {
            let limit_bytes = tenant.parameters.memstore_limit_bytes();
            let trigger_bytes = tenant.parameters.freeze_trigger_bytes();
            self.store().set_memstore_budget(tenant.id, Budget { limit_bytes, trigger_bytes });
        }
    }

    /// True if none failed.
    async fn open_and_steer(&self, catalog: &Catalog, steered: &mut Steered) -> bool {
        steered.retain(|&id, known| catalog.tablet(id) == Some(known));
        let mut changed = Vec::new();
        for table in catalog.all_tables() {
            let tablets = table.tablets_on(self.node()).filter(|it| !steered.contains_key(&it.id));
            changed.extend(tablets.map(|it| (self.replica(catalog, table.tenant, it), it.clone())));
        }
        let open = |(spec, tablet)| async move { (tablet, self.store().open(spec).await) };
        let mut results = stream::iter(changed).map(open).buffer_unordered(REPLICAS_AT_ONCE);
        let mut all_opened = true;
        while let Some((tablet, result)) = results.next().await {
            let tablet: Tablet = tablet;
            if self.succeeded("open", tablet.id, result) {
                self.store().steer(tablet.id, catalog.wanted_of(&tablet));
                steered.insert(tablet.id, tablet);
            } else {
                all_opened = false;
            }
        }
        all_opened
    }

    /// True if none failed.
    async fn destroy_gone(&self, catalog: &Catalog) -> bool {
        let stored = self.store().stored_tablets().into_iter();
        let gone = stored.filter_map(|id| Some((id, catalog.gone_up_to(id, self.node())?)));
        let destroy = |(id, generation)| async move {
            self.succeeded("delete", id, self.store().destroy(id, generation).await)
        };
        let results = stream::iter(Vec::from_iter(gone)).map(destroy);
        let results: Vec<_> = results.buffer_unordered(REPLICAS_AT_ONCE).collect().await;
        !results.contains(&false)
    }

    fn succeeded(&self, verb: &str, tablet: TabletId, result: Result<(), StorageError>) -> bool {
        let complain = |error: &_| error!(self.logger(), "cannot {verb} tablet {tablet}: {error}");
        result.inspect_err(complain).is_ok()
    }

    fn replica(&self, catalog: &Catalog, tenant: TenantId, tablet: &Tablet) -> ReplicaSpec {
        let machine = Arc::new(|source: &dyn Source| {
            Ok(Box::new(TabletMachine::open(source)?) as Box<dyn StateMachine>)
        });
        let founders = (tablet.epoch() == 0).then(|| catalog.wanted_of(tablet).members);
        let id = tablet.replica_on(self.node());
        ReplicaSpec { tablet: tablet.id, tenant, id, founders, machine }
    }
}
