//! One timer an arbiter, for the replicas there that are awake.
//!
//! When thousands wake at once, their ticks could fill the arbiter. Votes and heartbeats would then
//! come too late, and no group would get back to sleep. So ticks take a fixed share of the time at
//! most, and beyond that they come more slowly. Peers hear of this [stretch](Ticker::stretch), and
//! wait that much longer for the leaders here.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use actix::Addr;
use cluster_config::TabletId;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::time::{Instant, sleep_until};

use super::Input;
use super::actor::ReplicaActor;

const TICK: Duration = Duration::from_millis(50);
const REST_PER_WORK: u32 = 4;
/// If a replica's tick seems to take longer, the arbiter had other work in between.
const COST_MAX: Duration = Duration::from_micros(100);

#[derive(Default)]
pub struct Ticker {
    awake: Mutex<FxHashMap<TabletId, Addr<ReplicaActor>>>,
    stretch: AtomicU32,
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

    /// How many ticks' time the last one took.
    pub fn stretch(&self) -> u32 {
        self.stretch.load(Relaxed)
    }

    /// Must run on the replicas' own arbiter. If that stalls, no ticks pile up to start a needless
    /// election.
    pub async fn run(self: Arc<Self>) {
        loop {
            let began = Instant::now();
            let ticked = self.tick_all();
            if ticked > 0 {
                // It gets its turn after theirs.
                actix::spawn(async {}).await.ok();
            }
            let period = period(ticked, began.elapsed());
            self.stretch.store(period.div_duration_f32(TICK) as u32, Relaxed);
            sleep_until(began + period).await;
        }
    }

    fn tick_all(&self) -> usize {
        let awake = self.awake.lock();
        awake.values().for_each(|mailbox| mailbox.do_send(Input::Tick));
        awake.len()
    }
}

/// From one tick to the next, if it `took` that long until all the `ticked` had had their turn.
fn period(ticked: usize, took: Duration) -> Duration {
    let spent = took.min(COST_MAX.mul_f64(ticked as f64));
    TICK.max(took + spent * REST_PER_WORK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_slow_down_for_their_own_cost_but_not_for_other_work() {
        let period_ms = |ticked, ms| period(ticked, Duration::from_millis(ms)).as_millis();
        assert_eq!([period_ms(0, 0), period_ms(3000, 9), period_ms(3000, 100)], [50, 50, 500]);
        assert_eq!([period_ms(10, 30), period_ms(10, 300)], [50, 304]);
    }
}
