//! What the passing of time does to a task table: the daily window, the job interval, and the
//! move to the history.
//!
//! The coordinator asks [`Tasks::next_step`] whether an event is worth proposing, and apply asks
//! again before it acts. What has been done is remembered in the table itself, so two coordinators
//! in a row, or at once, start one task between them.

use std::time::Duration;

use cluster_config::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Context, Effects, Phase, Suspender, Table, Task, Tasks, Trigger};
use crate::calendar::{DAY, SECOND};

/// How long ended records stay in the live view, so that whoever is watching sees them end.
const LINGER: Duration = Duration::from_secs(1);

/// One day's opening of the window, named by its wall time. A local hour that repeats is thus
/// still one opening.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Opening(i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Start,
    /// Only [`Event::RowsDue`](super::Event::RowsDue) takes this one.
    StartIfDue,
    Suspend,
    Resume,
    BeginMoving,
    Move,
}

impl Context<'_> {
    /// The opening of the daily window that `now` lies in.
    pub(super) fn opening(&self) -> Option<Opening> {
        let window = self.parameters.ttl_window()?;
        let length = i64::from(window.length_s()) * SECOND;
        let midnight = self.zone.wall_time(self.now).div_euclid(DAY) * DAY;
        let today = midnight + i64::from(window.opens().seconds()) * SECOND;
        let is_open = |&wall_time: &i64| {
            let (opens, closes) =
                (self.zone.instant(wall_time), self.zone.instant(wall_time + length));
            // An opening in a skipped hour is put off, and must not be put off past its close.
            let closes = if closes > opens { closes } else { Timestamp(opens.0 + length) };
            (opens..closes).contains(&self.now)
        };
        [today, today - DAY].into_iter().find(is_open).map(Opening)
    }

    /// Whether periodic work may go on: there is no window, or it is open.
    pub fn is_on_duty(&self) -> bool {
        self.parameters.ttl_window().is_none() || self.opening().is_some()
    }
}

impl Tasks {
    pub fn next_step(&self, context: Context<'_>) -> Option<Step> {
        match &self.current {
            Some(task) => next_step_of(task, context),
            None if context.parameters.ttl_enabled() && context.is_on_duty() => {
                self.next_start(context)
            }
            None => None,
        }
    }

    fn next_start(&self, context: Context<'_>) -> Option<Step> {
        let newly_open = context.opening().is_some_and(|opening| Some(opening) != self.served);
        let Some(interval) = context.parameters.ttl_job_interval() else {
            return newly_open.then_some(Step::Start);
        };
        let rested = self.last_periodic_start.is_none_or(|at| context.now.since(at) >= interval);
        (newly_open || rested).then_some(Step::StartIfDue)
    }

    pub(super) fn advance(
        &mut self,
        context: Context<'_>,
        tables: impl FnOnce() -> Vec<Table>,
    ) -> Effects {
        let mut effects = Effects::default();
        match (self.next_step(context), &mut self.current) {
            (Some(Step::Start), _) => self.start(Trigger::Periodic, context, tables()),
            (Some(Step::Suspend), Some(task)) => task.suspend(Suspender::Window, context.now),
            (Some(Step::Resume), Some(task)) => {
                task.resume(context);
                self.served = context.opening();
            }
            (Some(Step::BeginMoving), Some(task)) => {
                task.begin_moving(context.now);
                if context.parameters.reclaims_after_task() {
                    effects.reclaim = task.emptied();
                }
            }
            (Some(Step::Move), Some(task)) => {
                effects.history = task.move_out(context.now);
                if effects.history.last().is_some_and(|record| record.subject.is_none()) {
                    self.current = None;
                }
            }
            _ => {}
        }
        effects
    }
}

fn next_step_of(task: &Task, context: Context<'_>) -> Option<Step> {
    match (task.phase(), task.settled_since()) {
        (Phase::Moving { .. }, _) => Some(Step::Move),
        // Only a command undoes a command, even if there is nothing left to resume.
        (Phase::Suspended(Suspender::Command), _) | (Phase::Canceling, None) => None,
        (_, Some(since)) => (context.now.since(since) >= LINGER).then_some(Step::BeginMoving),
        (Phase::Running, None) => {
            (task.keeps_to_window() && !context.is_on_duty()).then_some(Step::Suspend)
        }
        (Phase::Suspended(Suspender::Window), None) => {
            (context.parameters.ttl_enabled() && context.is_on_duty()).then_some(Step::Resume)
        }
    }
}
