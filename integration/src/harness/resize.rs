//! The faults that change the cluster's nodes. Each goes on until the cluster is still again.
//!
//! The cluster has one of two sizes. A fault that needs the other one first makes that change.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use cluster_config::NodeId;
use ebb::launcher::{LocalCluster, PROXIED_NODES_MAX, Port, Status};
use fastrand::Rng;
use history::Recorder;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::fault::Resize;
use super::stage::Stage;
use super::strike::Evidence;
use crate::PATIENCE;

/// How far into the moves the kill comes.
const DELAY_MS: std::ops::Range<u64> = 0..400;
const DOWNTIME_MS: std::ops::Range<u64> = 0..3_000;

pub struct Resizer<'a> {
    pub stage: &'a mut Stage,
    pub recorder: &'a Recorder,
    /// How many nodes the run began with.
    pub founders: u32,
    pub rng: Rng,
}

#[derive(Clone, Copy)]
enum Change {
    Add(NodeId),
    Remove(NodeId),
}

impl Resizer<'_> {
    /// An `Err` is the cluster's failure to make a change.
    pub async fn land(mut self, fault: Resize) -> Result<Evidence> {
        // The run has ports for only so many nodes.
        if !self.stage.has_ports_for_another() {
            return Ok(None);
        }
        let must_grow = fault == Resize::Add;
        if fault != Resize::Kill && self.is_small() != must_grow {
            let other_way = self.next_change();
            self.complete(other_way).await?;
        }
        let change = self.next_change();
        let before = self.stage.cluster.status().await?;
        let killed = match (fault, change) {
            (Resize::Kill, _) => self.kill_in_mid_move(change).await?,
            (Resize::Lose, Change::Remove(node)) if before.nodes.len() > 2 => {
                self.stage.kill(&[node]).await?.pop().map(|_| format!("node {node} died"))
            }
            _ => None,
        };
        self.complete(change).await?;

        let after = self.stage.cluster.status().await?;
        let moved = match change {
            Change::Add(node) => after.node(node).map(|it| (node, "got", it.replicas)),
            Change::Remove(node) => before.node(node).map(|it| (node, "left with", it.replicas)),
        };
        // Every node has a replica of the meta group.
        let moved = moved.filter(|(.., replicas)| *replicas > 1);
        let moved =
            moved.map(|(node, verb, replicas)| format!("node {node} {verb} {replicas} replicas"));
        Ok(match fault {
            Resize::Add | Resize::Remove => moved,
            Resize::Kill | Resize::Lose => killed.zip(moved).map(|(a, b)| format!("{a}; {b}")),
        })
    }

    fn is_small(&self) -> bool {
        self.stage.nodes().len() as u32 <= self.founders.min(PROXIED_NODES_MAX - 1)
    }

    fn next_change(&mut self) -> Change {
        let nodes = self.stage.nodes();
        match self.is_small() {
            true => Change::Add(self.stage.cluster.layout.next_id()),
            false => Change::Remove(nodes[self.rng.usize(..nodes.len())]),
        }
    }

    async fn complete(&mut self, change: Change) -> Result<()> {
        self.prepare(change)?;
        let made =
            timeout(PATIENCE, change.make(&mut self.stage.cluster, &watch::Sender::new(None)))
                .await;
        let status = self.stage.cluster.status().await?;
        made.map_err(|_| {
            anyhow!("not still after {PATIENCE:?}:\n{}\n{}", status.grid(), status.moves_grid())
        })??;
        if let Change::Remove(node) = change {
            ensure!(!self.stage.log(node)?.contains("panicked at"), "node {node} panicked");
        }
        self.seat_clients(self.stage.nodes());
        Ok(())
    }

    /// Clients use a node from before it joins until after it has left.
    fn prepare(&self, change: Change) -> Result<()> {
        if let Change::Add(node) = change {
            self.stage.calm.save(&self.stage.cluster.layout.data_dir(node))?;
            self.seat_clients(self.stage.nodes().into_iter().chain([node]));
        }
        Ok(())
    }

    fn seat_clients(&self, nodes: impl IntoIterator<Item = NodeId>) {
        let address = |node: NodeId| (node.0, self.stage.cluster.layout.address(node, Port::Sql));
        self.recorder.change_nodes(nodes.into_iter().map(address).collect());
    }

    /// Begins the change, kills a node that a move depends on, and starts it again.
    async fn kill_in_mid_move(&mut self, change: Change) -> Result<Evidence> {
        self.prepare(change)?;
        let (delay, seen) = (self.rng.u64(DELAY_MS), watch::Sender::new(None));
        let mut watcher = seen.subscribe();
        let is_moving = |it: &Option<Status>| it.as_ref().is_some_and(|it| !it.moves.is_empty());
        let in_mid_move = async {
            _ = watcher.wait_for(is_moving).await;
            sleep(Duration::from_millis(delay)).await;
            watcher.wait_for(is_moving).await.ok()?.clone()
        };
        let status = tokio::select! {
            status = timeout(PATIENCE, in_mid_move) => status.ok().flatten(),
            made = change.make(&mut self.stage.cluster, &seen) => made.map(|()| None)?,
        };
        let Some(status) = status else { return Ok(None) };

        let target = &status.moves[self.rng.usize(..status.moves.len())];
        let (Change::Add(changed) | Change::Remove(changed)) = change;
        let hosts = target.from.iter().chain(&target.to).copied();
        let victims: Vec<_> = hosts.chain(status.meta_leader).chain([changed; 2]).collect();
        let victim = victims[self.rng.usize(..victims.len())];
        let died = !self.stage.kill(&[victim]).await?.is_empty();
        let moves = self.stage.cluster.status().await?.moves.len();
        sleep(Duration::from_millis(self.rng.u64(DOWNTIME_MS))).await;

        self.stage.await_closed_ports(victim).await?;
        if let Err(error) = self.stage.cluster.start(victim).await {
            let has_left = self.stage.cluster.status().await?.node(victim).is_none();
            ensure!(has_left && victim == changed, error);
        }
        Ok((died && moves > 0).then(|| format!("node {victim} died with moves under way: {moves}")))
    }
}

impl Change {
    /// Does nothing if the change has been made.
    async fn make(
        self,
        cluster: &mut LocalCluster,
        seen: &watch::Sender<Option<Status>>,
    ) -> Result<()> {
        let watcher = &mut |status: &Status| drop(seen.send_replace(Some(status.clone())));
        match self {
            Self::Add(node)
                if cluster.layout.next_id() > node && cluster.layout.adding().is_none() =>
            {
                Ok(())
            }
            Self::Add(_) => cluster.add(None, watcher).await.map(drop),
            Self::Remove(node) => cluster.remove(node, watcher).await.map(drop),
        }
    }
}
