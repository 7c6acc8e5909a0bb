//! Linearizability of each key as a register with compare-and-set, by Porcupine's search.

use std::time::Duration;

use porcupine_rs::{CheckResult, Model};

use super::verdict::Finding;
use super::{Rule, Verdicts, group};
use crate::Level;
use crate::operation::{ABSENT, Action, Key, Micros, Operation, Outcome, Value};

const SEARCH_TIMEOUT: Duration = Duration::from_secs(30);
/// How many of the operations that led up to a violation are shown with it.
const CONTEXT_SHOWN: usize = 4;

#[derive(Clone, Debug)]
struct Register;

#[derive(Clone, Copy, Debug)]
enum Step {
    Read(Value),
    Write(Value),
    /// `swapped` is `None` if the outcome is unknown.
    Swap {
        from: Value,
        to: Value,
        swapped: Option<bool>,
    },
}

impl Model for Register {
    type State = Value;
    type Op = Step;
    type Metadata = ();

    fn init() -> Value {
        ABSENT
    }

    fn step(&held: &Value, step: &Step) -> (bool, Value) {
        match *step {
            Step::Read(value) => (value == held, held),
            Step::Write(value) => (true, value),
            Step::Swap { from, to, swapped } => {
                let matches = held == from;
                (swapped.is_none_or(|it| it == matches), if matches { to } else { held })
            }
        }
    }
}

pub fn check(operations: &[&Operation], verdicts: &mut Verdicts) {
    let keyed = operations.iter().filter(|it| !it.is_refused()).filter_map(|&it| match it.action {
        Action::Read { key, .. } | Action::Write { key, .. } | Action::Swap { key, .. } => {
            Some((key, it))
        }
        _ => None,
    });
    for (key, operations) in group(keyed) {
        let finding = check_key(key, &operations, SEARCH_TIMEOUT);
        verdicts.judge(Rule::Linearizable, Some(Level::Strong), finding);
    }
}

fn check_key<'a>(key: Key, operations: &[&'a Operation], timeout: Duration) -> Option<Finding<'a>> {
    match search(operations, Micros::MAX, timeout) {
        CheckResult::Ok => None,
        CheckResult::Illegal => Some(explain(key, operations, timeout)),
        CheckResult::Unknown => {
            let summary = format!("The search of key {key} timed out, which proves nothing.");
            Some(Finding::new(summary, None))
        }
    }
}

/// Judges the history as it stood at `now`, when the operations under way were still unknown.
fn search(operations: &[&Operation], now: Micros, timeout: Duration) -> CheckResult {
    let translate = |operation: &&Operation| {
        let is_known = operation.is_ok() && operation.return_us <= now;
        let step = match (operation.action, &operation.outcome) {
            (Action::Read { .. }, &Outcome::Value(value)) if is_known => Step::Read(value),
            (Action::Write { value, .. }, _) => Step::Write(value),
            (Action::Swap { from, to, .. }, outcome) => {
                Step::Swap { from, to, swapped: is_known.then_some(*outcome == Outcome::Done) }
            }
            _ => return None,
        };
        Some(porcupine_rs::Operation::<Register> {
            client_id: None,
            call_time: operation.call_us,
            return_time: if is_known { operation.return_us } else { Micros::MAX },
            op: step,
            metadata: None,
        })
    };
    let called = operations.iter().filter(|it| it.call_us <= now);
    // Not the variant that also returns the partial orders: it reports a timeout as `Illegal`.
    porcupine_rs::check_operations_timeout(
        &called.filter_map(translate).collect::<Vec<_>>(),
        timeout,
    )
}

/// Finds the first answer that no order explains. Shows it with the write of the value that it
/// names, and the last operations that could have changed or shown the register.
fn explain<'a>(key: Key, operations: &[&'a Operation], timeout: Duration) -> Finding<'a> {
    let mut answered: Vec<_> = operations.iter().copied().filter(|it| it.is_ok()).collect();
    answered.sort_by_key(|it| it.return_us);
    let legal = answered
        .partition_point(|it| search(operations, it.return_us, timeout) != CheckResult::Illegal);
    let culprit = answered[legal.min(answered.len() - 1)];

    let named = match culprit.action {
        Action::Swap { from, .. } => Some(from),
        _ => culprit.found(key),
    };
    let source = operations.iter().find(|it| it.written().is_some_and(|it| Some(it.1) == named));
    let context = operations.iter().rev().filter(|it| {
        let showed = it.level().is_some() && it.return_us < culprit.call_us;
        showed || (it.written().is_some() && it.call_us <= culprit.return_us)
    });
    let summary = format!(
        "No order of the operations on key {key} explains client {}'s \"{} -> {}\".",
        culprit.client, culprit.action, culprit.outcome
    );
    Finding::new(summary, context.take(CONTEXT_SHOWN).chain(source).copied()).with(culprit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Level::Strong;
    use crate::Rule::Linearizable;
    use crate::Workload;
    use crate::story::Story;

    fn holding_1() -> Story {
        Story::of(Workload::Register).write(0..1, 9, 1).clone()
    }

    fn swap(from: Value, to: Value) -> Action {
        Action::Swap { key: 9, from, to }
    }

    #[test]
    fn a_read_may_miss_a_write_only_while_they_overlap() {
        assert!(holding_1().write(2..4, 9, 2).read(4..5, Strong, 9, 1).keeps(Linearizable));
        assert!(holding_1().write(2..4, 9, 2).read(5..6, Strong, 9, 1).breaks(Linearizable));
        assert!(holding_1().write(2..4, 8, 2).read(5..6, Strong, 9, 1).keeps(Linearizable));
    }

    #[test]
    fn an_unknown_write_may_land_late_but_only_once() {
        let mut story = holding_1();
        story.write(2..3, 9, 2).unknown().write(4..5, 9, 3).read(6..7, Strong, 9, 3);
        assert!(story.keeps(Linearizable));
        assert!(story.read(8..9, Strong, 9, 2).keeps(Linearizable));
        assert!(story.write(10..11, 9, 4).read(12..13, Strong, 9, 2).breaks(Linearizable));
    }

    #[test]
    fn a_refused_write_never_lands() {
        let mut story = holding_1();
        assert!(story.write(2..3, 9, 2).refused().read(4..5, Strong, 9, 2).breaks(Linearizable));
    }

    #[test]
    fn a_compare_and_set_observes_the_register() {
        assert!(holding_1().add(2..3, swap(1, 2), Outcome::Done).keeps(Linearizable));
        assert!(holding_1().add(2..3, swap(1, 2), Outcome::Mismatch).breaks(Linearizable));
        assert!(holding_1().add(2..3, swap(7, 2), Outcome::Mismatch).keeps(Linearizable));
        let mut both = holding_1();
        both.add(2..5, swap(1, 2), Outcome::Done).add(3..4, swap(1, 3), Outcome::Done);
        assert!(both.breaks(Linearizable));
    }

    #[test]
    fn an_unknown_compare_and_set_swaps_only_if_it_matches() {
        for (from, seen, is_legal) in [(1, 1, true), (1, 2, true), (7, 1, true), (7, 2, false)] {
            let mut story = holding_1();
            story.add(2..3, swap(from, 2), Outcome::Done).unknown().read(4..5, Strong, 9, seen);
            assert_eq!(story.keeps(Linearizable), is_legal, "from {from}, saw {seen}");
        }
    }

    #[test]
    fn a_violation_shows_the_stale_read_its_source_and_what_replaced_that() {
        let mut story = Story::of(Workload::Register);
        for value in 1..100 {
            let at = 10 * value as i64;
            story.write(at..at + 1, 9, value);
        }
        story.read(505..506, Strong, 9, 20);
        assert_eq!(story.witnesses(Linearizable), [200, 470, 480, 490, 500, 505]);
    }

    /// As long as the workload lets a key's history grow, with as many unknown writes.
    fn history_of_a_true_register(seed: u64) -> Story {
        let (mut story, mut rng) = (Story::of(Workload::Register), fastrand::Rng::with_seed(seed));
        let mut held = ABSENT;
        for value in 1..=200 {
            let at = 10 * value as i64;
            let (ms, from) = (at - rng.i64(0..25)..at + rng.i64(0..25), held + rng.u64(..2));
            let (action, outcome) = match rng.u8(..4) {
                0 if from == held => (swap(from, value), Outcome::Done),
                0 => (swap(from, value), Outcome::Mismatch),
                1 => (Action::Write { key: 9, value }, Outcome::Done),
                _ => (Action::Read { key: 9, level: Strong }, Outcome::Value(held)),
            };
            held = if outcome == Outcome::Done { value } else { held };
            story.add(ms, action, outcome);
            if value % 25 == 0 {
                story.write(at - 200..at - 100, 9, 1000 + value).unknown();
                held = if rng.bool() { 1000 + value } else { held };
            }
        }
        story
    }

    #[test]
    fn a_true_register_is_never_blamed() {
        for seed in 0..5 {
            assert!(!history_of_a_true_register(seed).breaks(Linearizable), "seed {seed}");
        }
    }

    #[test]
    fn a_search_that_times_out_is_no_pass() {
        let mut story = holding_1();
        for value in 2..60 {
            story.write(2..3, 9, value).unknown();
        }
        let operations: Vec<_> =
            story.read(4..5, Strong, 9, 99).history.operations.iter().collect();
        let timeout = Duration::from_millis(10);
        assert_eq!(search(&operations, Micros::MAX, timeout), CheckResult::Unknown);
        assert!(check_key(9, &operations, timeout).is_some());
    }
}
