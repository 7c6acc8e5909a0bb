//! One tenant task, and the records of its tablets.

use std::sync::Arc;

use cluster_config::parameters::Parameters;
use cluster_config::{TableId, TabletId, Timestamp};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use super::{Context, Record, Status, Subject, Table, Trigger};
use crate::{Counters, Epoch, Fence, Progress, TaskId};

/// How many records one entry of the meta log moves to the history.
const MOVED_AT_ONCE_MAX: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    fence: Fence,
    trigger: Trigger,
    phase: Phase,
    /// Whether the close of the daily window suspends the task.
    keeps_to_window: bool,
    started: Timestamp,
    phase_began: Timestamp,
    table_names: OrdMap<TableId, Arc<str>>,
    tablets: OrdMap<TabletId, TabletTask>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Running,
    Suspended(Suspender),
    Canceling,
    Moving { canceled: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Suspender {
    Command,
    /// The daily window closed. Its next opening resumes the task.
    Window,
}

/// The task table's copy of a tablet's [`Progress`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TabletTask {
    pub table: TableId,
    pub status: Status,
    /// The highest epoch that the tablet is known to have committed.
    pub epoch: Epoch,
    pub counters: Counters,
    pub changed: Timestamp,
}

/// News of one tablet, as totals, so that reports may repeat or overtake one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub tablet: TabletId,
    pub status: Status,
    pub epoch: Epoch,
    pub counters: Counters,
}

impl TabletTask {
    pub(crate) fn has_begun(&self) -> bool {
        self.counters.scanned > 0
    }
}

impl Report {
    /// What a tablet's committed `progress` says of `task`. `status` is what the reporter sees
    /// the tablet doing, and counts only if it has not ended.
    pub fn new(tablet: TabletId, task: TaskId, progress: &Progress, status: Status) -> Self {
        if progress.fence.task != task {
            return Self::bare(tablet, status);
        }
        let status = match progress.fence.epoch {
            _ if progress.finished => Status::Finished,
            Epoch::LAST => Status::Canceled,
            _ => status,
        };
        Self { tablet, status, epoch: progress.fence.epoch, counters: progress.counters }
    }

    /// A status alone. The record keeps its counters.
    pub fn bare(tablet: TabletId, status: Status) -> Self {
        Self { tablet, status, epoch: Epoch::default(), counters: Counters::default() }
    }
}

impl Task {
    pub(super) fn new(id: TaskId, trigger: Trigger, tables: Vec<Table>, now: Timestamp) -> Self {
        let (mut table_names, mut tablets) = (OrdMap::new(), OrdMap::new());
        for table in tables {
            let prepared = TabletTask {
                table: table.id,
                status: Status::Prepared,
                epoch: Epoch::default(),
                counters: Counters::default(),
                changed: now,
            };
            tablets.extend(table.tablets.iter().map(|&tablet| (tablet, prepared)));
            table_names.insert(table.id, table.name.into());
        }
        Self {
            fence: Fence { task: id, epoch: Epoch::default() },
            trigger,
            phase: Phase::Running,
            keeps_to_window: trigger == Trigger::Periodic,
            started: now,
            phase_began: now,
            table_names,
            tablets,
        }
    }

    pub fn id(&self) -> TaskId {
        self.fence.task
    }

    /// What sweeps must carry while the task runs, and what stops them while it does not.
    pub fn fence(&self) -> Fence {
        self.fence
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// Whether its tablets are to be swept. If not, they are to be fenced.
    pub fn may_sweep(&self, parameters: &Parameters) -> bool {
        self.phase == Phase::Running && parameters.ttl_enabled()
    }

    pub fn status(&self) -> Status {
        match self.phase {
            Phase::Running => Status::RsTriggering,
            Phase::Suspended(_) => Status::RsSuspending,
            Phase::Canceling => Status::RsCanceling,
            Phase::Moving { .. } => Status::RsMoving,
        }
    }

    pub fn tablet(&self, tablet: TabletId) -> Option<&TabletTask> {
        self.tablets.get(&tablet)
    }

    /// The tablets that have not ended, by id.
    pub fn unended(&self) -> impl Iterator<Item = (TabletId, &TabletTask)> {
        self.tablets.iter().filter(|(_, it)| !it.status.has_ended()).map(|(&id, it)| (id, it))
    }

    /// The tablets that might still admit a sweep from before `fence`.
    pub fn behind(&self, fence: Fence) -> impl Iterator<Item = TabletId> {
        let lags = move |it: &TabletTask| Fence { task: self.id(), epoch: it.epoch } < fence;
        self.unended().filter(move |(_, it)| lags(it)).map(|(id, _)| id)
    }

    pub(super) fn keeps_to_window(&self) -> bool {
        self.keeps_to_window
    }

    /// Since when there has been nothing left to do but move the records.
    pub(super) fn settled_since(&self) -> Option<Timestamp> {
        let mut ends = self.tablets.values().map(|it| it.status.has_ended().then_some(it.changed));
        ends.try_fold(self.phase_began, |latest, end| Some(latest.max(end?)))
    }

    pub(super) fn suspend(&mut self, by: Suspender, now: Timestamp) {
        self.enter(Phase::Suspended(by), now);
        self.halt(now);
    }

    pub(super) fn resume(&mut self, context: Context<'_>) {
        // An operator who resumes a task outside the window means it to run.
        self.keeps_to_window &= context.is_on_duty();
        self.enter(Phase::Running, context.now);
        self.proceed(context.now);
    }

    pub(super) fn cancel(&mut self, now: Timestamp) {
        self.enter(Phase::Canceling, now);
        self.fence.epoch = Epoch::LAST;
    }

    /// Starts an epoch under which nothing is swept.
    pub(super) fn halt(&mut self, now: Timestamp) {
        self.next_epoch(now, |_| Status::Pending);
    }

    pub(super) fn proceed(&mut self, now: Timestamp) {
        self.next_epoch(now, |it| if it.has_begun() { Status::Running } else { Status::Prepared });
    }

    fn next_epoch(&mut self, now: Timestamp, status: impl Fn(&TabletTask) -> Status) {
        self.fence.epoch.0 += 1;
        let restate = |it: &TabletTask| TabletTask { status: status(it), changed: now, ..*it };
        let restated: Vec<_> = self.unended().map(|(id, it)| (id, restate(it))).collect();
        self.tablets.extend(restated);
    }

    fn enter(&mut self, phase: Phase, now: Timestamp) {
        (self.phase, self.phase_began) = (phase, now);
    }

    /// Whether `report`, if made now, would change its tablet's record.
    pub(crate) fn is_news(&self, report: &Report) -> bool {
        self.after(report, self.fence.epoch).is_some()
    }

    /// The tablet's record after `report`, if that changes it. `epoch` is the task's as the
    /// reporter knew it: what a tablet was doing under an earlier one is no longer true.
    fn after(&self, report: &Report, epoch: Epoch) -> Option<TabletTask> {
        let old = *self.tablets.get(&report.tablet).filter(|it| !it.status.has_ended())?;
        let status_holds = report.status.has_ended() || epoch == self.fence.epoch;
        let new = TabletTask {
            status: if status_holds { report.status } else { old.status },
            epoch: old.epoch.max(report.epoch),
            counters: old.counters.latest(report.counters),
            ..old
        };
        (new != old).then_some(new)
    }

    pub(super) fn absorb(&mut self, report: &Report, epoch: Epoch, now: Timestamp) {
        if let Some(tablet) = self.after(report, epoch) {
            self.tablets.insert(report.tablet, TabletTask { changed: now, ..tablet });
        }
    }

    pub(super) fn begin_moving(&mut self, now: Timestamp) {
        self.enter(Phase::Moving { canceled: self.phase == Phase::Canceling }, now);
    }

    /// The tablets that lost at least a tenth of their rows. Rewriting the others would cost far
    /// more disk traffic than it frees space.
    pub(super) fn emptied(&self) -> Vec<TabletId> {
        let is_emptied = |it: Counters| it.deleted() >= it.scanned.div_ceil(10).max(1);
        self.tablets.iter().filter(|(_, it)| is_emptied(it.counters)).map(|(&id, _)| id).collect()
    }

    /// Gives up the next records for the history. The tenant's row comes last, and ends the task.
    pub(super) fn move_out(&mut self, now: Timestamp) -> Vec<Record> {
        let mut moved: Vec<_> = self.records().take(MOVED_AT_ONCE_MAX).collect();
        for record in &mut moved {
            match &record.subject {
                Some(subject) => drop(self.tablets.remove(&subject.tablet)),
                None => {
                    let canceled = self.phase == Phase::Moving { canceled: true };
                    record.status = if canceled { Status::Canceled } else { Status::Finished };
                    record.end = now;
                }
            }
        }
        moved
    }

    /// In OceanBase's order: tablets from the highest id down, then the tenant's row.
    pub(super) fn records(&self) -> impl Iterator<Item = Record> {
        let tenant_row = Record {
            subject: None,
            task: self.id(),
            start: self.started,
            end: self.phase_began,
            trigger: self.trigger,
            status: self.status(),
            counters: Counters::default(),
        };
        let template = tenant_row.clone();
        let tablet_rows = self.tablets.iter().rev().map(move |(&tablet, it)| {
            let table_name = self.table_names[&it.table].clone();
            let subject = Some(Subject { table_name, table: it.table, tablet });
            Record {
                subject,
                end: it.changed,
                status: it.status,
                counters: it.counters,
                ..template
            }
        });
        tablet_rows.chain([tenant_row])
    }
}
