//! The crate's front: everything that the layer above may ask of this node.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Arbiter, ArbiterHandle};
use bytes::Bytes;
use cluster_config::{NodeId, ReplicaId, TabletId, TenantId, Timestamp};
use futures_util::future::BoxFuture;
use slog::Logger;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;

use crate::net::{Kind, accept_peers, meet};
use crate::node::Node;
use crate::proto::peer::Opaque;
use crate::replica::{Input, Lifecycle, Mark};
use crate::storage::{Chore, Worker, watch_disk};
use crate::vigil::keep_vigil;
use crate::{
    Applied, Audit, Budget, CallError, Command, Config, Deadline, Expulsion, Footprint, Leader,
    Memstore, PeerStatus, Priority, Progress, ReadError, ReplicaSpec, Roster, Seams, Staleness,
    StorageError, View, Wanted, WriteError, audit, drain, read, write,
};

const CLOCK_REVIEW_INTERVAL: Duration = Duration::from_millis(200);

/// A cheap handle, whose futures run on any tokio runtime.
#[derive(Clone)]
pub struct Store {
    node: Arc<Node>,
    lifecycle: Arc<Lifecycle>,
    threads: Arc<parking_lot::Mutex<Vec<Arbiter>>>,
}

/// Life, peers and time.
impl Store {
    /// Must be called inside an actix `System`. Opens no replica by itself.
    pub fn start(
        config: Config,
        seams: Seams,
        listener: TcpListener,
        logger: Logger,
    ) -> Result<Self, StorageError> {
        listener.set_nonblocking(true)?;
        let threads: Vec<_> = (0..config.worker_threads.max(1)).map(|_| Arbiter::new()).collect();
        let arbiters = threads.iter().map(Arbiter::handle).collect();
        let node = Node::open(config, seams, arbiters, logger)
            .inspect_err(|_| threads.iter().for_each(|thread| _ = thread.stop()))?;
        let node = Arc::new(node);
        node.reserve.measure(&node);
        node.vigil.look(&node);

        let (first, worker) = (&node.arbiters[0], Worker::new(node.clone()));
        node.worker.get_or_init(|| Worker::start_in_arbiter(first, |_| worker));
        first.spawn(accept_peers(node.clone(), listener));
        first.spawn(read::run_rounds(node.clone()));
        first.spawn(read::keep_fresh(node.clone()));
        first.spawn(review_clock(node.clone()));
        first.spawn(keep_vigil(node.clone()));
        first.spawn(watch_disk(node.clone()));
        node.follow_roster();
        for (ticker, arbiter) in node.tickers.iter().zip(&node.arbiters) {
            arbiter.spawn(ticker.clone().run());
        }
        let lifecycle = Arc::new(Lifecycle::new(node.clone()));
        Ok(Self { node, lifecycle, threads: Arc::new(threads.into()) })
    }

    /// Readies the node to stop without a client noticing: it passes on its leaderships, wins no
    /// more, and lets the writes that began here finish. It does not wait for a group that has
    /// nobody to take over. There is no way back but a restart.
    pub async fn hand_over(&self, deadline: Deadline) {
        timeout_at(deadline, drain::drain(&self.node)).await.ok();
    }

    /// Stops everything that runs on the arbiters, so it must be awaited elsewhere. Nothing is
    /// flushed: the log has it all. The files close when the last handle is dropped.
    pub async fn shutdown(&self) {
        let (node, threads) = (self.node.clone(), std::mem::take(&mut *self.threads.lock()));
        let stopped = spawn_blocking(move || {
            threads.iter().for_each(|thread| _ = thread.stop());
            threads.into_iter().for_each(|thread| drop(thread.join()));
            node.writer.stop();
            node.handler.write().take();
            node.doorman.write().take();
            node.open_replicas.write().clear();
        });
        stopped.await.ok();
    }

    /// Flushes and compactions outlast a [`shutdown`](Self::shutdown). A process may exit in their
    /// midst, as in a crash, but must wait for this before it opens the folder again.
    pub async fn until_files_rest(&self) {
        self.node.forest.until_idle().await;
    }

    /// Resolves if this node turns out to be no member: it has lost its data, or was removed. Its
    /// peers will not listen to it again, so it should stop.
    pub async fn expelled(&self) -> Expulsion {
        let mut expulsion = self.node.expulsion.subscribe();
        let reason = expulsion.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        reason.expect("the node holds the sender")
    }

    pub fn node(&self) -> NodeId {
        self.node.id()
    }

    /// A random number that tells this node's log from any other.
    pub fn disk(&self) -> u64 {
        self.node.identity.disk
    }

    /// Connections and actors that live on these reach the replicas without a thread hop.
    pub fn arbiters(&self) -> &[ArbiterHandle] {
        &self.node.arbiters
    }

    /// Sets what answers other nodes' calls. Until then they go unanswered.
    pub fn serve(
        &self,
        handler: impl Fn(Bytes) -> BoxFuture<'static, Bytes> + Send + Sync + 'static,
    ) {
        *self.node.handler.write() = Some(Box::new(handler));
    }

    /// Sets what answers a [`knock`](crate::knock).
    pub fn serve_strangers(
        &self,
        handler: impl Fn(Bytes) -> BoxFuture<'static, Bytes> + Send + Sync + 'static,
    ) {
        *self.node.doorman.write() = Some(Box::new(handler));
    }

    pub fn cluster_name(&self) -> &str {
        &self.node.config.cluster
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.node.peers.roster()
    }

    /// Stores the roster, and links this node to those in it. An older one is ignored.
    pub async fn adopt_roster(&self, roster: Roster) -> Result<(), StorageError> {
        let node = self.node.clone();
        spawn_blocking(move || node.adopt_roster(roster)).await.map_err(std::io::Error::other)?
    }

    /// Looks for a member at `address`, in the background. If what answers is of another cluster,
    /// this node may be [expelled](Self::expelled).
    pub fn meet(&self, address: String) {
        self.node.arbiters[0].spawn(meet(self.node.clone(), address));
    }

    /// Sends a request once, to any node, this one included.
    pub async fn call(
        &self,
        to: NodeId,
        body: Bytes,
        deadline: Deadline,
    ) -> Result<Bytes, CallError> {
        let answer = async {
            if to == self.node() {
                let answer = self.node.handler.read().as_ref().map(|handler| handler(body));
                return Ok(answer.ok_or(CallError::NotSent)?.await);
            }
            let request = Opaque { body, ..Default::default() };
            Ok(self.node.link(to)?.request(Kind::Call, &request)?.reply::<Opaque>().await?.body)
        };
        timeout_at(deadline, answer).await.unwrap_or(Err(CallError::Unanswered))
    }

    /// Whether the node has answered a ping lately, and promptly.
    pub fn is_reachable(&self, node: NodeId) -> bool {
        self.node.is_reachable(node)
    }

    /// `None` unless the node, which may be this one, is reachable.
    pub fn peer_status(&self, node: NodeId) -> Option<PeerStatus> {
        self.node.peer(node)
    }

    /// For how long the node has not answered, at most since this one started.
    pub fn silence_of(&self, node: NodeId) -> Duration {
        self.node.link(node).map_or(Duration::ZERO, |link| link.silence())
    }

    /// Cluster time, unless no majority of nodes has confirmed this node's clock lately.
    pub fn now(&self) -> Option<Timestamp> {
        self.node.clock.now()
    }

    /// How far the host's clock is ahead of the median of the nodes' clocks.
    pub fn clock_offset_us(&self) -> Option<i64> {
        self.node.clock.offset_us()
    }
}

/// Replicas.
impl Store {
    /// Opens the replica from its files, or makes it. Of the generation that is here and the one
    /// in `spec` the newer wins, and an older one here is destroyed. Does nothing if the winner is
    /// open, or was ever destroyed here.
    pub async fn open(&self, spec: ReplicaSpec) -> Result<(), StorageError> {
        self.lifecycle.open(spec).await
    }

    /// Deletes the replica, whether it is open or only on disk, unless its generation is newer. No
    /// generation up to that one can be opened here again.
    pub async fn destroy(
        &self,
        tablet: TabletId,
        up_to_generation: u32,
    ) -> Result<(), StorageError> {
        self.lifecycle.destroy(tablet, up_to_generation).await
    }

    /// Of the replica that is open here, or is only on disk.
    pub fn replica_id(&self, tablet: TabletId) -> Option<ReplicaId> {
        self.lifecycle.replica_id(tablet)
    }

    /// Tells the replica that is open here where its group should be, in case it leads. It keeps
    /// that in memory only, and ignores an older epoch than the last.
    pub fn steer(&self, tablet: TabletId, wanted: Wanted) {
        if let Some(replica) = self.node.replica(tablet) {
            replica.send(Input::Steer(wanted));
        }
    }

    /// `None` unless the replica here leads.
    pub fn progress(&self, tablet: TabletId) -> Option<Progress> {
        self.node.replica(tablet)?.progress()
    }

    /// Changes whenever the [`Progress`] of a group that is led here becomes settled.
    pub fn settled(&self) -> watch::Receiver<()> {
        self.node.settled.subscribe()
    }

    /// Whether the replica here has given up its tree, and waits to be rebuilt.
    pub fn is_damaged(&self, tablet: TabletId) -> bool {
        self.node.replica(tablet).is_some_and(|replica| replica.status().is_damaged)
    }

    /// How many replicas here are not asleep.
    pub fn awake_replicas(&self) -> usize {
        self.node.tickers.iter().map(|ticker| ticker.awake()).sum()
    }

    /// Those that are open, and those that are only on disk.
    pub fn stored_tablets(&self) -> Vec<TabletId> {
        let mut tablets = BTreeSet::from_iter(self.node.log.tablets());
        tablets.extend(self.node.open_replicas.read().keys());
        tablets.into_iter().collect()
    }

    /// The leader, as far as the replica here knows.
    pub fn leader(&self, tablet: TabletId) -> Option<Leader> {
        self.node.leader(tablet)
    }
}

/// Writes and reads.
impl Store {
    /// Applies the command once, on the leader, which `hosts` need only lead to. It returns when a
    /// majority has synced the entry and the leader has applied it.
    pub async fn write(
        &self,
        tablet: TabletId,
        hosts: &[NodeId],
        command: Command,
        deadline: Deadline,
    ) -> Result<Applied, WriteError> {
        self.node.count_request(command.priority);
        Ok(write::write(&self.node, tablet, hosts, command, Mark::None, deadline).await?.1)
    }

    /// A view of the replica here that includes every write acknowledged before this call.
    pub async fn read(&self, tablet: TabletId, deadline: Deadline) -> Result<View, ReadError> {
        self.view_from(tablet, self.read_index(tablet, deadline).await?, deadline).await
    }

    /// An index that a majority confirms to cover every write acknowledged before this call.
    pub async fn read_index(&self, tablet: TabletId, deadline: Deadline) -> Result<u64, ReadError> {
        read::read_index(&self.node, tablet, deadline).await
    }

    /// A client's view of the replica here, as soon as that has applied the entry `index`.
    pub async fn view_from(
        &self,
        tablet: TabletId,
        index: u64,
        deadline: Deadline,
    ) -> Result<View, ReadError> {
        if tablet != TabletId::META {
            self.node.count_request(Priority::Foreground);
        }
        read::view_from(&self.node, tablet, index, deadline).await
    }

    /// How far behind a view of the replica here may be. `None` if it includes no read index that
    /// was confirmed since the node started.
    pub fn staleness(&self, tablet: TabletId, view: &View) -> Option<Staleness> {
        self.node.replica(tablet)?.freshness.lock().staleness(view.at().index, Deadline::now())
    }

    /// Has the group's members checksum their replicas at one and the same log index. It waits for
    /// those among `hosts`, and for any other voter that is reachable.
    pub async fn audit(
        &self,
        tablet: TabletId,
        hosts: &[NodeId],
        deadline: Deadline,
    ) -> Result<Audit, WriteError> {
        audit::audit(&self.node, tablet, hosts, deadline).await
    }

    /// Whatever the replica here has applied. `None` also while it is blank or damaged.
    pub fn local_view(&self, tablet: TabletId) -> Option<View> {
        self.node.replica(tablet)?.view()
    }

    /// Counts the clients' reads and writes that began here or were led here. Background work
    /// yields while it rises.
    pub fn foreground_requests(&self) -> u64 {
        self.node.foreground_requests()
    }
}

/// Memory and disk, of this node alone.
impl Store {
    pub fn set_memstore_budget(&self, tenant: TenantId, budget: Budget) {
        self.node.account(tenant).set_budget(budget);
    }

    pub fn memstore(&self, tenant: TenantId) -> Memstore {
        self.node.account(tenant).memstore()
    }

    /// Of all tenants.
    pub fn memstore_bytes(&self) -> u64 {
        self.node.accounts().values().map(|account| account.memstore().used_bytes).sum()
    }

    pub fn footprint(&self, tablet: TabletId) -> Option<Footprint> {
        let tree = self.node.replica(tablet)?.tree();
        Some(tree.map(|tree| tree.footprint()).unwrap_or_default())
    }

    /// What is left on the disk that holds the node's folder, as of a moment ago.
    pub fn free_bytes(&self) -> u64 {
        self.node.reserve.free_bytes()
    }

    /// Writes the replica's memtable to disk.
    pub async fn flush(&self, tablet: TabletId) {
        self.do_chore(self.node.replica(tablet).map(Chore::Flush)).await;
    }

    /// Flushes, cuts the log, and merges the replica's files so that deleted keys take no space.
    pub async fn compact(&self, tablet: TabletId) {
        self.do_chore(self.node.replica(tablet).map(Chore::Compact)).await;
    }

    /// Shrinks the Raft log as far as it will go, flushing whichever replicas pin its files.
    pub async fn reclaim_log(&self) {
        self.do_chore(Some(Chore::ReclaimLog)).await;
    }

    async fn do_chore(&self, chore: Option<Chore>) {
        if let Some(chore) = chore {
            self.node.worker().send(chore).await.ok();
        }
    }
}

async fn review_clock(node: Arc<Node>) {
    loop {
        tokio::time::sleep(CLOCK_REVIEW_INTERVAL).await;
        node.clock.review();
    }
}
