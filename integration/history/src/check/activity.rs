//! Whether the run proves anything. A cluster that answers nothing breaks no other rule.

use std::collections::{BTreeSet, HashMap};

use super::verdict::Finding;
use super::{Rule, Verdicts, group};
use crate::operation::{Kind, Operation, Outcome, seconds};
use crate::{History, Phase, Plan, Workload};

/// Of each kind, in each phase without faults.
const OK_MIN: usize = 5;
/// A task takes over a second, so one will do.
const TRIGGERS_MIN: usize = 1;
/// Each unknown write excuses some answers, so too many would blunt the other rules.
const OK_PER_UNKNOWN_MIN: usize = 2;

/// How many operations succeeded.
#[derive(Default)]
pub struct Activity(HashMap<(Phase, Workload, Kind), usize>);

impl Activity {
    pub fn count(&mut self, operation: &Operation) {
        let entry = self.0.entry((operation.phase, operation.workload, operation.kind()));
        *entry.or_default() += usize::from(operation.is_ok());
    }

    /// What `phase` still lacks, in words.
    pub fn shortfalls(&self, plan: &Plan, phase: Phase) -> Vec<String> {
        let mut shortfalls = Vec::new();
        for &workload in &plan.workloads {
            for kind in workload.kinds() {
                let needed = if kind == Kind::Task { TRIGGERS_MIN } else { OK_MIN };
                let ok = self.0.get(&(phase, workload, kind)).copied().unwrap_or(0);
                if ok < needed {
                    shortfalls.push(format!("{workload} had {ok} of {needed} {kind}"));
                }
            }
        }
        shortfalls
    }
}

pub fn check(history: &History, verdicts: &mut Verdicts) {
    check_successes(history, verdicts);
    check_unknowns(history, verdicts);
    if history.plan.has_faults {
        check_faults(history, verdicts);
    }
    let stopped = history.exits.iter().map(|exit| exit.node);
    for node in BTreeSet::from_iter(history.nodes.keys().copied().chain(stopped)) {
        let exit = history.exits.iter().find(|exit| exit.node == node);
        let summary =
            exit.map(|it| format!("Node {node} stopped at {}: {}", seconds(it.at_us), it.detail));
        verdicts.judge(Rule::NoExit, None, summary.map(|it| Finding::new(it, None)));
    }
    for operation in &history.operations {
        let finding = matches!(operation.outcome, Outcome::Unexpected(_))
            .then(|| Finding::new("No fault explains this answer.".into(), [operation]));
        verdicts.judge(Rule::NoUnexpectedError, None, finding);
    }
}

fn check_successes(history: &History, verdicts: &mut Verdicts) {
    let mut activity = Activity::default();
    history.operations.iter().for_each(|it| activity.count(it));
    let healed = history.plan.has_faults.then_some((Phase::Healed, "after healing"));
    for (phase, when) in [(Phase::Calm, "before any fault")].into_iter().chain(healed) {
        let mut shortfalls = activity.shortfalls(&history.plan, phase);
        if history.plan.workloads.is_empty() {
            shortfalls.push("there was no workload".into());
        }
        let finding = (!shortfalls.is_empty()).then(|| {
            let failure = history.operations.iter().rfind(|it| it.phase == phase && !it.is_ok());
            Finding::new(
                format!("Too little succeeded {when}: {}.", shortfalls.join(", ")),
                failure,
            )
        });
        verdicts.judge(Rule::Activity, None, finding);
    }
}

fn check_unknowns(history: &History, verdicts: &mut Verdicts) {
    let writes =
        history.operations.iter().filter(|it| matches!(it.kind(), Kind::Write | Kind::Swap));
    for (workload, writes) in group(writes.map(|it| (it.workload, it))) {
        let ok = writes.iter().filter(|it| it.is_ok()).count();
        let unknown: Vec<_> = writes.into_iter().filter(|it| it.is_unknown()).collect();
        let finding = (ok < OK_PER_UNKNOWN_MIN * unknown.len()).then(|| {
            let summary = format!("{workload} had {} unknown writes to {ok} ok.", unknown.len());
            Finding::new(summary, unknown.into_iter().take(3))
        });
        verdicts.judge(Rule::FewUnknowns, None, finding);
    }
}

/// A single fault may miss, as when a failpoint is not reached in time. A whole kind may not.
fn check_faults(history: &History, verdicts: &mut Verdicts) {
    if history.faults.is_empty() {
        let finding = Finding::new("No fault was injected.".into(), None);
        verdicts.judge(Rule::FaultsLanded, None, Some(finding));
    }
    for fault in &history.faults {
        let Some(outcome) = &fault.resize else { continue };
        let summary = |why| format!("'{}' at {}: {why}", fault.kind, seconds(fault.begin_us));
        let finding = outcome.as_ref().err().map(|why| Finding::new(summary(why), None));
        verdicts.judge(Rule::Resizes, None, finding);
    }
    for (kind, faults) in group(history.faults.iter().map(|it| (&it.kind, it))) {
        let finding = faults.iter().all(|it| it.evidence.is_none()).then(|| {
            Finding::new(format!("None of {} '{kind}' faults had an effect.", faults.len()), None)
        });
        verdicts.judge(Rule::FaultsLanded, None, finding);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::Action;
    use crate::record::{Exit, Fault};
    use crate::story::Story;

    fn inserts(calm: usize, healed: usize) -> Story {
        let mut story = Story::of(Workload::Set);
        for (phase, count) in [(Phase::Calm, calm), (Phase::Faults, 9), (Phase::Healed, healed)] {
            for _ in 0..count {
                story.write(0..1, 1, 1).during(phase).write(0..1, 1, 1).refused().during(phase);
            }
        }
        story
    }

    #[test]
    fn operations_must_succeed_before_the_faults_and_after() {
        assert!(inserts(OK_MIN, OK_MIN).keeps(Rule::Activity));
        assert!(inserts(OK_MIN - 1, OK_MIN).breaks(Rule::Activity));
        assert!(inserts(OK_MIN, OK_MIN - 1).breaks(Rule::Activity));

        let mut without_faults = inserts(OK_MIN, 0);
        without_faults.history.plan.has_faults = false;
        assert!(without_faults.keeps(Rule::Activity) && !without_faults.breaks(Rule::FaultsLanded));
    }

    #[test]
    fn one_busy_workload_does_not_cover_for_another() {
        let mut story = inserts(OK_MIN, OK_MIN);
        story.history.plan.workloads.push(Workload::Register);
        assert!(story.breaks(Rule::Activity));
        story.history.plan.workloads.clear();
        assert!(story.breaks(Rule::Activity));
    }

    #[test]
    fn at_most_a_third_of_the_writes_may_be_unknown() {
        let mut story = Story::of(Workload::Set);
        assert!(story.write(0..1, 1, 1).write(0..1, 2, 2).unknown().breaks(Rule::FewUnknowns));
        assert!(story.write(0..1, 3, 3).keeps(Rule::FewUnknowns));
    }

    #[test]
    fn each_kind_of_fault_must_land_once() {
        let mut story = Story::of(Workload::Set);
        assert!(story.breaks(Rule::FaultsLanded));
        for (kind, landed) in [("kill", true), ("pause", false), ("pause", true)] {
            let (kind, evidence) = (kind.into(), landed.then(|| "a new leader".into()));
            story.history.faults.push(Fault { kind, evidence, ..Fault::default() });
            assert_eq!(story.keeps(Rule::FaultsLanded), landed);
        }
    }

    #[test]
    fn a_change_of_nodes_must_be_completed() {
        let mut story = Story::of(Workload::Set);
        story.history.faults.push(Fault { resize: Some(Ok(())), ..Fault::default() });
        assert!(story.keeps(Rule::Resizes));
        story.history.faults.push(Fault { resize: Some(Err("stuck".into())), ..Fault::default() });
        assert!(story.breaks(Rule::Resizes));
    }

    #[test]
    fn an_exit_or_an_unexpected_error_fails_the_run() {
        let mut story = inserts(1, 1);
        assert!(story.keeps(Rule::NoExit) && story.keeps(Rule::NoUnexpectedError));
        story.history.exits.push(Exit { node: 9, at_us: 0, detail: "signal 6".into() });
        story.add(0..1, Action::Trigger, Outcome::Unexpected("1064".into()));
        assert!(story.breaks(Rule::NoExit) && story.breaks(Rule::NoUnexpectedError));
    }
}
