//! Makes statements from the rules in `grammar.txt`, which explains their form.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use fastrand::Rng;

const FIRST_WRITES: usize = 8;
const STATEMENTS: usize = 50;
/// Below this depth a rule takes its first choice that fits, which must lead to an end.
const DEPTH_FREE: usize = 9;
const DEPTH_MAX: usize = 64;

/// Each rule's choices, as often as their weights say.
pub struct Grammar(HashMap<String, Vec<String>>);

#[derive(Clone)]
struct Column {
    name: String,
    family: String,
    is_key: bool,
}

struct Writer<'g> {
    grammar: &'g Grammar,
    random: Rng,
    columns: Vec<Column>,
}

impl Grammar {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut rules, mut name) = (HashMap::<String, Vec<String>>::new(), "");
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let choices = match line.split_once(':') {
                _ if line.starts_with(' ') => line,
                Some((rule, choices)) => {
                    name = rule;
                    choices
                }
                None => bail!("neither a rule nor a choice: {line}"),
            };
            for choice in choices.split(" | ").map(str::trim).filter(|choice| !choice.is_empty()) {
                let weighted = choice.split_once("× ");
                let (weight, choice) = weighted.map_or(Ok((1, choice)), |(weight, choice)| {
                    weight.parse().map(|weight: usize| (weight, choice))
                })?;
                let choice = if choice == "ε" { "" } else { choice };
                rules.entry(name.into()).or_default().extend(vec![choice.to_owned(); weight]);
            }
        }
        Ok(Self(rules))
    }

    /// `CREATE TABLE t`, and statements about `t`.
    pub fn script(&self, seed: u64) -> Result<Vec<String>> {
        let mut writer =
            Writer { grammar: self, random: Rng::with_seed(seed), columns: Vec::new() };
        let keys = [0, 1, 1, 1, 2, 2][writer.random.usize(..6)];
        for position in 0..keys + writer.random.usize(2..=6) {
            let is_key = position < keys;
            let family = writer.statement(if is_key { "key_family" } else { "family" })?;
            writer.columns.push(Column { name: format!("c{position}"), family, is_key });
        }
        let table = if keys == 0 { "keyless_table" } else { "keyed_table" };
        let rules = [&[table][..], &["fill"; FIRST_WRITES], &["statement"; STATEMENTS]].concat();
        rules.into_iter().map(|rule| writer.statement(rule)).collect()
    }
}

impl Writer<'_> {
    fn statement(&mut self, rule: &str) -> Result<String> {
        self.rule(rule, None, 0)?.with_context(|| format!("no choice of {rule} fits the table"))
    }

    /// `None` if every choice needs a column that the table lacks.
    fn rule(
        &mut self,
        name: &str,
        column: Option<&Column>,
        depth: usize,
    ) -> Result<Option<String>> {
        anyhow::ensure!(depth < DEPTH_MAX, "the first choice of {name} leads to no end");
        let choices = self.grammar.0.get(name).with_context(|| format!("no rule {name}"))?;
        let mut choices: Vec<&String> = choices.iter().collect();
        if depth < DEPTH_FREE || choices.iter().all(|choice| !choice.contains('{')) {
            self.random.shuffle(&mut choices);
        }
        for choice in choices {
            if let Some(text) = self.choice(choice, column, depth + 1)? {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    fn choice(
        &mut self,
        text: &str,
        column: Option<&Column>,
        depth: usize,
    ) -> Result<Option<String>> {
        let text = match column {
            Some(Column { name, family, .. }) => text.replace("$c", name).replace("$f", family),
            None => text.to_owned(),
        };
        let mut pieces = text.split('{');
        let mut written = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_gap = |(gap, _): &(&str, &str)| !gap.is_empty() && !gap.starts_with('"');
            let Some((gap, after)) = piece.split_once('}').filter(is_gap) else {
                written.extend(["{", piece]);
                continue;
            };
            let Some(filling) = self.gap(gap, column, depth)? else { return Ok(None) };
            written.extend([&filling, after]);
        }
        Ok(Some(written))
    }

    fn gap(&mut self, gap: &str, column: Option<&Column>, depth: usize) -> Result<Option<String>> {
        if let Some((low, high)) = gap.split_once("..") {
            let number = self.random.i64(low.parse::<i64>()?..=high.parse()?);
            let width = if low.starts_with('0') { low.len() } else { 0 };
            return Ok(Some(format!("{number:0width$}")));
        }
        let Some((rule, selector)) = gap.split_once('@') else {
            return self.rule(gap, column, depth);
        };
        let fits = |column: &&Column| match selector {
            "any" | "all" => true,
            "key" | "keys" => column.is_key,
            "other" | "others" => !column.is_key,
            family => column.family == family,
        };
        let mut columns: Vec<Column> = self.columns.iter().filter(fits).cloned().collect();
        if !["all", "keys", "others"].contains(&selector) {
            columns = self.random.choice(columns).into_iter().collect();
        }
        let parts = columns.iter().map(|column| self.rule(rule, Some(column), depth));
        let parts: Option<Vec<String>> = parts.collect::<Result<_>>()?;
        Ok(parts.filter(|parts| !parts.is_empty()).map(|parts| parts.join(", ")))
    }
}
