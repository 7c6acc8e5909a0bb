//! Puts the applier to work: on the arbiter for a short run, which spares a write two thread hops,
//! and elsewhere for a long one, which would stall every other group's heartbeats.

use actix::{AsyncContext, Context};
use cluster_config::TabletId;
use slog::{Logger, error};

use super::{Errand, Input, ReplicaActor};
use crate::StorageError;
use crate::error::fatal;
use crate::log::size_of_entry;
use crate::replica::Applier;
use crate::replica::applier::Results;
use crate::replica::entry::Committed;

const INLINE_RUN_BYTES: usize = 32 << 10;

/// Where the applier is.
pub enum Desk {
    Idle(Box<Applier>),
    /// On another thread.
    Away,
    /// The replica is blank or damaged.
    NoTree,
}

pub fn report_damage(logger: &Logger, what: &str) {
    error!(logger, "this replica is damaged, and serves nothing until a sound one on another node \
        has rebuilt it. If there is none, put its files back from a backup and restart the node: \
        nothing is deleted meanwhile"; "reason" => what);
}

impl ReplicaActor {
    pub(super) fn apply(&mut self, ctx: &mut Context<Self>) {
        let Desk::Idle(applier) = &self.desk else { return };
        if applier.index() >= self.consensus.durable_commit() || self.puts_off_applying() {
            return;
        }
        let entries = self.consensus.committed_after(applier.index());
        if entries.is_empty() {
            return;
        }
        let Desk::Idle(mut applier) = std::mem::replace(&mut self.desk, Desk::Away) else {
            unreachable!("it was there a moment ago")
        };
        let bytes: usize = entries.iter().map(size_of_entry).sum();
        let run: Result<Vec<_>, _> = entries.into_iter().map(Committed::decode).collect();
        let run = run.unwrap_or_else(|error| self.fail(error));
        let is_slow = run.iter().flat_map(|entry| &entry.write).any(|write| write.slow);
        if is_slow || bytes > INLINE_RUN_BYTES {
            let mailbox = ctx.address();
            tokio::task::spawn_blocking(move || {
                let results = applier.apply(run);
                mailbox.do_send(Input::Applied(applier, results));
            });
        } else {
            let results = applier.apply(run);
            self.on_applied(applier, results);
        }
    }

    /// The meta group is watched, not read, and so always has readers.
    fn puts_off_applying(&self) -> bool {
        let committed = self.consensus.durable_commit();
        let defers = || self.outlets.board.lock().deferral.defers(self.applied, committed);
        !self.consensus.leads()
            && (self.account.memstore().is_overflowing()
                || (self.tablet != TabletId::META && defers()))
    }

    fn fail(&self, error: StorageError) -> ! {
        fatal(format!("applying to tablet {}", self.tablet), error)
    }

    pub(super) fn on_applied(
        &mut self,
        mut applier: Box<Applier>,
        results: Result<Results, StorageError>,
    ) {
        if let Some(what) = applier.tree().damage() {
            return self.lose_tree(what);
        }
        let results = results.unwrap_or_else(|error| self.fail(error));
        for view in results.audits {
            self.outlets.checksums.begin(&self.node.forest.compactions, view);
        }
        self.applied = applier.index();
        self.outlets.views.send_replace(Some(applier.view()));
        self.desk = Desk::Idle(applier);
        for (id, outcome) in results.writes {
            self.proposals.answer(id, outcome);
        }
        if self.account.request_review() {
            self.node.review_memstores();
        }
    }

    /// Notices the damage that readers, compactions and snapshots have found.
    pub(super) fn check_tree(&mut self) {
        let Desk::Idle(applier) = &self.desk else { return };
        if let Some(what) = applier.tree().damage().map(str::to_owned) {
            self.lose_tree(&what);
        }
    }

    fn lose_tree(&mut self, what: &str) {
        self.desk = Desk::NoTree;
        self.outlets.views.send_replace(None);
        self.proposals.lose_all();
        // Unless the log already names its successor.
        if self.incoming.is_none() {
            report_damage(&self.outlets.logger, what);
            self.consensus.lose_tree();
            self.rouse();
        }
    }

    pub(super) fn run_errands(&mut self) {
        let applier = match &mut self.desk {
            Desk::Idle(applier) => applier,
            Desk::Away => return,
            Desk::NoTree => return self.errands.clear(),
        };
        for errand in std::mem::take(&mut self.errands) {
            match errand {
                Errand::Seal(done) => {
                    if applier.index() > self.consensus.flushed() {
                        applier.seal();
                        done.send((applier.tree().clone(), applier.index())).ok();
                    }
                }
                Errand::Republish(done) => {
                    self.outlets.views.send_replace(Some(applier.view()));
                    done.send(()).ok();
                }
                // A snapshot names the members as of its last entry, and only the latest are kept.
                Errand::Checkpoint(..)
                    if applier.index() < self.consensus.configuration().index =>
                {
                    self.errands.push(errand);
                }
                Errand::Checkpoint(to, done) => {
                    if let Some(message) = self.consensus.offer_snapshot(to, applier.index()) {
                        done.send((message, applier.checkpoint())).ok();
                    }
                }
            }
        }
    }
}
