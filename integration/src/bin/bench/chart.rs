//! A bar for each comparison with a peer: how many times better Ebb is, beside its target.

use maud::{Markup, html};

use crate::readings::Figure;
use crate::targets::{Bound, Verdict, Yardstick};

const WIDTH: usize = 800;
const ROW_HEIGHT: usize = 26;
const TOP: usize = 44;
/// Where the two are level.
const PARITY_X: f64 = 340.0;
const DOUBLING_WIDTH: f64 = 54.0;
const GRID_LINES: [f64; 7] = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0];

struct Bar {
    label: String,
    lead: f64,
    goal: f64,
    is_met: bool,
}

pub fn draw(verdicts: &[Verdict]) -> String {
    let bars: Vec<_> = verdicts.iter().filter_map(Bar::of).collect();
    let bottom = TOP + bars.len() * ROW_HEIGHT;
    let chart = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(bottom + 28)
            font-family="sans-serif" font-size="13" fill="#222" {
            rect width="100%" height="100%" fill="#fff" {}
            text x="12" y="24" font-weight="bold" {
                "How many times faster Ebb is. A black mark is the target; an orange bar misses it."
            }
            @for times in GRID_LINES {
                line x1=(x(times)) x2=(x(times)) y1=(TOP - 4) y2=(bottom) stroke="#ddd" {}
                text x=(x(times)) y=(bottom + 16) text-anchor="middle" { (times) "×" }
            }
            @for (row, bar) in bars.iter().enumerate() { (bar.draw(TOP + row * ROW_HEIGHT)) }
        }
    };
    chart.into_string() + "\n"
}

fn x(times: f64) -> f64 {
    (PARITY_X + times.clamp(0.5, 150.0).log2() * DOUBLING_WIDTH).round()
}

impl Bar {
    fn of(verdict: &Verdict) -> Option<Self> {
        let Yardstick::Peer(peer) = verdict.target.yardstick else { return None };
        let (lead, goal) = match verdict.target.bound {
            Bound::AtLeast(times) => (verdict.ratio()?, times),
            Bound::AtMost(times) => (verdict.ratio()?.recip(), times.recip()),
        };
        let label = format!("{}, beside {peer}", verdict.target.work);
        Some(Self { label, lead, goal, is_met: verdict.is_met()? })
    }

    fn draw(&self, y: usize) -> Markup {
        let (end, goal) = (x(self.lead), x(self.goal));
        let colour = if self.is_met { "#2a7ab0" } else { "#e08a1e" };
        html! {
            text x="12" y=(y + 14) { (self.label) }
            rect x=(end.min(PARITY_X)) y=(y + 2) width=((end - PARITY_X).abs()) height="16"
                fill=(colour) {}
            line x1=(goal) x2=(goal) y1=(y - 1) y2=(y + 21) stroke="#000" stroke-width="2" {}
            text x=(end.max(goal) + 6.0) y=(y + 14) { (Figure(self.lead).to_string()) "×" }
        }
    }
}
