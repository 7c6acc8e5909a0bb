//! Adding a node to a local cluster, and removing one.
//!
//! The cluster does the moving by itself, so these only ask and wait. Either may be interrupted at
//! any point, and takes up its work when it is run again.
//!
//! Invariants: a node is in the layout before the cluster can hear of it; its folder is deleted
//! only after the cluster has said that it is no member.

use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use cluster_config::NodeId;
use mysql_async::prelude::Queryable;
use table::Code;
use table::catalog::NodeState;
use tokio::time::{Instant, sleep};

use super::{LocalCluster, Port, START_TIMEOUT, State, Status};
use crate::lock::Lock;
use crate::{client, folder};

const LOCK_FILE: &str = "membership.lock";
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Is shown the cluster several times a second while replicas move.
pub type Watcher<'a> = &'a mut dyn FnMut(&Status);

impl LocalCluster {
    /// Starts a new node, or takes up an interrupted `add`. Returns once the node has its share
    /// and the cluster is still.
    pub async fn add(&mut self, zone: Option<&str>, watcher: Watcher<'_>) -> Result<NodeId> {
        let _lock = self.begin_change().await?;
        let node = self.start_new_node(zone).await?;
        let has_joined = |status: &Status| match status.node(node) {
            None => bail!("node {node} was removed meanwhile"),
            Some(it) if it.state == State::Down => bail!(
                "node {node} has stopped; see {}. `ebb cluster add` starts it again",
                self.layout.log_file(node).display()
            ),
            Some(it) => Ok(it.ready && it.membership.is_some_and(|it| it != NodeState::Joining)),
        };
        self.watch_until_still(has_joined, watcher).await?;
        self.layout.finish_adding();
        self.layout.save()?;
        Ok(node)
    }

    /// Moves the node's replicas to the others, and deletes its folder. It may be down. Returns
    /// once the cluster is still: false if the node had already been removed.
    pub async fn remove(&mut self, node: NodeId, watcher: Watcher<'_>) -> Result<bool> {
        if !self.layout.had(node) {
            self.layout.entry(node)?;
        }
        let _lock = self.begin_change().await?;
        if self.layout.had(node) {
            return self.delete_folder(node).map(|()| false);
        }
        // A leader that is cut off may list too few members, so the statement has the last word.
        let has_left =
            |status: &Status| Ok(status.node(node).is_none_or(|it| it.membership.is_none()));
        while self.order_removal(node).await? {
            self.watch_until_still(has_left, watcher).await?;
        }
        self.stop(node).await?;
        self.forget(node).await.map(|()| true)
    }

    /// Whether the node itself knows that it was removed, as by a statement.
    pub fn was_removed(&self, node: NodeId) -> bool {
        folder::was_removed(&self.layout.data_dir(node))
    }

    pub(super) async fn forget_removed(&mut self) -> Result<()> {
        for node in self.layout.nodes() {
            if self.was_removed(node) && self.layout.nodes().len() > 1 {
                self.stop(node).await?;
                self.forget(node).await?;
            }
        }
        Ok(())
    }

    /// One change at a time, since each rewrites the layout.
    async fn begin_change(&mut self) -> Result<Lock> {
        let lock = Lock::try_take(&self.layout.dir.join(LOCK_FILE))?;
        let lock = lock.context("another `ebb cluster add` or `remove` is at work: wait for it")?;
        self.layout = self.layout.reloaded()?;
        self.forget_removed().await?;
        Ok(lock)
    }

    async fn start_new_node(&mut self, zone: Option<&str>) -> Result<NodeId> {
        let mut layout = self.layout.clone();
        match layout.adding() {
            Some(node) if self.has_ever_run(node)? => {
                ensure!(
                    layout.taken_up_by(zone).is_some(),
                    "node {node} is still being added, with another zone: \
                     run `ebb cluster add` to finish that, or `ebb cluster remove {node}`"
                );
                return self.link_and_start(node).await.map(|()| node);
            }
            Some(_) => layout.withdraw_new_node(),
            None => {}
        }
        self.await_meta_leader().await?;
        let node = layout.next_id();
        let grown = Self { layout: layout.with_new_node(zone)?, program: self.program.clone() };
        grown.startable(&[node])?;
        grown.layout.save()?;
        *self = grown;

        let started = self.link_and_start(node).await;
        if started.is_err() && !self.has_ever_run(node)? {
            self.layout = layout;
            self.layout.save()?;
            self.relink().await?;
        }
        started.map(|()| node)
    }

    async fn link_and_start(&self, node: NodeId) -> Result<()> {
        self.relink().await?;
        self.start(node).await.map(drop)
    }

    /// A node claims its folder before it joins, so the cluster knows nothing of one without.
    fn has_ever_run(&self, node: NodeId) -> Result<bool> {
        Ok(folder::lock_file(&self.layout.data_dir(node)).try_exists()?)
    }

    /// False if the node is no member.
    async fn order_removal(&self, node: NodeId) -> Result<bool> {
        let address = self.layout.address(self.await_meta_leader().await?, Port::Sql);
        let mut connection = client::connect_as_root(address, "sys").await?;
        match connection.query_drop(format!("ALTER SYSTEM DELETE SERVER {node}")).await {
            Err(mysql_async::Error::Server(it)) if Code(it.code) == Code::UNKNOWN_SERVER => {
                Ok(false)
            }
            Err(mysql_async::Error::Server(refusal)) => bail!("{}", refusal.message),
            outcome => outcome.map(|()| true).map_err(Into::into),
        }
    }

    async fn await_meta_leader(&self) -> Result<NodeId> {
        let has_leader = |status: &Status| {
            ensure!(
                status.may_have_majority(),
                "too few nodes are up to change the cluster: `ebb cluster up` starts the rest"
            );
            Ok(status.meta_leader.filter(|&id| status.node(id).is_some_and(|it| it.ready)))
        };
        self.watch(has_leader, &mut |_| {}).await
    }

    async fn watch_until_still(
        &self,
        is_done: impl Fn(&Status) -> Result<bool>,
        watcher: Watcher<'_>,
    ) -> Result<()> {
        self.watch(|status| Ok((is_done(status)? && status.balanced).then_some(())), watcher).await
    }

    /// Moves take as long as their data needs, so only a cluster without a leader times out.
    async fn watch<T>(
        &self,
        outcome: impl Fn(&Status) -> Result<Option<T>>,
        watcher: Watcher<'_>,
    ) -> Result<T> {
        let mut last_led = Instant::now();
        loop {
            let status = self.status().await?;
            if let Some(outcome) = outcome(&status)? {
                return Ok(outcome);
            }
            watcher(&status);
            if status.meta_leader.is_some() {
                last_led = Instant::now();
            }
            ensure!(
                status.nodes.iter().any(|node| node.state != State::Down)
                    && last_led.elapsed() < START_TIMEOUT,
                "the cluster has stopped serving: run `ebb cluster up`, and then this command again"
            );
            sleep(WATCH_INTERVAL).await;
        }
    }

    /// The layout comes first: a listed node without its folder would keep `up` from succeeding.
    async fn forget(&mut self, node: NodeId) -> Result<()> {
        self.layout.forget(node);
        self.layout.save()?;
        self.relink().await?;
        self.delete_folder(node)
    }

    fn delete_folder(&self, node: NodeId) -> Result<()> {
        let dir = self.layout.data_dir(node);
        match fs::remove_dir_all(&dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            deleted => deleted.with_context(|| format!("cannot delete {}", dir.display())),
        }
    }
}
