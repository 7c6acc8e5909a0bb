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
use crate::storage::Lane;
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

/// One replica's latest checksums. They are computed one at a time, so however fast audits come,
/// they hold one place in the lane's queue and pin only a few views.
#[derive(Default)]
pub struct Checksums(Mutex<Latest>);

#[derive(Default)]
struct Latest {
    by_index: BTreeMap<u64, Sum>,
    has_job: bool,
}

enum Sum {
    Pending(View),
    Done(u32),
}

impl Checksums {
    pub fn begin(self: &Arc<Self>, lane: &Lane, view: View) {
        let mut latest = self.0.lock();
        latest.by_index.insert(view.at().index, Sum::Pending(view));
        if latest.by_index.len() > RESULTS_KEPT {
            latest.by_index.pop_first();
        }
        if !std::mem::replace(&mut latest.has_job, true) {
            self.queue_job(lane);
        }
    }

    /// Each checksum goes to the back of the queue, so that compactions get their turns.
    fn queue_job(self: &Arc<Self>, lane: &Lane) {
        let (checksums, same_lane) = (self.clone(), lane.clone());
        lane.spawn(move || {
            if let Some(view) = checksums.next_or_end_job() {
                checksums.compute(&view);
                checksums.queue_job(&same_lane);
            }
        });
    }

    fn next_or_end_job(&self) -> Option<View> {
        let mut latest = self.0.lock();
        let next = latest.by_index.values().find_map(|sum| match sum {
            Sum::Pending(view) => Some(view.clone()),
            Sum::Done(_) => None,
        });
        latest.has_job = next.is_some();
        next
    }

    fn compute(&self, view: &View) {
        let (index, computed) = (view.at().index, checksum(view));
        let by_index = &mut self.0.lock().by_index;
        match computed {
            Ok(sum) => _ = by_index.entry(index).and_modify(|it| *it = Sum::Done(sum)),
            Err(StorageError::Damaged(_)) => _ = by_index.remove(&index),
            Err(error) => fatal("auditing a replica", error),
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
    let (state, checksum) = match replica.checksums.0.lock().by_index.get(&question.index) {
        Some(&Sum::Done(checksum)) => (AuditState::DONE, checksum),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Position;
    use crate::storage::Forest;

    #[tokio::test]
    async fn audits_that_come_faster_than_they_are_done_do_not_pile_up() {
        let dir = tempfile::tempdir().unwrap();
        let forest = Forest::open(dir.path().into(), 1 << 20, &[]).unwrap();
        let tree = forest.open_tree(forest.folder(TabletId(7), 0), Arc::default()).unwrap();
        let (tree, checksums) = (Arc::new(tree), Arc::<Checksums>::default());

        let (busy, until_free) = crossbeam_channel::bounded::<()>(0);
        for until_free in [until_free.clone(), until_free] {
            forest.compactions.spawn(move || _ = until_free.recv());
        }
        for index in 1..=100 {
            let at = Position { index, ..Position::default() };
            checksums.begin(&forest.compactions, View::new(&tree, at, Arc::new(())));
        }
        assert_eq!(Arc::strong_count(&tree) - 1, RESULTS_KEPT, "each view pins the tree");
        assert_eq!(Arc::strong_count(&checksums) - 1, 1, "each job holds the checksums");

        drop(busy);
        while Arc::strong_count(&checksums) > 1 {
            forest.compactions.run(|| ()).await;
        }
        assert_eq!(Arc::strong_count(&tree), 1);
        assert!(matches!(checksums.0.lock().by_index[&100], Sum::Done(_)));
    }
}
