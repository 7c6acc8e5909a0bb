//! How many rows a task reads.

use cluster_config::Timestamp;
use ttl::calendar::SECOND;
use ttl::{Fence, TaskId, Unit};

use super::harness::*;
use crate::expr::{Expr, Function};
use crate::schema::{Alteration, TableDefinition};
use crate::tablet::*;
use crate::value::{ColumnType, Value};

const ROWS: i64 = 5000;

/// One row expires in each second from the next, in no order of the keys.
fn table() -> Table {
    let table = definition(&[("a", ColumnType::INT), ("c", ColumnType::Timestamp(0))], 1);
    let mut table = Table::new(TableDefinition { ttl: expiring("c", 1, Unit::Second), ..table });
    let row = |n: i64| [Value::Int(n * 37 % ROWS), Timestamp(START.0 + n * SECOND).into()];
    table.insert((0..ROWS).map(row));
    table
}

/// Waits, runs the next task, and returns the rows that it deleted and read.
fn task_after(seconds: i64, table: &mut Table) -> (u64, u64) {
    table.wait(seconds);
    let task = TaskId(table.tablets[0].state().progress.fence.task.0 + 1);
    let counters = table.run_task(Fence { task, ..FIRST_TASK }, batches_of(700));
    (counters.deleted(), counters.scanned)
}

#[test]
fn a_task_with_nothing_to_delete_reads_no_row_even_after_a_restart() {
    let mut table = table();
    for (seconds, deleted) in [(0, 0), (3, 3), (2000, 2000)] {
        assert_eq!(task_after(seconds, &mut table).0, deleted);
        table.restart();
        assert_eq!(task_after(0, &mut table), (0, 0));
    }
}

#[test]
fn a_task_with_little_to_delete_reads_only_that_and_a_scan_fills_the_list_again() {
    let mut table = table();
    assert_eq!(task_after(50, &mut table), (50, 50));
    assert_eq!(task_after(950, &mut table), (950, 4950));
    assert_eq!(task_after(50, &mut table), (50, 50));
    table.restart();
    assert_eq!(task_after(50, &mut table), (50, 3950));
    assert_eq!(task_after(50, &mut table), (50, 50));
}

#[test]
fn a_row_that_is_refreshed_leaves_the_list_and_one_that_is_brought_forward_joins_it() {
    let mut table = table();
    let move_to = |table: &mut Table, a: i64, seconds: i64| {
        let time = Expr::literal(Timestamp(START.0 + seconds * SECOND));
        table.update(Some(with(0, Function::Equal, a)), &[set(1, time)]).unwrap();
    };
    move_to(&mut table, 0, 9000);
    table.wait(1);
    assert_eq!(table.tablets[0].state().prospect(table.context.now), Prospect::NothingDue);
    assert_eq!(task_after(0, &mut table), (0, 0));
    move_to(&mut table, 1, 0);
    assert_eq!(table.tablets[0].state().prospect(table.context.now), Prospect::RowsDue);
    assert_eq!(task_after(0, &mut table), (1, 1));
}

#[test]
fn a_new_policy_takes_one_scan() {
    let mut table = table();
    table.alter(Alteration::SetTtl(expiring("c", 0, Unit::Second)));
    assert_eq!(task_after(0, &mut table), (1, 5000));
    assert_eq!(task_after(0, &mut table), (0, 0));
}

#[test]
fn versions_are_counted_again_only_after_a_write() {
    let mut table = hbase(r#"{"Hbase": {"MaxVersions": 1}}"#);
    let version = |time| ["k".into(), "q".into(), Value::Int(time)];
    table.insert([version(-1), version(-2)]);
    assert_eq!([task_after(0, &mut table), task_after(0, &mut table)], [(1, 2), (0, 0)]);
    table.insert([version(-3)]);
    assert_eq!(task_after(0, &mut table), (1, 2));
}
