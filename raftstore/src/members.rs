//! Who belongs to a group: as the layer above wants it, and as the group's log has it.

use std::fmt;

use bytes::Bytes;
use cluster_config::{NodeId, ReplicaId};
use protobuf::Message;
use raft::eraftpb::{ConfChangeSingle, ConfChangeType, ConfChangeV2, ConfState, Entry, EntryType};

use crate::error::fatal;
use crate::proto::stored::{self, EntryHeader};
use crate::replica::ENTRY_VERSION;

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

    pub(crate) fn conf_state(&self) -> ConfState {
        ConfState::from((self.voters.iter().map(|id| id.0), self.learners.iter().map(|id| id.0)))
    }

    /// What raft-rs must be told to get here from members that differ in one at most. It would
    /// take an empty change for the end of a joint one, so "none" is to add a voter again.
    pub(crate) fn change_from(&self, before: &Self) -> ConfChangeV2 {
        let added = |now: &[ReplicaId], before: &[ReplicaId]| {
            now.iter().copied().find(|id| !before.contains(id))
        };
        let (change_type, id) = if let Some(id) = added(&self.learners, &before.learners) {
            (ConfChangeType::AddLearnerNode, id)
        } else if let Some(id) = before.all().find(|&id| !self.contains(id)) {
            (ConfChangeType::RemoveNode, id)
        } else {
            (ConfChangeType::AddNode, added(&self.voters, &before.voters).unwrap_or(self.voters[0]))
        };
        let change = ConfChangeSingle { change_type, node_id: id.0, ..Default::default() };
        ConfChangeV2 { changes: vec![change].into(), ..Default::default() }
    }

    /// The entry that makes these the members. They differ from those `before` in one at most.
    pub(crate) fn into_entry(self, epoch: u32, before: &Self) -> Entry {
        let data = to_bytes(&self.change_from(before));
        let configuration = Some(Configuration { index: 0, epoch, members: self }.to_stored());
        let header = EntryHeader {
            version: ENTRY_VERSION,
            configuration: configuration.into(),
            ..Default::default()
        };
        let (entry_type, context) = (EntryType::EntryConfChangeV2, to_bytes(&header));
        Entry { entry_type, data, context, ..Default::default() }
    }
}

/// A group's members from the entry `index` on. A blank replica's is the default, with none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Configuration {
    pub index: u64,
    pub epoch: u32,
    pub members: Members,
}

impl Configuration {
    pub fn in_entry(entry: &Entry) -> Option<Self> {
        if entry.entry_type != EntryType::EntryConfChangeV2 {
            return None;
        }
        let header = EntryHeader::parse_from_bytes(&entry.context)
            .unwrap_or_else(|error| fatal("reading a change of members", error.into()));
        Some(Self { index: entry.index, ..Self::from_stored(header.get_configuration()) })
    }

    pub fn from_stored(stored: &stored::Configuration) -> Self {
        let ids = |ids: &[u64]| ids.iter().copied().map(ReplicaId).collect();
        let members = Members { voters: ids(&stored.voters), learners: ids(&stored.learners) };
        Self { index: stored.index, epoch: stored.epoch, members }
    }

    pub fn to_stored(&self) -> stored::Configuration {
        let ConfState { voters, learners, .. } = self.members.conf_state();
        let Self { index, epoch, .. } = *self;
        stored::Configuration { index, epoch, voters, learners, ..Default::default() }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Self::from_stored(&Message::parse_from_bytes(bytes).ok()?))
    }

    pub fn to_bytes(&self) -> Bytes {
        to_bytes(&self.to_stored())
    }
}

fn to_bytes(message: &impl Message) -> Bytes {
    message.write_to_bytes().expect("writing to memory cannot fail").into()
}
