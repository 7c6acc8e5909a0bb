//! One HTML page about a run, which needs no other file and runs no script.
//!
//! Servers' messages end up in it. Maud escapes all text, and only the style sheet is exempt.

mod chart;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::check::{Verdict, Violation, group};
use crate::operation::{Operation, seconds};
use crate::{History, Level, Rule, Verdicts};

pub fn report(history: &History, verdicts: &Verdicts) -> String {
    let (word, class) = if verdicts.passed() { ("Passed", "good") } else { ("Failed", "bad") };
    let plan = &history.plan;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                title { (word) ": Ebb fault test, seed " (plan.seed) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "Ebb fault test: " span class=(class) { (word) } }
                p { (plan.title) }
                p.faint {
                    (format!(
                        "Seed {}, {} nodes, {} operations, {} faults. K = {}, t = {:?}, clock error {:?}.",
                        plan.seed, plan.nodes.len(), history.operations.len(), history.faults.len(),
                        plan.max_stale_versions, plan.max_stale_time, plan.clock_error,
                    ))
                }
                pre { (history.plan.rerun) }
                @if !verdicts.passed() { (violations(verdicts)) }
                (guarantees(verdicts))
                (latency(history))
                (workloads(history))
                @if !history.faults.is_empty() { (faults(history)) }
            }
        }
    };
    page.into_string()
}

/// A rule that fails at several levels tells the same story at each, so only one is open.
fn violations(verdicts: &Verdicts) -> Markup {
    let failures = group(verdicts.failures().map(|(rule, level, it)| (rule, (level, it))));
    html! {
        h2 { "Violations" }
        @for (rule, levels) in failures {
            h3.bad { "Broken: " (rule.statement()) }
            @for (at, (level, verdict)) in levels.into_iter().enumerate() {
                details open[at == 0] {
                    summary.faint {
                        (verdict.violations) " of " (verdict.checked) " checks"
                        @if let Some(level) = level { " at " (level) }
                    }
                    @for example in &verdict.examples { (violation(example)) }
                }
            }
        }
    }
}

fn violation(violation: &Violation) -> Markup {
    html! {
        p { (violation.summary) }
        @if !violation.operations.is_empty() {
            table.operations {
                (headings(&["Called", "Returned", "Workload", "Client", "Node", "Operation", "Outcome"]))
                @for it in &violation.operations {
                    tr {
                        td { (seconds(it.call_us)) }
                        td { (seconds(it.return_us)) }
                        td { (it.workload) }
                        td { (it.client) }
                        td {
                            (it.node)
                            @if let Some(replica) = it.replica.filter(|&replica| replica != it.node) {
                                ", served by " (replica)
                            }
                        }
                        td { (it.action) }
                        td { (it.outcome) }
                    }
                }
            }
        }
    }
}

fn guarantees(verdicts: &Verdicts) -> Markup {
    let mut rules: Vec<Rule> = verdicts.iter().map(|(rule, ..)| rule).collect();
    rules.dedup();
    html! {
        h2 { "Guarantees" }
        p.faint {
            "Each cell counts checks. Where a level makes no promise, it counts the reads that "
            "show the level to be weaker. What this run did not test is blank or left out."
        }
        table {
            thead { tr {
                th colspan="2" {}
                @for level in Level::ALL { th.level { (level.to_string().to_lowercase().replace('_', " ")) } }
            } }
            @for rules in rules.chunk_by(|a, b| a.guarantee() == b.guarantee()) {
                @for (at, &rule) in rules.iter().enumerate() {
                    tr {
                        @if at == 0 { th rowspan=(rules.len()) { (rule.guarantee()) } }
                        td { (rule.statement()) }
                        @if let Some(verdict) = verdicts.get(rule, None) {
                            (cell(verdict, true, Level::ALL.len()))
                        } @else {
                            @for level in Level::ALL.map(Some) {
                                @match verdicts.get(rule, level) {
                                    Some(verdict) => (cell(verdict, rule.is_promised_at(level), 1)),
                                    None => td {},
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn cell(verdict: &Verdict, is_promised: bool, span: usize) -> Markup {
    let Verdict { checked, violations, .. } = verdict;
    let (class, text) = match (is_promised, violations) {
        (false, _) => ("faint", format!("{violations} of {checked}")),
        (true, 0) => ("good", format!("✓ {checked}")),
        (true, _) => ("bad", format!("✗ {violations} of {checked}")),
    };
    html! { td class={ "verdict " (class) } colspan=(span) { (text) } }
}

fn latency(history: &History) -> Markup {
    html! {
        h2 { "Latency" }
        p.faint {
            "The " b.median { "median" } " and the " b.slowest { "slowest" }
            " of the operations that succeeded. Below them, when any were " b.refused { "refused" }
            " or " b.unknown { "unknown" } ". Faults are shaded."
        }
        (chart::chart(history))
    }
}

fn workloads(history: &History) -> Markup {
    let count = |operations: &[&Operation], is: fn(&Operation) -> bool| {
        operations.iter().filter(|it| is(it)).count()
    };
    html! {
        h2 { "Operations" }
        table {
            (headings(&["Workload", "Ok", "Refused", "Unknown"]))
            @for (workload, operations) in group(history.operations.iter().map(|it| (it.workload, it))) {
                tr {
                    td { (workload) }
                    @for is in [Operation::is_ok, Operation::is_refused, Operation::is_unknown] {
                        td { (count(&operations, is)) }
                    }
                }
            }
        }
    }
}

fn faults(history: &History) -> Markup {
    html! {
        h2 { "Faults" }
        table {
            (headings(&["Kind", "Injected", "Had an effect", "For example"]))
            @for (kind, faults) in group(history.faults.iter().map(|it| (&it.kind, it))) {
                @let landed: Vec<_> = faults.iter().filter_map(|it| Some((it, it.evidence.as_ref()?))).collect();
                tr {
                    td { (kind) }
                    td { (faults.len()) }
                    td { (landed.len()) }
                    td {
                        @if let Some((fault, evidence)) = landed.first() {
                            (seconds(fault.begin_us)) ", " (fault.detail) ": " (evidence)
                        }
                    }
                }
            }
        }
    }
}

fn headings(names: &[&str]) -> Markup {
    html! { thead { tr { @for name in names { th { (name) } } } } }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::{Action, Outcome};
    use crate::record::Fault;
    use crate::story::Story;
    use crate::{Workload, check};

    fn page(story: &Story, rerun_command: &str) -> String {
        let mut history = story.history.clone();
        history.plan.rerun = rerun_command.into();
        report(&history, &check(&history))
    }

    fn fault(text: &str, begin_us: i64) -> Fault {
        let (kind, detail, evidence) = (text.into(), text.into(), Some(text.into()));
        Fault { kind, detail, begin_us, end_us: Some(begin_us + 300_000), evidence, resize: None }
    }

    #[test]
    fn a_violation_is_shown_with_its_operations_and_the_command() {
        let mut story = Story::of(Workload::Staleness);
        let page = page(story.write(0..1, 0, 7).read(2..3, Level::Strong, 0, 0), "run --seed 3");
        for text in
            ["Failed", "run --seed 3", "write 7 to key 0", "read key 0 at STRONG", "✗ 1 of 1"]
        {
            assert!(page.contains(text), "no {text}");
        }
    }

    #[test]
    fn text_from_outside_stays_text() {
        let (mut story, markup) = (Story::of(Workload::Set), "\"><script src=x>");
        story.add(0..1, Action::Trigger, Outcome::Unexpected(markup.into()));
        story.history.plan.title = markup.into();
        story.history.faults.push(fault(markup, 0));
        let page = page(&story, markup);
        assert!(page.contains("&lt;script") && !page.contains("<script"));
    }

    #[test]
    fn a_long_run_makes_a_small_page() {
        let mut story = Story::of(Workload::Convergence);
        for second in 0..20_000 {
            story.write(1000 * second..1000 * second + second % 900, 1, 1);
            story.history.faults.push(fault("pause", second * 1_000_000));
        }
        assert!(page(&story, "").len() < 200_000);
    }
}
