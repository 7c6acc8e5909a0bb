//! Puts the applier to work: on the arbiter for a short run, which spares a write two thread hops,
//! and elsewhere for a long one, which would stall every other group's heartbeats.

use actix::{AsyncContext, Context};

use super::{Errand, Input, ReplicaActor};
use crate::error::fatal;
use crate::replica::Applier;
use crate::replica::applier::Results;
use crate::replica::entry::Committed;

const INLINE_RUN_BYTES: usize = 32 << 10;

impl ReplicaActor {
    pub(super) fn apply(&mut self, ctx: &mut Context<Self>) {
        let Some(applied) = self.applier.as_ref().map(|applier| applier.index()) else { return };
        if !self.consensus.leads() && self.account.memstore().is_overflowing() {
            return;
        }
        let entries = self.consensus.committed_after(applied);
        let Some(mut applier) = self.applier.take_if(|_| !entries.is_empty()) else { return };

        let tablet = self.tablet;
        let failed = move |error| -> ! { fatal(format!("applying to tablet {tablet}"), error) };
        let bytes: usize = entries.iter().map(|entry| entry.context.len() + entry.data.len()).sum();
        let run: Result<Vec<_>, _> = entries.into_iter().map(Committed::decode).collect();
        let run = run.unwrap_or_else(|error| failed(error));
        let is_slow = run.iter().flat_map(|entry| &entry.write).any(|write| write.slow);
        let apply = move || {
            let results = applier.apply(run).unwrap_or_else(|error| failed(error));
            (applier, results)
        };
        if is_slow || bytes > INLINE_RUN_BYTES {
            let mailbox = ctx.address();
            tokio::task::spawn_blocking(move || {
                let (applier, results) = apply();
                mailbox.do_send(Input::Applied(applier, results));
            });
        } else {
            let (applier, results) = apply();
            self.on_applied(applier, results);
        }
    }

    pub(super) fn on_applied(&mut self, mut applier: Box<Applier>, results: Results) {
        for view in results.audits {
            self.outlets.checksums.begin(&self.node, view);
        }
        self.consensus.set_applied(applier.index());
        self.outlets.views.send_replace(applier.view());
        self.applier = Some(applier);
        for (id, outcome) in results.writes {
            self.proposals.answer(id, outcome);
        }
        if self.account.request_review() {
            self.node.review_memstores();
        }
    }

    pub(super) fn run_errands(&mut self, ctx: &mut Context<Self>) {
        let Some(mut applier) = self.applier.take() else { return };
        for errand in std::mem::take(&mut self.errands) {
            match errand {
                Errand::Seal(done) if applier.index() > self.consensus.flushed() => {
                    applier.seal();
                    done.send((applier.tree().clone(), applier.index())).ok();
                }
                Errand::Seal(_) => {}
                Errand::Republish(done) => {
                    self.outlets.views.send_replace(applier.view());
                    done.send(()).ok();
                }
                Errand::SendSnapshot(message) => self.send_snapshot(*message, &mut applier, ctx),
                Errand::Install(snapshot) => self.install(&mut applier, snapshot),
            }
        }
        self.applier = Some(applier);
    }
}
