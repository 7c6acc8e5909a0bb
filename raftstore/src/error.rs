//! Failures, sorted by what the caller must do next.

/// Happened on this machine only. Skipping the work would fork the replica, so at apply it stops
/// the node.
#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("tablet storage failed: {0}")]
    Tree(#[from] lsm_tree::Error),
    #[error("the Raft log failed: {0}")]
    Log(#[from] raft_engine::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Bytes that this version cannot make sense of.
    #[error("undecodable {0}")]
    Undecodable(String),
}

impl From<protobuf::ProtobufError> for StorageError {
    fn from(error: protobuf::ProtobufError) -> Self {
        Self::Undecodable(format!("message: {error}"))
    }
}
