//! What becomes of stored rows and entries when their table changes.

use raftstore::{Direction, Source};
use ttl::Unit;

use super::harness::*;
use crate::codec::key;
use crate::expr::{Expr, Function};
use crate::schema::*;
use crate::tablet::*;
use crate::value::{ColumnType, Value};

fn entries(table: &Table) -> usize {
    Source::range(&table.tablets[0].stored, &key::entries(), Direction::Forward).count()
}

fn with_default(name: &str, of: ColumnType, default: ColumnDefault) -> ColumnDefinition {
    ColumnDefinition { default: Some(default), ..ColumnDefinition::new(name, of) }
}

/// Five sessions, whose `n` is 7, with an index on that.
fn indexed_sessions() -> Table {
    let mut table = sessions();
    table.tablets[0].machine.step_rows = 2;
    table.insert(["a", "b", "c", "d", "e"].map(|key| [key.into()]));
    table.alter(Alteration::AddIndex(IndexDefinition::of(["n"], false)));
    table
}

#[test]
fn sweeps_drops_and_refused_builds_leave_no_entry() {
    let mut table = indexed_sessions();
    assert_eq!(entries(&table), 5);
    table.put([["e".into(), 4_i64.into()]], OnDuplicate::Replace).unwrap();
    for (key, n) in [("a", 1_i64), ("b", 2), ("c", 3), ("d", 4)] {
        table.update(Some(with(0, Function::Equal, key)), &[set(1, Expr::literal(n))]).unwrap();
    }
    let refusal = table.try_alter(Alteration::AddIndex(IndexDefinition::of(["n"], true)));
    assert_eq!(refusal.unwrap_err().message, "Duplicate entry '4' for key 'n_2'");
    assert_eq!((entries(&table), table.schema.indexes.len()), (5, 1));

    table.wait(10);
    table.insert([["f".into()]]);
    assert_eq!(table.run_task(FIRST_TASK, batches_of(2)).expired, 5);
    assert_eq!(entries(&table), 1);
    table.alter(Alteration::DropIndex("n".into()));
    assert_eq!(entries(&table), 0);
}

#[test]
fn an_audit_finds_a_missing_entry_and_a_stray_one() {
    let mut table = indexed_sessions();
    let stored = &mut table.tablets[0].stored;
    let (mut entry, row_key) = stored.pop_last().unwrap();
    entry.push(0);
    stored.insert(entry, row_key);
    let expected = ["the index 'n' lacks 1 of the rows", "1 of the index entries match no row"];
    assert_eq!(table.audit(), expected);
}

#[test]
fn older_rows_expire_by_the_default_that_their_column_was_added_with() {
    let mut table = Table::new(definition(&[("k", ColumnType::INT)], 1));
    table.insert([[Value::Int(1)], [Value::Int(2)]]);
    let born = with_default("born", ColumnType::Timestamp(0), ColumnDefault::Now(0));
    table.alter(Alteration::AddColumn(born, Some(ColumnPlace::First)));
    table.wait(5);
    table.alter(Alteration::SetTtl(expiring("born", 10, Unit::Second)));
    table.insert([[Value::Null, Value::Int(3)]]);
    table.update(Some(with(1, Function::Equal, 2_i64)), &[set(1, Expr::literal(4_i64))]).unwrap();

    table.wait(4);
    assert_eq!(table.run_task(FIRST_TASK, batches_of(9)).expired, 0);
    table.wait(1);
    table.run_task(ttl::Fence { task: ttl::TaskId(2), ..FIRST_TASK }, batches_of(9));
    assert_eq!(table.shown(), ["NULL,3"]);
}

#[test]
fn a_write_is_carried_over_while_its_columns_last() {
    let mut table = indexed_sessions();
    let planned = table.schema.clone();
    let update = |table: &Table, column| {
        let assignments = vec![set(column, with(1, Function::Add, 1_i64))];
        let rows = table.matching(Some(with(0, Function::Equal, "a"))).next().unwrap();
        let insert = Operation::insert(&table.schema, vec![(0, "f".into())], &table.context);
        table.request(vec![Operation::Update { rows, assignments }, insert.unwrap()])
    };
    let (of_n, of_s) = (update(&table, 1), update(&table, 2));
    let added = with_default("z", ColumnType::INT, ColumnDefault::Value(Value::Int(9)));
    let actions = [
        Alteration::AddColumn(added, Some(ColumnPlace::First)),
        Alteration::DropColumn("s".into()),
    ];
    table.alter(Alteration::Several(actions.into()));

    assert_eq!(of_s.carried_over(&planned, &table.schema), None);
    table.send(of_n.clone().carried_over(&planned, &table.schema).unwrap()).unwrap();
    let shown = table.shown();
    assert_eq!([&shown[0][..6], &shown[5][..6]], ["9,a,8,", "9,f,7,"]);
    assert_eq!(table.audit(), [""; 0]);

    let narrower = ColumnDefinition::new("k", ColumnType::varchar(1));
    table.alter(Alteration::ChangeColumn("k".into(), narrower, None));
    assert_eq!(of_n.carried_over(&planned, &table.schema), None);
}
