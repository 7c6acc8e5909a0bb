//! Watches the nodes on behalf of all groups, so that those can sleep.
//!
//! Replicas judge nodes by the table here, and each change of it is told to the replicas that have
//! a member on that node. So a replica that slept on what the table said is always woken when that
//! stops being true.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cluster_config::{NodeId, ReplicaId};
use parking_lot::RwLock;

use crate::PeerStatus;
use crate::node::Node;
use crate::replica::{Fitness, Input};

const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// About as long as a follower that is awake would wait for its leader. It is counted in looks, so
/// that a node which stalls does not take that for its peers' silence, and wake every group.
const SILENT_LOOKS_MAX: u64 = 10;
/// A node that has just come back is busy, and may go again.
const PROVEN_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Sighting {
    boot: u64,
    since: Instant,
    fitness: Fitness,
    disk_is_low: bool,
    stretch: u32,
}

impl Sighting {
    fn of(status: PeerStatus, before: Option<&Self>, now: Instant) -> Self {
        let PeerStatus { boot, draining, disk_is_low, lacks_time, stretch } = status;
        let since = before.filter(|before| before.boot == boot).map_or(now, |before| before.since);
        let fitness = match (draining || lacks_time, now - since >= PROVEN_AFTER) {
            (true, _) => Fitness::Unfit,
            (false, false) => Fitness::Fit,
            (false, true) => Fitness::Proven,
        };
        Self { boot, since, fitness, disk_is_low, stretch }
    }
}

/// What has happened to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// It has fallen silent, or has restarted.
    Lost,
    Changed,
}

#[derive(Default)]
pub struct Vigil {
    nodes: RwLock<BTreeMap<NodeId, Sighting>>,
    /// Spares writes the lock.
    any_disk_is_low: AtomicBool,
}

impl Vigil {
    /// `None` for a node that is not heard.
    pub fn fitness(&self, node: NodeId) -> Option<Fitness> {
        self.nodes.read().get(&node).map(|it| it.fitness)
    }

    /// How many ticks here count as one, when a replica waits for its leader on `node`.
    pub fn stretch(&self, node: NodeId) -> u32 {
        self.nodes.read().get(&node).map_or(1, |it| it.stretch)
    }

    pub fn low_disk_among(&self, replicas: &[ReplicaId]) -> Option<NodeId> {
        let nodes = self.any_disk_is_low.load(Relaxed).then(|| self.nodes.read())?;
        let mut hosts = replicas.iter().map(|id| id.node());
        hosts.find(|host| nodes.get(host).is_some_and(|it| it.disk_is_low))
    }

    /// Brings the table up to date, and tells the replicas what has changed.
    pub fn look(&self, node: &Node) {
        let (mut nodes, now) = (self.nodes.write(), Instant::now());
        let own = (node.id(), node.status());
        let peers = node
            .links()
            .into_iter()
            .filter_map(|link| Some((link.peer, link.look(SILENT_LOOKS_MAX)?)));
        let sight = |(id, status)| (id, Sighting::of(status, nodes.get(&id), now));
        let seen: BTreeMap<_, _> = peers.chain([own]).map(sight).collect();
        let news = news_between(&nodes, &seen);
        self.any_disk_is_low.store(seen.values().any(|it| it.disk_is_low), Relaxed);
        *nodes = seen;
        drop(nodes);

        if !news.is_empty() {
            for replica in node.replicas() {
                let configuration = replica.status().configuration;
                let concerning = news.iter().filter(|&(&id, _)| configuration.members.is_on(id));
                concerning.for_each(|(&id, &news)| replica.send(Input::News(id, news)));
            }
        }
    }
}

fn news_between(
    before: &BTreeMap<NodeId, Sighting>,
    after: &BTreeMap<NodeId, Sighting>,
) -> BTreeMap<NodeId, News> {
    let news = |id: &NodeId| match (before.get(id), after.get(id)) {
        (Some(before), after) if after.is_none_or(|it| it.boot != before.boot) => Some(News::Lost),
        (before, after) => {
            (before.map(|it| it.fitness) != after.map(|it| it.fitness)).then_some(News::Changed)
        }
    };
    before.keys().chain(after.keys()).filter_map(|id| Some((*id, news(id)?))).collect()
}

pub async fn keep_vigil(node: Arc<Node>) {
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        node.vigil.look(&node);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_proves_itself_anew_after_a_restart_and_each_change_is_news_once() {
        let (start, node) = (Instant::now(), NodeId(2));
        let mut table = BTreeMap::new();
        let mut look = |second, boot: Option<u64>| {
            let status = boot.map(|boot| PeerStatus { boot, ..Default::default() });
            let now = start + Duration::from_secs(second);
            let seen = status.map(|status| Sighting::of(status, table.get(&node), now));
            let before =
                std::mem::replace(&mut table, seen.map(|it| (node, it)).into_iter().collect());
            (seen.map(|it| it.fitness), news_between(&before, &table).remove(&node))
        };
        assert_eq!(look(0, Some(1)), (Some(Fitness::Fit), Some(News::Changed)));
        assert_eq!(look(2, Some(1)), (Some(Fitness::Fit), None));
        assert_eq!(look(3, Some(1)), (Some(Fitness::Proven), Some(News::Changed)));
        assert_eq!(look(4, Some(2)), (Some(Fitness::Fit), Some(News::Lost)));
        assert_eq!(look(5, None), (None, Some(News::Lost)));
        assert_eq!(look(6, None), (None, None));
    }
}
