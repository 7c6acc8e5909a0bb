//! What Ebb sets out to reach, and whether the readings do.

use std::fmt;

use ebb::grid::Grid;

use crate::readings::{Figure, Gauge, Measure, Readings, Scale, Spread, Third};
use crate::servers::System;

/// For Ebb's median, as a multiple of the yardstick's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Yardstick {
    /// The same measure of another system.
    Peer(System),
    /// Another measure of Ebb, and what to call it.
    Own(Measure, &'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub work: &'static str,
    pub unit: &'static str,
    measure: Measure,
    pub yardstick: Yardstick,
    pub bound: Bound,
}

#[rustfmt::skip]
const TARGETS: &[Target] = {
    use Bound::{AtLeast, AtMost};
    use Measure::*;
    use Scale::{Base, Tenfold};
    use Yardstick::Own;
    const GALERA: Yardstick = Yardstick::Peer(System::Galera);
    const MONGODB: Yardstick = Yardstick::Peer(System::MongoDb);
    const STRONG: Yardstick = Own(StrongSelects, "strong");
    const fn target(
        work: &'static str, unit: &'static str, measure: Measure, yardstick: Yardstick, bound: Bound,
    ) -> Target {
        Target { work, unit, measure, yardstick, bound }
    }
    /// A cost for each row within 1.5 times.
    const fn scales(work: &'static str, tenfold: Measure, base: Measure) -> Target {
        target(work, "rows/s", tenfold, Own(base, "a tenth"), AtLeast(1.0 / 1.5))
    }
    const fn levels_off(work: &'static str, unit: &'static str, gauge: Gauge) -> Target {
        let before = Own(Steady(gauge, Third::Middle), "middle third");
        target(work, unit, Steady(gauge, Third::Last), before, AtMost(1.25))
    }
    &[
        target("Delete the expired half", "rows/s", DrainOfHalf(Base), GALERA, AtLeast(5.0)),
        target("Delete the expired half", "rows/s", DrainOfHalf(Base), MONGODB, AtLeast(50.0)),
        target("Delete the expired 1%", "rows/s", DrainOfOnePercent, GALERA, AtLeast(1.0)),
        target("A task with nothing to delete", "rows read", RowsReadInVain, Own(RowsStored, "stored"), AtMost(0.0)),
        target("p99 during a drain", "ms", DrainingP99, Own(QuietP99, "without"), AtMost(2.0)),
        target("Updates", "/s", Updates, GALERA, AtLeast(4.0)),
        target("Updates' p99", "ms", UpdateP99, GALERA, AtMost(1.0)),
        target("Inserts", "/s", Inserts, GALERA, AtLeast(4.0)),
        target("Inserts' p99", "ms", InsertP99, GALERA, AtMost(1.0)),
        target("Updates of one hot row", "/s", HotRowUpdates, GALERA, AtLeast(5.0)),
        target("Strong point selects", "/s", StrongSelects, GALERA, AtLeast(1.25)),
        target("Session point selects", "/s", SessionSelects, STRONG, AtLeast(1.0)),
        target("Eventual point selects", "/s", EventualSelects, STRONG, AtLeast(1.0)),
        target("A lone client's read", "ms", LoneRead, GALERA, AtMost(1.0)),
        target("A lone client's write", "ms", LoneWrite, GALERA, AtMost(1.0)),
        target("Multi-row inserts", "rows/s", Load(Base), GALERA, AtLeast(3.0)),
        scales("Tenfold: delete the expired half", DrainOfHalf(Tenfold), DrainOfHalf(Base)),
        scales("Tenfold: multi-row inserts", Load(Tenfold), Load(Base)),
        scales("Tenfold: updates", Rewrites(Tenfold), Rewrites(Base)),
        target("Tenfold: a node's peak memory", "MB", PeakMemory, Own(AllowedMemory, "configured"), AtMost(1.0)),
        levels_off("Steady, last third: disk", "MB", Gauge::Disk),
        levels_off("Steady, last third: memory", "MB", Gauge::Memory),
        levels_off("Steady, last third: overdue", "rows", Gauge::Overdue),
        levels_off("Steady, last third: p99", "ms", Gauge::P99),
    ]
};

/// A side that was not run has no figures.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub target: Target,
    ebb: Option<Spread>,
    yardstick: Option<Spread>,
}

/// Leaves out the targets of which nothing was measured.
pub fn judge(readings: &Readings) -> Vec<Verdict> {
    let verdict = |&target: &Target| {
        let ebb = readings.spread(System::Ebb, target.measure);
        let yardstick = match target.yardstick {
            Yardstick::Peer(system) => readings.spread(system, target.measure),
            Yardstick::Own(measure, _) => ebb.and(readings.spread(System::Ebb, measure)),
        };
        ebb.or(yardstick).map(|_| Verdict { target, ebb, yardstick })
    };
    TARGETS.iter().filter_map(verdict).collect()
}

impl Verdict {
    pub fn ratio(&self) -> Option<f64> {
        Some(self.ebb?.median / self.yardstick?.median).filter(|ratio| ratio.is_finite())
    }

    pub fn is_met(&self) -> Option<bool> {
        let (ebb, yardstick) = (self.ebb?.median, self.yardstick?.median);
        Some(match self.target.bound {
            Bound::AtLeast(times) => ebb >= times * yardstick,
            Bound::AtMost(times) => ebb <= times * yardstick,
        })
    }
}

pub fn grid(verdicts: &[Verdict]) -> Grid {
    let row = |verdict: &Verdict| {
        let Target { work, unit, yardstick, bound, .. } = verdict.target;
        let cells = [
            Some(format!("{work}, {unit}").replace(", /s", " a second")),
            verdict.ebb.map(|spread| spread.to_string()),
            verdict.yardstick.map(|spread| format!("{yardstick}: {spread}")),
            verdict.ratio().map(|ratio| Figure(ratio).to_string()),
            Some(bound.to_string()),
            verdict.is_met().map(|is_met| if is_met { "met" } else { "missed" }.to_owned()),
        ];
        cells.map(Option::unwrap_or_default).into()
    };
    let columns = ["Work", "Ebb", "Beside", "Ratio", "Target", "Verdict"];
    Grid { columns: columns.map(String::from).into(), rows: verdicts.iter().map(row).collect() }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, times) = match *self {
            Self::AtLeast(times) => ('≥', times),
            Self::AtMost(times) => ('≤', times),
        };
        write!(f, "{sign} {}", (times * 100.0).round() / 100.0)
    }
}

impl fmt::Display for Yardstick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Peer(system) => system.fmt(f),
            Self::Own(_, name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians_decide_and_a_side_that_did_not_run_decides_nothing() {
        let mut readings = Readings::default();
        for (ebb, galera) in [(390.0, 100.0), (900.0, 100.0), (380.0, 100.0)] {
            readings.note(System::Ebb, Measure::Updates, ebb);
            readings.note(System::Galera, Measure::Updates, galera);
        }
        readings.note(System::Ebb, Measure::UpdateP99, 5.0);
        readings.note(System::Galera, Measure::UpdateP99, 10.0);
        readings.note(System::Ebb, Measure::Inserts, 1.0);

        let grid = grid(&judge(&readings));
        assert_eq!(grid.column("Ratio"), ["3.90", "0.500", ""]);
        assert_eq!(grid.column("Verdict"), ["missed", "met", ""]);
    }
}
