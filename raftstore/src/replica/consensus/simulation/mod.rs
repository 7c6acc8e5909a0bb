//! One group under ever new goals, while replicas crash, lose their trees and are cut off, syncs
//! lag, and messages are lost, repeated and reordered.
//!
//! All along, a term has one leader, an index has one entry, and a read index covers all that was
//! applied before its read began. Once the faults end, the group must reach its goal.
//!
//! `EBB_SEED` runs other stories than the usual ones.

mod replica;

use std::collections::{BTreeMap, BTreeSet};

use cluster_config::{NodeId, ReplicaId, TabletId};
use fastrand::Rng;
use raft::eraftpb::{Entry, Message};

use crate::log::Log;
use crate::read::Tally;
use crate::{Members, SystemDisk, Wanted};
use replica::{Disk, Replica};

const STORIES: u64 = 12;
const STORMY_TICKS: u32 = 800;
const CALM_TICKS_MAX: u32 = 2000;

struct Read {
    /// The last entry that any replica had applied when it began.
    floor: u64,
    tally: Tally,
    unasked: Vec<ReplicaId>,
}

#[derive(Debug, Default)]
struct Counts {
    moves: u32,
    reads: u32,
    damages: u32,
}

struct World {
    random: Rng,
    log: Log,
    replicas: BTreeMap<NodeId, Replica>,
    network: Vec<Message>,
    cut_off: BTreeSet<NodeId>,
    is_stormy: bool,
    wanted: Wanted,
    is_settled: bool,
    leaders: BTreeMap<u64, ReplicaId>,
    applied: BTreeMap<u64, Entry>,
    reads: Vec<Read>,
    counts: Counts,
}

/// `None` unless `id` is one of them.
fn founders_with(id: ReplicaId) -> Option<Members> {
    let voters = [1, 2, 3].map(|node| ReplicaId::new(NodeId(node), 0)).into();
    Some(Members { voters, learners: Vec::new() }).filter(|founders| founders.contains(id))
}

impl World {
    fn new(seed: u64, log: Log) -> Self {
        let members = founders_with(ReplicaId::new(NodeId(1), 0)).unwrap();
        let mut world = Self {
            random: Rng::with_seed(seed),
            log,
            replicas: BTreeMap::new(),
            network: Vec::new(),
            cut_off: BTreeSet::new(),
            is_stormy: true,
            wanted: Wanted { epoch: 0, members: members.clone() },
            is_settled: false,
            leaders: BTreeMap::new(),
            applied: BTreeMap::new(),
            reads: Vec::new(),
            counts: Counts::default(),
        };
        members.all().for_each(|id| world.place(id));
        world
    }

    fn place(&mut self, id: ReplicaId) {
        let key = TabletId(self.random.u64(1..));
        let disk = Disk { log: self.log.clone(), key, trees: BTreeMap::new() };
        self.replicas.insert(id.node(), Replica::open(id, founders_with(id), disk));
    }

    fn change_goal(&mut self) {
        let (mut nodes, epoch) = ([1, 2, 3, 4, 5].map(NodeId), self.wanted.epoch + 1);
        self.random.shuffle(&mut nodes);
        let mut voters = Vec::new();
        for &node in &nodes[..self.random.usize(1..=4)] {
            if !self.replicas.contains_key(&node) {
                self.place(ReplicaId::new(node, epoch));
            }
            voters.push(self.replicas[&node].consensus.id());
        }
        let learners = voters.split_off(voters.len().min(self.random.usize(1..8)));
        (self.wanted, self.is_settled) =
            (Wanted { epoch, members: Members { voters, learners } }, false);
    }

    fn strike(&mut self) {
        let node = *self.random.choice(self.replicas.keys()).unwrap();
        let has_spares = self.is_settled
            && self.wanted.members.voters.len() >= 3
            && self.replicas.values().all(Replica::is_sound);
        let victim = self.replicas.get_mut(&node).unwrap();
        match self.random.u8(..100) {
            0..2 => self.change_goal(),
            2..6 => victim.restart(founders_with(victim.consensus.id())),
            6 => _ = self.cut_off.insert(node),
            7..10 => self.cut_off.clear(),
            10..20 => victim.flush_and_cut(self.random.bool()),
            20..25 if has_spares => {
                victim.lose_tree();
                self.counts.damages += 1;
            }
            _ => {}
        }
        let data = self.random.u64(..).to_string().into();
        self.replicas
            .get_mut(&node)
            .unwrap()
            .consensus
            .propose(vec![Entry { data, ..Entry::default() }]);
    }

    fn happens(&mut self, percent: u8) -> bool {
        self.is_stormy && self.random.u8(..100) < percent
    }

    fn deliver(&mut self) {
        let mut messages = std::mem::take(&mut self.network);
        self.random.shuffle(&mut messages);
        for message in messages {
            let [from, to] = [message.from, message.to].map(|id| ReplicaId(id).node());
            if self.happens(2) {
                self.network.push(message.clone());
            }
            let is_lost = self.cut_off.contains(&from) != self.cut_off.contains(&to);
            if self.happens(30) {
                self.network.push(message);
            } else if !is_lost
                && !self.happens(3)
                && let Some(replica) = self.replicas.get_mut(&to)
            {
                replica.hear(message, &mut self.random);
            }
        }
    }

    fn tick(&mut self, node: NodeId) {
        let (is_told, cut_off) = (!self.happens(90), &self.cut_off);
        let Some(replica) = self.replicas.get_mut(&node) else { return };
        if is_told {
            replica.wanted = Some(self.wanted.clone());
        }
        let hears = |other| cut_off.contains(&other) == cut_off.contains(&node);
        if replica.tick(hears, &mut self.random) && replica.wanted.as_ref() == Some(&self.wanted) {
            self.replicas.retain(|_, it| self.wanted.members.contains(it.consensus.id()));
            self.counts.moves += u32::from(!std::mem::replace(&mut self.is_settled, true));
        }
    }

    fn work(&mut self, node: NodeId) {
        let syncs = if self.happens(50) { self.random.usize(..2) } else { usize::MAX };
        let Some(replica) = self.replicas.get_mut(&node) else { return };
        (0..syncs).all(|_| replica.sync_one());
        for entry in replica.work() {
            assert_eq!(*self.applied.entry(entry.index).or_insert(entry.clone()), entry);
        }
        self.network.append(&mut replica.outbox);
        if replica.consensus.leads() && replica.status.leader_commit.is_some() {
            let id = replica.consensus.id();
            assert_eq!(*self.leaders.entry(replica.status.term).or_insert(id), id);
        }
    }

    fn last_applied(&self) -> u64 {
        self.applied.last_key_value().map_or(0, |(&index, _)| index)
    }

    /// Begins a read, and gives each earlier one another answer. A cut stops none of them.
    fn read(&mut self) {
        let reader = self.random.choice(self.replicas.values()).unwrap();
        let (configuration, floor) = (&reader.status.configuration, self.last_applied());
        let mut unasked = configuration.members.voters.clone();
        self.random.shuffle(&mut unasked);
        self.reads.push(Read { floor, tally: Tally::new(configuration), unasked });
        self.reads.retain_mut(|read| {
            let Some(voter) = read.unasked.pop() else { return false };
            let asked = self.replicas.get(&voter.node()).filter(|it| it.consensus.id() == voter);
            let answer = asked.map(|it| it.status.testimony()).filter(|it| it.term != 0);
            let Some(index) = answer.and_then(|it| read.tally.count(it)) else { return true };
            assert!(index >= read.floor, "a stale read");
            self.counts.reads += 1;
            false
        });
    }

    fn pass_a_tick(&mut self) {
        for node in (1..=5).map(NodeId) {
            self.tick(node);
        }
        for _ in 0..3 {
            self.deliver();
            (1..=5).for_each(|node| self.work(NodeId(node)));
            self.read();
        }
    }

    fn is_healed(&self) -> bool {
        self.is_settled && self.replicas.values().all(|it| it.applied == Some(self.last_applied()))
    }
}

#[test]
fn a_group_loses_nothing_in_a_storm_of_moves_and_faults_and_then_heals() {
    let first = std::env::var("EBB_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut all = Counts::default();
    for seed in first..first + STORIES {
        println!("seed {seed}");
        let dir = tempfile::tempdir().unwrap();
        let mut world = World::new(seed, Log::open(&SystemDisk, dir.path(), 1 << 30).unwrap());
        world.counts = all;
        for _ in 0..STORMY_TICKS {
            world.strike();
            world.pass_a_tick();
        }
        (world.is_stormy, world.cut_off) = (false, BTreeSet::new());
        let heals = (0..CALM_TICKS_MAX).any(|_| {
            world.pass_a_tick();
            world.is_healed()
        });
        let statuses = world.replicas.iter().map(|(node, it)| (node, it.applied, &it.status));
        assert!(heals, "{:?} is not reached: {:?}", world.wanted, Vec::from_iter(statuses));
        all = world.counts;
    }
    assert!(all.moves > 20 && all.damages > 3 && all.reads > 5000, "too tame: {all:?}");
    println!("{all:?}");
}
