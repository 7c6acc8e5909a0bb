//! Shows whether a cluster keeps its promises, from nothing but what its clients were told.
//!
//! A run follows a [`Plan`], in four steps:
//!
//! 1. [`set_up`] creates a table for each [`Workload`].
//! 2. [`drive`] runs the clients. Meanwhile the caller injects faults, and tells the [`Recorder`].
//! 3. [`finish`] inspects every replica of the healed cluster.
//! 4. [`check`] judges the [`History`] by each [`Rule`], and [`report`] draws the result.
//!
//! A seed fixes what the clients choose but not how they interleave, so the history is the
//! evidence: it can be saved, and judged again without a cluster.
//!
//! Two things matter equally. A correct server never fails, whatever the faults, so the checkers
//! allow for unknown writes and clock error. And a run that proved nothing never passes, so
//! idleness, faults without effect and a search that timed out are failures too.
//!
//! Left out: processes and faults, which are the caller's. So is the client of any protocol but
//! SQL and the document API: see [`Door`]. This crate shares no code with the server that it
//! judges.

mod check;
mod operation;
mod plan;
mod record;
mod recorder;
mod report;
pub mod rest;
#[cfg(test)]
mod story;
mod workload;

pub use check::{Rule, Verdicts, check};
pub use operation::{ABSENT, Action, Level, Outcome, Phase};
pub use plan::{Plan, Workload};
pub use record::History;
pub use recorder::{FaultId, Recorder};
pub use report::report;
pub use workload::{Door, Errand, RowClient, drive, finish, set_up};
