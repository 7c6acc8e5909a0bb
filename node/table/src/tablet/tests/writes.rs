//! Inserts, updates and deletes, as SQL sends them.

use ttl::Zone;

use super::harness::*;
use crate::codec::Keys;
use crate::expr::{DEPTH_MAX, Expr, Function};
use crate::schema::{Alteration, PartitionMethod, TableDefinition};
use crate::tablet::*;
use crate::value::{ColumnType, Value};

/// `(a INT, b INT)`, holding `rows`.
fn pairs(key_columns: usize, rows: &[[i64; 2]]) -> Table {
    let columns = [("a", ColumnType::INT), ("b", ColumnType::INT)];
    let mut table = Table::new(definition(&columns, key_columns));
    table.insert(rows.iter().map(|row| row.map(Value::Int)));
    table
}

fn ordered(column: usize, descending: bool, limit: Option<u64>) -> Selection {
    let order = vec![SortKey { value: Expr::Column(column), descending }];
    Selection { order, limit, ..Selection::new(0, Keys::all()) }
}

#[test]
fn keys_collide_by_their_collation_and_are_kept_as_typed() {
    let mut table = sessions();
    table.insert([["Kéy".into()]]);
    let error = table.put([["KEY  ".into()]], OnDuplicate::Refuse).unwrap_err();
    assert_eq!(error.message, "Duplicate entry 'KEY  ' for key 'PRIMARY'");
    assert_eq!(
        table.put([["key".into()], ["key\t".into()]], OnDuplicate::Ignore).unwrap().inserted,
        1
    );
    assert_eq!(table.select(Some(with(0, Function::Equal, "key")))[0][0], "Kéy".into());

    table.update(Some(with(0, Function::Equal, "key")), &[set(0, Expr::literal("KEY"))]).unwrap();
    let keys: Vec<_> = table.select(None).into_iter().map(|row| row[0].clone()).collect();
    assert_eq!(keys, ["key\t".into(), "KEY".into()]);
}

#[test]
fn a_refused_write_leaves_nothing_behind() {
    let mut table = pairs(1, &[[1, 1], [2, i32::MAX.into()]]);
    let before = table.tablets[0].stored.clone();
    let twice = [[Value::Int(3)], [Value::Int(3)]];
    assert_eq!(code(table.put(twice, OnDuplicate::Refuse)), 1062);
    assert_eq!(code(table.update(None, &[set(1, with(1, Function::Add, 1_i64))])), 1264);
    assert_eq!(code(table.update(None, &[set(0, Expr::Literal(Value::Null))])), 1048);
    assert_eq!(code(table.update(None, &[set(2, Expr::Column(0))])), 1054);
    assert_eq!(code(table.update(None, &[set(1, Expr::Column(usize::MAX))])), 1054);
    assert_eq!(table.tablets[0].stored, before);
}

#[test]
fn an_expression_too_deep_to_apply_is_never_proposed() {
    let mut table = pairs(1, &[[1, 1]]);
    let nested = |depth| (1..depth).fold(Expr::Column(1), |e, _| Expr::call(Function::Negate, [e]));
    assert_eq!(table.update(None, &[set(1, nested(DEPTH_MAX))]).unwrap().changed, 1);
    let applied = table.tablets[0].at;
    assert_eq!(code(table.update(None, &[set(1, nested(DEPTH_MAX + 1))])), 1436);
    assert_eq!(table.tablets[0].at, applied);
}

#[test]
fn assignments_see_the_ones_before_them() {
    let mut table = pairs(0, &[[1, 0], [5, 0]]);
    table.update(None, &[set(0, with(0, Function::Add, 1_i64)), set(1, Expr::Column(0))]).unwrap();
    assert_eq!(table.shown(), ["2,2", "6,6"]);
}

#[test]
fn on_update_follows_a_change_unless_it_is_assigned() {
    let mut table = sessions();
    table.insert([["a".into(), Value::Int(1)], ["b".into(), Value::Int(2)]]);
    table.wait(5);
    let outcome = table.update(None, &[set(1, Expr::literal("2"))]).unwrap();
    assert_eq!((outcome.matched, outcome.changed), (2, 1));
    table.wait(5);
    table.update(None, &[set(2, Expr::literal("D")), set(3, Expr::Column(3))]).unwrap();
    assert_eq!(table.shown(), ["a,2,D,2024-06-01 12:00:05", "b,2,D,2024-06-01 12:00:00"]);
}

#[test]
fn rows_that_move_are_updated_once_and_in_order() {
    let mut table = pairs(1, &[[1, 0], [2, 0], [3, 0]]);
    let assignments = vec![set(0, with(0, Function::Add, 1_i64))];
    assert_eq!(code(table.update(None, &assignments)), 1062);
    table.write(vec![Operation::Update { rows: ordered(0, true, None), assignments }]).unwrap();
    table.update(None, &[set(0, with(0, Function::Add, 10_i64))]).unwrap();
    assert_eq!(table.shown(), ["12,0", "13,0", "14,0"]);
}

#[test]
fn a_row_cannot_move_to_another_partition() {
    for key_columns in [0, 1] {
        let partitioning = partitioned(PartitionMethod::Hash, "a", 3);
        let table = definition(&[("a", ColumnType::INT)], key_columns);
        let mut table = Table::new(TableDefinition { partitioning, ..table });
        table.insert([[Value::Int(1)]]);
        assert_eq!(code(table.update(None, &[set(0, Expr::literal(2_i64))])), 1235);
        table.update(None, &[set(0, Expr::literal(4_i64))]).unwrap();
        assert_eq!(table.shown(), ["4"]);
    }
}

#[test]
fn order_and_limit_choose_as_a_stable_sort_would() {
    let rows: Vec<_> = (0..40).map(|a| [a, a * 7 % 5]).collect();
    for limit in [0, 1, 3, 11, 40, 99] {
        let mut table = pairs(1, &rows);
        table.write(vec![Operation::Delete { rows: ordered(1, true, Some(limit)) }]).unwrap();
        let mut left = rows.clone();
        left.sort_by_key(|[_, b]| -b);
        left.drain(..rows.len().min(limit as usize));
        left.sort();
        assert_eq!(table.shown(), left.iter().map(|[a, b]| format!("{a},{b}")).collect::<Vec<_>>());

        let rows = Selection { limit: Some(limit), ..Selection::new(0, Keys::all()) };
        let deleted = table.write(vec![Operation::Delete { rows }]).unwrap().deleted;
        assert_eq!(deleted, limit.min(left.len() as u64));
    }
}

#[test]
fn equal_rows_without_a_key_are_told_apart_and_no_key_is_reused() {
    let mut table = pairs(0, &[[1, 1], [1, 1]]);
    let request = table.reading(Keys::all(), Output::RowsWithKeys(Vec::new()));
    let last = table.tablets[0].pages(request).unwrap().remove(0).keys.remove(1);
    let delete = Operation::Delete { rows: Selection::new(0, Keys::exact(vec![last; 2])) };
    assert_eq!(table.write(vec![delete.clone()]).unwrap().deleted, 1);
    table.insert([[Value::Int(2)]]);
    assert_eq!(table.write(vec![delete]).unwrap().deleted, 0);
    assert_eq!(table.shown(), ["1,1", "2,NULL"]);
}

#[test]
fn a_command_that_writes_too_much_is_refused_whole() {
    let mut table = pairs(1, &(0..100).map(|a| [a, 0]).collect::<Vec<_>>());
    table.tablets[0].machine.write_bytes_max = 4096;
    let delete = |rows| vec![Operation::Delete { rows }];
    assert_eq!(code(table.update(None, &[set(1, Expr::literal(1_i64))])), 1197);
    assert_eq!(code(table.write(delete(Selection::new(0, Keys::all())))), 1197);
    assert_eq!(code(table.put((100..200).map(|a| [Value::Int(a)]), OnDuplicate::Refuse)), 1197);
    assert_eq!(table.select(Some(with(1, Function::Equal, 0_i64))).len(), 100);
    assert_eq!(table.write(delete(ordered(0, true, Some(10)))).unwrap().deleted, 10);
}

#[test]
fn a_request_needs_the_tablets_own_schema_version() {
    let mut table = pairs(1, &[[1, 1]]);
    let old_schema = Command::SetSchema(table.schema.clone());
    let delete = vec![Operation::Delete { rows: Selection::new(0, Keys::all()) }];
    let old_write = table.request(delete.clone());
    let old_read = table.reading(Keys::all(), table.every_column());
    assert_eq!(code(Tablet::empty().apply(&Command::Write(old_write.clone()), START)), 5627);

    table.alter(Alteration::RemoveTtl);
    table.tablets[0].apply(&old_schema, START).unwrap();
    assert_eq!(code(table.send(old_write)), 5627);
    assert_eq!(code(table.tablets[0].pages(old_read)), 5627);
    assert_eq!(table.shown(), ["1,1"]);

    table.tablets[0].apply(&Command::Retire, START).unwrap();
    assert_eq!(code(table.write(delete)), 5627);
}

#[test]
fn apply_uses_the_proposers_zone_rules_and_not_its_own() {
    let mut table = sessions();
    table.insert([["k".into()]]);
    let noon = [set(3, Expr::literal("2024-01-01 12:00:00"))];
    for (rules_of, utc) in [("Europe/London", "12:00:00"), ("Asia/Tokyo", "03:00:00")] {
        let rules = Zone::parse(rules_of).unwrap();
        table.context.zone = Zone::with_rules("Europe/London", rules.rules()).unwrap();
        table.update(None, &noon).unwrap();
        table.context.zone = Zone::utc();
        assert_eq!(table.shown(), [format!("k,7,d,2024-01-01 {utc}")]);
    }
}

#[test]
fn only_a_few_named_rows_are_quick_to_apply() {
    let table = pairs(1, &[]);
    let is_slow = |filter| {
        let deletes = table.matching(Some(filter)).map(|rows| Operation::Delete { rows });
        Command::Write(table.request(deletes.collect())).encode().unwrap().slow
    };
    assert!(!is_slow(with(0, Function::Equal, 1_i64)));
    assert!(is_slow(with(0, Function::Greater, 1_i64)));
    assert!(is_slow(Expr::Column(0).in_list((0..100_i64).map(Expr::literal))));
}
