//! The rules by which a leader brings its group to the wanted members and leader.
//!
//! They keep no state. Each step follows from the group as it is, so any leader can take a move
//! up, and the target may change at any time. A step changes one member, so that the majorities
//! before and after it overlap, and is taken only if the voters that have caught up would be a
//! majority after it.

use cluster_config::ReplicaId;

use crate::members::{Members, Stage, Wanted};

/// Whether a node should lead groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fitness {
    /// It is about to stop, or has no confirmed time.
    Unfit,
    Fit,
    /// It has also been heard for a while without a break.
    Proven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Its node is not heard.
    Absent,
    Damaged,
    Behind,
    CaughtUp,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub id: ReplicaId,
    pub is_voter: bool,
    pub pace: Pace,
    pub fitness: Fitness,
    pub has_whole_log: bool,
    /// It has stored that the group's configuration is committed.
    pub knows_members: bool,
}

/// A group as its leader sees it.
#[derive(Clone, Debug)]
pub struct Group {
    pub leader: ReplicaId,
    pub epoch: u32,
    pub members: Vec<Member>,
    /// The log may hold a change that has not taken effect.
    pub is_changing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Under the wanted epoch.
    Change(Members),
    HandOver(ReplicaId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Voter,
    Learner,
    None,
}

fn role_in(members: &Members, id: ReplicaId) -> Role {
    match (members.voters.contains(&id), members.learners.contains(&id)) {
        (true, _) => Role::Voter,
        (false, true) => Role::Learner,
        (false, false) => Role::None,
    }
}

impl Member {
    fn role(&self) -> Role {
        if self.is_voter { Role::Voter } else { Role::Learner }
    }

    fn can_lead(&self) -> bool {
        self.is_voter
            && self.pace == Pace::CaughtUp
            && self.knows_members
            && self.fitness != Fitness::Unfit
    }
}

impl Group {
    pub fn next_step(&self, wanted: Option<&Wanted>) -> Option<Step> {
        let wanted = wanted.filter(|wanted| wanted.epoch >= self.epoch);
        if !self.member(self.leader)?.can_lead() {
            let voters = wanted.iter().flat_map(|wanted| &wanted.members.voters).copied();
            if let Some(heir) = self.heir(voters.chain(self.voters().map(|voter| voter.id))) {
                return Some(Step::HandOver(heir));
            }
        }
        let Wanted { epoch, members: wanted } = wanted.filter(|_| !self.is_changing)?;
        // This fences leaders that know only older epochs, and shows which members answer now.
        if *epoch > self.epoch {
            return Some(self.with(self.leader, Role::Voter));
        }
        (self.drop_useless(wanted))
            .or_else(|| self.add_learner(wanted))
            .or_else(|| self.promote(wanted))
            .or_else(|| self.retire_voter(wanted))
            .or_else(|| self.prefer_leader(wanted))
    }

    /// Drops what only stands in the way: unwanted learners, a voter whose node is to hold a newer
    /// replica, and one that does not keep up and is one too many.
    fn drop_useless(&self, wanted: &Members) -> Option<Step> {
        let has_surplus = self.voters().count() > wanted.voters.len();
        let unwanted = self.members.iter().filter(|it| !wanted.contains(it.id));
        let mut useless = unwanted.filter(|it| {
            !it.is_voter || wanted.is_on(it.id.node()) || (has_surplus && it.pace != Pace::CaughtUp)
        });
        useless.find_map(|it| match it.is_voter {
            true => self.unseat(it.id, wanted),
            false => Some(self.with(it.id, Role::None)),
        })
    }

    fn add_learner(&self, wanted: &Members) -> Option<Step> {
        let is_free = |id: &ReplicaId| self.members.iter().all(|it| it.id.node() != id.node());
        wanted.all().find(is_free).map(|id| self.with(id, Role::Learner))
    }

    fn promote(&self, wanted: &Members) -> Option<Step> {
        let members = wanted.voters.iter().filter_map(|&id| self.member(id));
        let mut ready = members.filter(|it| !it.is_voter && it.pace == Pace::CaughtUp);
        let id = ready.find(|&it| has_majority(self.voters().chain([it])))?.id;
        Some(self.with(id, Role::Voter))
    }

    fn retire_voter(&self, wanted: &Members) -> Option<Step> {
        let is_voter = |&id: &ReplicaId| self.member(id).is_some_and(|it| it.is_voter);
        if !wanted.voters.iter().all(is_voter) {
            return None;
        }
        let mut unwanted: Vec<_> =
            self.voters().filter(|it| !wanted.voters.contains(&it.id)).collect();
        unwanted.sort_by_key(|it| it.pace == Pace::CaughtUp);
        unwanted.into_iter().find_map(|it| self.unseat(it.id, wanted))
    }

    /// Removes or demotes a voter. The leader leaves that to its heir.
    fn unseat(&self, id: ReplicaId, wanted: &Members) -> Option<Step> {
        if !has_majority(self.voters().filter(|it| it.id != id)) {
            None
        } else if id == self.leader {
            self.heir(wanted.voters.iter().copied()).map(Step::HandOver)
        } else {
            Some(self.with(id, role_in(wanted, id)))
        }
    }

    /// Not while a member is being sent a tree, which would start over under the new leader.
    fn prefer_leader(&self, wanted: &Members) -> Option<Step> {
        let preferred = self.member(*wanted.voters.first()?)?;
        let is_busy =
            |it: &Member| it.pace == Pace::Damaged || (it.pace == Pace::Behind && !it.is_voter);
        let is_ready = preferred.can_lead() && preferred.fitness == Fitness::Proven;
        (preferred.id != self.leader && is_ready && !self.members.iter().any(is_busy))
            .then_some(Step::HandOver(preferred.id))
    }

    fn heir(&self, mut choices: impl Iterator<Item = ReplicaId>) -> Option<ReplicaId> {
        choices.find(|&id| id != self.leader && self.member(id).is_some_and(Member::can_lead))
    }

    /// Whether another voter could lead, now or once it has caught up.
    pub fn has_successor(&self) -> bool {
        let is_able = |it: &&Member| matches!(it.pace, Pace::Behind | Pace::CaughtUp);
        let is_present = |it: &Member| it.pace != Pace::Absent;
        is_majority(self.voters(), is_present)
            && (self.voters().filter(is_able))
                .any(|it| it.id != self.leader && it.fitness != Fitness::Unfit)
    }

    /// Whether the leader has nothing to send to anyone that it hears, and they are a majority.
    pub fn is_quiet(&self) -> bool {
        let is_present = |it: &Member| it.pace != Pace::Absent;
        let is_served =
            |it: &Member| it.id == self.leader || (it.has_whole_log && it.pace == Pace::CaughtUp);
        !self.is_changing
            && is_majority(self.voters(), is_present)
            && self.members.iter().filter(|it| is_present(it)).all(is_served)
    }

    /// The members must also know that they are the members. One that believed in a replica which
    /// has been destroyed would look for a majority that can no longer be had.
    pub fn is_settled(&self, wanted: &Wanted) -> bool {
        let Wanted { epoch, members } = wanted;
        *epoch == self.epoch
            && !self.is_changing
            && members.all().all(|id| self.member(id).is_some())
            && self.members.iter().all(|it| it.role() == role_in(members, it.id))
            && self.voters().all(|it| it.knows_members || it.pace != Pace::CaughtUp)
            && is_majority(self.voters(), |it| it.knows_members)
    }

    /// What a move waits for, other than a copy.
    pub fn stage(&self, wanted: &Members) -> Option<Stage> {
        let arriving = wanted.all().find_map(|id| match self.member(id) {
            Some(it) if it.is_voter || role_in(wanted, id) == Role::Learner => None,
            Some(it) if it.pace != Pace::Absent => Some(Stage::CatchingUp(id.node())),
            _ => Some(Stage::Waiting(id.node())),
        });
        let leaving = self.members.iter().find(|it| it.role() != role_in(wanted, it.id));
        arriving.or(leaving.map(|it| Stage::Removing(it.id.node())))
    }

    fn member(&self, id: ReplicaId) -> Option<&Member> {
        self.members.iter().find(|it| it.id == id)
    }

    fn voters(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|it| it.is_voter)
    }

    fn with(&self, id: ReplicaId, role: Role) -> Step {
        let newcomer = self.member(id).is_none().then_some(id);
        let ids = self.members.iter().map(|it| it.id).chain(newcomer);
        let role_of = |it| if it == id { Some(role) } else { self.member(it).map(Member::role) };
        let having = |role| ids.clone().filter(|&it| role_of(it) == Some(role)).collect();
        Step::Change(Members { voters: having(Role::Voter), learners: having(Role::Learner) })
    }
}

fn has_majority<'a>(voters: impl Iterator<Item = &'a Member>) -> bool {
    is_majority(voters, |it| it.pace == Pace::CaughtUp)
}

fn is_majority<'a>(
    voters: impl Iterator<Item = &'a Member>,
    counts: impl Fn(&Member) -> bool,
) -> bool {
    voters.map(|it| if counts(it) { 1 } else { -1 }).sum::<i32>() > 0
}

#[cfg(test)]
pub mod tests;
