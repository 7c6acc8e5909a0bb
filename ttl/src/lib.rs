//! Expiry: when a row is expired, and the tasks that delete such rows.

pub mod calendar;
mod policy;
mod progress;
mod tasks;
mod zone;

pub use policy::{ColumnKind, Policy, Rule, Unit};
pub use progress::{Counters, Deleted, Epoch, Fence, Progress, Span, Sweep, TaskId};
pub use tasks::{
    Command, Context, Effects, Event, Opening, Phase, Quorum, Record, Report, Status, Step,
    Subject, Suspender, Table, TabletTask, Task, TaskError, Tasks, Trigger,
};
pub use zone::{UnknownZone, Zone};
