//! Compares a tablet's replicas at one log index, while writes go on.
//!
//! An audit is an empty write with a mark on it. Each replica that applies it checksums its keys
//! as of that entry, in the background, and keeps the result for the auditor to collect.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cluster_config::{NodeId, ReplicaId, TabletId};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout, timeout_at};

use crate::checksum::Checksum;
use crate::error::fatal;
use crate::net::Kind;
use crate::node::Node;
use crate::proto::peer::{AuditQuestion, AuditReply, AuditState};
use crate::replica::Mark;
use crate::{
    Command, Deadline, Direction, KeyRange, Source, StorageError, View, WriteError, write,
};

const RESULTS_KEPT: usize = 16;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const ANSWER_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Audit {
    pub index: u64,
    /// Of each voter, and of each learner that was asked. `None` if it gave none in time.
    pub checksums: Vec<(NodeId, Option<u32>)>,
}

/// One replica's latest checksums, by index. `None` while one is being computed.
#[derive(Default)]
pub struct Checksums(Mutex<BTreeMap<u64, Option<u32>>>);

impl Checksums {
    pub fn begin(self: &Arc<Self>, node: &Node, view: View) {
        let (checksums, index) = (self.clone(), view.at().index);
        self.set(index, None);
        node.forest.compactions.spawn(move || match checksum(&view) {
            Ok(sum) => checksums.set(index, Some(sum)),
            Err(StorageError::Damaged(_)) => _ = checksums.0.lock().remove(&index),
            Err(error) => fatal("auditing a replica", error),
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

/// Asks the members that are among `hosts`, and any other voter that is reachable.
pub async fn audit(
    node: &Node,
    tablet: TabletId,
    hosts: &[NodeId],
    deadline: Deadline,
) -> Result<Audit, WriteError> {
    loop {
        let empty = Command::control(Bytes::new());
        let (leader, applied) =
            write::write(node, tablet, hosts, empty, Mark::Audit, deadline).await?;
        let index = applied.at.index;
        let question = AuditQuestion { tablet: tablet.0, index, ..Default::default() };
        let mut inquiry = Inquiry { node, question, leader, checksums: BTreeMap::new() };
        if timeout_at(deadline, inquiry.collect(hosts)).await.unwrap_or(true) {
            let is_begun = !inquiry.checksums.is_empty();
            let audit = Audit { index, checksums: inquiry.checksums.into_iter().collect() };
            return is_begun.then_some(audit).ok_or(WriteError::Unknown);
        }
    }
}

struct Inquiry<'a> {
    node: &'a Node,
    question: AuditQuestion,
    leader: NodeId,
    checksums: BTreeMap<NodeId, Option<u32>>,
}

impl Inquiry<'_> {
    /// False if the audit must be repeated: a member has missed it, or the members have changed.
    async fn collect(&mut self, hosts: &[NodeId]) -> bool {
        let AuditReply { configuration, voters, learners, .. } = self.ask(self.leader).await;
        let learners = learners.into_iter().map(NodeId).filter(|it| hosts.contains(it));
        let members = voters.into_iter().map(NodeId).chain(learners);
        self.checksums = members.map(|member| (member, None)).collect();
        let mut pending = Vec::from_iter(self.checksums.keys().copied());
        pending.retain(|it| hosts.contains(it) || self.node.is_reachable(*it));
        while !pending.is_empty() {
            let asked = iter::once(&self.leader).chain(&pending);
            let replies = join_all(asked.map(async |&host| (host, self.ask(host).await))).await;
            for (host, reply) in replies {
                if reply.state == AuditState::MISSED || reply.configuration > configuration {
                    return false;
                }
                if let (AuditState::DONE, Some(sum)) = (reply.state, self.checksums.get_mut(&host))
                {
                    *sum = Some(reply.checksum);
                    pending.retain(|&it| it != host);
                }
            }
            if !pending.is_empty() {
                sleep(POLL_INTERVAL).await;
            }
        }
        !self.checksums.is_empty()
    }

    /// A node that is slow to answer counts as one whose checksum is pending.
    async fn ask(&self, host: NodeId) -> AuditReply {
        match self.node.link(host).and_then(|link| link.request(Kind::Audit, &self.question)) {
            Ok(mut request) => {
                let reply = timeout(ANSWER_PATIENCE, request.reply()).await;
                reply.ok().and_then(Result::ok).unwrap_or_default()
            }
            Err(_) if host == self.node.id() => answer(self.node, &self.question),
            Err(_) => AuditReply::default(),
        }
    }
}

pub fn answer(node: &Node, question: &AuditQuestion) -> AuditReply {
    let Some(replica) = node.replica(TabletId(question.tablet)) else {
        return AuditReply::default();
    };
    let has_applied = replica.view().is_some_and(|view| view.at().index >= question.index);
    let (state, checksum) = match replica.checksums.0.lock().get(&question.index) {
        Some(&Some(checksum)) => (AuditState::DONE, checksum),
        None if has_applied => (AuditState::MISSED, 0),
        _ => (AuditState::PENDING, 0),
    };
    let configuration = replica.status().configuration;
    let nodes = |ids: &[ReplicaId]| ids.iter().map(|id| id.node().0).collect();
    AuditReply {
        state,
        checksum,
        configuration: configuration.index,
        voters: nodes(&configuration.members.voters),
        learners: nodes(&configuration.members.learners),
        ..Default::default()
    }
}
