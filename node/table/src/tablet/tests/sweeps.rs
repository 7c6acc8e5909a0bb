//! What can happen between a sweep's search and its apply, and at the edges of its batches.

use cluster_config::Timestamp;
use ttl::{Budget, Counters, Epoch, Fence, Span, TaskId, Unit};

use super::harness::*;
use crate::expr::{Expr, Function};
use crate::schema::{Alteration, PartitionMethod, TableDefinition, TtlOptions};
use crate::tablet::*;
use crate::value::{ColumnType, Value};

/// Rows `a`, `b` and `c`, all expired, and the sweep that found them.
fn three_found() -> (Table, ttl::Found) {
    let mut table = sessions();
    table.insert(["a", "b", "c"].map(|key| [key.into()]));
    table.wait(10);
    let found = table.find(0, FIRST_TASK, batches_of(100)).unwrap();
    assert_eq!(found.rows, 3);
    (table, found)
}

fn counters(expired: u64, surplus_versions: u64, scanned: u64) -> Counters {
    Counters { expired, surplus_versions, scanned }
}

/// Versions of one cell, by their ages in seconds.
fn versions(q: &str, ages_s: impl IntoIterator<Item = i64>) -> impl Iterator<Item = [Value; 3]> {
    let time = |age_s| Value::Int(age_s * 1000 - START.0 / 1000);
    ages_s.into_iter().map(move |age_s| ["row".into(), q.into(), time(age_s)])
}

#[test]
fn three_keys_fall_to_tablets_that_delete_0_1_and_2_rows() {
    let table = definition(&[("a", ColumnType::varchar(1024)), ("c", ColumnType::Timestamp(0))], 1);
    let partitioning = partitioned(PartitionMethod::Key, "a", 3);
    let ttl = expiring("c", 10, Unit::Second);
    let mut table = Table::new(TableDefinition { partitioning, ttl, ..table });
    table.insert(["k1", "k2", "k3"].map(|key| [key.into(), START.into()]));
    table.wait(10);
    table.run_task(FIRST_TASK, batches_of(100));
    let each: Vec<_> = table.tablets.iter_mut().map(|t| t.state().progress.counters).collect();
    assert_eq!(each, [counters(0, 0, 0), counters(1, 0, 1), counters(2, 0, 2)]);
}

#[test]
fn a_row_refreshed_between_the_scan_and_the_delete_survives() {
    let (mut table, found) = three_found();
    table.update(Some(with(0, Function::Equal, "b")), &[set(1, Expr::literal(8_i64))]).unwrap();
    assert_eq!(table.sweep(0, found).counters, counters(2, 0, 3));
    assert_eq!(table.shown(), ["b,8,d,2024-06-01 12:00:10"]);
}

#[test]
fn a_row_deleted_in_between_is_not_counted() {
    let (mut table, found) = three_found();
    let rows = table.matching(Some(with(0, Function::Equal, "b"))).next().unwrap();
    table.write(vec![Operation::Delete { rows }]).unwrap();
    assert_eq!(table.sweep(0, found).counters, counters(2, 0, 3));
}

#[test]
fn no_sweep_deletes_under_a_policy_that_has_been_replaced() {
    for alteration in [
        Alteration::SetTtl(expiring("touched", 11, Unit::Second)),
        Alteration::SetTtl(TtlOptions { enable: Some(false), ..TtlOptions::default() }),
        Alteration::RemoveTtl,
    ] {
        let (mut table, found) = three_found();
        table.alter(alteration);
        assert!(table.sweep(0, found).finished);
        assert_eq!(table.shown().len(), 3);
    }
}

#[test]
fn an_executors_clock_deletes_nothing() {
    let mut table = sessions();
    table.insert(["a", "b", "c"].map(|key| [key.into()]));
    table.wait(10);
    let executors_time = table.context.now;
    while table.tablets[0].state().progress.start(FIRST_TASK).is_some() {
        table.context.now = executors_time;
        let found = table.next_sweep(0, FIRST_TASK, batches_of(100)).unwrap();
        table.context.now = Timestamp(executors_time.0 - 1);
        table.sweep(0, found);
    }
    assert_eq!(table.tablets[0].state().progress.counters, counters(0, 0, 3));
}

#[test]
fn a_fenced_or_repeated_sweep_changes_nothing() {
    let (mut table, whole) = three_found();
    let first = table.find(0, FIRST_TASK, batches_of(1)).unwrap();
    let progress = table.sweep(0, first.clone());
    assert_eq!(table.sweep(0, first), progress);
    assert_eq!(table.sweep(0, whole), progress);

    let late = table.find(0, FIRST_TASK, batches_of(1)).unwrap();
    let suspended = Fence { epoch: Epoch(1), ..FIRST_TASK };
    table.tablets[0].apply(&Command::Fence(suspended), START).unwrap();
    assert_eq!(table.sweep(0, late).counters, counters(1, 0, 1));

    let resumed = Fence { epoch: Epoch(2), ..FIRST_TASK };
    assert_eq!(table.run_task(resumed, batches_of(1)), counters(3, 0, 3));
}

#[test]
fn a_sweep_that_names_a_row_twice_or_leaves_the_rows_is_never_proposed() {
    let sweep = three_found().1.sweep;
    let key = sweep.expired.keys[0].clone();
    let span = Span { start: key.clone(), end: sweep.expired.keys[1].clone() };
    for (keys, spans) in [
        (vec![key.clone(), key], vec![]),
        (vec![vec![3]], vec![]),
        (vec![], vec![span.clone(), span.clone()]),
        (vec![], vec![Span { start: vec![1], ..span }]),
    ] {
        let expired = ttl::Expired { keys, ..sweep.expired.clone() };
        assert_eq!(
            code(Command::Sweep(ttl::Sweep { expired, spans, ..sweep.clone() }).encode()),
            1210
        );
    }
}

#[test]
fn a_sweep_stops_early_if_its_spans_have_filled_up() {
    let mut table = hbase(r#"{"Hbase": {"TimeToLive": 60, "MaxVersions": 1}}"#);
    table.insert(versions("a", [60]).chain(versions("c", [60])));
    let found = table.find(0, FIRST_TASK, batches_of(100)).unwrap();
    table.insert((0..5000).flat_map(|n| Vec::from_iter(versions(&format!("b{n}"), [0]))));
    let progress = table.sweep(0, found);
    assert_eq!((progress.finished, progress.counters), (false, counters(1, 0, 4098)));
    assert_eq!(table.run_task(FIRST_TASK, batches_of(1000)), counters(2, 0, 5002));
}

#[test]
fn far_apart_versions_get_spans_of_their_own_within_the_budget() {
    let mut table = hbase(r#"{"Hbase": {"TimeToLive": 60, "MaxVersions": 1}}"#);
    let cell = |n| Vec::from_iter(versions(&format!("{n:03}"), [if n % 100 < 2 { 60 } else { 0 }]));
    table.insert((0..300).flat_map(cell));
    let found = table.find(0, FIRST_TASK, Budget { scanned_max: 1000, deleted_max: 5 }).unwrap();
    assert_eq!((found.rows, found.sweep.spans.len(), found.sweep.scanned), (5, 3, 201));
    assert_eq!(table.sweep(0, found).counters, counters(5, 0, 201));
}

#[test]
fn no_row_is_missed_at_a_batch_boundary() {
    let bytes = |bytes: &[u8]| Value::Bytes(bytes.to_vec());
    let binary = [&b""[..], b"\0", b"\0\0", b"\0\xff", b"\xff", b"\xff\0", b"\xff\xff"].map(bytes);
    let negative = [i64::MIN, -256, -1, 0, 1, 255, i64::MAX].map(Value::Int);
    let text = ["", "\t", "a\0", "A", "a b", "ÁB", "b"].map(Value::from);
    let kinds = [
        (ColumnType::VarBinary(2), binary),
        (ColumnType::BIGINT, negative),
        (ColumnType::varchar(3), text),
    ];
    for (first, firsts) in &kinds {
        for (second, seconds) in &kinds {
            for batch in [1, 2, 7] {
                let table = definition(
                    &[("a", *first), ("b", *second), ("c", ColumnType::Timestamp(0))],
                    2,
                );
                let mut table =
                    Table::new(TableDefinition { ttl: expiring("c", 0, Unit::Day), ..table });
                let row = |a: &Value, b: &Value| [a.clone(), b.clone(), START.into()];
                table.insert(firsts.iter().flat_map(|a| seconds.iter().map(move |b| row(a, b))));
                if batch < 7 {
                    table.restart();
                }
                assert_eq!(table.run_task(FIRST_TASK, batches_of(batch)), counters(49, 0, 49));
                assert!(table.shown().is_empty());
            }
        }
    }
}

#[test]
fn hbase_counts_do_not_depend_on_where_batches_end() {
    for batch in 1..=14 {
        let mut table = hbase(r#"{"Hbase": {"TimeToLive": 60, "MaxVersions": 2}}"#);
        table.insert(versions("fresh", 0..5).chain(versions("mixed", [59, 60, 61])));
        table.insert(versions("stale", 100..105));
        assert_eq!(table.run_task(FIRST_TASK, batches_of(batch)), counters(3, 7, 13), "{batch}");
        assert_eq!(table.shown().len(), 3);

        table.insert(versions("stale", 100..102));
        let next_task = Fence { task: TaskId(2), ..FIRST_TASK };
        assert_eq!(table.run_task(next_task, batches_of(batch)), counters(2, 0, 5));
    }
}

#[test]
fn a_version_is_surplus_only_if_newer_ones_exist_at_apply() {
    let mut table = hbase(r#"{"Hbase": {"MaxVersions": 2}}"#);
    table.insert(versions("q", 0..4));
    let found = table.find(0, FIRST_TASK, batches_of(100)).unwrap();
    assert_eq!(found.rows, 2);
    let rows = Selection { limit: Some(1), ..table.matching(None).next().unwrap() };
    table.write(vec![Operation::Delete { rows }]).unwrap();
    assert_eq!(table.sweep(0, found).counters, counters(0, 1, 4));
    let left: Vec<_> = table.select(None).into_iter().map(|row| row[2].clone()).collect();
    assert_eq!(left, versions("q", 1..3).map(|[_, _, time]| time).collect::<Vec<_>>());
}

#[test]
fn a_dry_run_counts_under_a_policy_that_the_tablet_does_not_have() {
    let (table, _) = three_found();
    let census = |seconds| {
        let alteration = Alteration::SetTtl(expiring("touched", seconds, Unit::Second));
        let schema =
            table.schema.altered(&alteration, &table.context, &table.context.zone).unwrap();
        let census =
            count_expired(&table.tablets[0].stored, &schema, table.context.now, &[]).unwrap();
        (census.rows, census.expired, census.earliest_expiry.unwrap().since(START).as_secs())
    };
    assert_eq!(census(10), (3, 3, 10));
    assert_eq!(census(11), (3, 0, 11));
}
