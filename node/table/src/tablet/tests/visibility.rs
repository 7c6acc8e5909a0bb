//! Each operation, on a live row and on an expired one.

use super::harness::*;
use crate::Result;
use crate::codec::Keys;
use crate::expr::{Expr, Function};
use crate::schema::{Alteration, TtlOptions};
use crate::tablet::*;
use crate::value::{ColumnType, Value};

const LIVE: i64 = 9;
const EXPIRED: i64 = 10;
const OLD_ROW: &str = "k,1,old,2024-06-01 12:00:00";

/// A table with one row, `age_s` old, as the key-value API sees it.
fn aged(age_s: i64) -> Table {
    let mut table = sessions();
    table.insert([["k".into(), Value::Int(1), "old".into()]]);
    table.wait(age_s);
    table.visibility = Visibility::HideExpired;
    table
}

/// The affected rows or the error's number, and what is stored afterwards.
fn run(verb: Verb, age_s: i64, cell: Option<(usize, Value)>) -> (Result<u64, u16>, String) {
    let mut table = aged(age_s);
    let cells = [(0, "k".into())].into_iter().chain(cell).collect();
    let outcome =
        table.write(vec![verb.operation(&table.schema, cells, None, &table.context).unwrap()]);
    table.visibility = Visibility::ShowExpired;
    let stored = table.shown();
    assert_eq!(table.tablets[0].state().rows, stored.len() as u64);
    let affected = outcome.map(|outcome| outcome.key_value_affected_rows());
    (affected.map_err(|error| error.code.0), stored.concat())
}

macro_rules! rows {
    ($($name:ident: $verb:ident, $age:expr, $cell:expr => $affected:expr, $stored:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(run(Verb::$verb, $age, $cell), ($affected, $stored.to_owned()));
        }
    )*};
}

const N_5: Option<(usize, Value)> = Some((1, Value::Int(5)));

rows! {
    insert_on_a_live_row_is_a_duplicate:
        Insert, LIVE, N_5 => Err(1062), OLD_ROW;
    insert_on_an_expired_row_succeeds:
        Insert, EXPIRED, N_5 => Ok(1), "k,5,d,2024-06-01 12:00:10";
    delete_of_a_live_row_affects_it:
        Delete, LIVE, None => Ok(1), "";
    delete_of_an_expired_row_affects_none:
        Delete, EXPIRED, None => Ok(0), OLD_ROW;
    update_of_a_live_row_affects_it:
        Update, LIVE, N_5 => Ok(1), "k,5,old,2024-06-01 12:00:09";
    update_of_an_expired_row_affects_none:
        Update, EXPIRED, N_5 => Ok(0), OLD_ROW;
    replace_of_a_live_row_affects_two:
        Replace, LIVE, N_5 => Ok(2), "k,5,d,2024-06-01 12:00:09";
    replace_of_an_expired_row_affects_one:
        Replace, EXPIRED, N_5 => Ok(1), "k,5,d,2024-06-01 12:00:10";
    insert_or_update_of_a_live_row_updates:
        InsertOrUpdate, LIVE, N_5 => Ok(1), "k,5,old,2024-06-01 12:00:09";
    insert_or_update_of_an_expired_row_inserts:
        InsertOrUpdate, EXPIRED, N_5 => Ok(1), "k,5,d,2024-06-01 12:00:10";
    increment_of_a_live_row_adds:
        Increment, LIVE, N_5 => Ok(1), "k,6,old,2024-06-01 12:00:09";
    increment_of_an_expired_row_stores_the_operand_among_defaults:
        Increment, EXPIRED, N_5 => Ok(1), "k,5,d,2024-06-01 12:00:10";
    append_to_a_live_row_concatenates:
        Append, LIVE, Some((2, "er".into())) => Ok(1), "k,1,older,2024-06-01 12:00:09";
    append_to_an_expired_row_stores_the_operand_among_defaults:
        Append, EXPIRED, Some((2, "er".into())) => Ok(1), "k,7,er,2024-06-01 12:00:10";

    writing_the_same_values_again_keeps_a_row_alive:
        Update, LIVE, Some((1, Value::Int(1))) => Ok(1), "k,1,old,2024-06-01 12:00:09";
    an_increment_that_overflows_is_refused:
        Increment, LIVE, Some((1, Value::Int(i32::MAX.into()))) => Err(1264), OLD_ROW;
}

#[test]
fn get_and_query_find_a_live_row() {
    let mut table = aged(LIVE);
    assert_eq!(table.select(Some(with(0, Function::Equal, "k"))).len(), 1);
    assert_eq!(table.shown(), [OLD_ROW]);
}

#[test]
fn get_and_query_miss_an_expired_row() {
    let mut table = aged(EXPIRED);
    assert!(table.select(Some(with(0, Function::Equal, "k"))).is_empty());
    assert!(table.shown().is_empty());
}

#[test]
fn increment_counts_null_as_zero_and_can_return_the_sum() {
    let mut table = sessions();
    table.insert([["k".into(), Value::Null]]);
    let increment = |cell| {
        Verb::Increment.operation(&table.schema, vec![(0, "K".into()), cell], None, &table.context)
    };
    assert_eq!(code(increment((2, Value::Int(1)))), 1210);
    let twice = vec![increment((1, Value::Int(-4))).unwrap(); 2];
    let outcome = table.send(Write { returning: vec![1], ..table.request(twice) }).unwrap();
    assert_eq!(outcome.rows, [[Value::Int(-4)], [Value::Int(-8)]]);
}

#[test]
fn a_key_column_is_refreshed_with_the_time_of_the_plan() {
    let mut keyed = definition(&[("at", ColumnType::DateTime(0)), ("n", ColumnType::INT)], 1);
    keyed.columns[0].on_update_now = Some(0);
    let (mut table, at) = (Table::new(keyed), Value::from("2024-01-01 00:00:00"));
    table.insert([[at.clone(), Value::Int(1)]]);
    let cells = vec![(0, at), (1, Value::Int(2))];
    let update = Verb::Update.operation(&table.schema, cells, None, &table.context).unwrap();
    table.send(Write { context: Default::default(), ..table.request(vec![update]) }).unwrap();
    assert_eq!(table.shown(), ["2024-06-01 12:00:00,2"]);
}

#[test]
fn a_put_does_what_an_insert_or_update_does_in_a_shorter_entry() {
    for (key, age_s) in [("K", LIVE), ("K", EXPIRED), ("j", LIVE)] {
        let [(put, put_bytes), (write, write_bytes)] = [true, false].map(|is_put| {
            let mut table = aged(age_s);
            let (schema, context) = (table.schema.clone(), table.context.clone());
            let cells: Cells = vec![(0, key.into()), (2, "new".into())];
            let step = if is_put {
                let columns = overwritten_columns(&schema, &cells).unwrap();
                Step::Put(schema.new_row(cells, &context).unwrap(), columns)
            } else {
                let operation =
                    Verb::InsertOrUpdate.operation(&schema, cells, None, &context).unwrap();
                Step::Write(RowWrite { operation, if_absent: None, returning: Vec::new() })
            };
            let (schema_version, steps) = (schema.version, vec![step]);
            let script = Script { schema_version, partition: 0, steps, is_atomic: true };
            let (command, tablet) = (Command::Script(script), &mut table.tablets[0]);
            let reply = tablet.apply(&command, context.now).unwrap();
            ((reply, tablet.stored.clone()), command.encode().unwrap().bytes.len())
        });
        assert_eq!(put, write);
        assert!(put_bytes < write_bytes);
    }
}

#[test]
fn a_put_cannot_refresh_a_column_that_a_new_row_leaves_null() {
    let mut touched = definition(&[("k", ColumnType::INT), ("at", ColumnType::DateTime(0))], 1);
    touched.columns[1].on_update_now = Some(0);
    let cells = vec![(0, Value::Int(1))];
    assert_eq!(overwritten_columns(&Table::new(touched).schema, &cells), None);
}

#[test]
fn sql_sees_an_expired_row_until_the_table_hides_it() {
    let mut table = aged(EXPIRED);
    table.visibility = Visibility::ShowExpired;
    assert_eq!(table.shown(), [OLD_ROW]);
    assert_eq!(code(table.put([["k".into()]], OnDuplicate::Refuse)), 1062);

    table.alter(Alteration::SetTtl(TtlOptions { hide: Some(true), ..TtlOptions::default() }));
    assert!(table.shown().is_empty());
    assert_eq!(table.update(None, &[set(1, Expr::literal(2_i64))]).unwrap().matched, 0);
    assert_eq!(table.put([["k".into()]], OnDuplicate::Refuse).unwrap().inserted, 1);
}

#[test]
fn a_row_may_move_onto_the_key_of_a_hidden_one() {
    let mut table = aged(EXPIRED);
    table.insert([["j".into()]]);
    table.update(None, &[set(0, Expr::literal("k"))]).unwrap();
    assert_eq!(table.shown(), ["k,7,d,2024-06-01 12:00:10"]);
    assert_eq!(table.tablets[0].state().rows, 1);
}

#[test]
fn a_write_judges_expiry_at_its_stamp_and_not_by_its_clients_clock() {
    let mut table = aged(LIVE);
    let mut write = table.request(vec![Operation::Delete { rows: Selection::new(0, Keys::all()) }]);
    write.context.now.0 *= 2;
    assert_eq!(table.send(write).unwrap().deleted, 1);
}

#[test]
fn a_read_hides_nothing_on_the_word_of_the_clock_alone() {
    let mut table = aged(EXPIRED);
    let (state, now) = (table.tablets[0].state(), table.context.now);
    let request = table.reading(Keys::all(), table.every_column());
    let matched = |stamp, now| match read(&table.tablets[0].stored, &state, stamp, now, &request) {
        Ok(ReadOutcome::Page(page)) => Some(page.matched),
        outcome => {
            assert_eq!(outcome, Ok(ReadOutcome::NeedsStamp));
            None
        }
    };
    assert_eq!(matched(START, START), Some(1));
    assert_eq!(matched(START, now), None);
    assert_eq!(matched(now, START), Some(0));
}
