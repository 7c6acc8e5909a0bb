//! Requests that would take many times their size in memory or in time.

use obkv::wire::{Aggregation, AggregationType, OperationType as T};

use super::*;

/// Two rows of a megabyte, in different partitions.
const SETUP: &[&str] = &[
    "CREATE TABLE t (k BIGINT PRIMARY KEY, s MEDIUMTEXT) PARTITION BY HASH (k) PARTITIONS 17",
    "INSERT INTO t VALUES (1, REPEAT('x', 1000000)), (2, REPEAT('y', 1000000))",
];

#[tokio::test]
async fn a_batchs_answer_is_bounded_over_all_its_partitions() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, SETUP).await?;
    let repeating = vec![kv::get([1.into()], &["s"; 1000])];
    assert_eq!(code(client.batch("t", repeating, true).await), ResultCode::TOO_LARGE);

    let gets = [1_i64, 2].map(|key| kv::get([key.into()], &["s"; 10]));
    for (kind, expected) in [(T::DELETE, ResultCode::TOO_LARGE), (T::INSERT, ResultCode::TIMEOUT)] {
        let batch = gets.iter().cloned().chain([on(3, kind, &[])]).collect();
        assert_eq!(code(client.batch("t", batch, true).await), expected);
    }
    assert_eq!(sql.count("t").await?, 3);
    cluster.finish()
}

#[tokio::test]
async fn aggregates_are_bounded_together() -> Result<()> {
    let (cluster, _, mut client) = stage(1, SETUP).await?;
    let greatest = Aggregation { function: AggregationType::MAX, column: "s".into() };
    for limit in [-1, 1] {
        let aggregations = vec![greatest.clone(); 20];
        let query = Query { aggregations, limit, ..everything(&["label"; 20]) };
        assert_eq!(code(client.stream("t", query).await), ResultCode::TOO_LARGE);
    }
    cluster.finish()
}

#[tokio::test]
async fn a_filter_is_bounded_with_its_copies_for_each_partition() -> Result<()> {
    let (cluster, _, mut client) = stage(1, SETUP).await?;
    let long = filter("=", &format!("s:{}", "z".repeat(8 << 20)));
    let in_all = Query { filter: long.clone(), ..everything(&["k"]) };
    assert_eq!(code(client.stream("t", in_all).await), ResultCode::TOO_LARGE);
    let in_one = Query { filter: long, ..kv::between([3.into()], [3.into()]) };
    assert_eq!(code(client.stream("t", in_one).await), ResultCode::SUCCESS);
    cluster.finish()
}

#[tokio::test]
async fn a_write_may_have_many_ranges_but_few_over_one_key() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, SETUP).await?;
    let delete = |ranges: Vec<[i64; 2]>| {
        let range = |[from, to]: [i64; 2]| kv::between([from.into()], [to.into()]).ranges;
        let query =
            Query { ranges: ranges.into_iter().flat_map(range).collect(), ..everything(&[]) };
        kv::mutation(query, kv::operation(T::DELETE, [], &[]))
    };
    assert_eq!(code(client.mutate("t", delete(vec![[0, 1]; 17])).await), ResultCode::TOO_LARGE);
    let mut ranges = vec![[0, 1]; 16];
    ranges.extend((2..50).map(|n| [2 * n, 2 * n + 1]));
    assert_eq!(client.mutate("t", delete(ranges)).await?.affected_rows, 1);
    assert_eq!(sql.count("t").await?, 1);
    cluster.finish()
}
