//! Joining and leaving the cluster, as the members see it.

use std::sync::Arc;

use bytes::Bytes;
use cluster_config::balance::Refusal;
use cluster_config::settings::Members;
use cluster_config::{ClusterId, NodeId, TenantId};
use raftstore::Network;
use serde::{Deserialize, Serialize};
use slog::info;
use tokio::time::sleep;

use super::peers::{from_json, to_json};
use super::{ATTEMPT, Cluster, Deadline, TICK, after, shutting_down};
use crate::catalog::{Catalog, Change, JoinToken, NodeChange, NodeInfo, only_sys_can};
use crate::{Code, Result};

/// What a process that is no member asks of one that is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JoinRequest {
    pub token: JoinToken,
    /// Each is checked if it is given, and otherwise left to the cluster.
    pub cluster_name: Option<String>,
    pub node: Option<NodeId>,
    pub info: NodeInfo,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub cluster_name: String,
    pub cluster_id: ClusterId,
    pub node: NodeId,
    /// The newcomer included.
    pub members: Members,
}

impl JoinRequest {
    /// Safe to repeat. Only [`Code::NOT_ALLOWED`] is final.
    pub async fn send(&self, network: &dyn Network, address: &str) -> Result<Welcome> {
        let knock = raftstore::knock(network, address, to_json(self).into());
        let reply = tokio::time::timeout(2 * ATTEMPT, knock).await;
        let reply = reply.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
            let is_final = error.kind() == std::io::ErrorKind::InvalidData;
            let code = if is_final { Code::NOT_ALLOWED } else { Code::UNAVAILABLE };
            match error.to_string() {
                // It says what to mend, which is not the address.
                cause if cause.contains("certificate") => code.error(cause),
                cause => code.error(format!(
                    "{cause}. Give the peer address of a node that is up, as in host:2884"
                )),
            }
        })?;
        from_json::<Result<Welcome>>(&reply)?
    }
}

impl Cluster {
    /// Returns once the removal is recorded. The nodes are then emptied, and leave by themselves.
    pub async fn delete_servers(
        &self,
        caller: TenantId,
        names: &[String],
        deadline: Deadline,
    ) -> Result<()> {
        let catalog = self.fresh_catalog(deadline).await?;
        self.await_majorities(&servers_named(&catalog, caller, names)?, deadline).await?;
        let change = |catalog: &Catalog| {
            let nodes = servers_named(catalog, caller, names)?;
            catalog.check_removal(&nodes, &self.conditions(catalog))?;
            Ok(Change::Nodes(NodeChange::Delete(nodes)))
        };
        self.execute(change, deadline).await.map(drop)
    }

    /// A node that has just started, or come through a partition, seems down until it has answered
    /// a ping. So a removal waits a little before it is refused for want of one.
    async fn await_majorities(&self, leaving: &[NodeId], deadline: Deadline) -> Result<()> {
        let patience = deadline.min(after(ATTEMPT));
        loop {
            let catalog = self.catalog();
            match catalog.check_removal(leaving, &self.conditions(&catalog)) {
                Err(Refusal::Majority { .. }) if after(TICK) < patience => sleep(TICK).await,
                verdict => return Ok(verdict?),
            }
        }
    }

    pub async fn cancel_delete_servers(
        &self,
        caller: TenantId,
        names: &[String],
        deadline: Deadline,
    ) -> Result<()> {
        let change = |catalog: &Catalog| {
            Ok(Change::Nodes(NodeChange::CancelDelete(servers_named(catalog, caller, names)?)))
        };
        self.execute(change, deadline).await.map(drop)
    }

    pub(super) fn answer_strangers(&self) {
        // Weak, because the cluster owns the store that owns this handler.
        let shared = Arc::downgrade(&self.0);
        self.store().serve_strangers(move |request: Bytes| {
            let cluster = shared.upgrade().map(Self);
            let welcome =
                async move { cluster.ok_or_else(shutting_down)?.admit(from_json(&request)?).await };
            Box::pin(async { to_json(&welcome.await).into() })
        });
    }

    async fn admit(&self, request: JoinRequest) -> Result<Welcome> {
        let JoinRequest { token, cluster_name: sought, node, info } = request;
        let (cluster_name, deadline) = (self.store().cluster_name().to_owned(), after(ATTEMPT));
        if let Some(sought) = sought.filter(|sought| *sought != cluster_name) {
            return Err(Code::NOT_ALLOWED.error(format!(
                "That node is of another cluster than '{sought}': correct 'join' or 'cluster_name'"
            )));
        }
        if self.fresh_catalog(deadline).await?.version() == 0 {
            return Err(Code::UNAVAILABLE.error("The cluster is still being founded"));
        }
        let add = Change::Nodes(NodeChange::Add { node, token, info: info.clone() });
        self.change(add, deadline).await?;
        let catalog = self.fresh_catalog(deadline).await?;
        let node = catalog.holder_of_token(token);
        let node = node.ok_or_else(|| Code::UNAVAILABLE.error("The node was removed at once"))?;
        info!(self.logger(), "a node is joining"; "id" => node.0, "address" => &info.peer_address);
        let members = catalog.roster().addresses;
        Ok(Welcome { cluster_name, cluster_id: catalog.cluster_id(), node, members })
    }
}

fn servers_named(catalog: &Catalog, caller: TenantId, names: &[String]) -> Result<Vec<NodeId>> {
    if caller != TenantId::SYS {
        return Err(only_sys_can("remove servers"));
    }
    names.iter().map(|name| catalog.node_named(name)).collect()
}
