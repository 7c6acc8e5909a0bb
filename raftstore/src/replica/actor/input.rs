//! What a replica's mailbox takes.

use std::sync::Arc;

use actix::Message;
use cluster_config::{NodeId, ReplicaId};
use raft::eraftpb::Message as RaftMessage;
use tokio::sync::oneshot;

use crate::replica::applier::Results;
use crate::replica::consensus::Round;
use crate::replica::{Applier, Checkpoint, Laggards, Proposal, Responder};
use crate::storage::{Folder, Tree};
use crate::vigil::News;
use crate::{StorageError, Wanted};

#[derive(Message)]
#[rtype("()")]
pub enum Input {
    Tick,
    Raft(Box<RaftMessage>),
    Propose(Proposal, Responder),
    Synced(Round),
    /// The applier is back from another thread.
    Applied(Box<Applier>, Result<Results, StorageError>),
    Errand(Errand),
    Flushed {
        tree: u64,
        index: u64,
    },
    CutLog(Laggards, oneshot::Sender<()>),
    /// A snapshot's message, an applier on the tree that it was received into, and whom to tell
    /// once that is installed.
    SnapshotReceived(Box<RaftMessage>, Box<Applier>, oneshot::Sender<()>),
    SnapshotSent {
        to: ReplicaId,
        delivered: bool,
    },
    Steer(Wanted),
    News(NodeId, News),
    /// Something seems amiss with the group or the tree, so the replica must not sleep on.
    Rouse,
    /// Somebody may be waiting for entries that were put off.
    Reader,
    IsHandingOver(oneshot::Sender<bool>),
    Stop(oneshot::Sender<Vec<Arc<Folder>>>),
}

/// Work that needs the applier, and so waits while that is on another thread. It is dropped if the
/// replica has no tree.
pub enum Errand {
    Seal(oneshot::Sender<(Arc<Tree>, u64)>),
    Republish(oneshot::Sender<()>),
    Checkpoint(ReplicaId, oneshot::Sender<(RaftMessage, Checkpoint)>),
}
