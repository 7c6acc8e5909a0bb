//! Requests between nodes, other than writes, which the store forwards by itself.
//!
//! A request is a kind, the milliseconds that its sender will wait, and a body. A reply is a
//! verdict and a body. Reads are frequent and use protobuf; questions and errors are JSON.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use cluster_config::{NodeId, TabletId, TenantId};
use futures_util::FutureExt;
use futures_util::future::join_all;
use raftstore::CallError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::survey::CensusRequest;
use super::{Cluster, Deadline, after};
use crate::monitor::{Focus, Slot};
use crate::{Code, Error, Result};

const SUCCEEDED: u8 = 0;
const FAILED: u8 = 1;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Question = 0,
    Read = 1,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    /// Answered with `()` once the node has acted on this version of the catalog.
    Reconciled { version: u64 },
    /// Answered with `()` once the node has done a minor freeze.
    Flush { tenants: Vec<TenantId> },
    /// Answered with a [`NodeStatus`](super::NodeStatus).
    Status,
    /// Answered with [`Leaderships`](super::Leaderships).
    Leaderships,
    /// Answered with a [`MemstoreUse`](super::MemstoreUse) for each.
    Memstores { tenants: Vec<TenantId> },
    /// Answered with what the node has sampled for charts.
    Samples { focus: Focus, after: Slot },
    /// Answered with the size of the node's replica, after a strong read, or with an error.
    Summary { tablet: TabletId },
    /// Answered with one page's [`Census`](crate::tablet::Census), or with an error.
    Census(CensusRequest),
    /// Answered with what is wrong with the indexes of the node's replica, or with an error.
    IndexAudit { tablet: TabletId },
    /// Answered with a [`Process`](super::Process) for each of the tenant's connections.
    Processes { tenant: TenantId },
    /// Answered with whether the tenant has that connection on the node, as `user` if that is given.
    Kill { tenant: TenantId, user: Option<Arc<str>>, id: u32, kill: super::Kill },
}

impl Cluster {
    pub(crate) fn is_up(&self, node: NodeId) -> bool {
        node == self.node() || self.store().is_reachable(node)
    }

    /// `node` may be this one.
    pub(crate) async fn ask<A: DeserializeOwned>(
        &self,
        node: NodeId,
        question: Question,
        deadline: Deadline,
    ) -> Result<A> {
        from_json(&self.request(node, Kind::Question, &to_json(&question), deadline).await?)
    }

    /// Asks each node that is up, this one included.
    pub(crate) async fn ask_all<A: DeserializeOwned>(
        &self,
        question: Question,
        deadline: Deadline,
    ) -> Vec<(NodeId, Result<A>)> {
        let catalog = self.catalog();
        let up: Vec<_> = catalog.nodes().map(|(id, _)| id).filter(|&id| self.is_up(id)).collect();
        let answers = up.iter().map(|&node| self.ask(node, question.clone(), deadline));
        let answers = join_all(answers).await;
        up.into_iter().zip(answers).collect()
    }

    /// Fails as [`Code::UNAVAILABLE`] if the node does not answer.
    pub(super) async fn request(
        &self,
        node: NodeId,
        kind: Kind,
        body: &[u8],
        deadline: Deadline,
    ) -> Result<Bytes> {
        let wait_ms = deadline.saturating_duration_since(Instant::now()).as_millis();
        let mut request = Vec::with_capacity(5 + body.len());
        request.put_u8(kind as u8);
        request.put_u32(wait_ms.try_into().unwrap_or(u32::MAX));
        request.put_slice(body);

        let silent = |error: CallError| Code::UNAVAILABLE.error(format!("Node {node}: {error}"));
        let mut reply = self.store().call(node, request.into(), deadline).await.map_err(silent)?;
        match reply.try_get_u8().map_err(not_understood)? {
            SUCCEEDED => Ok(reply),
            _ => Err(from_json(&reply)?),
        }
    }

    pub(super) fn answer_peers(&self) {
        // Weak, because the cluster owns the store that owns this handler.
        let shared = Arc::downgrade(&self.0);
        self.store().serve(move |request| {
            let cluster = shared.upgrade().map(Self);
            let reply = async move {
                let cluster = cluster.ok_or_else(super::shutting_down)?;
                cluster.serve(request).await
            };
            Box::pin(reply.map(|reply| match reply {
                Ok(body) => [&[SUCCEEDED], &body[..]].concat().into(),
                Err(error) => [&[FAILED], &to_json(&error)[..]].concat().into(),
            }))
        });
    }

    async fn serve(&self, mut request: Bytes) -> Result<Vec<u8>> {
        let kind = request.try_get_u8().map_err(not_understood)?;
        let wait_ms = request.try_get_u32().map_err(not_understood)?;
        let deadline = after(Duration::from_millis(wait_ms.into()));
        match kind {
            _ if kind == Kind::Read as u8 => self.serve_read(request, deadline).await,
            _ if kind == Kind::Question as u8 => {
                let answer =
                    timeout_at(deadline, self.answer(from_json(&request)?, deadline)).await;
                answer.map_err(|_| Code::UNAVAILABLE.error("The node did not finish in time"))
            }
            _ => Err(not_understood(format!("kind {kind}"))),
        }
    }

    async fn answer(&self, question: Question, deadline: Deadline) -> Vec<u8> {
        match question {
            Question::Reconciled { version } => to_json(&self.reconciled(version).await),
            Question::Flush { tenants } => to_json(&self.flush(&tenants).await),
            Question::Status => to_json(&self.status()),
            Question::Leaderships => to_json(&self.leaderships()),
            Question::Memstores { tenants } => {
                to_json(&Vec::from_iter(tenants.into_iter().map(|id| self.memstore_use(id))))
            }
            Question::Samples { focus, after } => to_json(&self.samples(focus, after)),
            Question::Summary { tablet } => to_json(&self.summarize(tablet, deadline).await),
            Question::IndexAudit { tablet } => to_json(&self.audit_indexes(tablet).await),
            Question::Census(request) => to_json(&self.take_census(request).await),
            Question::Processes { tenant } => to_json(&self.own_processes(tenant)),
            Question::Kill { tenant, user, id, kill } => {
                to_json(&self.kill_own(tenant, user.as_deref(), id, kill))
            }
        }
    }
}

pub(super) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("questions and answers have plain keys")
}

pub(super) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(not_understood)
}

pub(super) fn not_understood(cause: impl std::fmt::Display) -> Error {
    Code::UNAVAILABLE.error(format!("A node of another version was not understood: {cause}"))
}
