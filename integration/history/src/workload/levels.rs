//! The workloads that read one tablet at every consistency level, while its rows count up.
//!
//! An account's connections to one node share what they have seen, and a read waits for that. This
//! could hide a bound or a token that is ignored. So a lone writer keeps to one node while it can,
//! leaving the others unaware, and a session leaves its node after every operation.

use super::player::{Cast, Player};
use crate::Level::{self, BoundedStaleness, ConsistentPrefix, Eventual, Session, Strong, Weak};
use crate::Workload;
use crate::operation::{Action, Key};

const SESSIONS: u64 = 3;
/// With two, a scan can show a session's writes out of order.
const KEYS_PER_SESSION: u64 = 2;
const PREFIX_KEYS: u64 = 5;

/// Levels that a cut-off node treats alike share a reader, so that one that waits in vain holds up
/// no other that would be answered.
const READERS: [&[Level]; 3] =
    [&[Strong, BoundedStaleness], &[Weak], &[Session, ConsistentPrefix, Eventual]];

/// How many rows the workload's table starts with, from key 0.
pub fn keys(workload: Workload) -> Key {
    match workload {
        Workload::Session | Workload::DocumentSession => SESSIONS * KEYS_PER_SESSION,
        Workload::Prefix => PREFIX_KEYS,
        _ => 1,
    }
}

pub fn staleness(cast: &mut Cast, workload: Workload) {
    write_and_watch(cast, workload, |level| Action::Read { key: 0, level });
}

pub fn prefix(cast: &mut Cast) {
    write_and_watch(cast, Workload::Prefix, |level| Action::Scan { level });
}

fn write_and_watch(cast: &mut Cast, workload: Workload, read: fn(Level) -> Action) {
    cast.add(workload, 1, |player, _| count_up(player, keys(workload)));
    for levels in READERS.into_iter().filter(|it| workload.levels().any(|level| level == it[0])) {
        cast.add(workload, cast.nodes(), |mut player, _| async move {
            for &level in levels.iter().cycle() {
                if !player.rest(3.0).await {
                    return;
                }
                player.perform(read(level)).await;
            }
        });
    }
}

/// Writes 1, 2, 3 to the keys in turn, repeating each until it is acknowledged.
async fn count_up(mut player: Player, keys: Key) {
    let mut value = 1;
    while player.rest(0.25).await {
        let write = player.perform_or_hop(Action::Write { key: value % keys, value }).await;
        value += u64::from(write.is_ok());
    }
}

pub fn session(cast: &mut Cast, workload: Workload) {
    cast.add(workload, SESSIONS as usize, |player, session| roam(player, workload, session));
}

/// Half of the reads are at the session level. The rest move the token too.
async fn roam(mut player: Player, workload: Workload, session: u64) {
    let others = Vec::from_iter(workload.levels().filter(|&level| level != Session));
    let (mut writes, mut reads) = (0, session as usize);
    while player.rest(0.5).await {
        let action = if player.rng.u8(..3) == 0 {
            writes += 1;
            let key = session * KEYS_PER_SESSION + writes % KEYS_PER_SESSION;
            Action::Write { key, value: writes }
        } else {
            reads += 1;
            let level = if reads % 2 == 0 { Session } else { others[reads / 2 % others.len()] };
            Action::Scan { level }
        };
        player.hop();
        player.perform(action).await;
    }
}
