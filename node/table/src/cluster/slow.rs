//! The log of slow requests, which all front doors share.
//!
//! When a node is overloaded every request is slow, and writing a line for each would make it worse.
//! So only a few a second are logged, and the next says how many were not.

use std::time::Duration;

use cluster_config::TenantId;
use cluster_config::parameters::SLOW_WATERMARK_MIN;
use slog::warn;
use tokio::time::Instant;

use super::Cluster;

const PERIOD: Duration = Duration::from_secs(1);
const PER_PERIOD_MAX: u32 = 10;

#[derive(Default)]
pub(super) struct Ration {
    period_end: Option<Instant>,
    taken: u32,
    left_out: u64,
}

impl Ration {
    /// If a line may be written, how many were left out before it.
    fn take(&mut self, now: Instant) -> Option<u64> {
        if self.period_end.is_none_or(|end| end <= now) {
            (self.period_end, self.taken) = (Some(now + PERIOD), 0);
        }
        if self.taken == PER_PERIOD_MAX {
            self.left_out += 1;
            return None;
        }
        self.taken += 1;
        Some(std::mem::take(&mut self.left_out))
    }
}

impl Cluster {
    /// Call as a request ends. What `describe` gives must hold no value of a row, and no secret.
    pub fn log_if_slow(
        &self,
        began: Instant,
        tenant: TenantId,
        user: &str,
        describe: impl FnOnce() -> String,
    ) {
        let took = began.elapsed();
        if took < SLOW_WATERMARK_MIN {
            return;
        }
        let tenant = match self.0.catalog.borrow().tenant(tenant) {
            Ok(tenant) if took >= tenant.parameters.slow_watermark() => tenant.clone(),
            _ => return,
        };
        let Some(left_out) = self.0.slow_lines.lock().take(began + took) else { return };
        // A name may hold a line end, and so forge a line.
        let request = describe().replace(char::is_control, " ");
        warn!(self.logger(), "slow request"; "ms" => took.as_millis() as u64,
            "tenant" => &tenant.name, "user" => user, "left_out" => left_out, "request" => request);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_short_and_counted() {
        let (mut ration, now) = (Ration::default(), Instant::now());
        assert_eq!((0..25).filter_map(|_| ration.take(now)).collect::<Vec<_>>(), [0; 10]);
        assert_eq!([ration.take(now + PERIOD), ration.take(now + PERIOD)], [Some(15), Some(0)]);
    }
}
