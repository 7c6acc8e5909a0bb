//! Expiry: when a row is expired, and the tasks that delete such rows.
//!
//! TTL must never delete a live row, never get stuck, and count exactly, while any node may crash,
//! fall behind or wrongly believe that it leads. So all that matters is kept in two replicated
//! records, and whatever runs is free to be wrong.
//!
//! | Record       | Kept in        | Says                                                  |
//! |--------------|----------------|-------------------------------------------------------|
//! | [`Tasks`]    | the meta group | what should happen: which task, running or stopped    |
//! | [`Progress`] | each tablet    | what has happened: the checkpoint, counters and fence |
//!
//! Two [`Role`]s keep them in step. On each node, a [`Pool`] of executors sweeps the tablets led
//! there, and copies their totals into `Tasks`. On the meta leader, the [`Coordinator`] follows
//! the schedule, and fences tablets when `Tasks` says to stop. They never speak to each other.
//! Each is a core without I/O, run by a [`Runner`] actor, and reaches its node only through
//! [`Facts`] and [`Storage`]. `tests/simulation` runs them without a cluster.
//!
//! - **No live row is deleted.** A row goes only if it is expired as the [`Sweep`] is applied, by
//!   the tablet's current [`Policy`] and the entry's stamp. What was written since is judged again.
//! - **Counts are exact.** They change in the entry that deletes the rows, and are only ever
//!   copied as totals.
//! - **Nothing gets stuck.** No work is assigned or leased, and no failure is final. Each role
//!   works out afresh, from the two records, what is left to do.
//!
//! Left out: rows, keys and their encoding, which belong to `table`; and the history, which is too
//! large to keep in memory, and leaves here as [`Effects`]. A tablet without a majority holds up
//! the end of its task, since only it knows how many rows it deleted.

mod actor;
pub mod calendar;
mod coordinator;
mod executor;
mod host;
mod policy;
mod progress;
mod role;
mod sweep;
mod tasks;
mod zone;

pub use actor::{Changed, Runner};
pub use coordinator::Coordinator;
pub use executor::Pool;
pub use host::{Budget, Facts, Failed, Found, Search, Standing, Storage, Tenant};
pub use policy::{ColumnKind, Policy, Rule, Unit};
pub use progress::{Counters, Epoch, Fence, Progress, TaskId};
pub use role::Role;
pub use sweep::{Deleted, Expired, Span, Spared, Sweep};
pub use tasks::{
    Command, Context, Effects, Event, Phase, Record, Report, Status, Step, Subject, Suspender,
    Table, TabletTask, Task, TaskError, Tasks, Trigger,
};
pub use zone::{UnknownZone, Zone};
