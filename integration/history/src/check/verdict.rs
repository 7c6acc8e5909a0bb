//! What the checkers found.

use std::collections::BTreeMap;
use std::fmt;

use super::Rule;
use crate::Level;
use crate::operation::Operation;

/// One bug breaks a rule thousands of times, and the first few tell the story.
const EXAMPLES_MAX: usize = 3;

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

/// A line for each verdict, and under a failed one its first example.
impl fmt::Display for Verdicts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (rule, level, Verdict { checked, violations, examples }) in self.iter() {
            let at = level.map(|level| format!(" at {level}")).unwrap_or_default();
            let name = format!("{}{at}", rule.statement());
            match examples.first() {
                _ if !rule.is_promised_at(level) => {
                    writeln!(f, "-       {name}: not promised, {violations} of {checked} did not")?;
                }
                None => writeln!(f, "ok      {name}: {checked} checked")?,
                Some(example) => {
                    writeln!(f, "FAILED  {name}: {violations} of {checked}")?;
                    writeln!(f, "          {}", example.summary)?;
                    example.operations.iter().try_for_each(|it| writeln!(f, "          {it}"))?;
                }
            }
        }
        Ok(())
    }
}
