//! Compares a tablet's replicas at one log index, while writes go on.
//!
//! An audit is an empty write with a mark on it. Each replica that applies it checksums its keys
//! as of that entry, in the background, and keeps the result for the auditor to collect.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cluster_config::{NodeId, TabletId};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout_at};

use crate::error::fatal;
use crate::net::Kind;
use crate::node::Node;
use crate::proto::peer::{AuditQuestion, AuditReply, AuditState};
use crate::replica::Mark;
use crate::{
    Command, Deadline, Direction, KeyRange, Priority, Source, StorageError, View, WriteError, write,
};

const RESULTS_KEPT: usize = 16;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Audit {
    pub index: u64,
    /// `None` for a node that gave no checksum in time.
    pub checksums: Vec<(NodeId, Option<u32>)>,
}

/// One replica's latest checksums, by index. `None` while one is being computed.
#[derive(Default)]
pub struct Checksums(Mutex<BTreeMap<u64, Option<u32>>>);

impl Checksums {
    pub fn begin(self: &Arc<Self>, node: &Node, view: View) {
        let (checksums, index) = (self.clone(), view.at().index);
        self.set(index, None);
        node.forest.compactions.spawn(move || {
            let sum = checksum(&view).unwrap_or_else(|error| fatal("auditing a replica", error));
            checksums.set(index, Some(sum));
        });
    }

    fn set(&self, index: u64, checksum: Option<u32>) {
        let mut results = self.0.lock();
        results.insert(index, checksum);
        if results.len() > RESULTS_KEPT {
            results.pop_first();
        }
    }
}

/// A CRC-32 of a sequence of byte strings, with their lengths.
#[derive(Default)]
pub struct Checksum(crc32fast::Hasher);

impl Checksum {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(&(bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
    }

    pub fn so_far(&self) -> u32 {
        self.0.clone().finalize()
    }
}

fn checksum(view: &View) -> Result<u32, StorageError> {
    let mut checksum = Checksum::default();
    checksum.add(&view.at().stamp.0.to_le_bytes());
    for pair in view.range(&KeyRange::default(), Direction::Forward) {
        let (key, value) = pair?;
        checksum.add(&key);
        checksum.add(&value);
    }
    Ok(checksum.so_far())
}

pub async fn audit(
    node: &Node,
    tablet: TabletId,
    hosts: &[NodeId],
    deadline: Deadline,
) -> Result<Audit, WriteError> {
    loop {
        let empty = Command { bytes: Bytes::new(), slow: false, priority: Priority::Control };
        let marked = write::write(node, tablet, hosts, empty, Mark::Audit, deadline);
        let index = marked.await?.at.index;
        let question = AuditQuestion { tablet: tablet.0, index, ..Default::default() };
        let asked = hosts.iter().map(|&host| timeout_at(deadline, collect(node, host, &question)));
        let replies: Vec<_> = join_all(asked).await.into_iter().map(Result::ok).collect();
        let is_missed = replies.iter().flatten().any(|reply| reply.state == AuditState::MISSED);
        if !is_missed || Deadline::now() >= deadline {
            let checksum =
                |reply: AuditReply| (reply.state == AuditState::DONE).then_some(reply.checksum);
            let checksums = replies.into_iter().map(|reply| reply.and_then(checksum));
            return Ok(Audit { index, checksums: hosts.iter().copied().zip(checksums).collect() });
        }
    }
}

async fn collect(node: &Node, host: NodeId, question: &AuditQuestion) -> AuditReply {
    loop {
        let reply = match node.link(host).and_then(|link| link.request(Kind::Audit, question)) {
            Ok(mut request) => request.reply().await.unwrap_or_default(),
            Err(_) if host == node.id() => answer(node, question),
            Err(_) => AuditReply::default(),
        };
        if reply.state != AuditState::PENDING {
            return reply;
        }
        sleep(POLL_INTERVAL).await;
    }
}

pub fn answer(node: &Node, question: &AuditQuestion) -> AuditReply {
    let replica = node.replica(TabletId(question.tablet));
    let Some(replica) = replica.filter(|replica| replica.view().at().index >= question.index)
    else {
        return AuditReply::default();
    };
    let (state, checksum) = match replica.checksums.0.lock().get(&question.index) {
        Some(&Some(checksum)) => (AuditState::DONE, checksum),
        Some(None) => (AuditState::PENDING, 0),
        None => (AuditState::MISSED, 0),
    };
    AuditReply { state, checksum, ..Default::default() }
}
