//! Rules that add up: nothing acknowledged is lost, and nothing happens twice.

use std::collections::BTreeMap;

use super::verdict::Finding;
use super::{Rule, Verdicts, final_scan, group};
use crate::operation::{ABSENT, Action, Key, Operation, Outcome, TaskCounters, Value};
use crate::workload::BANK_TOTAL;

/// Every ok insert is in the final scan. [`Rule::Provenance`] sees that nothing else is.
pub fn check_set(operations: &[&Operation], verdicts: &mut Verdicts) {
    let Some(scan) = final_scan(operations) else { return };
    for &insert in operations.iter().filter(|it| it.is_ok()) {
        let Some((key, value)) = insert.written() else { continue };
        let finding = (scan.found(key) != Some(value))
            .then(|| Finding::new(format!("Key {key} was inserted, and is gone."), [insert, scan]));
        verdicts.judge(Rule::Set, None, finding);
    }
}

/// A read counts every ok increment before it, and none that was refused or had not been called.
pub fn check_counter(operations: &[&Operation], verdicts: &mut Verdicts) {
    let increments = group(operations.iter().filter_map(|&it| match it.action {
        Action::Increment { key } if !it.is_refused() => Some((key, it)),
        _ => None,
    }));
    let counters: BTreeMap<Key, Counter> =
        increments.into_iter().map(|(key, called)| (key, Counter::new(called))).collect();
    let untouched = Counter::new(Vec::new());
    for &read in operations.iter().filter(|it| it.level().is_some()) {
        let keys: Vec<Key> = match read.action {
            Action::Read { key, .. } => vec![key],
            _ => counters.keys().copied().chain(read.rows().map(|(key, _)| key)).collect(),
        };
        let object = |key| counters.get(&key).unwrap_or(&untouched).object_to(read, key);
        verdicts.judge(Rule::Counter, None, keys.into_iter().find_map(object));
    }
}

/// A transfer is one entry, so a scan at any level finds all the money.
pub fn check_bank(operations: &[&Operation], verdicts: &mut Verdicts) {
    for &scan in operations.iter().filter(|it| it.level().is_some()) {
        let total: Value = scan.rows().map(|(_, balance)| balance).sum();
        let finding = (total != BANK_TOTAL)
            .then(|| Finding::new(format!("The accounts held {total}, not {BANK_TOTAL}."), [scan]));
        verdicts.judge(Rule::BankTotal, None, finding);
    }
}

/// The increments of one key.
struct Counter<'a> {
    /// By call.
    called: Vec<&'a Operation>,
    /// By return.
    acknowledged: Vec<&'a Operation>,
}

impl<'a> Counter<'a> {
    fn new(called: Vec<&'a Operation>) -> Self {
        let mut acknowledged: Vec<_> = called.iter().copied().filter(|it| it.is_ok()).collect();
        acknowledged.sort_by_key(|it| it.return_us);
        Self { called, acknowledged }
    }

    fn object_to(&self, read: &'a Operation, key: Key) -> Option<Finding<'a>> {
        let count = read.found(key)?;
        let least = self.acknowledged.partition_point(|it| it.return_us < read.call_us);
        let most = self.called.partition_point(|it| it.call_us <= read.return_us);
        (!(least as Value..=most as Value).contains(&count)).then(|| {
            let summary = format!(
                "Key {key} counted {count}, with {least} increments acknowledged and {most} possible."
            );
            Finding::new(summary, self.called[..most].iter().rev().take(3).copied()).with(read)
        })
    }
}

/// Each key is inserted live, once. Only if that is acknowledged may a second write expire it. So
/// whatever became of the unknown writes, the rows deleted are the ok inserts that are gone.
pub fn check_tasks(operations: &[&Operation], verdicts: &mut Verdicts) {
    let Some(scan) = final_scan(operations) else { return };
    let tally = operations.iter().copied().rfind(|it| it.action == Action::Tally);
    let Some((tally, Outcome::Tasks(tasks))) = tally.map(|it| (it, &it.outcome)) else {
        let finding = Finding::new("The last TTL task did not end.".into(), tally);
        return verdicts.judge(Rule::TtlCounters, None, Some(finding));
    };

    let mut gone = 0;
    for (key, writes) in group(operations.iter().filter_map(|&it| Some((it.written()?.0, it)))) {
        let is_gone = scan.found(key) == Some(ABSENT);
        let complaint = match writes[..] {
            [insert] if insert.is_ok() && is_gone => Some("was live, and is gone"),
            [_, expire] if expire.is_ok() && !is_gone => Some("expired, and outlasted a task"),
            _ => None,
        };
        gone += u64::from(is_gone && writes[0].is_ok());
        let finding =
            complaint.map(|it| Finding::new(format!("Key {key} {it}."), writes).with(scan));
        verdicts.judge(Rule::TtlCounters, None, finding);
    }
    let complaint = object_to_counters(tasks, gone, scan.rows().count() as u64);
    verdicts.judge(Rule::TtlCounters, None, complaint.map(|it| Finding::new(it, [tally, scan])));
}

fn object_to_counters(tasks: &[TaskCounters], gone: u64, remaining: u64) -> Option<String> {
    let deleted: u64 = tasks.iter().map(|it| it.deleted).sum();
    if deleted != gone {
        return Some(format!("TTL_DEL_CNT sums to {deleted}, but {gone} rows are gone."));
    }
    if let Some(TaskCounters { deleted, scanned }) = tasks.iter().find(|it| it.scanned < it.deleted)
    {
        return Some(format!("A task deleted {deleted} rows, but scanned only {scanned}."));
    }
    // Only the last task ran with no client writing, so only its table's size is known.
    let last = tasks.last()?;
    let rows = last.deleted + remaining;
    (last.scanned > rows).then(|| format!("The last task scanned {} of {rows} rows.", last.scanned))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Level::Strong;
    use crate::story::Story;
    use crate::{Phase, Workload};

    fn ending(story: &Story, rows: &[(Key, Value)]) -> Story {
        story.clone().scan(100..101, Strong, rows).during(Phase::Final).clone()
    }

    #[test]
    fn a_bank_has_its_total_in_every_scan() {
        let scanned =
            |rows| Story::of(Workload::Bank).scan(0..1, crate::Level::Eventual, rows).clone();
        assert!(scanned(&[(0, 0), (1, 150), (2, 150), (3, 100)]).keeps(Rule::BankTotal));
        assert!(scanned(&[(0, 100), (1, 150), (2, 100), (3, 100)]).breaks(Rule::BankTotal));
        assert!(scanned(&[(0, 100), (1, 100), (2, 100)]).breaks(Rule::BankTotal));
    }

    #[test]
    fn a_set_holds_the_ok_inserts_and_perhaps_the_unknown_ones() {
        let mut story = Story::of(Workload::Set);
        story.write(0..1, 1, 1).write(2..3, 2, 2).unknown().write(4..5, 3, 3).refused();
        assert!(ending(&story, &[(1, 1)]).keeps(Rule::Set));
        assert!(ending(&story, &[(1, 1), (2, 2)]).keeps(Rule::Set));
        assert_eq!(ending(&story, &[(2, 2)]).witnesses(Rule::Set), [0, 100]);
        assert!(ending(&story, &[(1, 1), (3, 3)]).breaks(Rule::Provenance));
    }

    fn two_ok_increments_an_unknown_and_a_refused() -> Story {
        let (mut story, increment) = (Story::of(Workload::Counter), Action::Increment { key: 1 });
        story.add(0..1, increment, Outcome::Done).add(2..3, increment, Outcome::Done).unknown();
        story.add(4..5, increment, Outcome::Done).refused().add(10..20, increment, Outcome::Done);
        story
    }

    #[test]
    fn a_counter_lies_between_the_acknowledged_and_the_possible_increments() {
        for (ms, legal) in [(6..9, 1..=2), (6..10, 1..=3), (20..21, 1..=3), (21..22, 2..=3)] {
            for count in 0..5 {
                let mut story = two_ok_increments_an_unknown_and_a_refused();
                story.read(ms.clone(), Strong, 1, count);
                assert_eq!(story.keeps(Rule::Counter), legal.contains(&count), "{count} at {ms:?}");
            }
        }
    }

    #[test]
    fn the_final_scan_accounts_for_every_counter() {
        let story = two_ok_increments_an_unknown_and_a_refused();
        assert!(ending(&story, &[(1, 3)]).keeps(Rule::Counter));
        for rows in [&[][..], &[(1, 4)], &[(1, 3), (2, 1)]] {
            assert!(ending(&story, rows).breaks(Rule::Counter), "{rows:?}");
        }
    }

    /// Key 1 is live, 2 expired, 3 perhaps expired, and 4 perhaps never inserted.
    fn swept(tasks: &[(u64, u64)], rows: &[(Key, Value)]) -> Story {
        let mut story = Story::of(Workload::TtlCounters);
        story.lease(0..1, 1, 1, 9000).lease(2..3, 2, 1, 9000).lease(4..5, 2, 2, -9000);
        story.lease(6..7, 3, 1, 9000).lease(8..9, 3, 2, -9000).unknown();
        story.lease(10..11, 4, 1, 9000).unknown();
        let tasks = tasks.iter().map(|&(deleted, scanned)| TaskCounters { deleted, scanned });
        ending(story.add(20..30, Action::Tally, Outcome::Tasks(tasks.collect())), rows)
    }

    #[test]
    fn tasks_count_exactly_the_rows_that_are_gone() {
        assert!(swept(&[(1, 3), (1, 2)], &[(1, 1)]).keeps(Rule::TtlCounters));
        assert!(swept(&[(1, 4)], &[(1, 1), (3, 1), (4, 1)]).keeps(Rule::TtlCounters));
        for tasks in [&[(1, 2)][..], &[(2, 3), (1, 2)], &[(2, 1)], &[(2, 4)], &[]] {
            assert!(swept(tasks, &[(1, 1)]).breaks(Rule::TtlCounters), "{tasks:?}");
        }
    }

    #[test]
    fn tasks_delete_the_expired_rows_and_no_others() {
        assert_eq!(swept(&[(3, 3)], &[]).witnesses(Rule::TtlCounters), [0, 100]);
        assert_eq!(swept(&[(1, 3)], &[(1, 1), (2, 2)]).witnesses(Rule::TtlCounters), [2, 4, 100]);
    }

    #[test]
    fn a_task_that_never_ends_is_a_failure() {
        let mut story = Story::of(Workload::TtlCounters);
        story.add(0..1, Action::Tally, Outcome::Done).unknown();
        assert!(ending(&story, &[]).breaks(Rule::TtlCounters));
    }
}
