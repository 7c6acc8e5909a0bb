use obkv::wire::OperationType as T;

use super::*;

const TABLE: &str = "CREATE TABLE t (k BIGINT PRIMARY KEY, n BIGINT NOT NULL, UNIQUE KEY (k, n)) \
    PARTITION BY HASH (k) PARTITIONS 2";
const ROWS: &str = "SELECT k, n FROM t ORDER BY k";

fn insert(key: i64) -> Operation {
    on(key, T::INSERT, &[("n", 1.into())])
}

#[tokio::test]
async fn a_batch_runs_in_order_and_a_bad_row_fails_alone() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(3, &[TABLE]).await?;
    let get = |key: i64| kv::get([key.into()], &["n"]);
    let increment = on(1, T::INCREMENT, &[("n", 4.into())]);
    let null = on(2, T::UPDATE, &[("n", Obj::Null)]);
    let batch = vec![get(1), insert(1), insert(2), insert(1), increment, null, get(1), get(2)];
    let results = client.batch("t", batch, false).await?;
    let shown = results.iter().map(|it| {
        format!(
            "{} {} [{}]",
            it.status.code.0,
            it.affected_rows,
            text(it.entity.properties.iter().map(|it| &it.1))
        )
    });
    let expected =
        ["0 0 []", "0 1 []", "0 1 []", "-5024 0 []", "0 1 [5]", "-4235 0 []", "0 0 [5]", "0 0 [1]"];
    assert_eq!(shown.collect::<Vec<_>>(), expected);
    assert_eq!(selected(&mut sql, ROWS).await?, ["1,5", "2,1"]);
    sql.compare_replicas("t").await?;
    cluster.finish()
}

#[tokio::test]
async fn an_atomic_batch_is_undone_in_the_tablet_that_refuses_it() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, &[TABLE, "INSERT INTO t VALUES (0, 0)"]).await?;
    let in_one = client.batch("t", vec![insert(2), insert(0)], true).await;
    assert_eq!(code(in_one), ResultCode::DUPLICATE_KEY);
    let ill_typed =
        client.batch("t", vec![insert(1), on(2, T::INSERT, &[("n", "x".into())])], true).await;
    assert_eq!(code(ill_typed), ResultCode::WRONG_TYPE);
    assert_eq!(selected(&mut sql, ROWS).await?, ["0,0"]);

    let in_two = client.batch("t", vec![insert(1), insert(2), insert(0)], true).await.unwrap_err();
    assert!(in_two.to_string().contains("applied in 1 of 2 partitions"), "{in_two}");
    assert_eq!(selected(&mut sql, ROWS).await?, ["0,0", "1,1"]);
    cluster.finish()
}

#[tokio::test]
async fn a_large_batch_is_answered_in_its_own_order() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, &[TABLE]).await?;
    let keys = || (0..5000).rev();
    let insert = |key| on(key, T::INSERT, &[("n", (key * 2).into())]);
    client.batch("t", keys().map(insert).collect(), true).await?;
    assert_eq!(sql.count("t").await?, 5000);
    let gets = keys().chain([7, 7]).map(|key| kv::get([key.into()], &["n"]));
    let results = client.batch("t", gets.collect(), false).await?;
    let read = results.into_iter().map(|mut result| result.entity.properties.remove(0).1);
    assert!(read.eq(keys().chain([7, 7]).map(|key| Obj::from(key * 2))));
    cluster.finish()
}
