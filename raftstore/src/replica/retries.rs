//! Remembers applied writes for as long as they may be sent again.
//!
//! A node that gets no reply resends its write, perhaps to a new leader, so one write can be in
//! the log twice. Each write also says below which sequence its node has stopped retrying, and a
//! restart ends all of a node's retries. So the table needs no clock, and holds little more than
//! the writes in flight. It lives in memory, and is saved with the applied index.

use std::collections::BTreeMap;

use cluster_config::{NodeId, Timestamp};

use super::WriteId;
use crate::proto::stored::{self, AppliedWrite};
use crate::{Applied, Position};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Retries {
    origins: BTreeMap<NodeId, Origin>,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Origin {
    boot: u64,
    settled_below: u64,
    applied: BTreeMap<u64, Applied>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Sighting {
    First,
    Again(Applied),
    /// Nobody waits for it any more, and it may have been applied already: skip it.
    Abandoned,
}

impl Retries {
    pub fn sight(&mut self, id: WriteId, settled_below: u64) -> Sighting {
        let origin = self.origins.entry(id.node).or_default();
        if id.boot > origin.boot {
            *origin = Origin { boot: id.boot, ..Origin::default() };
        }
        if id.boot < origin.boot || id.sequence < origin.settled_below {
            return Sighting::Abandoned;
        }
        origin.settled_below = origin.settled_below.max(settled_below);
        while let Some(oldest) = origin.applied.first_entry()
            && *oldest.key() < origin.settled_below
        {
            oldest.remove();
        }
        origin.applied.get(&id.sequence).cloned().map_or(Sighting::First, Sighting::Again)
    }

    pub fn record(&mut self, id: WriteId, applied: Applied) {
        self.origins.entry(id.node).or_default().applied.insert(id.sequence, applied);
    }

    pub fn to_stored(&self) -> Vec<stored::Origin> {
        let write = |(&sequence, applied): (&u64, &Applied)| AppliedWrite {
            sequence,
            index: applied.at.index,
            stamp: applied.at.stamp.0,
            reply: applied.reply.clone(),
            ..Default::default()
        };
        let origins = self.origins.iter().map(|(node, origin)| stored::Origin {
            node: node.0,
            boot: origin.boot,
            settled_below: origin.settled_below,
            writes: origin.applied.iter().map(write).collect(),
            ..Default::default()
        });
        origins.collect()
    }

    pub fn from_stored(origins: &[stored::Origin]) -> Self {
        let write = |write: &AppliedWrite| {
            let at = Position { index: write.index, stamp: Timestamp(write.stamp) };
            (write.sequence, Applied { at, reply: write.reply.clone() })
        };
        let origins = origins.iter().map(|origin| {
            let applied = origin.writes.iter().map(write).collect();
            let (boot, settled_below) = (origin.boot, origin.settled_below);
            (NodeId(origin.node), Origin { boot, settled_below, applied })
        });
        Self { origins: origins.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(boot: u64, sequence: u64) -> WriteId {
        WriteId { node: NodeId(1), boot, sequence }
    }

    fn applied() -> Applied {
        Applied { at: Position { index: 8, stamp: Timestamp(3) }, reply: "done".into() }
    }

    fn after_write_5() -> Retries {
        let mut retries = Retries::default();
        assert_eq!(retries.sight(id(1, 5), 4), Sighting::First);
        retries.record(id(1, 5), applied());
        retries
    }

    #[test]
    fn a_resent_write_gets_its_first_reply_even_after_a_restart() {
        let mut retries = Retries::from_stored(&after_write_5().to_stored());
        assert_eq!(retries, after_write_5());
        assert_eq!(retries.sight(id(1, 4), 4), Sighting::First);
        assert_eq!(retries.sight(id(1, 5), 5), Sighting::Again(applied()));
    }

    #[test]
    fn a_settled_write_is_forgotten_and_its_late_copy_skipped() {
        let mut retries = after_write_5();
        assert_eq!(retries.sight(id(1, 6), 6), Sighting::First);
        assert!(retries.to_stored()[0].writes.is_empty());
        assert_eq!(retries.sight(id(1, 5), 4), Sighting::Abandoned);
    }

    #[test]
    fn a_new_boot_starts_afresh_and_ends_the_old_one() {
        let mut retries = after_write_5();
        assert_eq!(retries.sight(id(2, 5), 1), Sighting::First);
        assert_eq!(retries.sight(id(1, 9), 9), Sighting::Abandoned);
    }
}
