//! What the coordinator and the executor pool have in common. Neither holds an actor or a timer.

use std::time::{Duration, Instant};

use cluster_config::TenantId;

use crate::{Facts, Failed, Storage, Tenant};

/// How long a role leaves something alone after a request for it has failed.
const RETRY_AFTER: Duration = Duration::from_millis(100);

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
