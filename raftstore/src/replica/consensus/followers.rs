//! What a leader knows of its members, summed up for [`steering`](crate::replica::steering).

use cluster_config::{NodeId, ReplicaId};
use raft::ProgressState;

use super::Consensus;
use crate::members::Members;
use crate::replica::steering::{Fitness, Group, Member, Pace};

/// A member has caught up if it has what was committed between one and two times this long ago.
const LAG_TICKS: u32 = 5;

#[derive(Default)]
pub struct Followers {
    damaged: Vec<ReplicaId>,
    /// The commit index at the last two multiples of [`LAG_TICKS`], the older first.
    commits: [u64; 2],
    ticks: u32,
}

impl Followers {
    pub fn tick(&mut self, commit: u64) {
        self.ticks = (self.ticks + 1) % LAG_TICKS;
        if self.ticks == 0 {
            self.commits = [self.commits[1], commit];
        }
    }

    pub fn hear(&mut self, from: ReplicaId, is_damaged: bool) {
        self.damaged.retain(|&id| id != from);
        self.damaged.extend(is_damaged.then_some(from));
    }
}

impl Consensus {
    /// Only for a leader. `fitness` is `None` for a node that is not heard.
    pub fn group(&self, fitness: impl Fn(NodeId) -> Option<Fitness>) -> Group {
        let (raft, configuration) = (&self.raft.raft, &*self.configuration);
        let recent = self.followers.commits[0].max(configuration.index);
        let member = |id: ReplicaId| {
            let progress = raft.prs().get(id.0).expect("raft-rs has the same members");
            let (is_leader, fitness) = (id == self.id(), fitness(id.node()));
            let is_damaged =
                if is_leader { self.is_damaged() } else { self.followers.damaged.contains(&id) };
            let is_copying = progress.state == ProgressState::Snapshot;
            let pace = match () {
                () if fitness.is_none() && !is_leader => Pace::Absent,
                () if is_damaged => Pace::Damaged,
                () if is_leader || (progress.matched >= recent && !is_copying) => Pace::CaughtUp,
                () => Pace::Behind,
            };
            Member {
                id,
                is_voter: configuration.members.voters.contains(&id),
                pace,
                fitness: fitness.unwrap_or(Fitness::Unfit),
                has_whole_log: progress.matched == self.last_index(),
                knows_members: is_leader || progress.committed_index >= configuration.index,
            }
        };
        Group {
            leader: self.id(),
            epoch: configuration.epoch,
            members: configuration.members.all().map(member).collect(),
            is_changing: raft.has_pending_conf() || !raft.commit_to_current_term(),
        }
    }

    /// False if nothing was appended.
    pub fn propose_members(&mut self, members: Members, epoch: u32) -> bool {
        let entry = members.into_entry(epoch, &self.configuration.members);
        self.propose(vec![entry])
    }
}
