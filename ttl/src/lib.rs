//! Expiry: when a row is expired, and the tasks that delete such rows.

mod calendar;
mod policy;
mod progress;
mod zone;

pub use policy::{ColumnKind, Policy, Rule, Unit};
pub use progress::{Counters, Deleted, Epoch, Fence, Progress, Span, Sweep, TaskId};
pub use zone::{UnknownZone, Zone};
