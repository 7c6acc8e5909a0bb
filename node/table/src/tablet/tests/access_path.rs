//! An access path loses no row, and is narrow where it can be.

use fastrand::Rng;

use super::harness::*;
use super::random::{self, pick};
use crate::expr::{Context, Expr, Function as F};
use crate::schema::{
    ColumnDefinition, IndexDefinition, PartitionMethod, Schema, Search, TableDefinition, TableKey,
};
use crate::tablet::{OnDuplicate, Operation, ReadRequest, Selection, SortColumn};
use crate::value::{ColumnType, Decimal, Value};

/// Some of the columns, in any order. A unique one takes those that partition too.
fn random_index(random: &mut Rng, table: &TableDefinition) -> IndexDefinition {
    let mut columns = table.columns.clone();
    random.shuffle(&mut columns);
    let (unique, kept) = (random.u8(..4) == 0, random.usize(1..=columns.len()));
    let partitions = |name: &String| table.partitioning.iter().any(|it| it.columns.contains(name));
    let parts =
        columns.iter().enumerate().filter(|(at, it)| *at < kept || unique && partitions(&it.name));
    let mut index = IndexDefinition::of(parts.map(|(_, column)| &column.name), unique);
    if !unique && columns[0].column_type.is_string() && random.bool() {
        index.parts[0].prefix = Some(1);
    }
    index
}

fn random_table(random: &mut Rng) -> Table {
    let mut definition = random::table(random);
    definition.indexes =
        (0..random.usize(..3)).map(|_| random_index(random, &definition)).collect();
    let mut table = Table::new(definition);
    let columns = &table.schema.columns;
    let mut row = || -> Vec<_> {
        let values = columns.iter().map(|column| match column.nullable && random.u8(..8) == 0 {
            true => Value::Null,
            false => random::stored_value(random, column.column_type),
        });
        values.collect()
    };
    let rows: Vec<_> = (0..40).map(|_| row()).collect();
    table.put(rows, OnDuplicate::Ignore).unwrap();
    table.context.zone = random::zone(random);
    table
}

fn random_filter(random: &mut Rng, schema: &Schema, rows: &[Vec<Value>], depth: u32) -> Expr {
    if depth > 0 && random.u8(..3) > 0 {
        let function = pick(random, &[F::And, F::And, F::And, F::Or, F::Or, F::Not]);
        let count = if function == F::Not { 1 } else { random.usize(2..4) };
        let operands = (0..count).map(|_| random_filter(random, schema, rows, depth - 1));
        return Expr::Call(function, operands.collect());
    }
    let at = random.usize(..schema.columns.len());
    let equalities = [F::Equal, F::Equal, F::NullSafeEqual, F::NotEqual];
    let orders = [F::Less, F::LessOrEqual, F::Greater, F::GreaterOrEqual];
    let comparison = pick(random, &[equalities, orders].concat());
    let (shape, items) = (random.u8(..11), pick(random, &[1, 3, 12]));
    let mut constant = || match random.u8(..12) {
        0 => Expr::Literal(random::any_value(random)),
        1..6 => Expr::Literal(pick(random, rows).swap_remove(at)),
        _ => Expr::Literal(random::value_like(random, schema.columns[at].column_type)),
    };
    let column = Expr::Column(at);
    match shape {
        0 => Expr::call(F::Between, [column, constant(), constant()]),
        1 => Expr::call(F::Like, [column, constant()]),
        2 | 3 => column.in_list((0..items).map(|_| constant())),
        4 => Expr::call(comparison, [constant(), column]),
        5 => Expr::call(F::IsNull, [column]),
        6 => Expr::call(F::Like, [column, Expr::call(F::Concat, [constant(), Expr::literal("%")])]),
        _ => Expr::call(comparison, [column, constant()]),
    }
}

/// The same condition, in a form that uses no index of an `IN` list.
fn spelled_out(filter: &Expr) -> Expr {
    match filter {
        Expr::In(list) => {
            let equal = |item: &Expr| Expr::call(F::Equal, [list.needle().clone(), item.clone()]);
            Expr::Call(F::Or, list.items().iter().map(equal).collect())
        }
        Expr::Call(function, operands) => {
            Expr::Call(*function, operands.iter().map(spelled_out).collect())
        }
        _ => filter.clone(),
    }
}

#[test]
fn any_filter_finds_the_rows_that_a_full_scan_does() {
    let (mut narrowed_and_found, mut by_index, seeds) = (0, 0, 400);
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let mut table = random_table(random);
        let all = table.select(None);
        let full_scan = table.schema.access_path(None, &table.context);
        for _ in 0..20 {
            let filter = random_filter(random, &table.schema, &all, 2);
            let plain = spelled_out(&filter);
            let mut expected = all.clone();
            expected.retain(|row| plain.accepts(row, &table.context).unwrap());
            let found = table.select(Some(filter.clone()));
            assert_eq!(found, expected, "seed {seed}: {filter:?} on {:?}", table.schema);

            let path = table.schema.access_path(Some(&filter), &table.context);
            narrowed_and_found += u64::from(path != full_scan && !found.is_empty());
            by_index += u64::from(path.route.key != TableKey::Primary && !found.is_empty());
        }
    }
    assert!(narrowed_and_found > 2 * seeds, "only {narrowed_and_found} filters tested anything");
    assert!(by_index > seeds / 2, "only {by_index} filters tested an index");
}

#[test]
fn a_delete_takes_the_rows_that_a_full_scan_finds() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let mut table = random_table(random);
        let mut expected = table.select(None);
        let filter = random_filter(random, &table.schema, &expected, 1);
        expected.retain(|row| !filter.accepts(row, &table.context).unwrap());
        let deletes = table.matching(Some(filter.clone())).map(|rows| Operation::Delete { rows });
        let write = table.request(deletes.collect());
        table.send(crate::tablet::Write { ignore: true, ..write }).unwrap();
        assert_eq!(table.select(None), expected, "seed {seed}: {filter:?}");
    }
}

#[test]
fn a_path_that_promises_an_order_gives_the_same_rows_in_it() {
    let (mut followed, seeds) = (0, 300);
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let mut table = random_table(random);
        let (all, width) = (table.select(None), table.schema.columns.len());
        for _ in 0..10 {
            let filter = random.bool().then(|| random_filter(random, &table.schema, &all, 1));
            let descending = random.bool();
            let order: Vec<_> = (0..random.usize(1..=2))
                .map(|_| SortColumn {
                    position: random.usize(..width),
                    descending: descending ^ (random.u8(..8) == 0),
                })
                .collect();
            let search =
                Search { filter: filter.as_ref(), order: &order, stops_early: true, barred: &[] };
            let path = table.schema.search(search, &table.context);
            let (Some(direction), follows_index) = (path.route.order, path.route.follows_index)
            else {
                continue;
            };
            let mut count = 0;
            for (partition, keys) in path.partitions {
                let request = table.reading(keys, table.every_column());
                let request =
                    ReadRequest { filter: filter.clone(), direction, follows_index, ..request };
                let rows = table.tablets[partition].pages(request).unwrap().remove(0).rows;
                let is_sorted = rows.is_sorted_by(|a, b| SortColumn::compare(&order, a, b).is_le());
                assert!(is_sorted, "seed {seed}: {order:?} {filter:?} {rows:?} {:?}", table.schema);
                count += rows.len();
            }
            assert_eq!(count, table.select(filter).len(), "seed {seed}");
            followed += u64::from(follows_index && count > 1);
        }
    }
    assert!(followed > seeds, "only {followed} orders came of an index");
}

#[test]
fn a_tablet_keeps_its_rows_in_the_order_of_their_key() {
    for seed in 0..100 {
        let mut table = random_table(&mut Rng::with_seed(seed));
        let (key, Context { zone, .. }) = (table.schema.primary_key.clone(), table.context.clone());
        for Selection { partition, keys, .. } in table.matching(None) {
            let request = table.reading(keys, table.every_column());
            let rows = table.tablets[partition].pages(request).unwrap().remove(0).rows;
            for pair in rows.windows(2).filter(|_| !key.is_empty()) {
                let mut orders =
                    key.iter().map(|&at| pair[0][at].compare(&pair[1][at], &zone).unwrap());
                assert!(
                    orders.find(|order| order.is_ne()).unwrap().is_lt(),
                    "seed {seed}: {pair:?}"
                );
            }
        }
    }
}

/// How many partitions and rows `filter` looks at, and whether by exact keys, in a table with the
/// key `(a, b)` that holds `a` from 0 to 9 with each of four `b`.
fn examined(filter: Expr) -> (usize, u64, bool) {
    let table = definition(&[("a", ColumnType::INT), ("b", ColumnType::varchar(2))], 2);
    let partitioning = partitioned(PartitionMethod::Key, "b", 16);
    let mut table = Table::new(TableDefinition { partitioning, ..table });
    table.insert((0..10).flat_map(|a| ["1", "k1", "k2", "z"].map(|b| [Value::Int(a), b.into()])));
    let path = table.schema.access_path(Some(&filter), &table.context).partitions;
    let rows = path.iter().map(|(partition, keys)| {
        let request = table.reading(keys.clone(), table.every_column());
        table.tablets[*partition].pages(request).unwrap()[0].matched
    });
    (path.len(), rows.sum(), path.iter().all(|(_, keys)| keys.rows_max().is_some()))
}

#[test]
fn a_path_is_as_narrow_as_the_filter_allows() {
    let and = |a, b| Expr::call(F::And, [a, b]);
    let a_is_3 = || with(0, F::Equal, 3_i64);
    assert_eq!(examined(and(with(1, F::Equal, "K1 "), with(0, F::Equal, "3"))), (1, 1, true));
    assert_eq!(examined(and(a_is_3(), with(1, F::Like, "K%"))), (16, 2, false));
    assert_eq!(examined(and(a_is_3(), with(0, F::Equal, 4_i64))), (0, 0, true));
    assert_eq!(examined(with(0, F::Equal, Value::Null)), (0, 0, true));
    assert_eq!(examined(with(0, F::Greater, 7_i64)), (16, 8, false));
    assert_eq!(examined(with(0, F::Less, Value::Decimal(Decimal::new(15, 1)))), (16, 8, false));
    assert_eq!(examined(with(0, F::Greater, u64::MAX)), (16, 0, false));
    assert_eq!(examined(and(a_is_3(), with(1, F::Greater, "k".repeat(100_000)))), (16, 1, false));
    assert_eq!(examined(with(1, F::Equal, "z")).0, 1);
    // Any number of strings equal 1.
    assert_eq!(examined(and(a_is_3(), with(1, F::Equal, 1_i64))), (16, 4, false));
}

#[test]
fn lists_that_would_multiply_without_bound_are_left_to_the_filter() {
    let table = Table::new(definition(&[("a", ColumnType::INT), ("b", ColumnType::INT)], 2));
    let list = |column| Expr::Column(column).in_list((0..5000_i64).map(Expr::literal));
    let path = |filter| table.schema.access_path(Some(&filter), &table.context);
    assert_eq!(path(Expr::call(F::And, [list(0), list(1)])), path(list(0)));
}

#[test]
fn a_list_of_whole_keys_names_those_rows_and_not_their_combinations() {
    let columns = ["a", "b"].map(|name| ColumnDefinition::new(name, ColumnType::INT));
    let primary_key = vec!["a".to_owned(), "b".to_owned()];
    let table =
        Table::new(TableDefinition { columns: columns.into(), primary_key, ..Default::default() });
    let equal =
        |column, value: i64| Expr::call(F::Equal, [Expr::Column(column), Expr::literal(value)]);
    let rows = (0..1000).map(|row| Expr::call(F::And, [equal(0, row), equal(1, -row)]));
    let path = table.schema.access_path(Some(&Expr::Call(F::Or, rows.collect())), &table.context);
    assert_eq!(path.partitions[0].1.rows_max(), Some(1000));
}
