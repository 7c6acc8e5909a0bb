//! What the runs have measured.

use std::collections::HashMap;
use std::fmt;

use crate::servers::System;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    StrongSelects,
    SessionSelects,
    EventualSelects,
    Updates,
    UpdateP99,
    Inserts,
    InsertP99,
    HotRowUpdates,
    LoneRead,
    LoneWrite,
    Load(Scale),
    DrainOfHalf(Scale),
    /// Of single rows of the table that is drained.
    Rewrites(Scale),
    DrainOfOnePercent,
    RowsStored,
    RowsReadInVain,
    QuietP99,
    DrainingP99,
    PeakMemory,
    AllowedMemory,
    Steady(Gauge, Third),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scale {
    Base,
    Tenfold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gauge {
    Disk,
    Memory,
    Overdue,
    P99,
}

/// Of the steady load's time. The first goes to filling the table and the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Third {
    Middle,
    Last,
}

#[derive(Debug, Default)]
pub struct Readings(HashMap<(System, Measure), Vec<f64>>);

impl Readings {
    pub fn note(&mut self, system: System, measure: Measure, value: f64) {
        eprintln!("  {measure:?}: {}", Figure(value));
        self.note_all(system, measure, [value]);
    }

    pub fn note_all(
        &mut self,
        system: System,
        measure: Measure,
        values: impl IntoIterator<Item = f64>,
    ) {
        self.0.entry((system, measure)).or_default().extend(values);
    }

    pub fn spread(&self, system: System, measure: Measure) -> Option<Spread> {
        Spread::of(self.0.get(&(system, measure))?.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

impl Spread {
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let (least, most) = (*values.first()?, *values.last()?);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { least, median, most })
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [least, median, most] = [self.least, self.median, self.most].map(Figure);
        match self.least == self.most {
            true => write!(f, "{median}"),
            false => write!(f, "{median} ({least} to {most})"),
        }
    }
}

/// Shows three significant digits, which is more than a run repeats.
pub struct Figure(pub f64);

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, suffix) = match self.0 {
            1e6.. => (self.0 / 1e6, "M"),
            1e3.. => (self.0 / 1e3, "k"),
            _ => (self.0, ""),
        };
        let decimals = match value {
            0.0 | 100.0.. => 0,
            10.0.. => 1,
            1.0.. => 2,
            _ => 3,
        };
        write!(f, "{value:.decimals$}{suffix}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_shows_its_median_and_its_ends() {
        let shown = |values: &[f64]| Spread::of(values.to_vec()).map(|it| it.to_string());
        assert_eq!(shown(&[12_345.0, 0.25, 980.4]).unwrap(), "980 (0.250 to 12.3k)");
        assert_eq!(shown(&[4.0, 1.0, 2.0, 2e6]).unwrap(), "3.00 (1.00 to 2.00M)");
        assert_eq!(shown(&[0.0, 0.0]).unwrap(), "0");
        assert_eq!(shown(&[]), None);
    }
}
