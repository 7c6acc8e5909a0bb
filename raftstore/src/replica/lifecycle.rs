//! Which generation of a tablet's replica this node holds.
//!
//! The layer above may ask for an old one again, as it replays its own past after a restart. So a
//! generation only ever gives way to a newer one, and the end of each is synced to the log before
//! its files go. Were it opened again, it would have forgotten its vote.

use std::io;
use std::sync::Arc;

use cluster_config::{ReplicaId, TabletId};
use tokio::sync::{Mutex, oneshot};
use tokio::task::spawn_blocking;

use super::ReplicaSpec;
use crate::StorageError;
use crate::log::LogWrite;
use crate::node::Node;

/// This many tablets can be opened or destroyed at once, and share their syncs.
const TURNS: usize = 64;

pub struct Lifecycle {
    node: Arc<Node>,
    turns: [Arc<Mutex<()>>; TURNS],
}

impl Lifecycle {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, turns: std::array::from_fn(|_| Arc::default()) }
    }

    pub async fn open(&self, spec: ReplicaSpec) -> Result<(), StorageError> {
        self.alone(spec.tablet, |node| {
            let (tablet, generation) = (spec.tablet, spec.id.generation());
            let held = replica_id(node, tablet)?.map(ReplicaId::generation);
            if held.is_some_and(|held| held < generation) {
                destroy(node, tablet, generation - 1)?;
            }
            let newest = Some(generation).max(held);
            if node.replica(tablet).is_none() && newest > node.log.destroyed_through(tablet) {
                let replica = Arc::new(super::open::open(node, spec)?);
                node.open_replicas.write().insert(tablet, replica);
                node.reads.note_opened(tablet);
            }
            Ok(())
        })
        .await
    }

    pub async fn destroy(&self, tablet: TabletId, through: u32) -> Result<(), StorageError> {
        self.alone(tablet, move |node| destroy(node, tablet, through)).await
    }

    pub fn replica_id(&self, tablet: TabletId) -> Option<ReplicaId> {
        replica_id(&self.node, tablet).ok()?
    }

    /// Once begun, the work is finished even if its caller stops waiting.
    async fn alone(
        &self,
        tablet: TabletId,
        work: impl FnOnce(&Arc<Node>) -> Result<(), StorageError> + Send + 'static,
    ) -> Result<(), StorageError> {
        let turn = self.turns[tablet.0 as usize % TURNS].clone().lock_owned().await;
        let node = self.node.clone();
        let work = move || {
            let _turn = turn;
            work(&node)
        };
        spawn_blocking(work).await.map_err(io::Error::other)?
    }
}

fn replica_id(node: &Node, tablet: TabletId) -> Result<Option<ReplicaId>, StorageError> {
    match node.replica(tablet) {
        Some(replica) => Ok(Some(replica.id)),
        None => Ok(node.log.state(tablet)?.map(|it| ReplicaId::new(node.id(), it.generation))),
    }
}

fn destroy(node: &Node, tablet: TabletId, through: u32) -> Result<(), StorageError> {
    let barred = node.log.destroyed_through(tablet);
    if replica_id(node, tablet)?.is_none_or(|id| id.generation() > through) {
        return match Some(through) > barred {
            true => write(node, tablet, LogWrite::Bar { through }),
            false => Ok(()),
        };
    }
    let replica = node.open_replicas.write().remove(&tablet);
    let folders = match replica {
        Some(replica) => replica.stop(),
        None => {
            Vec::from_iter(node.log.state(tablet)?.map(|it| node.forest.folder(tablet, it.tree)))
        }
    };
    node.reads.journal.note(tablet);
    write(node, tablet, LogWrite::Destroy { through })?;
    folders.iter().for_each(|folder| folder.discard());
    node.routes.forget(tablet);
    Ok(())
}

fn write(node: &Node, tablet: TabletId, write: LogWrite) -> Result<(), StorageError> {
    let (synced, is_synced) = oneshot::channel();
    node.writer.write(tablet, write, move || _ = synced.send(()));
    Ok(is_synced.blocking_recv().map_err(io::Error::other)?)
}
