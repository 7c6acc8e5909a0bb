//! What a replica says of itself to the rest of its node, and to strong reads.

use std::sync::Arc;

use cluster_config::NodeId;

use super::Consensus;
use crate::log::Configuration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leader {
    pub node: NodeId,
    pub term: u64,
}

/// What the rest of the node may know without asking the actor.
#[derive(Clone, Debug, Default)]
pub struct Status {
    pub term: u64,
    pub leader: Option<Leader>,
    /// The commit index, if this replica leads and has committed in its term. Only then does it
    /// cover everything that earlier leaders committed.
    pub leader_commit: Option<u64>,
    pub configuration: Arc<Configuration>,
    pub log_bytes: u64,
    pub is_damaged: bool,
}

/// A replica's answer to a strong read's probe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Testimony {
    pub term: u64,
    pub leader_commit: Option<u64>,
    /// The index of its configuration.
    pub configuration: u64,
}

impl Status {
    pub fn testimony(&self) -> Testimony {
        let Self { term, leader_commit, .. } = *self;
        Testimony { term, leader_commit, configuration: self.configuration.index }
    }
}

impl Consensus {
    pub fn status(&self) -> Status {
        let raft = &self.raft.raft;
        let has_committed = self.leads() && raft.commit_to_current_term();
        Status {
            term: raft.term,
            leader: self.leader().map(|id| Leader { node: id.node(), term: raft.term }),
            leader_commit: has_committed.then_some(raft.raft_log.committed),
            configuration: self.configuration.clone(),
            log_bytes: self.raft.store().uncut_bytes(),
            is_damaged: self.is_damaged(),
        }
    }
}
