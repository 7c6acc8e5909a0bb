//! Who belongs to a group, where the layer above wants it to be, and how far it has come.

use std::fmt;

use cluster_config::{NodeId, ReplicaId};

/// No node has more than one of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members {
    pub voters: Vec<ReplicaId>,
    pub learners: Vec<ReplicaId>,
}

/// Where a group should be. An epoch names one set of members, and a later one replaces it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub epoch: u32,
    /// The first voter is the preferred leader. Their order may change within an epoch.
    pub members: Members,
}

/// How far a leader has brought its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Of the last change that was committed.
    pub epoch: u32,
    pub members: Members,
    /// These are the members that `epoch` wants, and no leader will go back to an earlier epoch.
    /// Any other replica of that epoch or before may be destroyed.
    pub is_settled: bool,
    /// `None` if nothing is under way.
    pub stage: Option<Stage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// For a node that is down, or that has yet to open its replica.
    Waiting(NodeId),
    Copying {
        to: NodeId,
        bytes_sent: u64,
    },
    CatchingUp(NodeId),
    Removing(NodeId),
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Waiting(node) => write!(f, "waiting for node {node}"),
            Self::Copying { to, bytes_sent } => {
                let mib = bytes_sent as f64 / f64::from(1 << 20);
                write!(f, "copying to node {to}, {mib:.1} MiB sent")
            }
            Self::CatchingUp(node) => write!(f, "node {node} is catching up"),
            Self::Removing(node) => write!(f, "removing from node {node}"),
        }
    }
}

impl Members {
    pub fn all(&self) -> impl Iterator<Item = ReplicaId> {
        self.voters.iter().chain(&self.learners).copied()
    }

    pub fn contains(&self, id: ReplicaId) -> bool {
        self.all().any(|member| member == id)
    }

    pub(crate) fn is_on(&self, node: NodeId) -> bool {
        self.all().any(|member| member.node() == node)
    }
}
