//! A replica's part in a snapshot: starting a transfer, and switching to a tree that has arrived.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use actix::{AsyncContext, Context};
use cluster_config::ReplicaId;
use raft::eraftpb::Message as RaftMessage;
use slog::{debug, info, warn};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::{Desk, Input, ReplicaActor};
use crate::failpoints::{self, AFTER_SNAPSHOT_INSTALL, BEFORE_SNAPSHOT_INSTALL};
use crate::replica::Applier;
use crate::replica::consensus::Round;
use crate::storage::Folder;
use crate::{Stage, snapshot};

/// A snapshot that is cut off starts over, so it is given far longer than a leader is.
const SILENCE_MAX: Duration = Duration::from_secs(10);

/// A snapshot on its way out. Dropping this abandons it.
pub struct Transfer {
    pub to: ReplicaId,
    bytes_sent: Arc<AtomicU64>,
    task: AbortHandle,
}

impl Transfer {
    pub fn stage(&self) -> Stage {
        Stage::Copying { to: self.to.node(), bytes_sent: self.bytes_sent.load(Relaxed) }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A snapshot that the replica has accepted.
pub struct Incoming {
    /// The log write that makes it this replica's tree, until that is synced.
    pub awaited: Option<Round>,
    applier: Box<Applier>,
    installed: oneshot::Sender<()>,
}

impl Incoming {
    pub fn folder(&self) -> Arc<Folder> {
        self.applier.tree().folder.clone()
    }
}

impl ReplicaActor {
    pub(super) fn start_transfer(&mut self, to: ReplicaId, is_repair: bool, ctx: &Context<Self>) {
        if !self.consensus.leads() || self.transfers.iter().any(|transfer| transfer.to == to) {
            return;
        }
        let (node, tablet, bytes_sent) = (self.node.clone(), self.tablet, Arc::default());
        let (mailbox, logger) = (ctx.address(), self.outlets.logger.clone());
        let counter = Arc::clone(&bytes_sent);
        let task = tokio::spawn(async move {
            let sent = snapshot::send(&node, tablet, to, is_repair, &counter).await;
            if let Err(error) = &sent {
                let (to, text) = (to.node().0, "a snapshot was not delivered");
                // A refusal is routine, and is repeated for as long as its cause lasts.
                match error.kind() {
                    ErrorKind::PermissionDenied => {
                        debug!(logger, "{text}"; "to" => to, "reason" => %error)
                    }
                    _ => warn!(logger, "{text}"; "to" => to, "reason" => %error),
                }
                tokio::time::sleep(snapshot::RETRY_PAUSE).await;
            }
            mailbox.do_send(Input::SnapshotSent { to, delivered: sent.is_ok() });
        });
        self.transfers.push(Transfer { to, bytes_sent, task: task.abort_handle() });
    }

    pub(super) fn end_transfer(&mut self, to: ReplicaId, delivered: bool) {
        self.transfers.retain(|transfer| transfer.to != to);
        self.consensus.report_snapshot(to, delivered);
    }

    /// Frees their turns for the snapshots that wait.
    pub(super) fn abandon_vain_transfers(&mut self) {
        let is_vain = |to: &ReplicaId| {
            !self.consensus.configuration().members.contains(*to)
                || !self.node.link(to.node()).is_ok_and(|link| link.silence() < SILENCE_MAX)
        };
        let vain = Vec::from_iter(self.transfers.iter().map(|it| it.to).filter(is_vain));
        vain.into_iter().for_each(|to| self.end_transfer(to, false));
    }

    pub(super) fn on_snapshot(
        &mut self,
        message: RaftMessage,
        applier: Box<Applier>,
        installed: oneshot::Sender<()>,
        ctx: &mut Context<Self>,
    ) {
        // Readers must never see this replica go back.
        if self.incoming.is_some() || applier.index() < self.applied {
            return;
        }
        self.rest.lulled_by = None;
        if self.consensus.step_snapshot(message, applier.tree().folder.number) {
            applier.tree().folder.keep();
            let round = self.do_duties(ctx).expect("an accepted snapshot must be recorded");
            self.incoming = Some(Incoming { awaited: Some(round), applier, installed });
        }
    }

    pub(super) fn install(&mut self) {
        let is_due = |it: &mut Incoming| it.awaited.is_none() && !matches!(self.desk, Desk::Away);
        let Some(Incoming { mut applier, installed, .. }) = self.incoming.take_if(is_due) else {
            return;
        };
        failpoints::hit(BEFORE_SNAPSHOT_INSTALL);
        std::mem::replace(&mut self.folder, applier.tree().folder.clone()).discard();
        self.applied = applier.index();
        self.outlets.views.send_replace(Some(applier.view()));
        self.desk = Desk::Idle(applier);
        info!(self.outlets.logger, "installed a snapshot"; "index" => self.applied);
        failpoints::hit(AFTER_SNAPSHOT_INSTALL);
        installed.send(()).ok();
    }
}
