//! Keeps every replica's freshness renewed, at no cost for one whose group is idle.
//!
//! So a node that is cut off can serve bounded reads for nearly their whole bound, even of a tablet
//! that nobody was reading.
//!
//! A round leaves a tablet with a read index and the witnesses whose answers prove it. If each of
//! them later says that its answer has not changed, that is as good as a new round. So this task
//! only asks each witness for its [journal](super::journal), and has a round for the tablets in it.
//! It does one after the other, so the change of an answer is never read before the answer is.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use cluster_config::{NodeId, TabletId};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::time::{Instant, MissedTickBehavior, timeout};

use super::ROUND_TIMEOUT;
use super::freshness::Vouched;
use super::round::{Finding, ask, round};
use crate::node::Node;
use crate::proto::peer::{Bookmark, Probe, ProbeReply};
use crate::replica::Input;

const REFRESH_INTERVAL: Duration = Duration::from_millis(500);

/// A node whose journal has been read without a gap.
struct Witness {
    bookmark: Bookmark,
    vouched: Arc<Vouched>,
    /// Those whose proofs may rest on it.
    tablets: BTreeSet<TabletId>,
}

#[derive(Default)]
struct Refresher {
    witnesses: BTreeMap<NodeId, Witness>,
    /// The nodes whose journals are read next, since they have answered a round.
    newcomers: BTreeSet<NodeId>,
    unproven: BTreeSet<TabletId>,
}

pub async fn keep_fresh(node: Arc<Node>) {
    let (mut refresher, mut timer) =
        (Refresher::default(), tokio::time::interval(REFRESH_INTERVAL));
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        timer.tick().await;
        refresher.unproven.append(&mut node.reads.opened.lock());
        refresher.read_journals(&node).await;
        refresher.prove(&node).await;
    }
}

impl Refresher {
    async fn read_journals(&mut self, node: &Node) {
        let asked = Instant::now();
        let known = self.witnesses.iter().map(|(&id, witness)| (id, witness.bookmark.clone()));
        let new =
            std::mem::take(&mut self.newcomers).into_iter().map(|id| (id, Bookmark::default()));
        let reading = known.chain(new).map(|(id, bookmark)| {
            let probe = Probe { changes_since: Some(bookmark).into(), ..Default::default() };
            let reply = timeout(ROUND_TIMEOUT, ask(node, id, &probe));
            async move { (id, reply.await.ok().flatten()) }
        });
        let mut replies: FuturesUnordered<_> = reading.collect();
        while let Some((id, reply)) = replies.next().await {
            self.hear(node, id, asked, reply);
        }
    }

    fn hear(&mut self, node: &Node, id: NodeId, asked: Instant, reply: Option<ProbeReply>) {
        match (self.witnesses.get_mut(&id), reply) {
            (Some(witness), Some(mut reply)) if reply.knows_changes => {
                for tablet in reply.changed.iter().copied().map(TabletId) {
                    if witness.tablets.remove(&tablet)
                        && let Some(replica) = node.replica(tablet)
                    {
                        replica.freshness.lock().end_standing(replica.applied());
                        self.unproven.insert(tablet);
                    }
                }
                witness.bookmark = reply.take_bookmark();
                *witness.vouched.lock() = asked;
            }
            // The proofs that rest on it stay as old as its last word.
            (_, reply) => {
                self.unproven
                    .extend(self.witnesses.remove(&id).into_iter().flat_map(|it| it.tablets));
                if let Some(mut reply) = reply {
                    let (bookmark, vouched) = (reply.take_bookmark(), Arc::new(asked.into()));
                    self.witnesses
                        .insert(id, Witness { bookmark, vouched, tablets: BTreeSet::new() });
                }
            }
        }
    }

    async fn prove(&mut self, node: &Node) {
        let unproven = std::mem::take(&mut self.unproven).into_iter();
        let replicas: Vec<_> = unproven.filter_map(|tablet| node.replica(tablet)).collect();
        let mut unanswered: BTreeMap<_, _> = replicas.iter().map(|it| (it.tablet, it)).collect();
        let asked = replicas.iter().map(|replica| (replica.clone(), ()));
        let proving = round(node, asked, true, |replica, (), finding| {
            let Finding::Index(index, ids) = finding else { return };
            unanswered.remove(&replica.tablet);
            match self.enlist(replica.tablet, ids) {
                Some(witnesses) => replica.freshness.lock().stand(index, witnesses),
                None => _ = self.unproven.insert(replica.tablet),
            }
        });
        timeout(ROUND_TIMEOUT, proving).await.ok();
        for (tablet, replica) in unanswered {
            self.unproven.insert(tablet);
            // It may be asleep under a leader that is no more.
            replica.send(Input::Rouse);
        }
    }

    /// `None` if the journal of one of them was not being read when it answered.
    fn enlist(&mut self, tablet: TabletId, ids: &[NodeId]) -> Option<Vec<Arc<Vouched>>> {
        self.newcomers.extend(ids.iter().filter(|id| !self.witnesses.contains_key(id)));
        let enlist = |id| {
            let witness = self.witnesses.get_mut(id)?;
            witness.tablets.insert(tablet);
            Some(witness.vouched.clone())
        };
        ids.iter().map(enlist).collect()
    }
}
