//! A group's members as its log stores them, and as raft-rs is told of them.

use bytes::Bytes;
use cluster_config::ReplicaId;
use protobuf::Message;
use raft::eraftpb::{ConfChangeSingle, ConfChangeType, ConfChangeV2, ConfState, Entry, EntryType};

use crate::Members;
use crate::error::fatal;
use crate::proto;
use crate::proto::stored::{self, EntryHeader};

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
        proto::to_vec(&self.to_stored()).into()
    }
}

impl Members {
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
}
