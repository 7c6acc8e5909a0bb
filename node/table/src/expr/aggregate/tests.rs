use super::AggregateFunction::*;
use super::*;
use crate::expr::Context;
use crate::value::Value;

/// The result over `rows`, which must be the same however they are spread over tablets.
fn result(aggregate: Aggregate, rows: &[[Value; 2]]) -> String {
    let context = Context::default();
    let grouping = Grouping { keys: Vec::new(), aggregates: vec![aggregate] };
    let grouping = Grouping::from_proto(grouping.to_proto()).unwrap();
    let mut results = (1..=rows.len().max(1)).map(|rows_per_tablet| {
        let mut total = Groups::new(Vec::new());
        total.merge(&grouping, grouping.empty_group(Vec::new()), &context, |_| Ok(())).unwrap();
        for tablet in rows.chunks(rows_per_tablet) {
            let mut page = Groups::new(Vec::new());
            tablet.iter().for_each(|row| page.add(&grouping, row, &context, |_| Ok(())).unwrap());
            let sent = Group::from_proto(page.into_groups()[0].to_proto()).unwrap();
            total.merge(&grouping, sent, &context, |_| Ok(())).unwrap();
        }
        let row = grouping.finish(total.into_groups().remove(0), &context).unwrap();
        match row[0] {
            Value::Double(number) => format!("{number:.4}"),
            ref other => other.excerpt(&context.zone),
        }
    });
    let first = results.next().unwrap();
    results.for_each(|other| assert_eq!(other, first));
    first
}

fn rows(numbers: [i64; 3]) -> [[Value; 2]; 4] {
    let [a, b, c] = numbers.map(Value::Int);
    [[Value::Null, "é".into()], [a, "a".into()], [b, "A ".into()], [c, Value::Null]]
}

fn of(function: AggregateFunction, distinct: bool, columns: &[usize]) -> Aggregate {
    let operands = columns.iter().copied().map(Expr::Column).collect();
    Aggregate { distinct, ..Aggregate::new(function, operands) }
}

#[test]
fn aggregates_come_out_the_same_however_the_rows_are_split() {
    let (huge, small) = (rows([i64::MAX, i64::MAX, 1]), rows([6, 3, -1]));
    let close = rows([1, 2, 3].map(|offset| 1_000_000_000 + offset));
    for (aggregate, rows, expected, of_nothing) in [
        (of(Count, false, &[]), &huge, "4", "0"),
        (of(Count, false, &[0]), &huge, "3", "0"),
        (of(Count, true, &[1]), &huge, "2", "0"),
        (of(Count, true, &[0, 1]), &huge, "1", "0"),
        (of(Sum, false, &[0]), &huge, "18446744073709551615", "NULL"),
        (of(Avg, true, &[0]), &huge, "4611686018427387904.0000", "NULL"),
        (of(Min, false, &[1]), &huge, "a", "NULL"),
        (of(Max, true, &[0]), &huge, "9223372036854775807", "NULL"),
        (of(AnyValue, false, &[0]), &huge, "NULL", "NULL"),
        (of(BitAnd, false, &[0]), &small, "2", "18446744073709551615"),
        (of(BitOr, false, &[0]), &small, "18446744073709551615", "0"),
        (of(BitXor, false, &[0]), &small, "18446744073709551610", "0"),
        (of(VarPop, false, &[0]), &close, "0.6667", "NULL"),
        (of(StddevSamp, false, &[0]), &close, "1.0000", "NULL"),
    ] {
        assert_eq!(result(aggregate.clone(), &[]), of_nothing, "{aggregate:?}");
        assert_eq!(result(aggregate.clone(), rows), expected, "{aggregate:?}");
    }
}

#[test]
fn a_concatenation_is_sorted_and_cut_between_characters() {
    let joined = |distinct, order: &[(Expr, bool)], bytes_max| {
        let joining = Joining { order: order.to_vec(), separator: "; ".into(), bytes_max };
        result(Aggregate { joining, ..of(GroupConcat, distinct, &[1]) }, &rows([1, 2, 3]))
    };
    assert_eq!(joined(false, &[], 100), "é; a; A ");
    assert_eq!(joined(true, &[], 100), "é; a");
    assert_eq!(joined(false, &[], 6), "é; a;");
    assert_eq!(joined(false, &[(Expr::Column(0), true)], 8), "A ; a; ");
}

#[test]
fn the_footprint_counts_what_is_kept_and_never_falls() {
    let footprints = |aggregate: Aggregate| {
        let mut partial = Partial::default();
        ["a".repeat(1000), "b".into()].map(|text| {
            aggregate.add(&mut partial, &[text.into()], &Context::default()).unwrap();
            partial.footprint_bytes()
        })
    };
    assert_eq!(footprints(of(Max, false, &[0])), [1000, 1000]);
    let [first, second] = footprints(of(Count, true, &[0]));
    assert!(first > 2000 && second > first);
    let [first, second] = footprints(of(GroupConcat, false, &[0]));
    assert_eq!(first, second, "what lies past the cut is not kept");
}
