//! A table's AUTO_INCREMENT counter.
//!
//! Nodes reserve ranges of ids here, and hand them out from memory. An id that a client gives
//! explicitly may lie in any node's range, so the counter also says up to where ids are *void*:
//! no node generates those, whatever it has reserved.

use std::ops::Range;

use cluster_config::TableId;
use serde::{Deserialize, Serialize};

use super::change::Draft;
use super::records::Key;
use crate::schema::Schema;
use crate::{Code, Result};

/// A node reserves for later at most this share of the ids that are left, so that a small type
/// loses few of them when a node restarts.
const SPARE_SHARE: u64 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sequence {
    /// The highest id that has been reserved, or given explicitly.
    pub reserved: u64,
    /// The highest that is void.
    pub void: u64,
}

/// What a node asks of the counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// The ids that it needs now.
    pub count: u64,
    /// How many more it would like.
    pub spare: u64,
    /// An id that a client has given, or 0.
    pub explicit: u64,
    /// How many more to void after that one, where they are reserved.
    pub margin: u64,
}

impl Sequence {
    pub fn grant(&mut self, asked: Reservation, schema: &Schema) -> Result<Range<u64>> {
        let Reservation { count, spare, explicit, margin } = asked;
        let (explicit, last) = (explicit.min(schema.last_id()), schema.last_id());
        let is_ahead = explicit > self.reserved;
        if explicit > self.void {
            self.void = explicit.saturating_add(margin).min(self.reserved).max(explicit);
        }
        self.reserved = self.reserved.max(explicit).max(schema.first_id.saturating_sub(1));
        let Some(left) = last.saturating_sub(self.reserved).checked_sub(count) else {
            return Err(Code::AUTO_INCREMENT_EXHAUSTED.error(format!(
                "The AUTO_INCREMENT column has run out of values at {last}: give it a larger type"
            )));
        };
        let spare = if count > 0 || is_ahead { spare.min(left / SPARE_SHARE) } else { 0 };
        let start = self.reserved + 1;
        self.reserved += count + spare;
        Ok(start..self.reserved + 1)
    }
}

impl Draft {
    pub fn reserve_ids(&mut self, id: TableId, asked: Reservation) -> Result<()> {
        let schema = self.table(id)?.schema.clone();
        let sequence = self.catalog.sequences.entry(id).or_default();
        self.accepted.ids = sequence.grant(asked, &schema)?;
        self.touched.insert(Key::Sequence(id));
        Ok(())
    }
}
