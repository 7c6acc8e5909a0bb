//! A replica, as the rest of the node sees it.

use std::sync::Arc;

use actix::Addr;
use cluster_config::{NodeId, TabletId, TenantId};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use super::actor::{Errand, ReplicaActor};
use super::{Input, Laggards, Status};
use crate::audit::Checksums;
use crate::failpoints::{self, AFTER_LOG_CUT, BEFORE_LOG_CUT};
use crate::read::Freshness;
use crate::storage::{Account, Tree};
use crate::{MachineFactory, View};

pub struct Replica {
    pub tablet: TabletId,
    pub tenant: TenantId,
    pub account: Arc<Account>,
    pub voters: Vec<NodeId>,
    pub machine: MachineFactory,
    pub freshness: Mutex<Freshness>,
    pub checksums: Arc<Checksums>,
    pub flush_turn: tokio::sync::Mutex<()>,
    pub compaction_turn: tokio::sync::Mutex<()>,
    pub(super) mailbox: Addr<ReplicaActor>,
    pub(super) status: Arc<Mutex<Status>>,
    pub(super) view: watch::Receiver<View>,
}

/// Once the replica has stopped, each request here returns at once and does nothing.
impl Replica {
    /// The mailbox has no limit. Its senders have: see `proposals`, and Raft's flow control.
    pub fn send(&self, input: Input) {
        self.mailbox.do_send(input);
    }

    async fn ask<T>(&self, input: impl FnOnce(oneshot::Sender<T>) -> Input) -> Option<T> {
        let (done, answer) = oneshot::channel();
        self.send(input(done));
        answer.await.ok()
    }

    pub fn status(&self) -> Status {
        *self.status.lock()
    }

    pub fn view(&self) -> View {
        self.view.borrow().clone()
    }

    /// The first view that includes the entry `index`.
    pub async fn view_from(&self, index: u64) -> Option<View> {
        let mut views = self.view.clone();
        views.wait_for(|view| view.at().index >= index).await.ok().map(|view| view.clone())
    }

    pub fn tree(&self) -> Arc<Tree> {
        self.view.borrow().tree().clone()
    }

    /// Freezes the memtable. Returns its tree and last entry, unless all is flushed already.
    pub async fn seal(&self) -> Option<(Arc<Tree>, u64)> {
        self.ask(|done| Input::Errand(Errand::Seal(done))).await
    }

    pub async fn flushed(&self, index: u64) {
        self.send(Input::Flushed(index));
        self.republish().await;
    }

    /// Replaces the view by an equal one, which no longer pins what was flushed or compacted.
    pub async fn republish(&self) {
        self.ask(|done| Input::Errand(Errand::Republish(done))).await;
    }

    pub async fn cut_log(&self, laggards: Laggards) {
        failpoints::hit(BEFORE_LOG_CUT);
        self.ask(|done| Input::CutLog(laggards, done)).await;
        failpoints::hit(AFTER_LOG_CUT);
    }

    /// After this returns, the replica queues no further log write.
    pub async fn stop(&self) {
        self.ask(Input::Stop).await;
    }
}
