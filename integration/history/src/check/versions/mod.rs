//! The consistency levels, judged on one tablet whose rows only ever count up.
//!
//! Each key has one writer, whose values increase, and a write that lands late changes nothing. So
//! a value is a version: of two reads of a key, the one with the higher value saw more of the log.
//! Every rule here but [`Rule::Prefix`] sets a floor under the versions that a read may return.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use super::frontier::{Frontier, Mark};
use super::verdict::Finding;
use super::{Rule, Verdicts, group};
use crate::operation::{ABSENT, Key, Micros, Operation, Value, micros};
use crate::{Level, Plan, Workload};

/// The harness and a node each measure t, and their clocks may run this many percent apart.
const CLOCK_RATE_MARGIN_PERCENT: Micros = 1;

/// Whose operations a floor is drawn from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Everyone,
    Session(u32),
    Strong,
    Bounded,
    /// The bounded reads that one replica served.
    Replica(u32),
}

struct Tablet<'a> {
    /// The versions written to each key, ascending.
    versions: BTreeMap<Key, Vec<Value>>,
    writes: HashMap<(Key, Value), &'a Operation>,
    acknowledged: Frontier<'a, (Scope, Key)>,
    seen: Frontier<'a, (Scope, Key)>,
}

pub fn check(plan: &Plan, workload: Workload, operations: &[&Operation], verdicts: &mut Verdicts) {
    let tablet = Tablet::new(operations);
    for &read in operations {
        let Some(level) = read.level() else { continue };
        let mut judge = |rule, finding| verdicts.judge(rule, Some(level), finding);
        judge(
            Rule::Fresh,
            tablet.misses(read, &tablet.acknowledged, Scope::Everyone, read.call_us),
        );

        // Only there is the difference between two versions a number of writes.
        let counts_writes = matches!(workload, Workload::Staleness | Workload::DocumentStaleness);
        let k =
            (counts_writes && level == Level::BoundedStaleness).then_some(plan.max_stale_versions);
        if level.is_bounded() {
            tablet.check_bounds(read, k, micros(plan.max_stale_time), &mut judge);
        }

        let has_token = workload.has_sessions();
        if let Some(finding) = tablet.goes_back(read, level, has_token) {
            judge(Rule::MonotonicReads, finding);
        }
        if has_token {
            tablet.check_session(read, &mut judge);
        }
        if workload == Workload::Prefix {
            judge(Rule::Prefix, tablet.has_gap(read));
        }
    }
}

impl<'a> Tablet<'a> {
    fn new(operations: &[&'a Operation]) -> Self {
        let writes = || operations.iter().filter_map(|&it| Some((it.written()?, it)));
        let acknowledged = writes().filter(|(_, it)| it.is_ok()).flat_map(|((key, value), it)| {
            [Scope::Everyone, Scope::Session(it.client)].map(|scope| ((scope, key), (value, it)))
        });
        let seen = operations.iter().flat_map(|&read| {
            let shared = match read.level() {
                Some(Level::Strong) => [Some(Scope::Strong), None],
                Some(level) if level.is_bounded() => {
                    [Some(Scope::Bounded), read.replica.map(Scope::Replica)]
                }
                _ => [None, None],
            };
            let scopes = shared.into_iter().flatten().chain([Scope::Session(read.client)]);
            scopes.flat_map(move |scope| {
                read.rows().map(move |(key, value)| ((scope, key), (value, read)))
            })
        });
        let mut versions = group(writes().map(|(row, _)| row));
        versions.values_mut().for_each(|versions| versions.sort_unstable());
        Self {
            versions,
            // In reverse, so that of several attempts at one write the first remains.
            writes: writes().rev().collect(),
            acknowledged: Frontier::new(acknowledged),
            seen: Frontier::new(seen),
        }
    }

    fn check_bounds(
        &self,
        read: &'a Operation,
        k: Option<u64>,
        t: Micros,
        judge: &mut impl FnMut(Rule, Option<Finding<'a>>),
    ) {
        let window_opens = read.call_us - t - t / 100 * CLOCK_RATE_MARGIN_PERCENT;
        let by_time = |frontier, scope| self.misses(read, frontier, scope, window_opens);
        let by_versions = |frontier: &Frontier<'a, _>, scope| {
            self.falls_below(read, k?, |key| frontier.before((scope, key), read.call_us))
        };
        if k.is_some() {
            judge(Rule::VersionBound, by_versions(&self.acknowledged, Scope::Everyone));
        }
        judge(Rule::TimeBound, by_time(&self.acknowledged, Scope::Everyone));
        let window = by_versions(&self.seen, Scope::Bounded);
        judge(Rule::Window, window.or_else(|| by_time(&self.seen, Scope::Bounded)));
    }

    /// Whether `read` is behind an earlier read, or `None` if it owes nothing to any.
    fn goes_back(
        &self,
        read: &'a Operation,
        level: Level,
        has_token: bool,
    ) -> Option<Option<Finding<'a>>> {
        let shared = match level {
            Level::Strong => Some(Scope::Strong),
            _ => read.replica.filter(|_| level.is_bounded()).map(Scope::Replica),
        };
        let own = has_token.then_some(Scope::Session(read.client));
        shared.or(own)?;
        let mut scopes = shared.into_iter().chain(own);
        Some(scopes.find_map(|scope| self.misses(read, &self.seen, scope, read.call_us)))
    }

    fn check_session(
        &self,
        read: &'a Operation,
        judge: &mut impl FnMut(Rule, Option<Finding<'a>>),
    ) {
        let own = Scope::Session(read.client);
        judge(Rule::ReadYourWrites, self.misses(read, &self.acknowledged, own, read.call_us));
        judge(Rule::MonotonicWrites, self.misses_a_cause(read, &self.acknowledged));
        if read.level() != Some(Level::Session) {
            return;
        }
        // The log puts a write after all that had been acknowledged when it was called.
        let own_writes = self
            .versions
            .keys()
            .filter_map(|&key| self.acknowledged.before((own, key), read.call_us));
        let before_own_write = own_writes.into_iter().find_map(|(_, write)| {
            let finding = self.misses(read, &self.acknowledged, Scope::Everyone, write.call_us)?;
            Some(finding.with(write))
        });
        let finding = before_own_write
            .or_else(|| self.misses(read, &self.seen, own, read.call_us))
            .or_else(|| self.misses_a_cause(read, &self.seen));
        judge(Rule::SessionOrder, finding);
    }

    /// Whether `read` shows a write without something that the write's session had established.
    fn misses_a_cause(
        &self,
        read: &'a Operation,
        causes: &Frontier<'a, (Scope, Key)>,
    ) -> Option<Finding<'a>> {
        read.rows().filter_map(|row| self.writes.get(&row)).find_map(|write| {
            let finding = self.misses(read, causes, Scope::Session(write.client), write.call_us)?;
            Some(finding.with(write))
        })
    }

    /// One writer numbers its writes across all keys, and settles each before the next.
    fn has_gap(&self, scan: &'a Operation) -> Option<Finding<'a>> {
        let newest = scan.rows().max_by_key(|&(_, value)| value).unwrap_or_default();
        self.versions.iter().find_map(|(&key, versions)| {
            let written = &versions[..versions.partition_point(|&it| it <= newest.1)];
            let (due, found) = (written.last().copied().unwrap_or(ABSENT), scan.found(key)?);
            (found != due).then(|| {
                let summary =
                    format!("After write {}, key {key} holds {due}, not {found}.", newest.1);
                let writes = [(key, due), newest].map(|row| self.writes.get(&row).copied());
                Finding::new(summary, writes.into_iter().flatten()).with(scan)
            })
        })
    }

    /// Whether `read` lacks something that `scope` had established before `time`.
    fn misses(
        &self,
        read: &'a Operation,
        frontier: &Frontier<'a, (Scope, Key)>,
        scope: Scope,
        time: Micros,
    ) -> Option<Finding<'a>> {
        self.falls_below(read, 0, |key| frontier.before((scope, key), time))
    }

    fn falls_below(
        &self,
        read: &'a Operation,
        slack: u64,
        floor: impl Fn(Key) -> Option<Mark<'a>>,
    ) -> Option<Finding<'a>> {
        self.versions.keys().find_map(|&key| {
            let (found, (due, witness)) = (read.found(key)?, floor(key)?);
            (found < due.saturating_sub(slack)).then(|| {
                let lead_ms = (read.call_us - witness.return_us) / 1000;
                let verb = if witness.level().is_some() { "read" } else { "acknowledged" };
                let summary = format!(
                    "Key {key} was at version {found}, {lead_ms} ms after version {due} was {verb}."
                );
                Finding::new(summary, [witness, read])
            })
        })
    }
}
