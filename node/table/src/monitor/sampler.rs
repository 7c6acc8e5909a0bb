//! Fills this node's rings, and gathers those of all nodes.

use std::collections::BTreeMap;
use std::time::Duration;

use cluster_config::TenantId;
use tokio::time::sleep;

use super::Focus;
use super::chart::Chart;
use super::ring::{SLOT, SLOTS_KEPT, Sample, Slot, Stored};
use crate::catalog::Catalog;
use crate::cluster::{Cluster, Deadline, Question};

/// By then every node has sampled a slot that has ended.
const SAMPLING_ALLOWANCE: Duration = Duration::from_millis(300);

impl Cluster {
    /// The slots that follow `after`, as far as the nodes that answer remember them.
    pub async fn chart(&self, focus: Focus, after: Slot, deadline: Deadline) -> Chart {
        let until = Slot::last_ended_by(self.estimated_now().saturating_sub(SAMPLING_ALLOWANCE));
        let after = after.clamp(Slot(until.0 - SLOTS_KEPT), until);
        let answers = self.ask_all::<Vec<Sample>>(Question::Samples { focus, after }, deadline);
        let samples = answers.await.into_iter().flat_map(|(_, answer)| answer).flatten();
        Chart::of(samples, after, until)
    }

    pub(crate) fn samples(&self, focus: Focus, after: Slot) -> Vec<Sample> {
        let rings = self.monitor().rings.lock();
        let wanted = rings.iter().filter(|&(&tenant, _)| focus.includes(tenant));
        wanted.flat_map(|(_, ring)| ring.after(after)).cloned().collect()
    }

    pub(super) async fn keep_sampling(self) {
        self.ready().await;
        loop {
            let now = self.estimated_now();
            let slot = Slot::last_ended_by(now);
            self.sample(slot);
            sleep(slot.end().saturating_add(SLOT).since(now)).await;
        }
    }

    fn sample(&self, slot: Slot) {
        let (catalog, monitor) = (self.catalog(), self.monitor());
        let stored = self.stored_here(&catalog);
        monitor.meters.retire_dropped(&catalog);
        let mut rings = monitor.rings.lock();
        rings.retain(|tenant, _| stored.contains_key(tenant));
        for (tenant, stored) in stored {
            rings.entry(tenant).or_default().push(slot, monitor.meters.of(tenant).read(), stored);
        }
    }

    /// For each user tenant.
    pub(super) fn stored_here(&self, catalog: &Catalog) -> BTreeMap<TenantId, Stored> {
        let in_memory =
            |id| Stored { memstore_bytes: self.store().memstore(id).used_bytes, disk_bytes: 0 };
        let mut stored: BTreeMap<_, _> =
            catalog.user_tenants().map(|tenant| (tenant.id, in_memory(tenant.id))).collect();
        for table in catalog.all_tables() {
            let here = table.tablets_on(self.node()).filter_map(|it| self.store().footprint(it.id));
            let bytes: u64 = here.map(|footprint| footprint.disk_bytes).sum();
            stored.entry(table.tenant).and_modify(|stored| stored.disk_bytes += bytes);
        }
        stored
    }
}
