//! What is replicated, and what must always be true of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use cluster_config::{ColumnId, TableId, TabletId, TenantId, Timestamp};
use ttl::{
    ColumnKind, Deleted, Event, Fence, Found, Phase, Policy, Progress, Record, Rule, Search, Span,
    Standing, Sweep, TaskError, TaskId, Tenant, Unit, Zone,
};

/// 2030-01-01 00:00:00 UTC.
const START: Timestamp = Timestamp(1_893_456_000_000_000);

#[derive(Clone)]
pub struct Catalog {
    pub tenant: Tenant,
    pub tables: BTreeMap<TableId, (ttl::Table, Standing)>,
}

/// A row is its TTL column, and expires as soon as that time comes.
#[derive(Default)]
pub struct Tablet {
    pub rows: BTreeMap<Vec<u8>, Timestamp>,
    pub progress: Progress,
    /// The truth that the counters are held to.
    deleted: BTreeMap<TaskId, u64>,
}

/// A log entry.
pub enum Entry {
    Event(Event),
    Fence(TabletId, Fence),
    Sweep(TabletId, Sweep),
}

pub struct World {
    began: Instant,
    pub elapsed: Duration,
    pub catalog: Catalog,
    pub history: Vec<Record>,
    pub reclaimed: Vec<TabletId>,
    pub tablets: BTreeMap<TabletId, Tablet>,
    /// Entries whose proposer has given up, and which may still be committed.
    pub stragglers: Vec<Entry>,
    /// Every record that a task began with.
    recorded: BTreeSet<(TaskId, Option<TabletId>)>,
    policy: Policy,
}

impl World {
    pub fn new() -> Self {
        let (parameters, zone, tasks) = Default::default();
        let tenant = Tenant { id: TenantId(1002), parameters, zone, tasks };
        let kind = ColumnKind::Timestamp;
        let rule = Rule { column: ColumnId(1), kind, amount: 0, unit: Unit::Second };
        Self {
            began: Instant::now(),
            elapsed: Duration::ZERO,
            catalog: Catalog { tenant, tables: BTreeMap::new() },
            history: Vec::new(),
            reclaimed: Vec::new(),
            tablets: BTreeMap::new(),
            stragglers: Vec::new(),
            recorded: BTreeSet::new(),
            policy: Policy::new(vec![rule], Zone::utc()),
        }
    }

    pub fn now(&self) -> Timestamp {
        START.saturating_add(self.elapsed)
    }

    pub fn instant(&self) -> Instant {
        self.began + self.elapsed
    }

    /// Each tablet gets `expired` rows that are expired now, mixed with `live` that never expire.
    pub fn create_table(&mut self, name: &str, tablets: u64, expired: u32, live: u32) {
        let id = TableId(self.catalog.tables.len() as u64 + 1);
        let first = self.tablets.len() as u64 + 11;
        let tablets: Vec<_> = (first..first + tablets).map(TabletId).collect();
        for &tablet in &tablets {
            let key = |number: u32| number.to_be_bytes().to_vec();
            let expired = (0..expired).map(|row| (key(2 * row), self.now()));
            let live = (0..live).map(|row| (key(2 * row + 1), Timestamp(i64::MAX)));
            let rows = expired.chain(live).collect();
            self.tablets.insert(tablet, Tablet { rows, ..Tablet::default() });
        }
        let table = ttl::Table { id, name: name.to_owned(), tablets };
        self.catalog.tables.insert(id, (table, Standing::Covered));
    }

    pub fn tablet(&mut self, id: TabletId) -> &mut Tablet {
        self.tablets.get_mut(&id).expect("no such tablet")
    }

    pub fn set(&mut self, name: &str, text: &str) {
        let (now, tenant) = (self.now(), &mut self.catalog.tenant);
        let old = tenant.parameters.clone();
        tenant.parameters.set(name, text).expect("a valid parameter");
        tenant.tasks.parameters_changed(&old, &tenant.parameters, now);
    }

    pub fn apply_event(&mut self, event: &Event) -> Result<(), TaskError> {
        let Catalog { tenant, tables } = &self.catalog;
        let covered = tables.values().filter(|(_, standing)| *standing == Standing::Covered);
        let tables = || covered.map(|(table, _)| table.clone()).collect();
        let mut tasks = tenant.tasks.clone();
        let effects = tasks.apply(event, tenant.context(self.now()), tables)?;
        if tasks.last_id() != tenant.tasks.last_id() {
            self.recorded.extend(tasks.records().map(|record| identity(&record)));
        }
        self.catalog.tenant.tasks = tasks;
        self.history.extend(effects.history);
        self.reclaimed.extend(effects.reclaim);
        self.check_records();
        Ok(())
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Event(event) => self.apply_event(&event).expect("only commands fail"),
            Entry::Fence(tablet, fence) => self.tablet(tablet).progress.accept(fence),
            Entry::Sweep(tablet, sweep) => self.apply_sweep(tablet, &sweep),
        }
    }

    fn apply_sweep(&mut self, id: TabletId, sweep: &Sweep) {
        if !self.tablets[&id].progress.admits(sweep) || self.is_dropped(id) {
            return;
        }
        self.check_may_be_swept(id, sweep);
        let in_span = |key| sweep.spans.iter().any(|it| (&it.start..&it.end).contains(&key));
        let rows = self.tablets[&id].rows.iter();
        let doomed = rows.filter(|&(key, &row)| in_span(key) && self.is_expired(row));
        let doomed: Vec<_> = doomed.map(|(key, _)| key.clone()).collect();
        let (tablet, expired) = (self.tablet(id), doomed.len() as u64);
        for key in doomed {
            tablet.rows.remove(&key);
            *tablet.deleted.entry(sweep.fence.task).or_default() += 1;
        }
        tablet.progress.record(sweep, Deleted { expired, surplus_versions: 0 });
    }

    pub fn find(&self, tablet: TabletId, search: Search) -> Found {
        let Search { fence, from, budget } = search;
        let mut rows = self.tablets[&tablet].rows.range(from.clone()..);
        let (mut scanned, mut found) = (0, 0);
        while scanned < budget.scanned_max
            && found < budget.deleted_max
            && let Some((_, &row)) = rows.next()
        {
            scanned += 1;
            found += u64::from(self.is_expired(row));
        }
        let next = rows.next().map(|(key, _)| key.clone());
        let spans = vec![Span { start: from.clone(), end: next.clone().unwrap_or(vec![u8::MAX]) }];
        Found {
            sweep: Sweep { fence, from, spans, next, scanned, ..Sweep::default() },
            rows: found,
        }
    }

    pub fn has_rows_due(&self) -> bool {
        let covered = self.catalog.tables.values().filter(|it| it.1 == Standing::Covered);
        let tablets = covered.flat_map(|(table, _)| &table.tablets);
        tablets.flat_map(|id| self.tablets[id].rows.values()).any(|&row| self.is_expired(row))
    }

    fn is_expired(&self, row: Timestamp) -> bool {
        self.policy.is_expired(|_| Some(row.0), self.now())
    }

    pub fn is_dropped(&self, tablet: TabletId) -> bool {
        let mut tables = self.catalog.tables.values();
        tables.any(|(table, standing)| {
            *standing == Standing::Dropped && table.tablets.contains(&tablet)
        })
    }

    /// No row goes once the task table shows a tablet as stopped, which is when a command returns.
    fn check_may_be_swept(&self, tablet: TabletId, sweep: &Sweep) {
        let Tenant { tasks, parameters, .. } = &self.catalog.tenant;
        let task = tasks.current().filter(|task| task.id() == sweep.fence.task);
        let task = task.expect("swept by a task that has ended");
        let is_running = task.phase() == Phase::Running && parameters.ttl_enabled();
        assert!(task.unended().any(|(id, _)| id == tablet), "{tablet} swept after it ended");
        assert!(
            is_running || task.behind(task.fence()).any(|id| id == tablet),
            "swept when fenced"
        );
    }

    fn check_records(&self) {
        let live: Vec<_> = self.catalog.tenant.tasks.records().collect();
        let mut shown: Vec<_> = live.iter().chain(&self.history).map(identity).collect();
        shown.sort();
        assert!(shown.iter().eq(&self.recorded), "a record is in both views, or in neither");
        assert!(self.history.iter().all(|record| record.status.has_ended()));

        for record in live.iter().chain(&self.history) {
            let Some(subject) = &record.subject else { continue };
            let tablet = &self.tablets[&subject.tablet];
            let deleted = tablet.deleted.get(&record.task).copied().unwrap_or(0);
            if record.status.has_ended() && !self.is_dropped(subject.tablet) {
                assert_eq!(record.counters.expired, deleted, "{record:?}");
            }
            assert!(record.counters.expired <= deleted, "{record:?}");
            if record.status == ttl::Status::Finished {
                assert!(
                    tablet.rows.values().all(|&row| row > record.start),
                    "{record:?} left rows"
                );
            }
        }
    }
}

fn identity(record: &Record) -> (TaskId, Option<TabletId>) {
    (record.task, record.subject.as_ref().map(|subject| subject.tablet))
}
