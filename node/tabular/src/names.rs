//! Matches the names in a file to the table's columns.

use std::collections::HashMap;

use crate::problem::excerpt;
use crate::{Column, Notes, Options, Problem};

/// Where a file's column goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Column(usize),
    /// The user said to leave it out.
    Skipped,
    Unknown,
    /// Its heading is empty, so its cells must be.
    Nameless,
}

#[derive(Clone, Debug)]
pub struct Names {
    in_any_case: HashMap<String, Slot>,
    /// By letters and digits alone, so that `User ID` finds `user_id`.
    loosely: HashMap<String, Slot>,
}

impl Names {
    pub fn new(columns: &[Column], options: &Options) -> Self {
        let mut names = Self { in_any_case: HashMap::new(), loosely: HashMap::new() };
        for (index, Column { name, .. }) in columns.iter().enumerate() {
            names.in_any_case.insert(folded(name), Slot::Column(index));
            let entry = names.loosely.entry(letters(name));
            entry.and_modify(|slot| *slot = Slot::Unknown).or_insert(Slot::Column(index));
        }
        names.loosely.remove("");
        let skipped = options.skip_column.iter().map(|name| (folded(name), Slot::Skipped));
        names.in_any_case.extend(skipped);
        names
    }

    pub fn slot(&self, name: &str) -> Slot {
        let close = self.in_any_case.get(name).or_else(|| self.in_any_case.get(&folded(name)));
        match close.or_else(|| self.loosely.get(&letters(name))) {
            Some(slot) => *slot,
            None if name.trim().is_empty() => Slot::Nameless,
            None => Slot::Unknown,
        }
    }
}

fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Which of the table's columns a file has, and which others.
#[derive(Clone, Debug)]
pub struct Coverage {
    pub present: Vec<bool>,
    /// The first few, each with the line that it is first on.
    unknown: Vec<(u64, String)>,
}

impl Coverage {
    const UNKNOWN_MAX: usize = 32;

    pub fn new(columns: &[Column]) -> Self {
        Self { present: vec![false; columns.len()], unknown: Vec::new() }
    }

    pub fn add(&mut self, line: u64, name: &str, slot: Slot) {
        let is_new = || self.unknown.iter().all(|(_, known)| known != name);
        match slot {
            Slot::Column(index) => self.present[index] = true,
            Slot::Unknown if self.unknown.len() < Self::UNKNOWN_MAX && is_new() => {
                self.unknown.push((line, name.to_owned()));
            }
            _ => {}
        }
    }

    /// An unknown column is skipped only if it cannot be a missing one under another name.
    pub fn check(&self, columns: &[Column], notes: &mut Notes) -> Result<(), Problem> {
        let missing = columns.iter().zip(&self.present).filter(|(_, present)| !**present);
        let missing: Vec<&Column> = missing.map(|(column, _)| column).collect();
        let names = listed(missing.iter().copied());
        if let Some((line, name)) = self.unknown.first().filter(|_| !missing.is_empty()) {
            let name = excerpt(name.trim());
            let message = format!(
                "the table has no column {name}, and the file lacks {names}. Rename it, or leave \
                 it out with --skip-column {name}"
            );
            return Err(Problem::at(*line, message));
        }
        if let Some(needed) = missing.iter().find(|column| !column.nullable && !column.has_default)
        {
            let name = &needed.name;
            return Err(Problem::new(format!("the file lacks {name}, which has no default")));
        }
        if !missing.is_empty() {
            notes.add(format!("the file lacks {names}, so the table's defaults are used"));
        }
        for (_, name) in &self.unknown {
            notes.add(format!("skipped {}, which the table does not have", excerpt(name.trim())));
        }
        Ok(())
    }
}

pub fn listed<'c>(columns: impl IntoIterator<Item = &'c Column>) -> String {
    columns.into_iter().map(|column| &*column.name).collect::<Vec<_>>().join(", ")
}
