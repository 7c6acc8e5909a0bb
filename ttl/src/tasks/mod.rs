//! A tenant's task table: the state machine behind the TTL commands and the task views.
//!
//! It is part of the catalog, so every node has it, and it changes only by [`Event`]s applied in
//! the meta group's log. A tenant has at most one task, with a record for each tablet it covers.
//!
//! ```text
//!              trigger, schedule                every tablet has ended,
//!     (none) ───────────────────► RS_TRIGGERING ───────────────────────► RS_MOVING ──► (none)
//!                                   │ ▲      │      a second ago            ▲
//!              suspend, window shut │ │      │ cancel                       │
//!                                   ▼ │      ▼                              │
//!                          RS_SUSPENDING ──► RS_CANCELING ──────────────────┘
//! ```
//!
//! Events come from nodes that may be behind, deposed or retrying, so each is safe to apply late
//! or twice. Reports carry totals, and [`Event::Advance`] carries nothing: it asks apply to work
//! out for itself what the time calls for.
//!
//! Invariants:
//! - A record leaves this table only in the [`Effects`] that put it in the history.
//! - A tablet's record ends only on the tablet's own word that its counters are final, or when
//!   the tablet no longer exists.

mod command;
mod record;
mod schedule;
mod task;
#[cfg(test)]
mod tests;

use cluster_config::parameters::Parameters;
use cluster_config::{TableId, TabletId, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::command::{Command, TaskError};
pub use self::record::{Record, Status, Subject, Trigger};
use self::schedule::Opening;
pub use self::schedule::Step;
pub use self::task::{Phase, Report, Suspender, TabletTask, Task};
use crate::{Fence, TaskId, Zone};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tasks {
    last_id: TaskId,
    current: Option<Task>,
    /// The latest opening of the daily window that has had its task.
    served: Option<Opening>,
    last_periodic_start: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Command(Command),
    /// `fence` is the task's, as the reporter knew it.
    Reports {
        fence: Fence,
        reports: Vec<Report>,
    },
    /// Takes the step that [`Tasks::next_step`] names, if any.
    Advance,
    /// Some row was found expired after task `after` had ended.
    RowsDue {
        after: TaskId,
    },
}

/// What the task table needs to know of its tenant.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub now: Timestamp,
    pub parameters: &'a Parameters,
    /// The tenant's `time_zone`, which the daily window follows.
    pub zone: &'a Zone,
}

/// A table for a new task to cover.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub id: TableId,
    pub name: String,
    pub tablets: Vec<TabletId>,
}

/// What the caller must store together with the changed [`Tasks`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub history: Vec<Record>,
    /// Tablets to compact, under `kv_ttl_reclaim_after_task`.
    pub reclaim: Vec<TabletId>,
}

impl Tasks {
    pub fn current(&self) -> Option<&Task> {
        self.current.as_ref()
    }

    /// Zero before the first task.
    pub fn last_id(&self) -> TaskId {
        self.last_id
    }

    /// The rows of the live view.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.current.iter().flat_map(Task::records)
    }

    /// `tables` is asked only if a task starts. Only a command can fail, and it changes nothing
    /// if it does.
    pub fn apply(
        &mut self,
        event: &Event,
        context: Context<'_>,
        tables: impl FnOnce() -> Vec<Table>,
    ) -> Result<Effects, TaskError> {
        match event {
            Event::Command(command) => self.obey(*command, context, tables)?,
            Event::Reports { fence, reports } => {
                if let Some(task) = self.current.as_mut().filter(|it| it.id() == fence.task) {
                    reports.iter().for_each(|report| task.absorb(report, fence.epoch, context.now));
                }
            }
            Event::Advance => return Ok(self.advance(context, tables)),
            Event::RowsDue { after } => {
                if *after == self.last_id && self.next_step(context) == Some(Step::StartIfDue) {
                    self.start(Trigger::Periodic, context, tables());
                }
            }
        }
        Ok(Effects::default())
    }

    /// Must be called in the entry that changes the tenant's parameters.
    pub fn parameters_changed(&mut self, old: &Parameters, new: &Parameters, now: Timestamp) {
        if old.ttl_window() != new.ttl_window() {
            self.served = None;
        }
        if let Some(task) = self.current.as_mut().filter(|task| task.phase() == Phase::Running) {
            match (old.ttl_enabled(), new.ttl_enabled()) {
                (true, false) => task.halt(now),
                (false, true) => task.proceed(now),
                _ => {}
            }
        }
    }

    fn start(&mut self, trigger: Trigger, context: Context<'_>, tables: Vec<Table>) {
        assert!(self.current.is_none(), "a tenant has one task at a time");
        self.last_id.0 += 1;
        self.current = Some(Task::new(self.last_id, trigger, tables, context.now));
        if trigger == Trigger::Periodic {
            self.served = context.opening();
            self.last_periodic_start = Some(context.now);
        }
    }
}
