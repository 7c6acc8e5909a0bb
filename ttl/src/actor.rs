//! The actor that runs a [`Role`]: the only place in this crate with a timer or a task.

use std::collections::BTreeMap;
use std::time::Instant;

use actix::prelude::*;
use cluster_config::TenantId;
use futures_util::Stream;
use slog::{Logger, debug};

use crate::{Facts, Role, Storage};

/// Runs a role for every tenant on one node. With no task and no schedule, it sets no timer.
pub struct Runner<R, H> {
    host: H,
    roles: BTreeMap<TenantId, R>,
    poll_is_queued: bool,
    tick_is_set: bool,
    logger: Logger,
}

/// The catalog has changed.
pub struct Changed;

struct Poll;

impl Message for Poll {
    type Result = ();
}

impl<R: Role, H: Facts + Storage + Clone + Unpin + 'static> Runner<R, H> {
    /// Starts on the current arbiter, and stops when `changes` ends.
    pub fn spawn(host: H, changes: impl Stream<Item = Changed> + 'static, logger: Logger) {
        Self::create(|context| {
            context.add_stream(changes);
            let roles = BTreeMap::new();
            Self { host, roles, poll_is_queued: false, tick_is_set: false, logger }
        });
    }

    /// Goes through the mailbox, so that a burst of outcomes costs one poll.
    fn queue_poll(&mut self, context: &mut Context<Self>) {
        if !std::mem::replace(&mut self.poll_is_queued, true) {
            context.address().do_send(Poll);
        }
    }

    fn carry_out(&self, duty: R::Duty, tenant: TenantId, context: &mut Context<Self>) {
        let host = self.host.clone();
        let performing = async move { R::perform(duty, tenant, &host).await };
        context.spawn(performing.into_actor(self).map(move |outcome, runner, context| {
            let Some(role) = runner.roles.get_mut(&tenant) else { return };
            if let Err(failure) = role.absorb(outcome, Instant::now()) {
                debug!(runner.logger, "a TTL step will be tried again";
                    "tenant" => tenant.0, "cause" => %failure);
            }
            runner.queue_poll(context);
        }));
    }
}

impl<R: Role, H: Facts + Storage + Clone + Unpin + 'static> Actor for Runner<R, H> {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.queue_poll(context);
    }
}

impl<R: Role, H: Facts + Storage + Clone + Unpin + 'static> StreamHandler<Changed>
    for Runner<R, H>
{
    fn handle(&mut self, _: Changed, context: &mut Context<Self>) {
        self.queue_poll(context);
    }
}

impl<R: Role, H: Facts + Storage + Clone + Unpin + 'static> Handler<Poll> for Runner<R, H> {
    type Result = ();

    fn handle(&mut self, _: Poll, context: &mut Context<Self>) {
        self.poll_is_queued = false;
        let tenants = self.host.tenants();
        self.roles.retain(|id, _| tenants.iter().any(|tenant| tenant.id == *id));
        for tenant in &tenants {
            let role = self.roles.entry(tenant.id).or_default();
            for duty in role.poll(tenant, &self.host, Instant::now()) {
                self.carry_out(duty, tenant.id, context);
            }
        }
        if tenants.iter().any(R::is_active) && !std::mem::replace(&mut self.tick_is_set, true) {
            context.run_later(R::TICK, |runner, context| {
                runner.tick_is_set = false;
                runner.queue_poll(context);
            });
        }
    }
}
