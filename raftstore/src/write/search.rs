//! Where to try a write next, and what to say if it is never applied.
//!
//! The caller's hosts may be those of before or after a move. A member that does not lead names the
//! one that does, which may be on none of them.

use std::collections::BTreeSet;

use cluster_config::NodeId;

use crate::replica::Outcome;
use crate::{Refusal, WriteError};

pub struct Search {
    /// Refused only if every attempt was.
    pub verdict: WriteError,
    hosts: Vec<NodeId>,
    /// How many of them have had their turn.
    turns: usize,
    /// Those whose last answer was that they have no replica.
    lacking: BTreeSet<NodeId>,
    follows_hint: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Now(NodeId),
    /// After a pause.
    Soon(NodeId),
    GiveUp,
}

impl Search {
    pub fn new(hosts: &[NodeId]) -> Self {
        let (verdict, hosts) = (Refusal::NoLeader.into(), hosts.to_vec());
        Self { verdict, hosts, turns: 0, lacking: BTreeSet::new(), follows_hint: false }
    }

    pub fn after(
        &mut self,
        asked: NodeId,
        outcome: &Outcome,
        is_reachable: impl Fn(NodeId) -> bool,
        everyone: impl FnOnce() -> Vec<NodeId>,
    ) -> Next {
        self.verdict = match *outcome {
            _ if self.verdict == WriteError::Unknown => WriteError::Unknown,
            Outcome::Refused(refusal) => refusal.into(),
            Outcome::Redirected(_) if self.verdict == Refusal::Damaged.into() => self.verdict,
            Outcome::Redirected(_) => Refusal::NoLeader.into(),
            Outcome::Applied(_) | Outcome::Lost => WriteError::Unknown,
        };
        let followed_hint = std::mem::take(&mut self.follows_hint);
        self.lacking.remove(&asked);
        if *outcome == Outcome::Refused(Refusal::NoSuchTablet) {
            self.lacking.insert(asked);
        } else if is_reachable(asked) {
            self.learn(asked);
        }
        match *outcome {
            // Two members may name each other, so a hint from a hinted node is only kept.
            Outcome::Redirected(leader) if is_reachable(leader) => {
                self.learn(leader);
                self.follows_hint = !followed_hint;
                if self.follows_hint {
                    return Next::Now(leader);
                }
            }
            Outcome::Refused(Refusal::DiskFull(_)) if self.verdict != WriteError::Unknown => {
                return Next::GiveUp;
            }
            Outcome::Refused(Refusal::Overloaded | Refusal::DiskFull(_)) => {
                return Next::Soon(asked);
            }
            _ => {}
        }
        let is_hopeless = |host: &NodeId| self.lacking.contains(host) || !is_reachable(*host);
        if self.hosts.iter().all(is_hopeless) && self.lacking.contains(&asked) {
            // Whether the tablet is gone, has moved or is yet to be opened, the caller can tell.
            // But it must not send the write under a new id once an attempt may have counted.
            if self.verdict != WriteError::Unknown {
                return Next::GiveUp;
            }
            everyone().into_iter().for_each(|node| self.learn(node));
        }
        Next::Soon(self.take_turn(asked, is_reachable))
    }

    fn learn(&mut self, host: NodeId) {
        if !self.hosts.contains(&host) {
            self.hosts.push(host);
        }
    }

    /// The next host that is reachable, since another may swallow the write without a word.
    fn take_turn(&mut self, asked: NodeId, is_reachable: impl Fn(NodeId) -> bool) -> NodeId {
        for _ in 0..self.hosts.len() {
            let host = self.hosts[self.turns % self.hosts.len()];
            self.turns += 1;
            if host != asked && is_reachable(host) {
                return host;
            }
        }
        asked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LACKS: Outcome = Outcome::Refused(Refusal::NoSuchTablet);

    /// The nodes that are asked, of 1 to 5, until one gives no answer because it applies the write.
    fn path(
        hosts: &[u32],
        dead: u32,
        mut answer: impl FnMut(u32) -> Option<Outcome>,
    ) -> Result<Vec<u32>, WriteError> {
        let mut search = Search::new(&Vec::from_iter(hosts.iter().copied().map(NodeId)));
        let mut path = vec![hosts[0]];
        while let Some(outcome) = answer(path[path.len() - 1]) {
            let (asked, everyone) =
                (NodeId(path[path.len() - 1]), || (1..=5).map(NodeId).collect());
            match search.after(asked, &outcome, |node| node.0 != dead, everyone) {
                Next::Now(next) | Next::Soon(next) if path.len() < 20 => path.push(next.0),
                _ => return Err(search.verdict),
            }
        }
        Ok(path)
    }

    #[test]
    fn a_hint_leads_beyond_the_hosts_even_if_most_of_them_lack_the_tablet() {
        let answers = [Some(LACKS), Some(LACKS), Some(Outcome::Redirected(NodeId(4))), None];
        assert_eq!(
            path(&[1, 2, 3], 0, |node| answers[node as usize - 1].clone()),
            Ok(vec![1, 2, 3, 4])
        );
    }

    #[test]
    fn members_that_name_each_other_or_a_dead_node_do_not_hide_the_leader() {
        let answer = |node: u32| (node < 3).then(|| Outcome::Redirected(NodeId(3 - node)));
        assert_eq!(path(&[1, 2, 3], 0, answer).unwrap().last(), Some(&3));
        let answer = |node: u32| (node < 3).then_some(Outcome::Redirected(NodeId(2)));
        assert_eq!(path(&[1, 2, 3], 2, answer), Ok(vec![1, 3]));
    }

    #[test]
    fn a_tablet_that_no_live_host_has_is_given_up_unless_the_write_may_have_counted() {
        assert_eq!(path(&[1, 2, 3], 3, |_| Some(LACKS)), Err(Refusal::NoSuchTablet.into()));
        let mut first = Some(Outcome::Lost);
        let moved = path(&[1], 0, |node| first.take().or((node != 5).then_some(LACKS)));
        assert_eq!(moved.unwrap().last(), Some(&5));
    }

    #[test]
    fn a_full_disk_is_final_but_never_hides_an_attempt_that_may_have_counted() {
        let full = Refusal::DiskFull(NodeId(2));
        assert_eq!(path(&[1, 2], 0, |_| Some(Outcome::Refused(full))), Err(full.into()));
        let mut first = Some(Outcome::Lost);
        let answer = |_| first.take().or(Some(Outcome::Refused(full)));
        assert_eq!(path(&[1, 2], 0, answer), Err(WriteError::Unknown));
    }
}
