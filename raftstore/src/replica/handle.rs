//! A replica, as the rest of the node sees it.

use std::sync::Arc;

use actix::Addr;
use cluster_config::{ReplicaId, TabletId, TenantId};
use parking_lot::Mutex;
use raft::eraftpb::Message;
use tokio::sync::{oneshot, watch};

use super::actor::{Errand, ReplicaActor};
use super::deferral::Deferral;
use super::{Applier, Checkpoint, Input, Laggards, Leader, Status, Testimony};
use crate::audit::Checksums;
use crate::failpoints::{self, AFTER_LOG_CUT, BEFORE_LOG_CUT};
use crate::read::Freshness;
use crate::storage::{Account, Folder, Tree};
use crate::{MachineFactory, Progress, ReadError, View};

pub struct Replica {
    pub tablet: TabletId,
    pub id: ReplicaId,
    pub tenant: TenantId,
    pub account: Arc<Account>,
    pub machine: MachineFactory,
    pub freshness: Mutex<Freshness>,
    pub checksums: Arc<Checksums>,
    pub flush_turn: tokio::sync::Mutex<()>,
    pub compaction_turn: tokio::sync::Mutex<()>,
    pub(super) mailbox: Addr<ReplicaActor>,
    pub(super) board: Arc<Mutex<Board>>,
    pub(super) view: watch::Receiver<Option<View>>,
}

/// Where the actor posts how things stand.
pub struct Board {
    pub status: Status,
    pub progress: Option<Progress>,
    /// The next change of the testimony must be noted in the node's journal.
    pub is_watched: bool,
    pub deferral: Deferral,
}

impl Board {
    pub fn new(status: Status) -> Self {
        Self { status, progress: None, is_watched: false, deferral: Deferral::default() }
    }
}

/// Once the replica has stopped, each request here returns at once and does nothing.
impl Replica {
    /// The mailbox has no limit. Its senders have: see `proposals`, and Raft's flow control.
    pub fn send(&self, input: Input) {
        self.mailbox.do_send(input);
    }

    fn ask<T>(&self, input: impl FnOnce(oneshot::Sender<T>) -> Input) -> oneshot::Receiver<T> {
        let (done, answer) = oneshot::channel();
        self.send(input(done));
        answer
    }

    pub fn status(&self) -> Status {
        self.board.lock().status.clone()
    }

    pub fn leader(&self) -> Option<Leader> {
        self.board.lock().status.leader
    }

    pub fn progress(&self) -> Option<Progress> {
        self.board.lock().progress.clone()
    }

    pub fn testify(&self, watch: bool) -> Testimony {
        let mut board = self.board.lock();
        board.is_watched |= watch;
        board.status.testimony()
    }

    /// `None` while the replica is blank or damaged.
    pub fn view(&self) -> Option<View> {
        self.view.borrow().clone().filter(|view| view.tree().damage().is_none())
    }

    /// The last entry in the view, or 0 without one.
    pub fn applied(&self) -> u64 {
        self.view.borrow().as_ref().map_or(0, |view| view.at().index)
    }

    /// Has the replica apply what it has put off. Returns the last such entry, or an earlier one.
    pub fn announce_reader(&self) -> u64 {
        let (deferred, must_wake) = self.board.lock().deferral.note_reader();
        if must_wake {
            self.send(Input::Reader);
        }
        deferred
    }

    /// The first view that includes the entry `index`.
    pub async fn view_from(&self, index: u64) -> Result<View, ReadError> {
        let mut views = self.view.clone();
        let is_decided =
            |view: &Option<View>| view.as_ref().is_none_or(|it| it.at().index >= index);
        views.wait_for(is_decided).await.map_err(|_| ReadError::NotHere)?;
        self.view().filter(|view| view.at().index >= index).ok_or(ReadError::Lagging)
    }

    pub fn tree(&self) -> Option<Arc<Tree>> {
        Some(self.view()?.tree().clone())
    }

    /// Freezes the memtable. Returns its tree and last entry, unless all is flushed already.
    pub async fn seal(&self) -> Option<(Arc<Tree>, u64)> {
        self.ask(|done| Input::Errand(Errand::Seal(done))).await.ok()
    }

    pub async fn flushed(&self, tree: u64, index: u64) {
        self.send(Input::Flushed { tree, index });
        self.republish().await;
    }

    /// Replaces the view by an equal one, which no longer pins what was flushed or compacted.
    pub async fn republish(&self) {
        self.ask(|done| Input::Errand(Errand::Republish(done))).await.ok();
    }

    pub async fn cut_log(&self, laggards: Laggards) {
        failpoints::hit(BEFORE_LOG_CUT);
        self.ask(|done| Input::CutLog(laggards, done)).await.ok();
        failpoints::hit(AFTER_LOG_CUT);
    }

    /// A snapshot for the member `to`, if this replica leads and has a tree.
    pub async fn checkpoint(&self, to: ReplicaId) -> Option<(Message, Checkpoint)> {
        self.ask(|done| Input::Errand(Errand::Checkpoint(to, done))).await.ok()
    }

    /// False if the replica has no use for the snapshot, whose tree is then deleted.
    pub async fn install(&self, message: Message, applier: Applier) -> bool {
        let received = |done| Input::SnapshotReceived(Box::new(message), Box::new(applier), done);
        self.ask(received).await.is_ok()
    }

    /// Whether the group would have a better leader, or any, if this node stayed a moment longer.
    pub async fn is_handing_over(&self) -> bool {
        self.ask(Input::IsHandingOver).await.unwrap_or(false)
    }

    /// Blocks until the replica will queue no further log write. Returns its trees' folders.
    pub(super) fn stop(&self) -> Vec<Arc<Folder>> {
        self.ask(Input::Stop).blocking_recv().unwrap_or_default()
    }
}
