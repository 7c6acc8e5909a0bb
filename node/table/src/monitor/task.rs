//! Where a tenant's TTL task stands, from the catalog alone.

use cluster_config::{TableId, Timestamp};
use serde::Serialize;
use ttl::{Command, Context, Counters, Event, Phase, Suspender, Task, TaskId, Tasks, Trigger};

use crate::catalog::{Catalog, Table, Tenant};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum TaskState {
    /// `enable_kv_ttl` is off, with or without a task.
    #[default]
    Off,
    Idle,
    Running,
    Suspended,
    OutsideWindow,
    /// It is being canceled, or moved to the history.
    Ending,
}

impl TaskState {
    pub const ALL: [Self; 6] =
        [Self::Off, Self::Idle, Self::Running, Self::Suspended, Self::OutsideWindow, Self::Ending];

    pub(super) fn of(tenant: &Tenant, tasks: &Tasks) -> Self {
        match tasks.current().map(Task::phase) {
            Some(Phase::Canceling | Phase::Moving { .. }) => Self::Ending,
            _ if !tenant.parameters.ttl_enabled() => Self::Off,
            None => Self::Idle,
            Some(Phase::Running) => Self::Running,
            Some(Phase::Suspended(Suspender::Command)) => Self::Suspended,
            Some(Phase::Suspended(Suspender::Window)) => Self::OutsideWindow,
        }
    }

    /// Whether a task that makes no progress is in trouble.
    pub fn expects_progress(self) -> bool {
        matches!(self, Self::Running | Self::Ending)
    }
}

impl From<TaskState> for &str {
    fn from(state: TaskState) -> Self {
        match state {
            TaskState::Off => "off",
            TaskState::Idle => "idle",
            TaskState::Running => "running",
            TaskState::Suspended => "suspended",
            TaskState::OutsideWindow => "outside_window",
            TaskState::Ending => "ending",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub tablets: u64,
    pub tablets_ended: u64,
    pub rows_deleted: u64,
    pub rows_scanned: u64,
}

impl Tally {
    pub(super) fn add(&mut self, status: ttl::Status, counters: Counters) {
        self.tablets += 1;
        self.tablets_ended += u64::from(status.has_ended());
        self.rows_deleted += counters.deleted();
        self.rows_scanned += counters.scanned;
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct TaskFigures {
    pub id: TaskId,
    pub trigger: Trigger,
    pub started: Timestamp,
    /// When a command or a tablet last changed it.
    pub changed: Timestamp,
    #[serde(flatten)]
    pub tally: Tally,
}

impl TaskFigures {
    pub(super) fn of(tasks: &Tasks) -> Option<Self> {
        let mut figures = None;
        for record in tasks.records() {
            let (id, trigger, started) = (record.task, record.trigger, record.start);
            let none = Self { id, trigger, started, changed: started, tally: Tally::default() };
            let figures = figures.get_or_insert(none);
            figures.changed = figures.changed.max(record.end);
            if record.subject.is_some() {
                figures.tally.add(record.status, record.counters);
            }
        }
        figures
    }
}

#[derive(Debug, Serialize)]
pub struct TtlStatus {
    pub now: Timestamp,
    pub state: TaskState,
    pub task: Option<TaskFigures>,
    /// Those that the task's state allows.
    pub commands: Vec<Command>,
    pub has_schedule: bool,
    pub tables: Vec<TtlTable>,
}

#[derive(Debug, Serialize)]
pub struct TtlTable {
    pub id: TableId,
    pub database: String,
    pub name: String,
    pub policy: String,
    pub is_swept: bool,
    /// Of its tablets in the task.
    pub tally: Tally,
}

impl TtlStatus {
    /// `None` for `sys`, which has no tables.
    pub fn of(catalog: &Catalog, tenant: &Tenant, now: Timestamp) -> Option<Self> {
        let tasks = catalog.tasks(tenant.id)?;
        let (parameters, zone) = (&tenant.parameters, &tenant.globals.time_zone);
        let is_allowed = |&command: &Command| {
            let context = Context { now, parameters, zone };
            tasks.clone().apply(&Event::Command(command), context, Vec::new).is_ok()
        };
        let commands = [Command::Trigger, Command::Suspend, Command::Resume, Command::Cancel];
        let table = |table: &Table| {
            let (policy, mut tally) = (table.schema.ttl_clause()?, Tally::default());
            let records = table.tablets.iter().filter_map(|it| tasks.current()?.tablet(it.id));
            records.for_each(|record| tally.add(record.status, record.counters));
            let (database, name) = (catalog.database_name(table).to_owned(), table.name.clone());
            Some(TtlTable {
                id: table.id,
                database,
                name,
                policy,
                is_swept: table.is_swept(),
                tally,
            })
        };
        Some(Self {
            now,
            state: TaskState::of(tenant, tasks),
            task: TaskFigures::of(tasks),
            commands: commands.into_iter().filter(is_allowed).collect(),
            has_schedule: parameters.has_ttl_schedule(),
            tables: catalog.tables(tenant.id).filter_map(|it| table(it)).collect(),
        })
    }
}
