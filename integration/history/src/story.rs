//! Histories written by hand, for tests. Times are in milliseconds.

use std::ops::Range;

use crate::operation::{Action, Key, Micros, Operation, Outcome, Value};
use crate::{History, Level, Phase, Plan, Rule, Workload, check};

const MS: Micros = 1000;

/// Each operation is client 1's, on node 1, unless the next call says otherwise.
#[derive(Clone)]
pub struct Story {
    pub history: History,
}

impl Story {
    /// On two nodes, with K = 5, t = 1 s and a clock error of 1 s.
    pub fn of(workload: Workload) -> Self {
        let nodes = vec![([127, 0, 0, 1], 1).into(), ([127, 0, 0, 1], 2).into()];
        Self { history: History::new(Plan::new("a story", 0, vec![workload], nodes)) }
    }

    pub fn add(&mut self, ms: Range<i64>, action: Action, outcome: Outcome) -> &mut Self {
        self.history.operations.push(Operation {
            workload: self.history.plan.workloads[0],
            phase: Phase::Calm,
            client: 1,
            node: 1,
            replica: None,
            call_us: ms.start * MS,
            return_us: ms.end * MS,
            action,
            outcome,
        });
        self
    }

    pub fn write(&mut self, ms: Range<i64>, key: Key, value: Value) -> &mut Self {
        self.add(ms, Action::Write { key, value }, Outcome::Done)
    }

    pub fn lease(&mut self, ms: Range<i64>, key: Key, value: Value, expires_ms: i64) -> &mut Self {
        self.add(ms, Action::Lease { key, value, expires_us: expires_ms * MS }, Outcome::Done)
    }

    pub fn read(&mut self, ms: Range<i64>, level: Level, key: Key, value: Value) -> &mut Self {
        self.add(ms, Action::Read { key, level }, Outcome::Value(value))
    }

    pub fn scan(&mut self, ms: Range<i64>, level: Level, rows: &[(Key, Value)]) -> &mut Self {
        self.add(ms, Action::Scan { level }, Outcome::Rows(rows.to_vec()))
    }

    pub fn by(&mut self, client: u32) -> &mut Self {
        self.amend(|it| it.client = client)
    }

    pub fn on(&mut self, node: u32) -> &mut Self {
        self.amend(|it| (it.node, it.replica) = (node, Some(node)))
    }

    pub fn during(&mut self, phase: Phase) -> &mut Self {
        self.amend(|it| it.phase = phase)
    }

    pub fn unknown(&mut self) -> &mut Self {
        self.amend(|it| it.outcome = Outcome::Unknown("timed out".into()))
    }

    pub fn refused(&mut self) -> &mut Self {
        self.amend(|it| it.outcome = Outcome::Refused("no leader".into()))
    }

    fn amend(&mut self, change: impl FnOnce(&mut Operation)) -> &mut Self {
        change(self.history.operations.last_mut().unwrap());
        self
    }

    pub fn breaks(&self, rule: Rule) -> bool {
        check(&self.history).broken().contains(&rule)
    }

    /// Whether `rule` had something to judge, and found nothing wrong.
    pub fn keeps(&self, rule: Rule) -> bool {
        !self.breaks(rule) && check(&self.history).iter().any(|(it, ..)| it == rule)
    }

    /// When the operations that show the first violation of `rule` were called.
    pub fn witnesses(&self, rule: Rule) -> Vec<i64> {
        let verdicts = check(&self.history);
        let (.., verdict) = verdicts.failures().find(|(it, ..)| *it == rule).unwrap();
        verdict.examples[0].operations.iter().map(|it| it.call_us / MS).collect()
    }
}
