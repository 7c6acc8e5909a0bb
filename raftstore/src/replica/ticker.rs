//! One timer an arbiter, for the replicas there that are awake.

use std::sync::Arc;
use std::time::Duration;

use actix::Addr;
use cluster_config::TabletId;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::time::MissedTickBehavior;

use super::Input;
use super::actor::ReplicaActor;

const TICK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Ticker {
    awake: Mutex<FxHashMap<TabletId, Addr<ReplicaActor>>>,
}

impl Ticker {
    pub(super) fn add(&self, tablet: TabletId, mailbox: Addr<ReplicaActor>) {
        self.awake.lock().insert(tablet, mailbox);
    }

    pub(super) fn remove(&self, tablet: TabletId) {
        let mut awake = self.awake.lock();
        awake.remove(&tablet);
        // Walking a map costs as much as its capacity.
        if awake.capacity() > 4 * awake.len() + 64 {
            awake.shrink_to_fit();
        }
    }

    pub fn awake(&self) -> usize {
        self.awake.lock().len()
    }

    /// Must run on the replicas' own arbiter. If that stalls, no ticks pile up to start a needless
    /// election.
    pub async fn run(self: Arc<Self>) {
        let mut timer = tokio::time::interval(TICK);
        timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            timer.tick().await;
            self.awake.lock().values().for_each(|mailbox| mailbox.do_send(Input::Tick));
        }
    }
}
