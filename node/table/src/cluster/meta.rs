//! This node's dealings with the meta group: reading the catalog and changing it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use cluster_config::balance::REPLICAS;
use cluster_config::settings::Members as Founders;
use cluster_config::{NodeId, ReplicaId, TabletId, TenantId};
use futures_util::future::join_all;
use raftstore::{
    Batch, Command, Members, Position, Published, ReadError, ReplicaSpec, Source, StateMachine,
    StorageError, View,
};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::routing::write_failure;
use super::{ATTEMPT, Cluster, Deadline, Question, RETRY_PAUSE, TICK, Warning, after, until};
use crate::catalog::{Answer, Catalog, Change, MetaMachine};
use crate::{Code, Result};

/// How long a node trusts its catalog after the meta group last confirmed it.
const TRUST: Duration = Duration::from_secs(10);
const CONFIRM_EVERY: Duration = Duration::from_secs(2);

/// Three nodes vote and the others learn, so all have the catalog, and a large cluster's DDL is no
/// slower than a small one's.
pub(super) fn replica(
    node: NodeId,
    founders: Option<&Founders>,
    catalog: watch::Sender<Arc<Catalog>>,
) -> ReplicaSpec {
    let founders = founders.map(|founders| {
        let mut voters: Vec<_> = founders.keys().map(|&node| ReplicaId::new(node, 0)).collect();
        let learners = voters.split_off(REPLICAS.min(voters.len()));
        Members { voters, learners }
    });
    let machine = Arc::new(move |source: &dyn Source| {
        let machine = Announcing { machine: MetaMachine::open(source)?, to: catalog.clone() };
        Ok(Box::new(machine) as Box<dyn StateMachine>)
    });
    let id = ReplicaId::new(node, 0);
    ReplicaSpec { tablet: TabletId::META, tenant: TenantId::SYS, id, founders, machine }
}

/// Announces each catalog before any view shows it, so that [`Cluster::catalog`] is never behind a
/// strong read.
struct Announcing {
    machine: MetaMachine,
    to: watch::Sender<Arc<Catalog>>,
}

impl StateMachine for Announcing {
    fn apply(
        &mut self,
        at: Position,
        command: &Bytes,
        batch: &mut Batch<'_>,
    ) -> Result<Vec<u8>, StorageError> {
        self.machine.apply(at, command, batch)
    }

    fn publish(&mut self) -> Published {
        let catalog = self.machine.catalog();
        if catalog.version() > self.to.borrow().version() {
            self.to.send_replace(catalog.clone());
        }
        self.machine.publish()
    }
}

/// Until when the local catalog may be used without asking the meta group.
pub(super) struct Contact {
    origin: Instant,
    trusted_until_ms: AtomicU64,
}

impl Contact {
    pub fn new() -> Self {
        Self { origin: Instant::now(), trusted_until_ms: AtomicU64::new(0) }
    }

    pub fn is_recent(&self) -> bool {
        self.ms(Instant::now()) < self.trusted_until_ms.load(Relaxed)
    }

    fn confirm(&self, asked_at: Instant) {
        self.trusted_until_ms.fetch_max(self.ms(asked_at + TRUST), Relaxed);
    }

    fn ms(&self, instant: Instant) -> u64 {
        (instant - self.origin).as_millis() as u64
    }
}

impl Cluster {
    /// This node's copy, which may be behind.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.0.catalog.borrow().clone()
    }

    /// A catalog with every change that was made before the call.
    pub async fn fresh_catalog(&self, deadline: Deadline) -> Result<Arc<Catalog>> {
        self.read_meta(deadline).await?;
        Ok(self.catalog())
    }

    pub(crate) fn watch_catalog(&self) -> watch::Receiver<Arc<Catalog>> {
        self.0.catalog.subscribe()
    }

    pub(crate) fn leads_meta(&self) -> bool {
        self.leads(TabletId::META)
    }

    pub(crate) fn meta_leader(&self) -> Option<NodeId> {
        self.leader_of(TabletId::META)
    }

    /// A strong read of the meta group's keys.
    pub(crate) async fn read_meta(&self, deadline: Deadline) -> Result<View> {
        loop {
            let asked_at = Instant::now();
            match self.store().read(TabletId::META, deadline).await {
                Ok(view) => {
                    self.0.contact.confirm(asked_at);
                    return Ok(view);
                }
                Err(ReadError::Lagging) if after(RETRY_PAUSE) < deadline => {
                    sleep(RETRY_PAUSE).await
                }
                Err(error) => {
                    let message = format!("The catalog is unavailable: {error}");
                    return Err(Code::UNAVAILABLE.error(message));
                }
            }
        }
    }

    /// Commits a change, and waits until this node's catalog shows it.
    pub(crate) async fn change(&self, change: Change, deadline: Deadline) -> Result<Vec<Warning>> {
        Ok(self.commit(&change, deadline).await?.result?.warnings)
    }

    pub(super) async fn commit(&self, change: &Change, deadline: Deadline) -> Result<Answer> {
        let command = Command::control(change.encode());
        // Until there is a catalog, the replica here must find the leader.
        let hosts = [&self.catalog().meta().hosts[..], &[self.node()]].concat();
        let applied = self.store().write(TabletId::META, &hosts, command, deadline);
        let applied = applied.await.map_err(|error| write_failure("The catalog", error))?;
        let answer = Answer::decode(&applied.reply);
        let answer = answer.map_err(|error| Code::OUTCOME_UNKNOWN.error(error.to_string()))?;
        // The answer stands even if this node is too far behind to show it in time.
        self.wait_for_catalog(|catalog| catalog.version() >= answer.version, deadline).await;
        Ok(answer)
    }

    /// False if the deadline came first.
    pub(super) async fn wait_for_catalog(
        &self,
        holds: impl Fn(&Catalog) -> bool,
        deadline: Deadline,
    ) -> bool {
        timeout_at(deadline, until(&self.0.catalog, |catalog| holds(catalog))).await.is_ok()
    }

    /// Waits until every reachable node has acted on all that this node's catalog says.
    pub(super) async fn spread_catalog(&self, deadline: Deadline) {
        let catalog = self.catalog();
        let question = || Question::Reconciled { version: catalog.version() };
        let until_told = async |node| {
            while self.ask::<()>(node, question(), after(ATTEMPT)).await.is_err() {
                sleep(RETRY_PAUSE).await;
            }
        };
        let until_missed = async |node| {
            while self.is_up(node) {
                sleep(TICK).await;
            }
        };
        let wait_for = async |node| {
            tokio::select! {
                biased;
                () = until_missed(node) => {}
                () = until_told(node) => {}
            }
        };
        let nodes: Vec<_> = catalog.nodes().map(|(node, _)| node).collect();
        timeout_at(deadline, join_all(nodes.into_iter().map(wait_for))).await.ok();
    }

    /// Keeps [`Contact`] recent, so that no client has to wait for that.
    pub(super) async fn keep_in_touch(self) {
        loop {
            let confirmed = self.read_meta(after(ATTEMPT)).await.is_ok();
            sleep(if confirmed { CONFIRM_EVERY } else { TICK }).await;
        }
    }
}
