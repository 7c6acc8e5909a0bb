//! Finds one tablet's read index in its voters' answers, all given after the read began.
//!
//! Say the leader of term T answers with its commit index, and a majority answers with a term of
//! T or lower. A leader of a later term needs a majority's votes, so none existed when the read
//! began. Everything committed by then was thus committed in T or before, and that index covers
//! it. The order of the answers does not matter, which is why one round trip is enough even for a
//! follower.

pub struct Tally {
    majority: usize,
    terms: Vec<u64>,
    /// The term and commit index of the latest leader that has answered.
    leader: Option<(u64, u64)>,
}

impl Tally {
    pub fn new(voters: usize) -> Self {
        Self { majority: voters / 2 + 1, terms: Vec::with_capacity(voters), leader: None }
    }

    /// Counts one voter's answer. Returns the read index once it is certain.
    pub fn count(&mut self, term: u64, leader_commit: Option<u64>) -> Option<u64> {
        self.terms.push(term);
        self.leader = self.leader.max(leader_commit.map(|commit| (term, commit)));
        let (leader_term, commit) = self.leader?;
        let backers = self.terms.iter().filter(|&&term| term <= leader_term).count();
        (backers >= self.majority).then_some(commit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn indexes(answers: &[(u64, Option<u64>)]) -> Vec<Option<u64>> {
        let mut tally = Tally::new(3);
        answers.iter().map(|&(term, commit)| tally.count(term, commit)).collect()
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
}
