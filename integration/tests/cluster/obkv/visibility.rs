//! The 16 rows of the visibility table in OceanBase's TTL manual, on each path that has them.

use obkv::wire::{Aggregation, AggregationType, OperationType as T, ReadLevel, SessionStep};

use super::*;

const TABLE: &str = "CREATE TABLE t (k BIGINT PRIMARY KEY, n BIGINT DEFAULT 7, \
    s VARCHAR(20) DEFAULT 'new', at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, KEY by_n (n)) \
    TTL (at + INTERVAL 1 DAY) PARTITION BY KEY (k) PARTITIONS 3";
const LIVE: &str = "NOW()";
const EXPIRED: &str = "NOW() - INTERVAL 2 DAY";

/// An operation on the row `(n: 1, s: 'old')`: its code, the rows affected, and what is then seen.
const WRITES: [(T, &str, ResultCode, u64, &str); 14] = [
    (T::INSERT, LIVE, ResultCode::DUPLICATE_KEY, 0, "1,old"),
    (T::INSERT, EXPIRED, ResultCode::SUCCESS, 1, "5,new"),
    (T::DELETE, LIVE, ResultCode::SUCCESS, 1, ""),
    (T::DELETE, EXPIRED, ResultCode::SUCCESS, 0, ""),
    (T::UPDATE, LIVE, ResultCode::SUCCESS, 1, "5,old"),
    (T::UPDATE, EXPIRED, ResultCode::SUCCESS, 0, ""),
    (T::REPLACE, LIVE, ResultCode::SUCCESS, 2, "5,new"),
    (T::REPLACE, EXPIRED, ResultCode::SUCCESS, 1, "5,new"),
    (T::INSERT_OR_UPDATE, LIVE, ResultCode::SUCCESS, 1, "5,old"),
    (T::INSERT_OR_UPDATE, EXPIRED, ResultCode::SUCCESS, 1, "5,new"),
    (T::INCREMENT, LIVE, ResultCode::SUCCESS, 1, "6,old"),
    (T::INCREMENT, EXPIRED, ResultCode::SUCCESS, 1, "5,new"),
    (T::APPEND, LIVE, ResultCode::SUCCESS, 1, "1,older"),
    (T::APPEND, EXPIRED, ResultCode::SUCCESS, 1, "7,er"),
];

#[tokio::test]
async fn writes_take_an_expired_row_for_absent() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(3, &[TABLE]).await?;
    let cases = [false, true].into_iter().flat_map(|in_batch| WRITES.map(|case| (in_batch, case)));
    for (key, (in_batch, (kind, at, code, affected, seen))) in (0..).zip(cases) {
        sql.run(&format!("INSERT INTO t VALUES ({key}, 1, 'old', {at})")).await?;
        let cell = if kind == T::APPEND { ("s", "er".into()) } else { ("n", 5.into()) };
        let operation = on(key, kind, &[cell]);
        let result = match in_batch {
            true => client.batch("t", vec![operation], false).await?.remove(0),
            false => {
                client.call(obkv::wire::Call::EXECUTE, &client.execution("t", operation)).await?
            }
        };
        let row = client.execute("t", kv::get([key.into()], &["n", "s"])).await?.entity.properties;
        let outcome = (result.status.code, result.affected_rows, text(row.iter().map(|it| &it.1)));
        assert_eq!(
            outcome,
            (code, affected, seen.into()),
            "{kind:?} at {at}, in a batch: {in_batch}"
        );
    }
    sql.compare_replicas("t").await?;
    cluster.finish()
}

#[tokio::test]
async fn no_read_finds_an_expired_row() -> Result<()> {
    let rows = format!("INSERT INTO t VALUES (1, 10, 'live', {LIVE}), (2, 20, 'gone', {EXPIRED})");
    let (cluster, mut sql, mut client) = stage(3, &[TABLE, &rows]).await?;
    let (get, all) = (|key: i64| kv::get([key.into()], &["s"]), everything(&["s"]));
    for level in [ReadLevel::STRONG, ReadLevel::WEAK] {
        client.level = level;
        assert_eq!(client.execute("t", get(1)).await?.entity.properties.len(), 1);
        assert_eq!(client.execute("t", get(2)).await?.entity.properties, []);
        for batch in [vec![get(1), get(2)], vec![get(1), get(2), on(3, T::DELETE, &[])]] {
            let results = client.batch("t", batch, true).await?;
            assert_eq!([0, 1].map(|at| results[at].entity.properties.len()), [1, 0]);
        }
        for query in [all.clone(), Query { index: "by_n".into(), ..all.clone() }] {
            assert_eq!(lines(&client.stream("t", query.clone()).await?), ["live"]);
            assert_eq!(
                lines(&[client.step("t", &query, 0, SessionStep::START).await?.page]),
                ["live"]
            );
        }
        for limit in [-1, 5] {
            let aggregations =
                vec![Aggregation { function: AggregationType::SUM, column: "n".into() }];
            let sum = Query { aggregations, limit, ..all.clone() };
            assert_eq!(lines(&client.stream("t", sum).await?), ["10"]);
        }
    }
    let update = kv::mutation(all, kv::operation(T::UPDATE, [], &[("n", 0.into())]));
    assert_eq!(client.mutate("t", update).await?.affected_rows, 1);
    assert_eq!(selected(&mut sql, "SELECT s, n FROM t ORDER BY k").await?, ["live,0", "gone,20"]);
    cluster.finish()
}
