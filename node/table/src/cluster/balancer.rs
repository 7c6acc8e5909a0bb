//! The two ends of a move. The meta leader begins it, and the tablet's leader reports its end.

use std::sync::Arc;

use cluster_config::TabletId;
use slog::{debug, info};
use tokio::time::{sleep, timeout};

use super::{ATTEMPT, Cluster, TICK, after, off_arbiter};
use crate::Result;
use crate::catalog::{Agenda, Catalog, Change, Conditions, NodeChange};

/// The meta leader's last agenda, and what it was made of.
pub(super) struct Review {
    catalog: Arc<Catalog>,
    seen: Conditions,
    pub agenda: Agenda,
}

impl Cluster {
    pub(super) fn conditions(&self, catalog: &Catalog) -> Conditions {
        let store = self.store();
        let condition = |node| catalog.condition(store.peer_status(node), store.silence_of(node));
        catalog.nodes().map(|(node, _)| (node, condition(node))).collect()
    }

    /// `None` unless this node leads the meta group.
    pub(super) fn last_review(&self) -> Option<Arc<Review>> {
        self.0.review.lock().clone().filter(|_| self.leads_meta())
    }

    pub(super) fn is_current(&self, review: &Review) -> bool {
        let catalog = self.catalog();
        catalog.has_same_tables(&review.catalog)
            && catalog.has_same_nodes(&review.catalog)
            && self.conditions(&catalog) == review.seen
    }

    pub(super) async fn balance(self) {
        self.ready().await;
        loop {
            sleep(TICK).await;
            let is_idle = |it: Arc<Review>| it.agenda.changes.is_empty() && self.is_current(&it);
            if !self.leads_meta() || self.last_review().is_some_and(is_idle) {
                continue;
            }
            if let Err(error) = self.review().await {
                debug!(self.logger(), "the balancer must wait"; "reason" => %error);
            }
        }
    }

    async fn review(&self) -> Result<()> {
        // A leader that was paused or cut off would take all the others for silent.
        let catalog = self.fresh_catalog(after(ATTEMPT)).await?;
        if !self.leads_meta() {
            return Ok(());
        }
        let seen = self.conditions(&catalog);
        let plan = move || Ok(Review { agenda: catalog.agenda(&seen), catalog, seen });
        let review = Arc::new(off_arbiter(plan).await?);
        *self.0.review.lock() = Some(review.clone());
        for change in &review.agenda.changes {
            if matches!(change, Change::Nodes(NodeChange::Remove(_))) {
                // It hears nothing after this, so let it delete the last of its replicas first.
                self.spread_catalog(after(ATTEMPT)).await;
            }
            self.change(change.clone(), after(ATTEMPT)).await?;
            let (node, news) = match *change {
                Change::Nodes(NodeChange::Remove(node)) => (node, "has been removed"),
                Change::Nodes(NodeChange::SetOffline { node, is_offline }) => {
                    (node, if is_offline { "is permanently offline" } else { "is back" })
                }
                _ => continue,
            };
            info!(self.logger(), "node {node} {news}");
        }
        Ok(())
    }

    pub(super) async fn report_moves(self) {
        let (mut catalogs, mut settled) = (self.watch_catalog(), self.store().settled());
        let (mut known, mut moving) = (Arc::<Catalog>::default(), Vec::new());
        loop {
            let catalog = catalogs.borrow_and_update().clone();
            if !(catalog.has_same_tables(&known) && catalog.has_same_nodes(&known)) {
                let under_way = catalog.groups().filter(|tablet| tablet.under_way().is_some());
                moving = under_way.map(|tablet| (tablet.id, tablet.epoch())).collect();
                known = catalog;
            }
            if moving.is_empty() {
                catalogs.changed().await.ok();
                continue;
            }
            let ended: Vec<_> = moving.iter().copied().filter(|&it| self.has_settled(it)).collect();
            if ended.is_empty() {
                timeout(TICK, settled.changed()).await.ok();
                continue;
            }
            if let Err(error) = self.change(Change::FinishMoves(ended), after(ATTEMPT)).await {
                debug!(self.logger(), "moves are not yet reported"; "reason" => %error);
            }
            // Each report rewrites its tables' records, so the next had better have company.
            sleep(TICK).await;
        }
    }

    fn has_settled(&self, (tablet, epoch): (TabletId, u32)) -> bool {
        self.store().progress(tablet).is_some_and(|it| it.is_settled && it.epoch == epoch)
    }
}
