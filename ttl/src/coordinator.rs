//! The coordinator: what the meta leader does to keep a tenant's task moving.
//!
//! It takes the steps of the schedule, and it stops tablets. When a task is suspended or
//! cancelled, or the switch is turned off, it commits the task's fence in each tablet, and copies
//! the counters that come back. Those are exact, since nothing can be deleted behind a fence.
//!
//! Every node has a coordinator, idle unless it leads the meta group. Nothing is handed over at a
//! failover: the task table says which tablets are still to be fenced.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cluster_config::{TabletId, TenantId};

use crate::role::Slot;
use crate::{
    Epoch, Event, Facts, Failed, Fence, Progress, Report, Role, Standing, Status, Step, Storage,
    Task, TaskId, Tenant,
};

#[derive(Debug, Default)]
pub struct Coordinator {
    committing: Slot,
    /// For the tablets that are being stopped.
    fencing: BTreeMap<TabletId, Fencing>,
    probe: Probe,
}

#[derive(Debug, Default)]
struct Fencing {
    slot: Slot,
    answer: Option<Progress>,
}

/// The search for a row that would make an interval's task worth starting.
#[derive(Debug, Default)]
struct Probe {
    slot: Slot,
    last: Option<Finding>,
}

#[derive(Clone, Copy, Debug)]
struct Finding {
    after: TaskId,
    rows_due: bool,
    at: Instant,
}

#[derive(Debug)]
pub enum Duty {
    Commit(Event),
    Fence(TabletId, Fence),
    Probe { after: TaskId },
}

#[derive(Debug)]
pub enum Outcome {
    Committed(Result<(), Failed>),
    Fenced(TabletId, Result<Progress, Failed>),
    Probed { after: TaskId, rows_due: Result<bool, Failed> },
}

impl Role for Coordinator {
    type Duty = Duty;
    type Outcome = Outcome;

    const TICK: Duration = Duration::from_millis(50);

    fn is_active(tenant: &Tenant) -> bool {
        let is_scheduled = tenant.parameters.ttl_enabled() && tenant.parameters.has_ttl_schedule();
        is_scheduled || tenant.tasks.current().is_some()
    }

    fn poll(&mut self, tenant: &Tenant, facts: &impl Facts, now: Instant) -> Vec<Duty> {
        let mut duties = Vec::new();
        let Some(time) = facts.now().filter(|_| facts.leads(TabletId::META)) else {
            return duties;
        };
        let reports = match tenant.tasks.current() {
            Some(task) => self.stop_tablets(task, tenant, facts, now, &mut duties),
            None => {
                self.fencing.clear();
                None
            }
        };
        let step = tenant.tasks.next_step(tenant.context(time));
        let scheduled = if step == Some(Step::StartIfDue) {
            self.probe.poll(tenant, now, &mut duties)
        } else {
            self.probe.last = None;
            step.map(|_| Event::Advance)
        };
        if let Some(event) = reports.or(scheduled).filter(|_| self.committing.is_free(now)) {
            self.committing = Slot::Taken;
            duties.push(Duty::Commit(event));
        }
        duties
    }

    async fn perform(duty: Duty, tenant: TenantId, storage: &impl Storage) -> Outcome {
        match duty {
            Duty::Commit(event) => Outcome::Committed(storage.commit(tenant, event).await),
            Duty::Fence(tablet, fence) => {
                Outcome::Fenced(tablet, storage.fence(tablet, fence).await)
            }
            Duty::Probe { after } => {
                Outcome::Probed { after, rows_due: storage.has_rows_due(tenant).await }
            }
        }
    }

    fn absorb(&mut self, outcome: Outcome, now: Instant) -> Result<(), Failed> {
        match outcome {
            Outcome::Committed(result) => self.committing.settle(result, now)?,
            Outcome::Fenced(tablet, result) => {
                let fencing = self.fencing.entry(tablet).or_default();
                fencing.answer = Some(fencing.slot.settle(result, now)?);
            }
            Outcome::Probed { after, rows_due } => {
                let rows_due = self.probe.slot.settle(rows_due, now)?;
                self.probe.last = Some(Finding { after, rows_due, at: now });
            }
        }
        Ok(())
    }
}

impl Coordinator {
    /// Fences the tablets that must not be swept, and returns the news of those that have answered.
    fn stop_tablets(
        &mut self,
        task: &Task,
        tenant: &Tenant,
        facts: &impl Facts,
        now: Instant,
        duties: &mut Vec<Duty>,
    ) -> Option<Event> {
        let is_halted = !task.may_sweep(&tenant.parameters);
        let mut reports = Vec::new();
        for (tablet, record) in task.unended() {
            let fence = match facts.standing(record.table) {
                Standing::Dropped => {
                    reports.push(Report::bare(tablet, Status::Canceled));
                    continue;
                }
                Standing::Exempt => Fence { task: task.id(), epoch: Epoch::LAST },
                Standing::Covered if is_halted && record.epoch < task.fence().epoch => task.fence(),
                Standing::Covered => continue,
            };
            let fencing = self.fencing.entry(tablet).or_default();
            if let Some(progress) = fencing.answer.as_ref().filter(|it| it.fence >= fence) {
                reports.push(Report::new(tablet, task.id(), progress, record.status));
            } else if fencing.slot.is_free(now) {
                fencing.slot = Slot::Taken;
                duties.push(Duty::Fence(tablet, fence));
            }
        }
        reports.retain(|report| task.is_news(report));
        (!reports.is_empty()).then_some(Event::Reports { fence: task.fence(), reports })
    }
}

impl Probe {
    /// Looks once an interval, and returns the event that starts a task if rows are due.
    fn poll(&mut self, tenant: &Tenant, now: Instant, duties: &mut Vec<Duty>) -> Option<Event> {
        let (after, interval) = (tenant.tasks.last_id(), tenant.parameters.ttl_job_interval()?);
        match self.last.filter(|finding| finding.after == after) {
            Some(Finding { rows_due: true, .. }) => return Some(Event::RowsDue { after }),
            Some(Finding { at, .. }) if now.duration_since(at) < interval => {}
            _ if self.slot.is_free(now) => {
                self.slot = Slot::Taken;
                duties.push(Duty::Probe { after });
            }
            _ => {}
        }
        None
    }
}
