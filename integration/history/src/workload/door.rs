//! Another protocol than SQL for the operations on single rows. The caller supplies its client.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::operation::{Action, Outcome};
use crate::{Level, Workload};

/// Makes a client of the node that has this SQL address, with this timeout for each request.
pub type Door = fn(SocketAddr, Duration) -> Box<dyn RowClient>;

/// It outlives its node, and gives up by itself on one that is silent.
pub trait RowClient: Send + Sync {
    /// Logs in, if need be. The error is a refusal, or unexpected.
    fn ensure_open(&mut self) -> BoxFuture<'_, Result<(), Outcome>>;

    /// Sends one request, once.
    fn perform(&mut self, errand: Errand) -> BoxFuture<'_, Outcome>;
}

/// An action on a table with the key `k` and the value `v`.
pub struct Errand {
    pub table: String,
    pub action: Action,
    /// For a lease, the value of the column `expires_ms`.
    pub expires_ms: i64,
}

/// The other workloads need levels, tokens or conditions that only SQL has.
pub(super) fn admits(workload: Workload, action: Action) -> bool {
    use Action::{Increment, Lease, Read, Swap, Write};
    use Workload::{Counter, Register, Set, Ttl, TtlCounters};
    matches!(workload, Register | Set | Counter | Ttl | TtlCounters)
        && matches!(
            action,
            Read { level: Level::Strong, .. }
                | Write { .. }
                | Lease { .. }
                | Swap { .. }
                | Increment { .. }
        )
}
