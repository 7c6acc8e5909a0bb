//! The workloads that test the replication of plain rows. Their clients never leave their nodes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::player::{Cast, Player};
use crate::operation::{ABSENT, Action, Key};
use crate::{Level, Workload};

/// The register's clients move on to a new key after this many operations. An unknown write counts
/// as many, since each one doubles the checker's search.
const REGISTER_OPERATIONS_PER_KEY: u64 = 200;
const REGISTER_UNKNOWN_COST: u64 = 50;
/// Long enough for an election, so that the server retries increments instead of giving them up.
const COUNTER_QUERY_TIMEOUT: Duration = Duration::from_secs(4);
const SHARED_COUNTER: Key = 0;
const CONVERGENCE_KEYS: Key = 64;

#[derive(Default)]
struct Registers {
    spent: AtomicU64,
    /// The last value that any client saw, which gives a compare-and-set a fair chance.
    latest: AtomicU64,
}

pub fn register(cast: &mut Cast) {
    let shared = Arc::<Registers>::default();
    cast.add(Workload::Register, cast.nodes().max(5), |it, _| use_registers(it, shared.clone()));
}

async fn use_registers(mut player: Player, shared: Arc<Registers>) {
    while player.rest(1.0).await {
        let key = shared.spent.fetch_add(1, Ordering::Relaxed) / REGISTER_OPERATIONS_PER_KEY;
        let from = shared.latest.load(Ordering::Relaxed);
        let action = match player.rng.u8(..4) {
            0 if from != ABSENT => Action::Swap { key, from, to: player.unique() },
            0 | 1 => Action::Write { key, value: player.unique() },
            _ => Action::Read { key, level: Level::Strong },
        };
        let operation = player.perform(action).await;
        match operation.written().or_else(|| operation.rows().next()) {
            Some(_) if operation.is_unknown() => {
                shared.spent.fetch_add(REGISTER_UNKNOWN_COST, Ordering::Relaxed);
            }
            Some((_, value)) => shared.latest.store(value, Ordering::Relaxed),
            None => {}
        }
    }
}

/// Inserts come fast, so that whenever a fault strikes, some have only just been acknowledged.
pub fn set(cast: &mut Cast) {
    cast.add(Workload::Set, cast.nodes().max(4), async |mut player: Player, _| {
        while player.rest(0.5).await {
            let key = player.unique();
            player.perform(Action::Write { key, value: key }).await;
        }
    });
}

pub fn counter(cast: &mut Cast) {
    cast.add(Workload::Counter, cast.nodes().max(6), |player, _| count(player));
}

/// On a shared counter, an unknown increment that was lost hides one that counted twice. So most go
/// to the client's own, which it leaves after any unknown. It changes at times anyway, so that each
/// client meets the leader of every tablet.
async fn count(mut player: Player) {
    player.client.set_query_timeout(COUNTER_QUERY_TIMEOUT);
    let mut own = player.unique();
    while player.rest(0.5).await {
        let key = if player.rng.u8(..4) == 0 { SHARED_COUNTER } else { own };
        let action = match player.rng.u8(..5) {
            0 => Action::Read { key, level: Level::Strong },
            _ => Action::Increment { key },
        };
        if player.perform(action).await.is_unknown() || player.rng.u8(..50) == 0 {
            own = player.unique();
        }
    }
}

pub fn convergence(cast: &mut Cast) {
    cast.add(Workload::Convergence, cast.nodes().max(3), async |mut player: Player, _| {
        while player.rest(1.0).await {
            let key = player.rng.u64(..CONVERGENCE_KEYS);
            let action = match player.rng.u8(..4) {
                0 => Action::Read { key, level: Level::Eventual },
                1 => Action::Delete { key },
                _ => Action::Write { key, value: player.unique() },
            };
            player.perform(action).await;
        }
    });
}
