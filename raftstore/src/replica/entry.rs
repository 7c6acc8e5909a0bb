//! Entries on their way into the log, and out of it again: writes, and changes of members.

use bytes::Bytes;
use cluster_config::{NodeId, Timestamp};
use protobuf::Message;
use raft::eraftpb::{Entry, EntryType};

use crate::log::Configuration;
use crate::proto::stored::EntryHeader;
use crate::{Command, Members, StorageError, proto};

const ENTRY_VERSION: u32 = 1;

/// Names a write, however often it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WriteId {
    pub node: NodeId,
    pub boot: u64,
    pub sequence: u64,
}

/// What the store itself does at an entry, beside applying its command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    None,
    Audit,
}

#[derive(Clone)]
pub struct Proposal {
    pub id: WriteId,
    /// Its node has finished with this tablet's writes of any lower sequence.
    pub settled_below: u64,
    pub command: Command,
    pub mark: Mark,
}

impl Proposal {
    pub fn into_entry(self, stamp: Timestamp) -> Entry {
        let header = EntryHeader {
            version: ENTRY_VERSION,
            stamp: stamp.0,
            node: self.id.node.0,
            boot: self.id.boot,
            sequence: self.id.sequence,
            settled_below: self.settled_below,
            slow: self.command.slow,
            audit: self.mark == Mark::Audit,
            ..Default::default()
        };
        let context = proto::to_vec(&header).into();
        Entry { context, data: self.command.bytes, ..Default::default() }
    }
}

impl Members {
    /// The entry that makes these the members. They differ from those `before` in one at most.
    pub(crate) fn into_entry(self, epoch: u32, before: &Self) -> Entry {
        let data = proto::to_vec(&self.change_from(before)).into();
        let configuration = Some(Configuration { index: 0, epoch, members: self }.to_stored());
        let header = EntryHeader {
            version: ENTRY_VERSION,
            configuration: configuration.into(),
            ..Default::default()
        };
        let (entry_type, context) = (EntryType::EntryConfChangeV2, proto::to_vec(&header).into());
        Entry { entry_type, data, context, ..Default::default() }
    }
}

pub struct Committed {
    pub index: u64,
    /// `None` for the entry with which a leader opens its term, and for a change of members.
    pub write: Option<LoggedWrite>,
}

pub struct LoggedWrite {
    pub id: WriteId,
    pub settled_below: u64,
    pub stamp: Timestamp,
    pub slow: bool,
    pub audit: bool,
    pub command: Bytes,
}

impl Committed {
    pub fn decode(entry: Entry) -> Result<Self, StorageError> {
        let (index, header) = (entry.index, EntryHeader::parse_from_bytes(&entry.context)?);
        if entry.entry_type == EntryType::EntryConfChange || header.version > ENTRY_VERSION {
            let what = format!("log entry {index}: a newer Ebb wrote it, so upgrade this node");
            return Err(StorageError::Undecodable(what));
        }
        let is_write = entry.entry_type == EntryType::EntryNormal && !entry.context.is_empty();
        let write = is_write.then_some(LoggedWrite {
            id: WriteId { node: NodeId(header.node), boot: header.boot, sequence: header.sequence },
            settled_below: header.settled_below,
            stamp: Timestamp(header.stamp),
            slow: header.slow,
            audit: header.audit,
            command: entry.data,
        });
        Ok(Self { index, write })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_header_keeps_its_bytes() {
        let id = WriteId { node: NodeId(2), boot: 3, sequence: 5 };
        let command = Command { slow: true, ..Command::control("x".into()) };
        let entry =
            Proposal { id, settled_below: 4, command, mark: Mark::None }.into_entry(Timestamp(9));
        assert_eq!(entry.context[..], [8, 1, 16, 9, 24, 2, 32, 3, 40, 5, 48, 4, 56, 1]);
        let write = Committed::decode(entry).unwrap().write.unwrap();
        assert_eq!((write.id, write.settled_below, write.stamp), (id, 4, Timestamp(9)));
    }

    #[test]
    fn an_entry_of_a_newer_version_is_not_guessed_at() {
        let entry = Entry { context: vec![8, 2].into(), ..Default::default() };
        assert!(Committed::decode(entry).err().unwrap().to_string().contains("upgrade"));
    }
}
