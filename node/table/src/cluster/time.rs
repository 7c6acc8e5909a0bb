//! The time, for those who need it confirmed and for those who can do without.

use cluster_config::Timestamp;
use raftstore::{SystemClock, WallClock};
use tokio::time::{Instant, sleep};

use super::{Cluster, TICK};
use crate::{Code, Result};

impl Cluster {
    /// Cluster time.
    pub fn now(&self) -> Result<Timestamp> {
        self.store().now().ok_or_else(|| {
            Code::UNAVAILABLE.error(format!(
                "A majority of nodes has not confirmed the clock of node {}: check that they are \
                 up and that their clocks agree, or use another node",
                self.node()
            ))
        })
    }

    /// For relaxed reads alone, since nothing may be stored or deleted by it. It is cluster time,
    /// or the last that was confirmed plus the time since, or else the host's clock.
    pub fn estimated_now(&self) -> Timestamp {
        self.store().now().unwrap_or_else(|| match *self.0.last_confirmed_time.lock() {
            Some((time, at)) => time.saturating_add(at.elapsed()),
            None => SystemClock.now(),
        })
    }

    pub(super) async fn remember_time(self) {
        loop {
            if let Some(now) = self.store().now() {
                *self.0.last_confirmed_time.lock() = Some((now, Instant::now()));
            }
            sleep(TICK).await;
        }
    }
}
