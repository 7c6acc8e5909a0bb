//! Pages, directions, limits and aggregates.

use raftstore::Direction;

use super::harness::*;
use crate::codec::Keys;
use crate::expr::{Aggregate, AggregateFunction, Expr, Function, Partial};
use crate::tablet::*;
use crate::value::{ColumnType, Value};

fn numbers(count: i64) -> Table {
    let mut table = Table::new(definition(&[("a", ColumnType::INT)], 1));
    table.insert((0..count).map(|a| [Value::Int(a)]));
    table
}

#[test]
fn pages_join_up_in_either_direction() {
    let mut table = numbers(20);
    let large = Expr::call(Function::Repeat, [Expr::literal("x"), Expr::literal(400_000_i64)]);
    let wanted: Vec<i64> = (0..6).chain(15..20).collect();
    let as_keys = Expr::Column(0).in_list(wanted.iter().copied().chain([99]).map(Expr::literal));
    let ends = [with(0, Function::Less, 6_i64), with(0, Function::Greater, 14_i64)];
    for filter in [as_keys, Expr::call(Function::Or, ends)] {
        for (direction, limit) in [(Direction::Forward, None), (Direction::Backward, Some(8))] {
            let keys = table.matching(Some(filter.clone())).next().unwrap().keys;
            let output = Output::Rows(vec![Expr::Column(0), large.clone()]);
            let request = ReadRequest { direction, limit, ..table.reading(keys, output) };
            let pages = table.tablets[0].pages(request).unwrap();
            assert!(pages.iter().all(|page| page.rows.len() <= 3));

            let got: Vec<_> =
                pages.iter().flat_map(|p| &p.rows).map(|row| row[0].clone()).collect();
            let mut wanted: Vec<_> = wanted.iter().copied().map(Value::Int).collect();
            if let Some(limit) = limit {
                wanted = wanted.into_iter().rev().take(limit as usize).collect();
            }
            assert_eq!(got, wanted);
        }
    }
}

#[test]
fn a_long_scan_is_cut_into_pages_even_if_it_returns_little() {
    let mut table = numbers(70_000);
    let function = AggregateFunction::Sum;
    let sum = Aggregate { function, distinct: false, operands: vec![Expr::Column(0)] };
    let request = table.reading(Keys::all(), Output::Aggregates(vec![sum.clone()]));
    let filter = Some(with(0, Function::Modulo, 2_i64));
    let pages = table.tablets[0].pages(ReadRequest { filter, ..request }).unwrap();
    assert_eq!(pages.len(), 2);

    let mut total = Partial::default();
    for partial in pages.into_iter().flat_map(|page| page.partials) {
        sum.merge(&mut total, partial, &table.context).unwrap();
    }
    assert_eq!(sum.finish(total, &table.context), Ok(Value::Decimal((35_000 * 35_000_i64).into())));

    let (stored, schema) = (&table.tablets[0].stored, &table.schema);
    let mut census = count_expired(stored, schema, START, &[]).unwrap();
    census.merge(count_expired(stored, schema, START, &census.next.clone().unwrap()).unwrap());
    assert_eq!((census.rows, census.next), (70_000, None));
}

#[test]
fn a_limit_of_none_reads_none() {
    let mut table = numbers(1);
    let request =
        ReadRequest { limit: Some(0), ..table.reading(Keys::all(), table.every_column()) };
    assert_eq!(table.tablets[0].pages(request).unwrap(), [Page::default()]);
}

#[test]
fn a_damaged_row_fails_the_read() {
    let mut table = numbers(1);
    let mut row = table.tablets[0].stored.last_entry().unwrap();
    row.insert(row.get()[..row.get().len() - 1].into());
    let request = table.reading(Keys::all(), table.every_column());
    assert_eq!(code(table.tablets[0].pages(request)), 1030);
}
