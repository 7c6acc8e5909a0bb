//! Finds out whether the peer is alive, and what it says of itself.
//!
//! No ping waits for the one before it. A pong comes over the peer's own connection, which can
//! break while this one is sound, and one that is lost must not make a live peer look silent.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::Link;
use crate::clock::Clock;
use crate::net::{Kind, PeerStatus};
use crate::proto::peer::{Ping, Pong};

const PING_INTERVAL: Duration = Duration::from_millis(200);
/// Silence is counted in pings, so that a node which stalls does not blame its peers for it.
const UNANSWERED_MAX: u32 = 25;

impl Link {
    pub(super) async fn ping_until_silent(self: &Arc<Self>, clock: &Clock) {
        let mut beats = interval(PING_INTERVAL);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut pings, mut unanswered) = (FuturesUnordered::new(), 0);
        while !self.is_retired() {
            tokio::select! {
                biased;
                Some(answer) = pings.next() => if answer == Some(()) {
                    unanswered = 0;
                },
                _ = beats.tick() => {
                    if unanswered == UNANSWERED_MAX {
                        return;
                    }
                    unanswered += 1;
                    pings.push(self.ping(clock));
                }
            }
        }
    }

    /// `None` if no pong comes.
    async fn ping(self: &Arc<Self>, clock: &Clock) -> Option<()> {
        let asked = clock.uptime();
        let mut request = self.clone().request(Kind::Ping, &Ping::default()).ok()?;
        let pong = timeout(PING_INTERVAL * UNANSWERED_MAX, request.reply()).await.ok()?.ok()?;
        clock.hear(self.peer, asked, &pong);

        let Pong { boot, draining, disk_is_low, cluster_time, stretch, .. } = pong;
        let lacks_time = cluster_time == 0;
        let status = PeerStatus { boot, draining, disk_is_low, lacks_time, stretch };
        self.on_pong(status, clock.uptime() - asked);
        Some(())
    }
}
