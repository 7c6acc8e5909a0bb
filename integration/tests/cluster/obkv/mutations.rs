use obkv::wire::{
    CHECK_AND_EXECUTE, CHECK_NOT_EXISTS, FAIL_IF_CHECK_FAILS, Mutation, OperationType as T, Order,
};

use super::*;

const SETUP: &[&str] = &[
    "CREATE TABLE t (a BIGINT, b BIGINT, n BIGINT, s VARCHAR(9), PRIMARY KEY (a, b), KEY by_n (n)) \
     PARTITION BY HASH (a) PARTITIONS 2",
    "INSERT INTO t (a, b, n) VALUES (1, 1, 10), (1, 2, 20), (1, 3, 30), (2, 1, 40)",
];
const ROWS: &str = "SELECT a, b, n FROM t ORDER BY a, b";

fn group(a: i64) -> Query {
    kv::between([a.into(), Obj::Min], [a.into(), Obj::Max])
}

#[tokio::test]
async fn a_mutation_changes_each_match_once_and_returns_it_as_it_was() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(3, SETUP).await?;
    let each = |query, kind, cells: &[_]| kv::mutation(query, kv::operation(kind, [], cells));
    let mut twice =
        Query { index: "by_n".into(), filter: filter(">", "n:10"), ..everything(&["n"]) };
    twice.ranges.extend(twice.ranges.clone());
    let raise = Mutation { returns_rows: true, ..each(twice, T::INCREMENT, &[("n", 100.into())]) };
    let result = client.mutate("t", raise).await?;
    assert_eq!((result.affected_rows, lines(&[result.matched]).join(" ")), (3, "40 20 30".into()));

    let append = each(group(2), T::APPEND, &[("s", "x".into())]);
    assert_eq!(client.mutate("t", append).await?.matched, Rows::default());
    assert_eq!(sql.count("t WHERE s = 'x'").await?, 1);
    let overflow = each(group(1), T::INCREMENT, &[("n", (i64::MAX - 125).into())]);
    assert_eq!(code(client.mutate("t", overflow).await), ResultCode::OUT_OF_RANGE);

    let last_but_one =
        |query| each(Query { order: Order::REVERSE, offset: 1, limit: 1, ..query }, T::DELETE, &[]);
    assert_eq!(
        code(client.mutate("t", last_but_one(everything(&[]))).await),
        ResultCode::NOT_SUPPORTED
    );
    assert_eq!(client.mutate("t", last_but_one(group(1))).await?.affected_rows, 1);
    assert_eq!(selected(&mut sql, ROWS).await?, ["1,1,10", "1,3,130", "2,1,140"]);
    sql.compare_replicas("t").await?;
    cluster.finish()
}

#[tokio::test]
async fn an_insert_runs_only_if_its_check_holds() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, SETUP).await?;
    let checked = |n: i64, kind, key: [i64; 2], checks| {
        let query = Query { filter: filter("=", &format!("n:{n}")), ..group(1) };
        Mutation {
            checks,
            ..kv::mutation(query, kv::operation(kind, key.map(Obj::from), &[("n", 0.into())]))
        }
    };
    let (upsert, unless) = (T::INSERT_OR_UPDATE, CHECK_AND_EXECUTE | CHECK_NOT_EXISTS);
    for (mutation, expected) in [
        (checked(99, T::INSERT, [1, 4], 0), Ok(0)),
        (checked(20, T::INSERT, [1, 5], 0), Ok(1)),
        (checked(20, T::INSERT, [1, 5], 0), Err(ResultCode::DUPLICATE_KEY)),
        (checked(20, T::INSERT, [2, 5], 0), Err(ResultCode::NOT_SUPPORTED)),
        (checked(20, upsert, [1, 1], CHECK_AND_EXECUTE), Ok(1)),
        (checked(20, upsert, [1, 6], unless), Ok(0)),
        (checked(20, upsert, [1, 6], unless | FAIL_IF_CHECK_FAILS), Err(ResultCode::CHECK_FAILED)),
        (checked(99, upsert, [1, 7], unless), Ok(1)),
    ] {
        let result = client.mutate("t", mutation.clone()).await;
        assert_eq!(
            result.map(|it| it.affected_rows).map_err(|it| code::<()>(Err(it))),
            expected,
            "{mutation:?}"
        );
    }
    assert_eq!(
        selected(&mut sql, ROWS).await?,
        ["1,1,0", "1,2,20", "1,3,30", "1,5,0", "1,7,0", "2,1,40"]
    );
    cluster.finish()
}
