//! The actor around a replica. It takes in everything that its mailbox holds, and only then does
//! one round of work: propose, send, queue the log write, apply. That is where batches come from.

mod apply;
mod input;
mod snapshots;

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use cluster_config::{ReplicaId, TabletId};
use parking_lot::Mutex;
use raft::eraftpb::{Message as RaftMessage, MessageType};
use slog::{Logger, info};
use tokio::sync::{oneshot, watch};
use tokio::time::MissedTickBehavior;

use super::consensus::{Consensus, Round};
use super::proposals::Proposals;
use super::{Applier, Laggards, Outcome, Proposal, Responder, Status, WriteId};
use crate::audit::Checksums;
use crate::net::Kind;
use crate::node::Node;
use crate::storage::Account;
use crate::{Priority, Refusal, View};
pub use input::{Errand, Input};

const TICK: Duration = Duration::from_millis(50);

/// Ticks all the replicas of one arbiter. It runs on that arbiter, so if the thread stalls, no
/// ticks pile up to start a needless election.
pub async fn tick_replicas(node: Arc<Node>, arbiter: usize) {
    let mut timer = tokio::time::interval(TICK);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        timer.tick().await;
        let replicas = node.replicas().into_iter();
        let here = replicas.filter(|replica| node.arbiter_of(replica.tablet) == arbiter);
        here.for_each(|replica| replica.send(Input::Tick));
    }
}

#[derive(Message)]
#[rtype("()")]
struct Work;

/// How the actor makes itself known outside.
pub struct Outlets {
    pub status: Arc<Mutex<Status>>,
    pub views: watch::Sender<View>,
    pub checksums: Arc<Checksums>,
    pub logger: Logger,
}

pub struct ReplicaActor {
    node: Arc<Node>,
    tablet: TabletId,
    account: Arc<Account>,
    consensus: Consensus,
    proposals: Proposals,
    /// `None` while it is on another thread.
    applier: Option<Box<Applier>>,
    errands: Vec<Errand>,
    /// A snapshot that Raft has accepted, and the log write that will make it this replica's tree.
    incoming: Option<(Round, Box<Applier>)>,
    outlets: Outlets,
    is_work_due: bool,
}

impl Actor for ReplicaActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.work(ctx);
    }

    fn stopped(&mut self, _: &mut Context<Self>) {
        self.proposals.lose_all();
    }
}

impl Handler<Input> for ReplicaActor {
    type Result = ();

    fn handle(&mut self, input: Input, ctx: &mut Context<Self>) {
        match input {
            Input::Tick => self.tick(),
            Input::Raft(message) => self.consensus.step(*message),
            Input::Propose(proposal, respond) => self.admit(proposal, respond),
            Input::Synced(round) => self.on_synced(round),
            Input::Applied(applier, results) => self.on_applied(applier, results),
            Input::Errand(errand) => self.errands.push(errand),
            Input::Flushed(index) => self.consensus.set_flushed(index),
            Input::CutLog(laggards, done) => self.cut_log(laggards, done),
            Input::SnapshotReceived(message, applier) => self.on_snapshot(*message, applier, ctx),
            Input::SnapshotSent { to, delivered } => self.consensus.report_snapshot(to, delivered),
            Input::Stop(done) => {
                ctx.terminate();
                done.send(()).ok();
            }
        }
        // actix empties the mailbox before it delivers a notification.
        if !std::mem::replace(&mut self.is_work_due, true) {
            ctx.notify(Work);
        }
    }
}

impl Handler<Work> for ReplicaActor {
    type Result = ();

    fn handle(&mut self, _: Work, ctx: &mut Context<Self>) {
        self.is_work_due = false;
        self.work(ctx);
    }
}

impl ReplicaActor {
    pub fn new(
        node: Arc<Node>,
        tablet: TabletId,
        account: Arc<Account>,
        consensus: Consensus,
        applier: Applier,
        outlets: Outlets,
    ) -> Self {
        Self {
            node,
            tablet,
            account,
            consensus,
            proposals: Proposals::default(),
            applier: Some(Box::new(applier)),
            errands: Vec::new(),
            incoming: None,
            outlets,
            is_work_due: false,
        }
    }

    fn work(&mut self, ctx: &mut Context<Self>) {
        self.propose();
        self.do_duties(ctx);
        self.run_errands(ctx);
        self.apply(ctx);
    }

    fn tick(&mut self) {
        if let Some(write) = self.consensus.tick() {
            self.node.writer.write(self.tablet, write, || ());
        }
        if self.consensus.leads() && self.node.clock.now().is_none() {
            self.consensus.hand_over(|node| self.node.is_reachable(node));
        }
    }

    fn admit(&mut self, proposal: Proposal, respond: Responder) {
        let may_wait = proposal.command.priority != Priority::Control;
        let refusal = if !self.consensus.leads() {
            Some(Refusal::NoLeader)
        } else {
            (may_wait && self.account.memstore().is_full()).then_some(Refusal::Overloaded)
        };
        self.proposals.admit(proposal, respond, refusal);
    }

    fn propose(&mut self) {
        let fresh = self.proposals.take_fresh();
        if fresh.is_empty() {
            return;
        }
        let ids: Vec<WriteId> = fresh.iter().map(|proposal| proposal.id).collect();
        let refusal = match self.node.clock.now() {
            None => Refusal::NoClock,
            Some(now) => {
                let entries = fresh.into_iter().map(|proposal| proposal.into_entry(now));
                if self.consensus.propose(entries.collect()) {
                    return;
                }
                Refusal::NoLeader
            }
        };
        ids.into_iter().for_each(|id| self.proposals.answer(id, Outcome::Refused(refusal)));
    }

    /// Strong reads rely on this: no term or commit index is acted on before it is in the status.
    fn publish_status(&mut self) {
        let status = self.consensus.status();
        let before = std::mem::replace(&mut *self.outlets.status.lock(), status);
        if status.leader == before.leader {
            return;
        }
        if before.leader.is_some_and(|leader| leader.node == self.node.id()) {
            self.proposals.lose_all();
        }
        if self.consensus.leads() {
            info!(self.outlets.logger, "became the leader"; "term" => status.term);
        }
    }

    fn do_duties(&mut self, ctx: &mut Context<Self>) -> Option<Round> {
        self.publish_status();
        let duties = self.consensus.take_duties();
        self.send(duties.send);
        let (round, write) = duties.write?;
        let mailbox = ctx.address();
        self.node.writer.write(self.tablet, write, move || mailbox.do_send(Input::Synced(round)));
        Some(round)
    }

    fn send(&mut self, messages: Vec<RaftMessage>) {
        for message in messages {
            if message.msg_type == MessageType::MsgSnapshot {
                self.errands.push(Errand::SendSnapshot(Box::new(message)));
                continue;
            }
            let to = ReplicaId(message.to);
            let link = self.node.link(to.node());
            if link.and_then(|link| link.send(Kind::Raft, self.tablet.0, &message)).is_err() {
                self.consensus.report_unreachable(to);
            }
        }
    }

    fn on_synced(&mut self, round: Round) {
        let messages = self.consensus.synced(round);
        self.send(messages);
        if let Some((_, applier)) = self.incoming.take_if(|(awaited, _)| *awaited == round) {
            self.errands.push(Errand::Install(applier));
        }
    }

    fn cut_log(&mut self, laggards: Laggards, done: oneshot::Sender<()>) {
        let spared = |node| laggards == Laggards::Spare && self.node.is_reachable(node);
        if let Some(write) = self.consensus.cut(spared) {
            self.node.writer.write(self.tablet, write, move || drop(done));
        }
    }
}
