//! Cluster time: the monotonic clock, plus an offset that a majority of nodes has confirmed.
//!
//! Rows are deleted by the time that leaders stamp on entries, so one wrong wall clock could
//! destroy live data. Wall clocks are therefore only ever votes (see [`agreement`]). A node whose
//! own is wrong follows the majority, and a node that hears no majority has no time at all.

mod agreement;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use cluster_config::{NodeId, Timestamp};
use parking_lot::Mutex;

use crate::proto::peer::Pong;
use agreement::{Agreement, Reading};

/// The host's idea of the time, which may be wrong and may jump.
pub trait WallClock: Send + Sync {
    fn now(&self) -> Timestamp;
}

pub struct SystemClock;

impl WallClock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads the wall clock")]
    fn now(&self) -> Timestamp {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Timestamp(0).saturating_add(since_epoch)
    }
}

pub struct Clock {
    wall: Arc<dyn WallClock>,
    started: Instant,
    agreement: Mutex<Agreement>,
}

impl Clock {
    pub fn new(wall: Arc<dyn WallClock>, nodes: usize, max_offset: Duration) -> Self {
        let agreement = Mutex::new(Agreement::new(nodes, max_offset));
        let clock = Self { wall, started: Instant::now(), agreement };
        clock.review();
        clock
    }

    /// Sets how many nodes the majority is of.
    pub fn count_on(&self, nodes: usize) {
        self.agreement.lock().count_on(nodes);
    }

    pub fn now(&self) -> Option<Timestamp> {
        self.agreement.lock().time_at(self.uptime())
    }

    pub fn offset_us(&self) -> Option<i64> {
        self.agreement.lock().offset_us(self.uptime(), self.wall.now())
    }

    pub fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn pong(&self) -> Pong {
        let cluster_time = self.now().map_or(0, |now| now.0);
        Pong { wall_clock: self.wall.now().0, cluster_time, ..Default::default() }
    }

    /// Takes the answer to a ping that was sent at the uptime `asked`.
    pub fn hear(&self, peer: NodeId, asked: Duration, pong: &Pong) {
        let reading = Reading {
            asked,
            answered: self.uptime(),
            wall_clock: Timestamp(pong.wall_clock),
            cluster_time: (pong.cluster_time != 0).then_some(Timestamp(pong.cluster_time)),
        };
        self.agreement.lock().hear(peer, reading);
        // A review takes in every peer, so once there is a time it is left to the timer.
        if self.now().is_none() {
            self.review();
        }
    }

    pub fn review(&self) {
        self.agreement.lock().review(self.uptime(), self.wall.now());
    }
}
