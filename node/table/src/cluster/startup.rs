//! How a node that has just started becomes ready, and then catches up.
//!
//! It serves once it is ready. But until its replicas have caught up it cannot stand in for
//! another node, so that is what a rolling restart must wait for.

use std::sync::atomic::Ordering::Relaxed;

use cluster_config::settings::Members as Founders;
use cluster_config::{ClusterId, TabletId, majority_of};
use futures_util::{StreamExt, stream};
use slog::debug;
use tokio::time::sleep;

use super::{ATTEMPT, Cluster, RETRY_PAUSE, TICK, after};
use crate::Result;
use crate::catalog::{Change, NodeChange, NodeState, Tablet};

const TABLETS_AT_ONCE: usize = 256;

impl Cluster {
    pub(super) async fn start_up(self, founders: Option<Founders>) {
        while let Err(error) = self.register(founders.as_ref()).await {
            debug!(self.logger(), "waiting for the meta group"; "reason" => %error);
            sleep(TICK).await;
        }
        self.reconciled(self.catalog().version()).await;
        while self.store().now().is_none() {
            sleep(RETRY_PAUSE).await;
        }
        let behind = self.store().stored_tablets();
        self.0.replicas_behind.store(behind.len(), Relaxed);
        self.0.ready.send_replace(true);
        stream::iter(behind)
            .for_each_concurrent(TABLETS_AT_ONCE, |id| self.await_replica(id))
            .await;
    }

    /// Founds the cluster if no node has yet, and records where this one listens.
    async fn register(&self, founders: Option<&Founders>) -> Result<()> {
        let (node, info, deadline) = (self.node(), &self.0.this_node, after(ATTEMPT));
        let catalog = self.fresh_catalog(deadline).await?;
        if let Some(founders) = founders.filter(|_| catalog.version() == 0) {
            // It is also kept in TOML, whose integers are signed.
            let id = ClusterId(fastrand::u64(1..1 << 63));
            self.change(Change::Found { id, nodes: founders.clone() }, deadline).await?;
        }
        let is_away =
            matches!(catalog.state_of(node), Some(NodeState::Joining | NodeState::Offline));
        if is_away || catalog.node(node) != Some(info) {
            let register = NodeChange::Register { node, info: info.clone() };
            self.change(Change::Nodes(register), deadline).await?;
        }
        Ok(())
    }

    /// A replica has caught up once it can answer a strong read.
    async fn await_replica(&self, id: TabletId) {
        while self.catalog().tablet(id).is_some_and(|tablet| self.can_catch_up(tablet))
            && self.store().read(id, after(ATTEMPT)).await.is_err()
        {
            sleep(TICK).await;
        }
        self.0.replicas_behind.fetch_sub(1, Relaxed);
    }

    /// Whether the group counts on the replica here, and has a majority to learn from.
    fn can_catch_up(&self, tablet: &Tablet) -> bool {
        let (node, hosts) = (self.node(), tablet.wanted());
        let is_arriving = tablet.under_way().is_some_and(|it| it.arriving.contains(&node));
        let up = hosts.iter().filter(|&&host| self.is_up(host)).count();
        hosts.contains(&node) && !is_arriving && up > 1 && up >= majority_of(hosts.len())
    }
}
