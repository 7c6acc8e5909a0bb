//! The faults in force, and what follows from them for the bytes between two nodes.

use std::time::Duration;

use cluster_config::NodeId;
use serde::{Deserialize, Serialize};

pub const LAG_MS_MAX: u32 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fault {
    /// The pid tells the paused process from a later one.
    Paused { node: NodeId, pid: i32 },
    /// Nothing passes between this node and any other.
    Isolated { node: NodeId, by: Break },
    /// Whatever other nodes send to this one arrives late.
    Lagging { node: NodeId, ms: u32 },
    /// Nothing passes from this node to that one.
    Cut { node: NodeId, to: NodeId, by: Break },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Break {
    /// Silence, as from a pulled cable. What was sent arrives after healing.
    Stall,
    /// Connections are closed at once, as by a firewall.
    Reset,
}

/// The state of the way from one node to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Path {
    pub broken: Option<Break>,
    pub delay: Duration,
}

impl Fault {
    /// The node that `status` shows it on.
    pub fn node(self) -> NodeId {
        let (Self::Paused { node, .. }
        | Self::Isolated { node, .. }
        | Self::Lagging { node, .. }
        | Self::Cut { node, .. }) = self;
        node
    }

    pub(super) fn nodes(self) -> Vec<NodeId> {
        match self {
            Self::Cut { node, to, .. } => vec![node, to],
            _ => vec![self.node()],
        }
    }

    /// Puts this fault in force, in place of one of its kind on the same nodes.
    pub(super) fn add_to(self, faults: &mut Vec<Self>) {
        let kind = std::mem::discriminant(&self);
        faults.retain(|it| std::mem::discriminant(it) != kind || it.nodes() != self.nodes());
        if !matches!(self, Self::Lagging { ms: 0, .. }) {
            faults.push(self);
        }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Paused { .. } => write!(f, "paused"),
            Self::Isolated { .. } => write!(f, "isolated"),
            Self::Lagging { ms, .. } => write!(f, "lag {ms} ms"),
            Self::Cut { to, .. } => write!(f, "cannot reach {to}"),
        }
    }
}

impl Path {
    pub fn under(faults: &[Fault], sender: NodeId, receiver: NodeId) -> Self {
        let mut path = Self::default();
        for &fault in faults {
            match fault {
                Fault::Isolated { node, by } if node == sender || node == receiver => {
                    path.broken = path.broken.max(Some(by));
                }
                Fault::Cut { node, to, by } if (node, to) == (sender, receiver) => {
                    path.broken = path.broken.max(Some(by));
                }
                Fault::Lagging { node, ms } if node == receiver => {
                    path.delay = Duration::from_millis(ms.into());
                }
                _ => {}
            }
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: NodeId = NodeId(1);
    const B: NodeId = NodeId(2);
    const C: NodeId = NodeId(3);

    #[test]
    fn isolation_goes_both_ways_and_a_cut_one_way() {
        let faults = [
            Fault::Isolated { node: A, by: Break::Stall },
            Fault::Cut { node: B, to: C, by: Break::Reset },
        ];
        let broken = |from, to| Path::under(&faults, from, to).broken;
        assert_eq!([broken(A, B), broken(C, A)], [Some(Break::Stall); 2]);
        assert_eq!([broken(B, C), broken(C, B)], [Some(Break::Reset), None]);
    }

    #[test]
    fn a_lag_replaces_the_last_and_zero_ends_it() {
        let mut faults = Vec::new();
        for (node, ms) in [(A, 10), (B, 20), (A, 30)] {
            Fault::Lagging { node, ms }.add_to(&mut faults);
        }
        let delay_ms = |from, to| Path::under(&faults, from, to).delay.as_millis();
        assert_eq!([delay_ms(B, A), delay_ms(A, B), delay_ms(A, C)], [30, 20, 0]);
        Fault::Lagging { node: A, ms: 0 }.add_to(&mut faults);
        assert_eq!(faults, [Fault::Lagging { node: B, ms: 20 }]);
    }
}
