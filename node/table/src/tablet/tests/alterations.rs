//! What becomes of stored rows and entries when their table changes.

use raftstore::{Direction, Source};
use ttl::{Unit, Zone};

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
        let insert =
            Verb::Insert.operation(&table.schema, vec![(0, "f".into())], None, &table.context);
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

fn retype(name: &str, to: ColumnType) -> Alteration {
    Alteration::ChangeColumn(name.into(), ColumnDefinition::new(name, to), None)
}

/// Installs the version in which `alteration` is proved, and returns those that may follow.
fn begin(table: &mut Table, alteration: Alteration, contents: Contents) -> Endings {
    let next = table.schema.altered_given(&alteration, contents, &table.context, &Zone::utc());
    let (interim, endings) = table.schema.stages(&next.unwrap()).unwrap();
    table.install(interim.into());
    endings
}

#[test]
fn rows_of_both_forms_are_read_written_and_swept_during_a_conversion() {
    let mut table = indexed_sessions();
    let key = |key: &str| Some(with(0, Function::Equal, key));
    table.update(None, &[set(2, Expr::literal("01"))]).unwrap();
    table.wait(5);
    for touched in ["b", "d", "e"] {
        table.update(key(touched), &[set(2, Expr::literal("02"))]).unwrap();
    }
    let planned = table.schema.clone();
    let insert = Verb::Insert.operation(&planned, vec![(0, "late".into())], None, &table.context);
    let late = table.request(vec![insert.unwrap()]);

    let endings = begin(&mut table, retype("s", ColumnType::INT), Contents::default());
    assert_eq!(table.step(0), Ok(Reply::Unfinished));
    assert_eq!(code(table.update(key("a"), &[set(2, Expr::literal("one"))])), 1366);
    assert_eq!(
        code(table.send(Write { schema_version: table.schema.version, ..late.clone() })),
        1366
    );
    while table.step(0).unwrap() == Reply::Unfinished {}

    table.install(endings.proved);
    assert_eq!(late.carried_over(&planned, &table.schema), None);
    assert_eq!(table.step(0), Ok(Reply::Unfinished));
    table.update(key("e"), &[set(2, with(2, Function::Add, 1_i64))]).unwrap();
    table.wait(5);
    assert_eq!(table.run_task(FIRST_TASK, batches_of(2)).expired, 2);
    let values =
        |table: &mut Table| Vec::from_iter(table.select(None).iter().map(|it| it[2].clone()));
    assert_eq!(values(&mut table), [2, 2, 3].map(Value::Int));

    while table.step(0).unwrap() == Reply::Unfinished {}
    table.install(table.schema.after_conversions().unwrap().into());
    assert_eq!(values(&mut table), [2, 2, 3].map(Value::Int));
    assert_eq!((entries(&table), table.audit()), (3, vec![]));
}

#[test]
fn what_a_statement_took_the_rows_to_be_is_proved() {
    let mut table = Table::new(definition(&[("k", ColumnType::INT)], 1));
    let stale = Contents { is_empty: true, highest_id: 4 };
    table.insert([[Value::Int(5)]]);
    let counter =
        ColumnDefinition { auto_increment: true, ..ColumnDefinition::new("k", ColumnType::INT) };
    for alteration in
        [Alteration::DropPrimaryKey, Alteration::ChangeColumn("k".into(), counter, None)]
    {
        let endings = begin(&mut table, alteration, stale);
        assert_eq!(code(table.put([[Value::Int(6)]], OnDuplicate::Refuse)), 1235);
        assert_eq!(code(table.step(0)), 1235);
        assert!(!endings.proved.honours(&table.schema));
        table.work_off(endings.refused).unwrap();
    }
    assert_eq!(table.shown(), ["5"]);
}

#[test]
fn a_carried_row_never_shows_a_default_that_its_column_has_since_excluded() {
    let mut table = Table::new(definition(&[("k", ColumnType::INT)], 1));
    let planned = table.schema.clone();
    let insert = Verb::Insert.operation(&planned, vec![(0, Value::Int(1))], None, &table.context);
    let late = table.request(vec![insert.unwrap()]);
    let added = ColumnDefinition::new("n", ColumnType::INT);
    table.alter(Alteration::AddColumn(added.clone(), None));
    assert!(late.clone().carried_over(&planned, &table.schema).is_some());
    let required = ColumnDefinition { nullable: Some(false), ..added };
    table.alter(Alteration::ChangeColumn("n".into(), required, None));
    assert_eq!(late.carried_over(&planned, &table.schema), None);
}
