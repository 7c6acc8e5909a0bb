//! Latency over time: a panel for each workload, with the faults shaded across all of them.
//!
//! Operations are drawn by the column, so the picture is the same size however long the run.

use std::fmt::Write;

use maud::{Markup, html};

use crate::operation::{Micros, Operation, seconds};
use crate::{History, Phase, Workload};

const COLUMNS: usize = 160;
const COLUMN_WIDTH: usize = 6;
const LEFT: usize = 56;
const RIGHT: usize = LEFT + COLUMNS * COLUMN_WIDTH;
/// Room for the names of the faults.
const TOP: usize = 18;
const PANEL_HEIGHT: usize = 124;
const PANEL_HEADING: usize = 24;
/// The scale is logarithmic, from 100 µs to 10 s.
const DECADES: std::ops::RangeInclusive<f64> = 2.0..=7.0;
const DECADE_HEIGHT: f64 = 17.0;
const GRID: [(Micros, &str); 3] = [(1_000, "1 ms"), (100_000, "100 ms"), (10_000_000, "10 s")];
const LETTER_WIDTH: usize = 6;

struct TimeAxis {
    begin_us: Micros,
    end_us: Micros,
}

#[derive(Clone, Default)]
struct Column {
    ok_latencies_us: Vec<Micros>,
    has_refused: bool,
    has_unknown: bool,
}

pub fn chart(history: &History) -> Markup {
    let operations = || history.operations.iter().filter(|it| it.phase != Phase::Final);
    let axis = TimeAxis {
        begin_us: operations().map(|it| it.call_us).min().unwrap_or(0),
        end_us: operations().map(|it| it.return_us).max().unwrap_or(0),
    };
    let bottom = TOP + history.plan.workloads.len() * PANEL_HEIGHT;
    html! {
        svg viewBox={ "0 0 " (RIGHT + 20) " " (bottom + 20) } role="img" aria-label="Latency over time" {
            (faults(history, &axis, bottom))
            @for (at, &workload) in history.plan.workloads.iter().enumerate() {
                g transform={ "translate(0 " (TOP + at * PANEL_HEIGHT) ")" } {
                    (panel(workload, &axis.columns(operations().filter(|it| it.workload == workload))))
                }
            }
            @for time_s in axis.ticks_s() {
                text.time x=(axis.x(time_s * 1_000_000)) y=(bottom + 14) { (time_s) " s" }
            }
        }
    }
}

fn faults(history: &History, axis: &TimeAxis, bottom: usize) -> Markup {
    let (mut shaded_to, mut named_to) = (0, 0);
    let mut shapes = Vec::new();
    for fault in &history.faults {
        let (left, end_us) = (axis.x(fault.begin_us), fault.end_us.unwrap_or(axis.end_us));
        let right = axis.x(end_us).max(left + 1);
        let has_room = left >= named_to;
        if has_room {
            named_to = left + (fault.kind.len() + 1) * LETTER_WIDTH;
        } else if right <= shaded_to {
            continue;
        }
        shaded_to = shaded_to.max(right);
        shapes.push(html! {
            rect.fault x=(left) y=(TOP) width=(right - left) height=(bottom - TOP) {
                title { (format!("{}: {:.80}, at {}", fault.kind, fault.detail, seconds(fault.begin_us))) }
            }
            @if has_room { text x=(left) y=(TOP - 5) { (fault.kind) } }
        });
    }
    html! { @for shape in shapes { (shape) } }
}

fn panel(workload: Workload, columns: &[Column]) -> Markup {
    let latency = |pick: fn(&[Micros]) -> Option<&Micros>| {
        line(columns.iter().map(|it| pick(&it.ok_latencies_us).copied().map(y)))
    };
    let marks = |has: fn(&Column) -> bool, below: usize| {
        line(columns.iter().map(|it| has(it).then_some(y(0) + below)))
    };
    html! {
        text.name x=(LEFT) y=(PANEL_HEADING - 7) { (workload) }
        @for (latency_us, label) in GRID {
            path.grid d={ "M" (LEFT) " " (y(latency_us)) "H" (RIGHT) } {}
            text.scale x=(LEFT - 6) y=(y(latency_us) + 4) { (label) }
        }
        path.slowest d=(latency(|sorted| sorted.last())) {}
        path.median d=(latency(|sorted| sorted.get(sorted.len() / 2))) {}
        path.refused d=(marks(|it| it.has_refused, 3)) {}
        path.unknown d=(marks(|it| it.has_unknown, 8)) {}
    }
}

/// A path through the columns, broken where one has no height.
fn line(heights: impl Iterator<Item = Option<usize>>) -> String {
    let (mut path, mut is_drawing) = (String::new(), false);
    for (column, height) in heights.enumerate() {
        let x = LEFT + column * COLUMN_WIDTH + COLUMN_WIDTH / 2;
        let written = match height {
            Some(y) if is_drawing => write!(path, "L{x} {y}"),
            // With a segment of no length, a point on its own still shows.
            Some(y) => write!(path, "M{x} {y}h0"),
            None => Ok(()),
        };
        written.expect("a string takes any text");
        is_drawing = height.is_some();
    }
    path
}

fn y(latency_us: Micros) -> usize {
    let decade = (latency_us.max(1) as f64).log10().clamp(*DECADES.start(), *DECADES.end());
    PANEL_HEADING + ((DECADES.end() - decade) * DECADE_HEIGHT) as usize
}

impl TimeAxis {
    fn x(&self, time_us: Micros) -> usize {
        let share = (time_us - self.begin_us) as f64 / (self.end_us - self.begin_us + 1) as f64;
        LEFT + ((share * (RIGHT - LEFT) as f64) as usize).min(RIGHT - LEFT - 1)
    }

    /// By the time of the call, with the latencies sorted.
    fn columns<'a>(&self, operations: impl Iterator<Item = &'a Operation>) -> Vec<Column> {
        let mut columns = vec![Column::default(); COLUMNS];
        for operation in operations {
            let column = &mut columns[(self.x(operation.call_us) - LEFT) / COLUMN_WIDTH];
            column.has_refused |= operation.is_refused();
            column.has_unknown |= operation.is_unknown();
            if operation.is_ok() {
                column.ok_latencies_us.push(operation.return_us - operation.call_us);
            }
        }
        columns.iter_mut().for_each(|it| it.ok_latencies_us.sort_unstable());
        columns
    }

    /// About ten round numbers.
    fn ticks_s(&self) -> impl Iterator<Item = i64> {
        let (begin_s, end_s) = (self.begin_us / 1_000_000, self.end_us / 1_000_000);
        let mut steps = (0..12).flat_map(|power| [1, 2, 5].map(|it| it * 10_i64.pow(power)));
        let step = steps.find(|step| (end_s - begin_s) / step <= 12).unwrap_or(i64::MAX);
        (begin_s / step + 1..=end_s / step).map(move |it| it * step)
    }
}
