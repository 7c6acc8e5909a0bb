//! Hands out AUTO_INCREMENT ids from the range that this node has reserved for each table.
//!
//! The counter is in the catalog ([`Sequence`]). A round through the meta group is needed only
//! when the range runs out, or when a client gives an id that another node might yet generate.
//! Each range is sized by the use made of the last, so a steady load needs few rounds, and a
//! restart skips few more ids than were used.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use cluster_config::TableId;
use parking_lot::Mutex;

use super::routing::without_effect;
use super::{Client, Cluster, Deadline};
use crate::Result;
use crate::catalog::{Change, Reservation, Sequence, Table};

const SPARE_MIN: u64 = 1000;
const SPARE_MAX: u64 = 1 << 16;
/// Ids voided ahead, for each explicit one since the last round. Clients that count upwards
/// through several nodes then need ever fewer rounds.
const MARGIN_PER_EXPLICIT_ID: u64 = 4;

#[derive(Default)]
pub(super) struct Sequences(Mutex<HashMap<TableId, Arc<tokio::sync::Mutex<Stock>>>>);

/// The ids that one node holds for one table.
#[derive(Debug, Default)]
struct Stock {
    /// No other node generates any of these.
    own: Range<u64>,
    /// The next to generate, unless it has become void.
    next: u64,
    /// Both count from the last round.
    generated: u64,
    explicit: u64,
}

impl Stock {
    /// `count` consecutive ids that are greater than `above`, or what must be reserved first.
    fn take(&mut self, count: u64, above: u64, void: u64) -> Result<Range<u64>, Reservation> {
        self.explicit += u64::from(above > 0);
        let is_safe = above <= void || self.own.contains(&above);
        let start = self.next.max(above + 1).max(void.saturating_add(1));
        if is_safe && (count == 0 || self.own.end.saturating_sub(start) >= count) {
            self.next = start + count;
            self.generated += count;
            return Ok(start..self.next);
        }
        // Explicit ids may ascend in leaps, so their range goes by the distance covered.
        let has_only_leapt = self.generated == 0 && !self.own.is_empty() && !is_safe;
        let leap = if has_only_leapt { above.saturating_sub(self.own.start) } else { 0 };
        Err(Reservation {
            count,
            spare: (2 * self.generated).clamp(SPARE_MIN, SPARE_MAX).max(leap.saturating_mul(2)),
            explicit: if is_safe { 0 } else { above },
            margin: MARGIN_PER_EXPLICIT_ID * self.explicit.saturating_sub(1),
        })
    }

    /// A range that follows on joins the last, so a table that one node fills has no gaps.
    fn add(&mut self, granted: Range<u64>) {
        if granted.start == self.own.end {
            self.own.end = granted.end;
        } else if !granted.is_empty() {
            (self.next, self.own) = (granted.start, granted);
        }
        (self.generated, self.explicit) = (0, 0);
    }
}

impl Client {
    /// `count` consecutive ids for the table's AUTO_INCREMENT column, which no node has generated
    /// or will. `above` is the highest id that the statement has given explicitly, or 0: once this
    /// returns, every node that can be reached generates only greater ones.
    pub async fn reserve_ids(
        &self,
        table: &Table,
        count: u64,
        above: u64,
        deadline: Deadline,
    ) -> Result<Range<u64>> {
        let (cluster, above) = (self.cluster(), above.min(table.schema.last_id()));
        let stock = cluster.stock(table.id);
        let mut stock = stock.lock().await;
        loop {
            let reservation = match stock.take(count, above, cluster.void_ids(table)) {
                Ok(ids) => return Ok(ids),
                Err(reservation) => reservation,
            };
            let change = Change::ReserveIds { table: table.id, reservation };
            let answer = cluster.commit(&change, deadline).await.map_err(without_effect)?;
            stock.add(answer.result?.ids);
            if reservation.explicit > 0 {
                cluster.spread_catalog(deadline).await;
            }
        }
    }
}

impl Cluster {
    /// An id above all that have been generated or given: the next, if only this node inserts.
    pub fn next_auto_increment(&self, table: &Table) -> Option<u64> {
        table.schema.auto_increment()?;
        let end = self.sequence(table).reserved.saturating_add(1);
        let stock = self.stock(table.id);
        let newest = stock.try_lock().ok().filter(|stock| stock.own.end == end);
        Some(newest.map_or(end, |stock| stock.next).max(self.void_ids(table).saturating_add(1)))
    }

    fn sequence(&self, table: &Table) -> Sequence {
        self.0.catalog.borrow().sequence(table.id)
    }

    fn void_ids(&self, table: &Table) -> u64 {
        self.sequence(table).void.max(table.schema.first_id.saturating_sub(1))
    }

    fn stock(&self, table: TableId) -> Arc<tokio::sync::Mutex<Stock>> {
        let mut stocks = self.0.sequences.0.lock();
        if !stocks.contains_key(&table) {
            let catalog = self.catalog();
            stocks.retain(|&id, _| catalog.table_by_id(id).is_some());
        }
        stocks.entry(table).or_default().clone()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use ttl::Zone;

    use super::*;
    use crate::schema::{ColumnDefinition, Schema, TableDefinition};
    use crate::value::{ColumnType, IntWidth, Sign};

    struct World {
        schema: Schema,
        sequence: Sequence,
        stocks: [Stock; 3],
        rounds: u64,
    }

    impl World {
        fn new(of: ColumnType) -> Self {
            let id = ColumnDefinition { auto_increment: true, ..ColumnDefinition::new("id", of) };
            let table = TableDefinition { columns: vec![id], ..Default::default() };
            let schema = Schema::new(table, &Zone::utc(), &Zone::utc()).unwrap();
            Self { schema, sequence: Sequence::default(), stocks: Default::default(), rounds: 0 }
        }

        fn reserve(&mut self, node: u64, count: u64, above: u64) -> Result<Range<u64>> {
            let stock = &mut self.stocks[node as usize % 3];
            loop {
                match stock.take(count, above, self.sequence.void) {
                    Ok(ids) => return Ok(ids),
                    Err(asked) => stock.add(self.sequence.grant(asked, &self.schema)?),
                }
                self.rounds += 1;
            }
        }
    }

    #[test]
    fn no_id_is_generated_that_was_generated_or_given_before() {
        for seed in 0..200 {
            let (mut random, mut world) =
                (fastrand::Rng::with_seed(seed), World::new(ColumnType::INT));
            let mut used = BTreeSet::new();
            for _ in 0..100 {
                let node = random.u64(..3);
                let (count, mut above) = (random.u64(..3) * random.u64(..20), 0);
                match random.u8(..10) {
                    0 => world.stocks[node as usize] = Stock::default(),
                    1 | 2 => above = random.u64(..=world.sequence.reserved + 50),
                    _ => {}
                }
                used.insert(above);
                let ids = world.reserve(node, count, above).unwrap();
                assert_eq!(ids.end - ids.start, count);
                assert!(ids.is_empty() || ids.start > above, "seed {seed}");
                assert!(ids.into_iter().all(|id| used.insert(id)), "seed {seed}");
            }
        }
    }

    #[test]
    fn one_node_counts_as_mysql_does() {
        let mut world = World::new(ColumnType::INT);
        assert!((1..5000).all(|id| world.reserve(0, 1, 0).unwrap().start == id));
        assert_eq!(world.reserve(0, 100_000, 0).unwrap().start, 5000);
        for explicit in [105_010, 9_000_000] {
            world.reserve(0, 0, explicit).unwrap();
            world.reserve(0, 0, 7).unwrap();
            assert_eq!(world.reserve(0, 1, 0).unwrap().start, explicit + 1);
        }
    }

    #[test]
    fn steady_loads_need_few_rounds_and_waste_few_ids() {
        let rounds = |insert: fn(&mut World, u64)| {
            let mut world = World::new(ColumnType::BIGINT);
            (1..=30_000).for_each(|row| insert(&mut world, row));
            world.rounds
        };
        assert!(rounds(|world, row| drop(world.reserve(row, 1, 0))) < 20);
        assert!(rounds(|world, row| drop(world.reserve(row, 0, row))) < 150);
        assert!(rounds(|world, row| drop(world.reserve(0, 0, row << 22))) < 20);

        // Each row is inserted through one node, and then written again through another.
        let mut world = World::new(ColumnType::INT);
        for _ in 0..10_000 {
            let id = world.reserve(0, 1, 0).unwrap().start;
            world.reserve(1, 0, id).unwrap();
        }
        assert!(world.sequence.reserved < 100_000, "{:?}", world.sequence);
    }

    #[test]
    fn a_small_type_is_used_to_its_end() {
        let mut world = World::new(ColumnType::Int(IntWidth::Tiny, Sign::Signed));
        assert!((1..=127).all(|id| world.reserve(0, 1, 0).unwrap().start == id));
        assert_eq!(world.reserve(1, 1, 0).unwrap_err().code.0, 1467);
    }
}
