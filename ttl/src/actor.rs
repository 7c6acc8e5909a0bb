//! The actor that runs a [`Role`]: the only place in this crate with a timer or a task.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use actix::prelude::*;
use cluster_config::TenantId;
use futures_util::Stream;
use slog::{Logger, debug};

use crate::{Facts, Failed, Storage, Tenant};

/// How long a core leaves something alone after a request for it has failed.
pub(crate) const RETRY_AFTER: Duration = Duration::from_millis(100);

/// The decisions of one node about one tenant's tasks.
///
/// A role compares what is with what should be, and names the duties that close the gap. It
/// remembers only which are under way, and loses nothing of worth in a crash.
#[expect(async_fn_in_trait, reason = "an actor's futures stay on its thread, and need not be Send")]
pub trait Role: Default + Unpin + 'static {
    type Duty;
    type Outcome;

    /// How often to poll a tenant that [`is_active`](Self::is_active). Leaderships, memory and
    /// time change without notice; the catalog and outcomes cause a poll at once.
    const TICK: Duration;

    fn is_active(tenant: &Tenant) -> bool;
    fn poll(&mut self, tenant: &Tenant, facts: &impl Facts, now: Instant) -> Vec<Self::Duty>;
    async fn perform(duty: Self::Duty, tenant: TenantId, storage: &impl Storage) -> Self::Outcome;
    /// Takes the outcome of each duty, once. Hands back a failure, for the log.
    fn absorb(&mut self, outcome: Self::Outcome, now: Instant) -> Result<(), Failed>;
}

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

/// One kind of request, of which at most one is under way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Slot {
    #[default]
    Free,
    Taken,
    FreeAt(Instant),
}

impl Slot {
    pub fn is_free(self, now: Instant) -> bool {
        match self {
            Self::Free => true,
            Self::Taken => false,
            Self::FreeAt(then) => then <= now,
        }
    }

    /// Frees the slot: at once after a success, and a little later after a failure.
    pub fn settle<T>(&mut self, result: Result<T, Failed>, now: Instant) -> Result<T, Failed> {
        *self = if result.is_ok() { Self::Free } else { Self::FreeAt(now + RETRY_AFTER) };
        result
    }
}
