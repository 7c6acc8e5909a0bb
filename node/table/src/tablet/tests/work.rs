//! What sweeps cost, counted in the keys that storage steps over. As in an LSM tree, a deleted key
//! stays, and costs a step to each scan that passes it.

use std::cell::Cell;
use std::collections::BTreeMap;

use raftstore::{
    Batch, Direction, KeyRange, Pairs, Priority, Slice, Source, StateMachine, StorageError,
};
use ttl::{Budget, Search};

use super::harness::*;
use crate::tablet::*;
use crate::value::Value;

const ROWS: u64 = 2000;
const BUDGET: Budget = Budget { scanned_max: 50, deleted_max: 10 };

struct Tree {
    /// `None` is a tombstone.
    items: BTreeMap<Vec<u8>, Option<Slice>>,
    steps: Cell<u64>,
}

impl Source for Tree {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        self.steps.update(|steps| steps + 1);
        Ok(self.items.get(key).cloned().flatten())
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        assert_eq!(direction, Direction::Forward);
        let end = range.end.clone();
        let items = self.items.range(range.start.clone()..);
        let inside = items.take_while(move |(key, _)| end.as_ref().is_none_or(|end| *key < end));
        Box::new(inside.filter_map(|(key, value)| {
            self.steps.update(|steps| steps + 1);
            Some(Ok((key.as_slice().into(), value.clone()?)))
        }))
    }
}

/// The steps that one sweep took.
struct Cost {
    search: u64,
    /// The tablet's writes wait for these.
    apply: u64,
}

/// Runs a task over the table's one tablet, and checks how many rows it deleted.
fn costs(mut table: Table, deleted: u64) -> Vec<Cost> {
    let (now, mut tablet) = (table.context.now, table.tablets.remove(0));
    let items = tablet.stored.iter().map(|(key, value)| (key.clone(), Some(value.clone())));
    let (mut tree, mut costs) = (Tree { items: items.collect(), steps: 0.into() }, Vec::new());
    tablet.at.stamp = now;
    tablet.restart();
    while let state = tablet.state()
        && let Some(from) = state.progress.start(FIRST_TASK)
    {
        let search = Search { fence: FIRST_TASK, from: from.to_vec(), budget: BUDGET };
        let found = find_expired(&tree, &state, tablet.at.index, &search, now).unwrap();
        let search = tree.steps.take();

        let command = Command::Sweep(found.sweep).encode().unwrap();
        assert_eq!((command.priority, command.slow), (Priority::Background, !from.is_empty()));
        let mut batch = Batch::new(&tree);
        tablet.machine.apply(tablet.at, &command.bytes, &mut batch).unwrap();
        let writes: Vec<_> = batch.into_writes().into_iter().collect();
        tree.items.extend(writes);
        costs.push(Cost { search, apply: tree.steps.take() });
    }
    assert_eq!(tablet.state().progress.counters.deleted(), deleted);
    costs
}

/// One row in every `period` is expired.
fn expired_every(period: u64) -> Table {
    let mut table = sessions();
    let rows = |expired: bool| {
        let numbers = (0..ROWS).filter(move |number| number.is_multiple_of(period) == expired);
        numbers.map(|number| [Value::from(format!("{number:05}").as_str())])
    };
    table.insert(rows(true));
    table.wait(10);
    if period > 1 {
        table.insert(rows(false));
    }
    table
}

#[test]
fn a_task_never_crawls_back_over_its_own_tombstones() {
    let mut cell = hbase(r#"{"Hbase": {"MaxVersions": 2}}"#);
    cell.insert((0..ROWS as i64).map(|time| ["k".into(), "q".into(), Value::Int(time)]));
    for (table, deleted) in [(expired_every(1), ROWS), (cell, ROWS - 2)] {
        let steps: u64 = costs(table, deleted).iter().map(|cost| cost.search + cost.apply).sum();
        assert!((2 * deleted..3 * ROWS).contains(&steps), "{steps} steps for {ROWS} rows");
    }
}

#[test]
fn a_sweep_holds_writes_up_for_no_more_than_its_budget() {
    for period in [1, 2, 10, 500] {
        for Cost { search, apply } in costs(expired_every(period), ROWS / period) {
            assert!(search <= BUDGET.scanned_max + 1, "searched {search} keys, period {period}");
            assert!(
                apply <= search.min(BUDGET.deleted_max),
                "applied over {apply} keys, period {period}"
            );
        }
    }
}

#[test]
fn long_runs_of_live_rows_cost_apply_nothing() {
    let costs = costs(expired_every(20), ROWS / 20);
    assert_eq!(costs.iter().map(|cost| cost.apply).sum::<u64>(), ROWS / 20);
}
