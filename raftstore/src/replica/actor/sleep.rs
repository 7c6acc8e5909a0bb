//! Ticks, and how a replica comes to do without them. The rules are in [`rest`].

use std::sync::atomic::Ordering::Relaxed;

use actix::{AsyncContext, Context};
use cluster_config::{NodeId, ReplicaId};
use raft::eraftpb::{Message as RaftMessage, MessageType};

use super::{Desk, ReplicaActor};
use crate::replica::consensus::Ambition;
use crate::replica::rest;
use crate::vigil::News;

impl ReplicaActor {
    pub(super) fn start_ticking(&mut self, ctx: &Context<Self>) {
        if !std::mem::replace(&mut self.is_ticking, true) {
            self.node.ticker(self.tablet).add(self.tablet, ctx.address());
        }
    }

    pub(super) fn stop_ticking(&mut self) {
        self.is_ticking = false;
        self.node.ticker(self.tablet).remove(self.tablet);
    }

    pub(super) fn tick(&mut self, ctx: &Context<Self>) {
        let applied = match self.desk {
            Desk::NoTree => self.consensus.durable_commit(),
            _ => self.applied,
        };
        self.outlets.board.lock().deferral.tick(self.consensus.durable_commit());
        let is_tidy = self.consensus.is_tidy(applied);
        if let Some(write) = self.consensus.tidy(applied) {
            self.node.writer.write(self.tablet, write, || ());
        }
        self.hand_over_pause = self.hand_over_pause.saturating_sub(1);
        let may_sleep = match self.consensus.leads() {
            true => self.lead(ctx),
            false => self.rest.lulled_by.is_some() || self.consensus.has_no_use_for_ticks(),
        };
        if may_sleep && is_tidy {
            self.consensus.shrink();
            self.stop_ticking();
        } else if !may_sleep && self.counts_tick() {
            let ambition = self.ambition();
            self.consensus.tick(ambition);
        }
    }

    /// A follower's time passes no faster than its leader's.
    fn counts_tick(&mut self) -> bool {
        let followed = self.consensus.leader().filter(|_| !self.consensus.leads());
        let stretch = followed.map_or(1, |leader| self.node.vigil.stretch(leader.node()));
        self.uncounted_ticks += 1;
        if self.uncounted_ticks >= stretch {
            self.uncounted_ticks = 0;
        }
        self.uncounted_ticks == 0
    }

    /// Also ends a campaign that the node may no longer win.
    pub(super) fn ambition(&mut self) -> Ambition {
        if self.node.draining.load(Relaxed) {
            self.consensus.withdraw_campaign();
            Ambition::None
        } else if self.consensus.is_damaged() {
            Ambition::LastResort
        } else {
            Ambition::Usual
        }
    }

    pub(super) fn hear(&mut self, mut message: RaftMessage) {
        if message.to != self.consensus.id().0 {
            return;
        }
        let from = ReplicaId(message.from);
        let mut lulls = false;
        if self.consensus.leads() {
            self.rest.hear(&message);
        }
        if message.msg_type == MessageType::MsgHeartbeat && rest::is_marked(&message) {
            lulls = self.node.vigil.fitness(from.node()).is_some();
            if !lulls {
                message.clear_context();
            }
        }
        if self.rest.lulled_by != Some(from) {
            self.rouse();
        }
        let ambition = self.ambition();
        self.consensus.step(message, ambition);
        self.rest.lulled_by = self.consensus.leader().filter(|&leader| lulls && leader == from);
    }

    /// A follower that slept starts its election timer, and has its leader stop that.
    pub(super) fn rouse(&mut self) {
        if self.rest.lulled_by.take().is_some() {
            self.consensus.poke_leader();
        }
    }

    pub(super) fn on_news(&mut self, node: NodeId, news: News) {
        if news != News::Lost {
            return;
        }
        self.rest.forget(node);
        if self.rest.lulled_by.is_some_and(|leader| leader.node() == node) {
            self.rouse();
            self.consensus.doubt_leader();
        }
    }
}
