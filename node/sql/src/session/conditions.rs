//! What the last statement had to say, for SHOW WARNINGS.

use table::Error;
use table::expr::Context;

pub const LISTED_MAX: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub all: u64,
    pub errors: u64,
}

#[derive(Default)]
pub struct Conditions {
    /// Expressions warn into clones of this, also while a result streams.
    pub sink: Context,
    listed: Vec<(Level, Error)>,
    counts: Counts,
    /// Those of the statement before, which is what `@@warning_count` is asked about.
    pub previous: Counts,
}

impl Conditions {
    pub fn clear(&mut self) {
        self.listed.clear();
        self.previous = std::mem::take(&mut self.counts);
    }

    /// Takes in what expressions have warned of.
    pub fn gather(&mut self) {
        let (warnings, count) = self.sink.take_warnings();
        self.counts.all += count.saturating_sub(warnings.len() as u64);
        warnings.into_iter().for_each(|warning| self.push(Level::Warning, warning));
    }

    pub fn push(&mut self, level: Level, error: Error) {
        self.counts.all += 1;
        self.counts.errors += u64::from(level == Level::Error);
        if self.listed.len() < LISTED_MAX {
            self.listed.push((level, error));
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn listed(&self) -> &[(Level, Error)] {
        &self.listed
    }
}
