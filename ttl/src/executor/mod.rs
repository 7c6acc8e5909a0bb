//! The executor pool: what each node does to sweep the tablets that it leads, for one tenant.
//!
//! An executor is the right to have one sweep under way, not a thread, and it belongs to no
//! tablet. For one turn it finds a sweep in the local replica, off the Raft threads, and proposes
//! it. Nothing is ever assigned, so nothing is stranded when a node restarts, a leadership moves
//! or `ttl_thread_score` is lowered: whoever leads a tablet goes on from its checkpoint.
//!
//! The pool copies each tablet's totals into the task table, an ending at once and the rest a few
//! times a second. It does so until the table agrees, so a lost report is simply made again.

mod pace;
mod turns;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cluster_config::{TabletId, TenantId};

use self::pace::{Foreground, Memstore, RateLimit};
use self::turns::{Candidate, Turns};
use crate::role::Slot;
use crate::{
    Budget, Event, Facts, Failed, Fence, Found, Progress, Report, Role, Search, Standing, Status,
    Storage, Sweep, Task, TaskId, Tenant,
};

const REPORT_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub struct Pool {
    /// The task that `tablets` and `turns` are about.
    task: TaskId,
    tablets: BTreeMap<TabletId, Tablet>,
    turns: Turns,
    /// One for each executor that is at work.
    working: BTreeMap<TabletId, Turn>,
    /// For each executor that is yielding to clients, until when.
    resting: Vec<Instant>,
    foreground: Foreground,
    memstore: Memstore,
    rate_limit: RateLimit,
    reporting: Slot,
    reported: Option<Instant>,
}

#[derive(Debug, Default)]
struct Tablet {
    slot: Slot,
    /// The tablet's last word. If it is out of date, the next sweep is refused and brings news.
    progress: Option<Progress>,
}

#[derive(Debug)]
struct Turn {
    fence: Fence,
    began: Instant,
    /// Taken from the rate limit's allowance.
    rows: u64,
    found: Option<Sweep>,
}

#[derive(Debug)]
pub enum Duty {
    ReadProgress(TabletId),
    Find(TabletId, Search),
    Sweep(TabletId, Sweep),
    Report(Event),
}

#[derive(Debug)]
pub enum Outcome {
    Found(TabletId, Found),
    /// Ends a turn.
    Progress(TabletId, Result<Progress, Failed>),
    Reported(Result<(), Failed>),
}

impl Role for Pool {
    type Duty = Duty;
    type Outcome = Outcome;

    const TICK: Duration = Duration::from_millis(10);

    fn is_active(tenant: &Tenant) -> bool {
        running_task(tenant).is_some_and(|task| task.unended().next().is_some())
    }

    fn poll(&mut self, tenant: &Tenant, facts: &impl Facts, now: Instant) -> Vec<Duty> {
        let task = running_task(tenant);
        let mut duties = self.propose_found(task);
        let Some(task) = task else { return duties };
        if self.task != task.id() {
            self.task = task.id();
            (self.tablets, self.turns, self.reported) = Default::default();
        }
        self.foreground.observe(facts.foreground_requests(), now);
        self.memstore.observe(facts.memstore_is_full(tenant.id), now);
        self.rate_limit.observe(tenant.parameters.ttl_deletes_per_s(), now);
        self.resting.retain(|&until| until > now);

        let executors = tenant.parameters.ttl_executors();
        let has_work =
            |tablet| self.progress(tablet).is_none_or(|it| it.start(task.fence()).is_some());
        let mine = task.unended().filter(|&(tablet, record)| {
            facts.leads(tablet)
                && has_work(tablet)
                && facts.standing(record.table) == Standing::Covered
        });
        let candidates = turns::take_in_hand(mine.map(|(id, it)| (it.table, id)), executors);
        while self.working.len() + self.resting.len() < executors
            && let Some(duty) = self.begin_turn(&candidates, task.fence(), now)
        {
            duties.push(duty);
        }
        duties.extend(self.report(task, &candidates, now));
        duties
    }

    async fn perform(duty: Duty, tenant: TenantId, storage: &impl Storage) -> Outcome {
        match duty {
            Duty::ReadProgress(tablet) => Outcome::Progress(tablet, storage.progress(tablet).await),
            Duty::Find(tablet, search) => match storage.find(tablet, search).await {
                Ok(found) => Outcome::Found(tablet, found),
                Err(failure) => Outcome::Progress(tablet, Err(failure)),
            },
            Duty::Sweep(tablet, sweep) => {
                Outcome::Progress(tablet, storage.sweep(tablet, sweep).await)
            }
            Duty::Report(event) => Outcome::Reported(storage.commit(tenant, event).await),
        }
    }

    fn absorb(&mut self, outcome: Outcome, now: Instant) -> Result<(), Failed> {
        match outcome {
            Outcome::Found(tablet, Found { sweep, rows }) => {
                let turn = self.working.get_mut(&tablet).expect("a search is part of a turn");
                self.rate_limit.give_back(turn.rows.saturating_sub(rows));
                turn.found = Some(sweep);
            }
            Outcome::Progress(tablet, result) => {
                let turn = self.working.remove(&tablet).expect("only a turn asks for progress");
                self.resting.push(now + self.foreground.rest_after(now - turn.began));
                if turn.fence.task == self.task {
                    let tablet = self.tablets.entry(tablet).or_default();
                    tablet.progress = Some(tablet.slot.settle(result, now)?);
                }
            }
            Outcome::Reported(result) => self.reporting.settle(result, now)?,
        }
        Ok(())
    }
}

fn running_task(tenant: &Tenant) -> Option<&Task> {
    tenant.tasks.current().filter(|task| task.may_sweep(&tenant.parameters))
}

impl Pool {
    fn progress(&self, tablet: TabletId) -> Option<&Progress> {
        self.tablets.get(&tablet)?.progress.as_ref()
    }

    /// Proposes the sweeps that have been found, and drops any whose task has stopped meanwhile.
    fn propose_found(&mut self, running: Option<&Task>) -> Vec<Duty> {
        self.working.retain(|&tablet, turn| {
            let record =
                running.filter(|it| it.fence() == turn.fence).and_then(|it| it.tablet(tablet));
            turn.found.is_none() || record.is_some_and(|it| !it.status.has_ended())
        });
        let turns = self.working.iter_mut();
        turns.filter_map(|(&tablet, turn)| Some(Duty::Sweep(tablet, turn.found.take()?))).collect()
    }

    fn begin_turn(&mut self, candidates: &[Candidate], fence: Fence, now: Instant) -> Option<Duty> {
        let is_ready = |it: &Candidate| {
            it.is_in_hand
                && !self.working.contains_key(&it.tablet)
                && self.tablets.get(&it.tablet).is_none_or(|tablet| tablet.slot.is_free(now))
        };
        let next = self.turns.next(candidates.iter().copied().filter(is_ready))?;
        let from = self.progress(next.tablet).and_then(|it| it.start(fence)).map(<[u8]>::to_vec);
        let (duty, rows) = match from {
            None => (Duty::ReadProgress(next.tablet), 0),
            Some(from) => {
                let budget = self.take_budget(now)?;
                (Duty::Find(next.tablet, Search { fence, from, budget }), budget.deleted_max)
            }
        };
        self.turns.note(next);
        self.working.insert(next.tablet, Turn { fence, began: now, rows, found: None });
        Some(duty)
    }

    fn take_budget(&mut self, now: Instant) -> Option<Budget> {
        let budget = Some(self.foreground.budget()).filter(|_| self.memstore.allows(now))?;
        let deleted_max = self.rate_limit.take(budget.deleted_max)?;
        self.memstore.note_sweep(now);
        Some(Budget { deleted_max, ..budget })
    }

    /// Whatever this node knows that the task table does not, if it is time to say so.
    fn report(&mut self, task: &Task, candidates: &[Candidate], now: Instant) -> Option<Duty> {
        if !self.reporting.is_free(now) {
            return None;
        }
        let is_news = |report: &Report| task.is_news(report);
        let ending = |(&id, tablet): (&TabletId, &Tablet)| {
            let report = Report::new(id, task.id(), tablet.progress.as_ref()?, Status::Running);
            report.status.has_ended().then_some(report)
        };
        let mut reports: Vec<_> = self.tablets.iter().filter_map(ending).filter(is_news).collect();
        if now - *self.reported.get_or_insert(now) >= REPORT_EVERY {
            self.reported = Some(now);
            reports.extend(candidates.iter().map(|it| self.describe(it, task)).filter(is_news));
        }
        if reports.is_empty() {
            return None;
        }
        self.reporting = Slot::Taken;
        Some(Duty::Report(Event::Reports { fence: task.fence(), reports }))
    }

    fn describe(&self, candidate: &Candidate, task: &Task) -> Report {
        let has_begun = task.tablet(candidate.tablet).is_some_and(|it| it.has_begun());
        let status = match (self.memstore.is_full(), candidate.is_in_hand, has_begun) {
            (false, true, _) => Status::Running,
            (false, false, false) => Status::Prepared,
            (true, ..) | (false, false, true) => Status::Pending,
        };
        match self.progress(candidate.tablet) {
            Some(progress) => Report::new(candidate.tablet, task.id(), progress, status),
            None => Report::bare(candidate.tablet, status),
        }
    }
}
