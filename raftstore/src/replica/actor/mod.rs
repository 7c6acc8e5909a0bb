//! The actor around a replica. It takes in everything that its mailbox holds, and only then does
//! one round of work: propose, send, queue the log write, apply. That is where batches come from.

mod admit;
mod apply;
mod input;
mod lead;
mod sleep;
mod snapshots;

use std::sync::Arc;

use actix::prelude::*;
use cluster_config::{ReplicaId, TabletId};
use parking_lot::Mutex;
use raft::eraftpb::{Message as RaftMessage, MessageType};
use slog::{Logger, debug};
use tokio::sync::{oneshot, watch};

use super::consensus::{Consensus, Round};
use super::handle::Board;
use super::proposals::Proposals;
use super::rest::Rest;
use super::{Applier, Laggards};
use crate::audit::Checksums;
use crate::net::Kind;
use crate::node::Node;
use crate::storage::{Account, Folder};
use crate::{View, Wanted};
use apply::Desk;
pub use apply::report_damage;
pub use input::{Errand, Input};
use snapshots::{Incoming, Transfer};

#[derive(Message)]
#[rtype("()")]
struct Work;

/// How the actor makes itself known outside.
pub struct Outlets {
    pub board: Arc<Mutex<Board>>,
    pub views: watch::Sender<Option<View>>,
    pub checksums: Arc<Checksums>,
    pub logger: Logger,
}

pub struct ReplicaActor {
    node: Arc<Node>,
    tablet: TabletId,
    account: Arc<Account>,
    consensus: Consensus,
    proposals: Proposals,
    desk: Desk,
    /// The last entry that readers may have seen.
    applied: u64,
    /// Of the tree. It stays, even if that is damaged, until a snapshot has replaced it.
    folder: Arc<Folder>,
    errands: Vec<Errand>,
    incoming: Option<Incoming>,
    transfers: Vec<Transfer>,
    wanted: Option<Wanted>,
    /// The ticks until leadership may be offered again.
    hand_over_pause: u32,
    rest: Rest,
    is_ticking: bool,
    uncounted_ticks: u32,
    outlets: Outlets,
    is_work_due: bool,
}

impl Actor for ReplicaActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.start_ticking(ctx);
        self.work(ctx);
    }

    fn stopped(&mut self, _: &mut Context<Self>) {
        self.proposals.lose_all();
    }
}

impl Handler<Input> for ReplicaActor {
    type Result = ();

    fn handle(&mut self, input: Input, ctx: &mut Context<Self>) {
        // Whatever has come, the next tick decides whether it leaves anything to stay awake for.
        self.start_ticking(ctx);
        match input {
            Input::Tick => self.tick(ctx),
            Input::Raft(message) => self.hear(*message),
            Input::Propose(proposal, respond) => self.admit(proposal, respond),
            Input::Synced(round) => self.on_synced(round, ctx),
            Input::Applied(applier, results) => self.on_applied(applier, results),
            Input::Errand(errand) => self.errands.push(errand),
            Input::Flushed { tree, index } => self.consensus.set_flushed(tree, index),
            Input::CutLog(laggards, done) => self.cut_log(laggards, done),
            Input::SnapshotReceived(message, applier, done) => {
                self.on_snapshot(*message, applier, done, ctx);
            }
            Input::SnapshotSent { to, delivered } => self.end_transfer(to, delivered),
            Input::Steer(wanted) => self.steer(wanted),
            Input::News(node, news) => self.on_news(node, news),
            Input::Rouse => self.rouse(),
            Input::Reader => {}
            Input::IsHandingOver(answer) => _ = answer.send(self.is_handing_over()),
            Input::Stop(done) => {
                self.stop_ticking();
                ctx.terminate();
                let incoming = self.incoming.as_ref().map(Incoming::folder);
                done.send(incoming.into_iter().chain([self.folder.clone()]).collect()).ok();
                return;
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
        folder: Arc<Folder>,
        applier: Option<Applier>,
        outlets: Outlets,
    ) -> Self {
        Self {
            node,
            tablet,
            account,
            consensus,
            proposals: Proposals::default(),
            applied: applier.as_ref().map_or(0, Applier::index),
            desk: applier.map_or(Desk::NoTree, |applier| Desk::Idle(Box::new(applier))),
            folder,
            errands: Vec::new(),
            incoming: None,
            transfers: Vec::new(),
            wanted: None,
            hand_over_pause: 0,
            rest: Rest::default(),
            is_ticking: false,
            uncounted_ticks: 0,
            outlets,
            is_work_due: false,
        }
    }

    fn work(&mut self, ctx: &mut Context<Self>) {
        self.install();
        self.check_tree();
        self.propose();
        self.do_duties(ctx);
        self.run_errands();
        self.apply(ctx);
    }

    /// Strong reads rely on this: no term, commit index or configuration is acted on before it is
    /// on the board.
    fn publish_status(&mut self) {
        let status = self.consensus.status();
        let (leader, testimony) = (status.leader, status.testimony());
        let mut board = self.outlets.board.lock();
        let before = std::mem::replace(&mut board.status, status);
        if before.testimony() != testimony && std::mem::take(&mut board.is_watched) {
            self.node.reads.journal.note(self.tablet);
        }
        drop(board);
        if leader == before.leader {
            return;
        }
        if before.leader.is_some_and(|leader| leader.node == self.node.id()) {
            self.proposals.lose_all();
            self.transfers.clear();
            self.rest.stir();
            self.outlets.board.lock().progress = None;
        }
        if self.consensus.leads() {
            debug!(self.outlets.logger, "became the leader"; "term" => testimony.term);
            self.post_progress(&self.group());
        }
    }

    fn do_duties(&mut self, ctx: &mut Context<Self>) -> Option<Round> {
        self.consensus.follow_commit();
        self.publish_status();
        let duties = self.consensus.take_duties();
        self.send(duties.send, ctx);
        let (round, write) = duties.write?;
        let mailbox = ctx.address();
        self.node.writer.write(self.tablet, write, move || mailbox.do_send(Input::Synced(round)));
        Some(round)
    }

    fn send(&mut self, messages: Vec<RaftMessage>, ctx: &Context<Self>) {
        for mut message in messages {
            let to = ReplicaId(message.to);
            if message.msg_type == MessageType::MsgSnapshot {
                self.start_transfer(to, false, ctx);
                continue;
            }
            self.rest.mark(&mut message);
            let link = self.node.link(to.node());
            if link.and_then(|link| link.send(Kind::Raft, self.tablet.0, &message)).is_err() {
                self.consensus.report_unreachable(to);
            }
        }
    }

    fn on_synced(&mut self, round: Round, ctx: &Context<Self>) {
        let messages = self.consensus.synced(round);
        self.send(messages, ctx);
        if let Some(incoming) = &mut self.incoming {
            incoming.awaited.take_if(|awaited| *awaited == round);
        }
    }

    fn cut_log(&mut self, laggards: Laggards, done: oneshot::Sender<()>) {
        let spared = |node| laggards == Laggards::Spare && self.node.is_reachable(node);
        if let Some(write) = self.consensus.cut(spared) {
            self.node.writer.write(self.tablet, write, move || drop(done));
        }
    }
}
