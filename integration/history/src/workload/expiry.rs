//! The workloads whose rows expire, while one TTL task follows another.
//!
//! A write that lands late could bring a swept row back, and rightly. So after an unknown write a
//! client never writes that key again.

use std::time::Duration;

use tokio::time::sleep;

use super::client::Client;
use super::connection::Answer;
use super::player::{Cast, Player};
use crate::operation::{Action, Key, Micros, Operation, micros};
use crate::{Level, Workload};

/// A lifetime that outlasts any run. Its negative has expired on any clock.
const YEAR_US: Micros = 365 * 86_400 * 1_000_000;
const TASK_POLL: Duration = Duration::from_millis(100);

const RACERS: usize = 4;
const WATCHERS: usize = 2;
/// Few, so that each is read on several nodes in the moments around its expiry.
const KEYS_PER_WATCHER: usize = 8;
const READS_PER_RENEWAL: u8 = 32;

pub fn ttl(cast: &mut Cast) {
    cast.add(Workload::Ttl, 1, |player, _| trigger_tasks(player));
    cast.add(Workload::Ttl, RACERS, |player, _| race_sweeps(player));
    cast.add(Workload::Ttl, WATCHERS, |player, _| watch_rows_expire(player));
}

pub fn ttl_counters(cast: &mut Cast) {
    cast.add(Workload::TtlCounters, 1, |player, _| trigger_tasks(player));
    cast.add(Workload::TtlCounters, 2, |player, _| feed_sweeps(player));
}

pub async fn has_task(client: &mut Client) -> Answer<bool> {
    let count = client.run("SELECT COUNT(*) FROM oceanbase.DBA_OB_KV_TTL_TASKS").await?;
    Ok(count.only_row::<u64>()? > 0)
}

async fn trigger_tasks(mut player: Player) {
    while player.rest(1.0).await {
        // If the view cannot be read, the trigger puts the trouble on record.
        if has_task(&mut player.client).await != Ok(true) {
            player.perform_or_hop(Action::Trigger).await;
        }
        sleep(TASK_POLL).await;
    }
}

/// Expires a row and at once refreshes it, over and over. A search that runs while the refresh is
/// being committed finds the row expired, and its sweep lands behind the refresh. That is a good
/// part of each round, so most tasks race one of the racers.
async fn race_sweeps(mut player: Player) {
    let mut key = player.unique();
    while player.rest(0.25).await {
        lease(&mut player, &mut key, -YEAR_US).await;
        lease(&mut player, &mut key, YEAR_US).await;
        // The sweep needs time to land.
        player.rest(0.5).await;
        player.perform_or_hop(Action::Read { key, level: Level::Strong }).await;
    }
}

/// Reads rows on every node through their lives, which are long enough to be certain of a part.
async fn watch_rows_expire(mut player: Player) {
    let error_us = micros(player.recorder().plan().clock_error);
    let mut keys: Vec<Key> = Vec::new();
    while player.rest(1.0).await {
        let at = player.rng.usize(..KEYS_PER_WATCHER);
        let lifetime_us = player.rng.i64(2 * error_us..=3 * error_us);
        player.hop();
        match keys.get_mut(at) {
            Some(&mut key) if player.rng.u8(..READS_PER_RENEWAL) > 0 => {
                player.perform(Action::Read { key, level: Level::Strong }).await;
            }
            Some(key) => {
                // A first life is as much worth watching as a renewed one.
                *key = if player.rng.bool() { player.unique() } else { *key };
                lease(&mut player, key, lifetime_us).await;
            }
            None => {
                let mut key = player.unique();
                lease(&mut player, &mut key, lifetime_us).await;
                keys.push(key);
            }
        }
    }
}

/// Inserts live rows, and expires most of those whose insert is certain.
async fn feed_sweeps(mut player: Player) {
    while player.rest(1.0).await {
        let mut key = player.unique();
        if lease(&mut player, &mut key, YEAR_US).await.is_ok() && player.rng.u8(..10) > 0 {
            lease(&mut player, &mut key, -YEAR_US).await;
        }
    }
}

/// Replaces `key` with a new one if the outcome is unknown.
async fn lease(player: &mut Player, key: &mut Key, lifetime_us: Micros) -> Operation {
    let (value, expires_us) = (player.unique(), player.recorder().now_us() + lifetime_us);
    let write = player.perform_or_hop(Action::Lease { key: *key, value, expires_us }).await;
    if write.is_unknown() {
        *key = player.unique();
    }
    write
}
