//! Failures, sorted by what the caller must do next.

use cluster_config::NodeId;

/// Happened on this machine only. Skipping the work would fork the replica, so at apply it stops
/// the node, unless it is [`Self::Damaged`].
#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("tablet storage failed: {0}")]
    Tree(#[from] lsm_tree::Error),
    /// Ask another replica. This one serves nothing more until it is rebuilt.
    #[error("this node's replica is damaged: {0}")]
    Damaged(String),
    #[error("the Raft log failed: {0}")]
    Log(raft_engine::Error),
    #[error(
        "its Raft log is damaged ({0}), so it may have forgotten writes that it acknowledged. \
         Remove this node from the cluster and add a new one with an empty folder, or, if no \
         other node has the data, restore the whole folder from a backup"
    )]
    LogDamaged(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it has tablets but no Raft log: put its `log` folder back")]
    LogMissing,
    /// Bytes that this version cannot make sense of.
    #[error("undecodable {0}")]
    Undecodable(String),
}

impl From<raft_engine::Error> for StorageError {
    fn from(error: raft_engine::Error) -> Self {
        use raft_engine::Error::{Codec, Corruption, EntryCompacted, EntryNotFound};
        match error {
            Corruption(_) | Codec(_) | EntryCompacted | EntryNotFound => {
                Self::LogDamaged(error.to_string())
            }
            _ => Self::Log(error),
        }
    }
}

impl From<protobuf::ProtobufError> for StorageError {
    fn from(error: protobuf::ProtobufError) -> Self {
        Self::Undecodable(format!("message: {error}"))
    }
}

/// Stops the node, for a failure that would otherwise fork a replica or lose a write.
pub(crate) fn fatal(doing: impl std::fmt::Display, error: StorageError) -> ! {
    panic!("cannot go on after a failure while {doing}: {error}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// No attempt reached a log, so the write certainly had no effect.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// An attempt may have reached a log. The write may have been applied, or may yet be.
    #[error("no majority confirmed the write in time, so it may or may not take effect")]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("no leader could be reached: a majority of the tablet's nodes must be up")]
    NoLeader,
    #[error("the tenant's memstore or the tablet's queue is full")]
    Overloaded,
    #[error("a majority of nodes has not confirmed the leader's clock")]
    NoClock,
    /// Comes at once, since the hosts may be outdated. Look them up anew, and ask again.
    #[error("no node that should hold the tablet is both reachable and has it")]
    NoSuchTablet,
    #[error("the write is larger than one log entry may be")]
    TooLarge,
    #[error("node {0} is nearly out of disk: delete data, or add disk or nodes")]
    DiskFull(NodeId),
    #[error(
        "the leader's replica is damaged, and no sound one could take over: see the node's log"
    )]
    Damaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// Ask a node that has a replica.
    #[error("this node holds no replica of the tablet")]
    NotHere,
    /// Ask another replica, or ask again.
    #[error("this node's replica is still catching up, or is being rebuilt")]
    Lagging,
    #[error("no majority of the tablet's nodes answered in time")]
    NoQuorum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The node never saw the request.
    #[error("the node is not connected")]
    NotSent,
    /// The node may have acted on the request.
    #[error("the node did not answer")]
    Unanswered,
}
