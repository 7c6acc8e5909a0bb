//! What a replica's mailbox takes.

use std::sync::Arc;

use actix::Message;
use cluster_config::ReplicaId;
use raft::eraftpb::Message as RaftMessage;
use tokio::sync::oneshot;

use crate::replica::applier::Results;
use crate::replica::consensus::Round;
use crate::replica::{Applier, Laggards, Proposal, Responder};
use crate::storage::Tree;

#[derive(Message)]
#[rtype("()")]
pub enum Input {
    Tick,
    Raft(Box<RaftMessage>),
    Propose(Proposal, Responder),
    Synced(Round),
    /// The applier is back from another thread.
    Applied(Box<Applier>, Results),
    Errand(Errand),
    Flushed(u64),
    CutLog(Laggards, oneshot::Sender<()>),
    /// A snapshot's message, and an applier on the tree that it was received into.
    SnapshotReceived(Box<RaftMessage>, Box<Applier>),
    SnapshotSent {
        to: ReplicaId,
        delivered: bool,
    },
    Stop(oneshot::Sender<()>),
}

/// Work that needs the applier, and so waits while that is on another thread.
pub enum Errand {
    Seal(oneshot::Sender<(Arc<Tree>, u64)>),
    Republish(oneshot::Sender<()>),
    SendSnapshot(Box<RaftMessage>),
    Install(Box<Applier>),
}
