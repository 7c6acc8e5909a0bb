//! A replica's part in a snapshot: starting a transfer, and switching to a tree that has arrived.

use actix::{AsyncContext, Context};
use cluster_config::ReplicaId;
use raft::eraftpb::Message as RaftMessage;
use slog::{info, warn};

use super::{Input, ReplicaActor};
use crate::failpoints::{self, AFTER_SNAPSHOT_INSTALL, BEFORE_SNAPSHOT_INSTALL};
use crate::replica::Applier;
use crate::snapshot;

impl ReplicaActor {
    pub(super) fn send_snapshot(
        &self,
        mut message: RaftMessage,
        applier: &mut Applier,
        ctx: &Context<Self>,
    ) {
        let Some(snapshot) = self.consensus.snapshot_at(applier.index(), message.term) else {
            return;
        };
        message.set_snapshot(snapshot);
        let (node, tablet, checkpoint) = (self.node.clone(), self.tablet, applier.checkpoint());
        let (to, mailbox, logger) =
            (ReplicaId(message.to), ctx.address(), self.outlets.logger.clone());
        tokio::spawn(async move {
            let sent = snapshot::send(&node, tablet, message, checkpoint).await;
            if let Err(error) = &sent {
                warn!(logger, "a snapshot was not delivered"; "to" => to.node().0, "reason" => %error);
                tokio::time::sleep(snapshot::RETRY_PAUSE).await;
            }
            mailbox.do_send(Input::SnapshotSent { to, delivered: sent.is_ok() });
        });
    }

    pub(super) fn on_snapshot(
        &mut self,
        message: RaftMessage,
        applier: Box<Applier>,
        ctx: &mut Context<Self>,
    ) {
        if self.consensus.step_snapshot(message, applier.tree().folder.number) {
            applier.tree().folder.keep();
            let round = self.do_duties(ctx).expect("an accepted snapshot must be recorded");
            self.incoming = Some((round, applier));
        }
    }

    pub(super) fn install(&mut self, applier: &mut Box<Applier>, snapshot: Box<Applier>) {
        failpoints::hit(BEFORE_SNAPSHOT_INSTALL);
        std::mem::replace(applier, snapshot).tree().folder.discard();
        self.consensus.set_applied(applier.index());
        self.consensus.set_flushed(applier.index());
        self.outlets.views.send_replace(applier.view());
        info!(self.outlets.logger, "installed a snapshot"; "index" => applier.index());
        failpoints::hit(AFTER_SNAPSHOT_INSTALL);
    }
}
