//! What the checkers found.

use std::collections::BTreeMap;
use std::fmt;

use super::{Rule, group};
use crate::Level;
use crate::operation::Operation;

/// One bug breaks a rule thousands of times, and the first ones tell the story.
const EXAMPLES_MAX: usize = 2;

/// A verdict for each rule that had something to judge, and for each level if it is about reads.
#[derive(Clone, Debug, Default)]
pub struct Verdicts(BTreeMap<(Rule, Option<Level>), Verdict>);

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub checked: usize,
    pub violations: usize,
    pub examples: Vec<Violation>,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub summary: String,
    /// The few that show it, in the order of their calls.
    pub operations: Vec<Operation>,
}

/// A violation that still borrows its operations, since most are only counted.
pub struct Finding<'a> {
    summary: String,
    operations: Vec<&'a Operation>,
}

impl<'a> Finding<'a> {
    pub fn new(summary: String, operations: impl IntoIterator<Item = &'a Operation>) -> Self {
        Self { summary, operations: operations.into_iter().collect() }
    }

    pub fn with(mut self, operation: &'a Operation) -> Self {
        self.operations.push(operation);
        self
    }

    fn into_violation(mut self) -> Violation {
        self.operations.sort_by_key(|it| (it.call_us, it.client));
        self.operations.dedup();
        Violation {
            summary: self.summary,
            operations: self.operations.into_iter().cloned().collect(),
        }
    }
}

impl Verdicts {
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// The rules that were broken at a level that promises them.
    pub fn broken(&self) -> Vec<Rule> {
        let mut rules: Vec<Rule> = self.failures().map(|(rule, ..)| rule).collect();
        rules.dedup();
        rules
    }

    /// How many reads at `level` went against `rule`. Where the level does not promise the rule,
    /// this shows that the level really is weaker, and that the run could tell.
    pub fn anomalies(&self, rule: Rule, level: Level) -> usize {
        self.get(rule, Some(level)).map_or(0, |verdict| verdict.violations)
    }

    /// How often `rule` was applied. A rule with nothing to judge is never broken.
    pub fn checks(&self, rule: Rule, level: Option<Level>) -> usize {
        self.get(rule, level).map_or(0, |verdict| verdict.checked)
    }

    pub(crate) fn get(&self, rule: Rule, level: Option<Level>) -> Option<&Verdict> {
        self.0.get(&(rule, level))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Rule, Option<Level>, &Verdict)> {
        self.0.iter().map(|(&(rule, level), verdict)| (rule, level, verdict))
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = (Rule, Option<Level>, &Verdict)> {
        self.iter().filter(|&(rule, level, it)| it.violations > 0 && rule.is_promised_at(level))
    }

    /// Counts one application of `rule`, and what it found wrong, if anything.
    pub(super) fn judge(&mut self, rule: Rule, level: Option<Level>, finding: Option<Finding>) {
        let verdict = self.0.entry((rule, level)).or_default();
        verdict.checked += 1;
        if let Some(finding) = finding {
            verdict.violations += 1;
            if verdict.examples.len() < EXAMPLES_MAX {
                verdict.examples.push(finding.into_violation());
            }
        }
    }
}

/// A line for each rule, and then an example of each failure.
impl fmt::Display for Verdicts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let broken = self.broken();
        for (rule, verdicts) in group(self.iter().map(|(rule, level, it)| (rule, (level, it)))) {
            let (promised, weaker): (Vec<_>, Vec<_>) =
                verdicts.into_iter().partition(|&(level, _)| rule.is_promised_at(level));
            let word = if broken.contains(&rule) { "FAILED" } else { "ok" };
            let checked: usize = promised.iter().map(|(_, it)| it.checked).sum();
            write!(f, "{word:6} {checked:>8}  {}", rule.statement())?;
            match weaker.iter().map(|(_, it)| it.violations).sum::<usize>() {
                0 => writeln!(f)?,
                anomalies => writeln!(f, " ({anomalies} anomalies at weaker levels)")?,
            }
        }
        for (rule, level, Verdict { checked, violations, examples }) in self.failures() {
            let at = level.map(|level| format!(" at {level}")).unwrap_or_default();
            writeln!(f, "\nBroken in {violations} of {checked} checks{at}: {}", rule.statement())?;
            if let Some(Violation { summary, operations }) = examples.first() {
                writeln!(f, "  {summary}")?;
                operations.iter().try_for_each(|it| writeln!(f, "  {it}"))?;
            }
        }
        Ok(())
    }
}
