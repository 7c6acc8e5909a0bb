//! Finds one tablet's read index in its voters' answers, all given after the read began.
//!
//! Say the leader of term T answers with its commit index and its configuration C, and a majority
//! of C's voters answers with a term of T or lower. Then no later term had a leader when the read
//! began, so everything committed by then was committed in T or before, and that index covers it.
//!
//! For suppose that there was one, and take the first. It was elected by a majority of its own
//! configuration, which is at most one step from C:
//! - It is not two ahead. Only leaders up to T had committed anything, so T's log holds it, and a
//!   leader proposes no change before the last has taken effect with it.
//! - It is not two behind. C is committed, so the later leader holds C's entry. Whatever brought
//!   that entry also said that the change before it was committed, and a replica does not campaign
//!   before what it knows to be committed has taken effect.
//!
//! Majorities of configurations one step apart overlap. So one of those that answered had already
//! synced a vote in the later term, and would have answered with that term.
//!
//! Two things follow. The voters must be the leader's, whatever the reader believes: so a leader
//! counts only if its configuration has the same index as the reader's. And the voter must be the
//! very replica that C names, since a later one on the same node knows nothing of that vote: so
//! probes name a generation. A stale or removed reader thus gets a right index or none.
//!
//! The order of the answers does not matter, which is why one round trip is enough even for a
//! follower.

use cluster_config::majority_of;

use crate::log::Configuration;
use crate::replica::Testimony;

pub struct Tally {
    configuration: u64,
    majority: usize,
    terms: Vec<u64>,
    /// The term and commit index of the latest leader that has answered.
    leader: Option<(u64, u64)>,
    /// A voter knows of later members than the reader does.
    pub is_outdated: bool,
}

impl Tally {
    pub fn new(configuration: &Configuration) -> Self {
        let voters = configuration.members.voters.len();
        Self {
            configuration: configuration.index,
            majority: majority_of(voters),
            terms: Vec::with_capacity(voters),
            leader: None,
            is_outdated: false,
        }
    }

    /// Counts one voter's answer. Returns the read index once it is certain.
    pub fn count(&mut self, answer: Testimony) -> Option<u64> {
        self.terms.push(answer.term);
        self.is_outdated |= answer.configuration > self.configuration;
        let commit = answer.leader_commit.filter(|_| answer.configuration == self.configuration);
        self.leader = self.leader.max(commit.map(|commit| (answer.term, commit)));
        let (leader_term, commit) = self.leader?;
        let backers = self.terms.iter().filter(|&&term| term <= leader_term).count();
        (backers >= self.majority).then_some(commit)
    }
}

#[cfg(test)]
mod tests {
    use cluster_config::ReplicaId;

    use super::*;
    use crate::Members;

    /// Of a reader whose three voters date from entry 7.
    fn tally() -> Tally {
        let members = Members { voters: [1, 2, 3].map(ReplicaId).into(), learners: Vec::new() };
        Tally::new(&Configuration { index: 7, epoch: 0, members })
    }

    fn indexes(answers: &[(u64, Option<u64>)]) -> Vec<Option<u64>> {
        let mut tally = tally();
        let answer = |&(term, leader_commit)| Testimony { term, leader_commit, configuration: 7 };
        answers.iter().map(|it| tally.count(answer(it))).collect()
    }

    #[test]
    fn the_leader_and_one_follower_suffice_in_either_order() {
        assert_eq!(indexes(&[(4, Some(9)), (4, None)]), [None, Some(9)]);
        assert_eq!(indexes(&[(3, None), (4, Some(9))]), [None, Some(9)]);
    }

    #[test]
    fn followers_alone_prove_nothing() {
        assert_eq!(indexes(&[(4, None), (4, None), (4, None)]), [None; 3]);
    }

    #[test]
    fn a_deposed_leader_is_not_believed() {
        assert_eq!(indexes(&[(4, Some(9)), (5, None), (5, None)]), [None; 3]);
        assert_eq!(indexes(&[(4, Some(9)), (5, Some(12))]), [None, Some(12)]);
    }

    #[test]
    fn voters_that_the_leader_has_left_behind_do_not_vouch_for_it() {
        let mut tally = tally();
        let removed = Testimony { term: 4, leader_commit: None, configuration: 7 };
        let leader = Testimony { term: 4, leader_commit: Some(20), configuration: 15 };
        assert_eq!([removed, leader, removed].map(|it| tally.count(it)), [None; 3]);
        assert!(tally.is_outdated);
    }
}
