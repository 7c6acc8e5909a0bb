//! After healing, the replicas agree: in the rows that they serve, and in their checksums.

use super::verdict::Finding;
use super::{Rule, Verdicts, final_scan};
use crate::operation::{Action, Kind, Operation, Outcome};
use crate::{History, Level, Phase, Workload};

pub fn check(
    history: &History,
    workload: Workload,
    operations: &[&Operation],
    verdicts: &mut Verdicts,
) {
    let last: Vec<_> = operations.iter().copied().filter(|it| it.phase == Phase::Final).collect();
    let mut judge = |finding| verdicts.judge(Rule::Converge, Some(Level::Eventual), finding);
    match final_scan(&last) {
        Some(strong) => history.nodes.keys().for_each(|&node| judge(diverges(node, strong, &last))),
        None => {
            let attempt = last.iter().rfind(|it| it.kind() == Kind::Read(Level::Strong));
            let summary = format!("The {workload} table could not be read at the end.");
            judge(Some(Finding::new(summary, attempt.copied())));
        }
    }

    let comparison = last.iter().copied().rfind(|it| it.action == Action::Compare);
    let complaint = match comparison.map(|it| &it.outcome) {
        Some(Outcome::Done) => None,
        Some(Outcome::Differences(differences)) => Some(differences.join("; ")),
        _ => Some(format!("The replicas of the {workload} table were not compared.")),
    };
    verdicts.judge(Rule::Checksums, None, complaint.map(|it| Finding::new(it, comparison)));
}

fn diverges<'a>(node: u32, strong: &'a Operation, last: &[&'a Operation]) -> Option<Finding<'a>> {
    let is_local = |it: &&Operation| it.node == node && it.kind() == Kind::Read(Level::Eventual);
    let attempt = last.iter().copied().rfind(is_local);
    let Some(local) = attempt.filter(|it| it.is_ok()) else {
        let summary = format!("Node {node} did not serve the {} table.", strong.workload);
        return Some(Finding::new(summary, attempt));
    };
    let mut keys = strong.rows().chain(local.rows()).map(|(key, _)| key);
    let key = keys.find(|&key| strong.found(key) != local.found(key))?;
    let (ours, theirs) = (Outcome::Value(local.found(key)?), Outcome::Value(strong.found(key)?));
    let summary = format!("Key {key} is {ours} on node {node}, but {theirs} to a strong read.");
    Some(Finding::new(summary, [strong, local]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::story::Story;

    fn with_node_1_converged() -> Story {
        let mut story = Story::of(Workload::Convergence);
        story.scan(0..1, Level::Strong, &[(1, 7)]).during(Phase::Final);
        story.scan(2..3, Level::Eventual, &[(1, 7)]).during(Phase::Final).clone()
    }

    #[test]
    fn every_node_must_end_with_the_rows_of_a_strong_scan() {
        let ending = |rows| {
            let mut story = with_node_1_converged();
            story.scan(4..5, Level::Eventual, rows).on(2).during(Phase::Final).clone()
        };
        assert!(ending(&[(1, 7)]).keeps(Rule::Converge));
        for rows in [&[][..], &[(1, 6)], &[(1, 7), (2, 8)]] {
            assert_eq!(ending(rows).witnesses(Rule::Converge), [0, 4]);
        }
        assert!(ending(&[(1, 7)]).refused().breaks(Rule::Converge));
    }

    #[test]
    fn a_missing_scan_is_no_pass() {
        assert!(with_node_1_converged().breaks(Rule::Converge));
        assert!(Story::of(Workload::Set).breaks(Rule::Converge));
    }

    #[test]
    fn checksums_must_be_compared_and_agree() {
        let compared = |outcome| {
            Story::of(Workload::Set)
                .add(0..1, Action::Compare, outcome)
                .during(Phase::Final)
                .clone()
        };
        assert!(compared(Outcome::Done).keeps(Rule::Checksums));
        assert!(compared(Outcome::Differences(vec!["tablet 7".into()])).breaks(Rule::Checksums));
        assert!(compared(Outcome::Done).unknown().breaks(Rule::Checksums));
        assert!(Story::of(Workload::Set).breaks(Rule::Checksums));
    }
}
