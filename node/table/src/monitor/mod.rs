//! What a node measures, for `/metrics` and the console.
//!
//! Requests are counted by tenant, in atomics, on the node that takes them (`meter`, `latency`).
//! Every two seconds the counts go into a short ring (`ring`, `sampler`), and the rings of all
//! nodes add up to charts (`chart`). The rest is worked out when it is asked for: the node's own
//! `figures`, the `placement` of tablets, and a tenant's TTL `task`, with its `past`. Only the
//! age of `overdue` rows can take reading rows, so that is done in the background.
//!
//! # Invariants
//!
//! - Nothing here needs a majority, since it matters most without one. So it goes by this node's
//!   catalog, which may be behind.
//! - Counting a request takes no lock and allocates nothing.
//!
//! # Left out
//!
//! Nothing is stored: a restart begins every count and ring anew. No right is checked here, so a
//! front door must see to it that a tenant is given only its own figures.

mod chart;
mod figures;
mod latency;
mod meter;
mod overdue;
mod past;
mod placement;
mod ring;
mod sampler;
mod task;

use std::collections::BTreeMap;

use cluster_config::TenantId;
use parking_lot::Mutex;

pub use self::chart::{Chart, Point, Traffic};
pub use self::figures::{Figures, TenantFigures};
pub use self::latency::{BOUNDS_US, Latencies};
pub(crate) use self::meter::Meter;
use self::meter::Meters;
pub use self::meter::{Counts, Failure};
use self::overdue::Overdue;
pub use self::past::PastTask;
pub use self::placement::{Placement, Shortfall};
use self::ring::Ring;
pub use self::ring::Slot;
pub use self::task::{Tally, TaskFigures, TaskState, TtlStatus};
use crate::cluster::Cluster;

type CountConnections = Box<dyn Fn() -> usize + Send>;

#[derive(Default)]
pub(crate) struct Monitor {
    pub meters: Meters,
    rings: Mutex<BTreeMap<TenantId, Ring>>,
    overdue: Overdue,
    ports: Mutex<BTreeMap<&'static str, CountConnections>>,
}

/// The tenants whose figures are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Focus {
    All,
    Tenant(TenantId),
}

impl Focus {
    fn includes(self, tenant: TenantId) -> bool {
        self == Self::All || self == Self::Tenant(tenant)
    }
}

impl Cluster {
    pub(crate) fn start_monitoring(&self) {
        self.spawn(self.clone().keep_sampling());
        self.spawn(self.clone().look_for_overdue_rows());
    }

    /// Has a front door's connections counted among the [`Figures`].
    pub fn watch_port(&self, name: &'static str, count: impl Fn() -> usize + Send + 'static) {
        self.monitor().ports.lock().insert(name, Box::new(count));
    }
}
