//! Pages, directions, limits and aggregates.

use raftstore::Direction;

use super::harness::*;
use crate::codec::Keys;
use crate::expr::{Aggregate, AggregateFunction, Expr, Function, Grouping, Partial};
use crate::schema::{IndexDefinition, TableDefinition};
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
    let sum = Aggregate::new(AggregateFunction::Sum, vec![Expr::Column(0)]);
    let grouping = Grouping { keys: Vec::new(), aggregates: vec![sum.clone()] };
    let request = table.reading(Keys::all(), Output::Groups(grouping));
    let filter = Some(with(0, Function::Modulo, 2_i64));
    let pages = table.tablets[0].pages(ReadRequest { filter, ..request }).unwrap();
    assert_eq!(pages.len(), 2);

    let mut total = Partial::default();
    for partial in pages.into_iter().flat_map(|page| page.groups).flat_map(|it| it.partials) {
        sum.merge(&mut total, partial, &table.context).unwrap();
    }
    assert_eq!(sum.finish(total, &table.context), Ok(Value::Decimal((35_000 * 35_000_i64).into())));

    let (stored, schema) = (&table.tablets[0].stored, &table.schema);
    let mut census = count_expired(stored, schema, START, &[]).unwrap();
    census.merge(count_expired(stored, schema, START, &census.next.clone().unwrap()).unwrap());
    assert_eq!((census.rows, census.next), (70_000, None));
}

#[test]
fn a_page_holds_only_its_groups_or_its_top_rows() {
    let mut table = numbers(1000);
    let last_digit = with(0, Function::Modulo, 10_i64);
    let grouping =
        Grouping { keys: vec![last_digit.clone()], aggregates: vec![Aggregate::count_rows()] };
    let request = table.reading(Keys::all(), Output::Groups(grouping.clone()));
    let groups = table.tablets[0].pages(request).unwrap().remove(0).groups;
    let rows = groups.into_iter().map(|group| grouping.finish(group, &table.context).unwrap());
    assert!(rows.eq((0..10).map(|digit| vec![Value::Int(digit), Value::Int(100)])));

    let top = Some(Top { order: vec![SortColumn { position: 1, descending: true }], count: 3 });
    let request = table.reading(Keys::all(), Output::Rows(vec![Expr::Column(0), last_digit]));
    let rows = table.tablets[0].pages(ReadRequest { top, ..request }).unwrap().remove(0).rows;
    assert_eq!(rows, [9, 19, 29].map(|a| [a, 9].map(Value::Int)));
}

/// `(a INT PRIMARY KEY, b INT, KEY (b))`, where `b` is `-a`.
fn indexed(count: i64) -> Table {
    let table = definition(&[("a", ColumnType::INT), ("b", ColumnType::INT)], 1);
    let mut table =
        Table::new(TableDefinition { indexes: vec![IndexDefinition::of(["b"], false)], ..table });
    table.insert((0..count).map(|a| [a, -a].map(Value::Int)));
    table
}

#[test]
fn updates_of_an_indexed_column_between_pages_neither_hide_nor_repeat_a_row() {
    let mut table = indexed(20);
    let large = Expr::call(Function::Repeat, [Expr::literal("x"), Expr::literal(400_000_i64)]);
    let Selection { keys, filter, .. } =
        table.matching(Some(with(1, Function::Less, 99_i64))).next().unwrap();
    let mut request =
        ReadRequest { filter, ..table.reading(keys, Output::Rows(vec![Expr::Column(0), large])) };
    let mut seen = Vec::new();
    loop {
        let page = table.tablets[0].pages(request.clone()).unwrap().remove(0);
        seen.extend(page.rows.iter().map(|row| row[0].clone()));
        if !request.advance(&page) {
            break;
        }
        table.update(None, &[set(1, Expr::call(Function::Negate, [Expr::Column(1)]))]).unwrap();
    }
    assert_eq!(seen, Vec::from_iter((0..20).map(Value::Int)));
}

#[test]
fn an_index_is_given_up_where_it_narrows_little() {
    let mut table = indexed(6000);
    let mut examined = |below: i64| {
        let Selection { keys, .. } =
            table.matching(Some(with(1, Function::Less, below))).next().unwrap();
        let request = table.reading(keys, Output::Rows(Vec::new()));
        table.tablets[0].pages(request).unwrap()[0].matched
    };
    assert_eq!([examined(-5989), examined(-1000)], [10, 6000]);
}

#[test]
fn an_expired_row_is_hidden_on_an_index_path_too() {
    let table = definition(&[("a", ColumnType::INT), ("at", ColumnType::Timestamp(0))], 1);
    let (indexes, ttl) =
        (vec![IndexDefinition::of(["at"], false)], expiring("at", 10, ttl::Unit::Second));
    let mut table = Table::new(TableDefinition { indexes, ttl, ..table });
    table.insert([[Value::Int(1), START.into()]]);
    table.wait(10);
    for (visibility, expected) in [(Visibility::ShowExpired, 1), (Visibility::HideExpired, 0)] {
        for follows_index in [false, true] {
            let keys = table.matching(Some(with(1, Function::Equal, START))).next().unwrap().keys;
            let request = ReadRequest {
                visibility,
                follows_index,
                ..table.reading(keys, table.every_column())
            };
            assert_eq!(table.tablets[0].pages(request).unwrap()[0].rows.len(), expected);
        }
    }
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
