//! Statements and results that are larger than a packet or a page.

use mysql_async::prelude::Queryable;

use crate::node::{Node, refusal};

const ROWS: i64 = 16_000;

#[tokio::test]
async fn an_insert_of_16_mb_reads_back_in_any_order() {
    let node = Node::start();
    let mut connection = node.connect().await;
    let create = "create table t (a int primary key, b int, c varchar(1024)) \
                  partition by key(a) partitions 3";
    connection.query_drop(create).await.unwrap();
    let padding = "x".repeat(1024);
    let rows: Vec<_> = (0..ROWS).map(|a| format!("({a},{},'{padding}')", a * 7 % ROWS)).collect();
    connection.query_drop(format!("insert into t values {}", rows.join(","))).await.unwrap();
    assert_eq!(connection.affected_rows(), ROWS as u64);

    let descending: Vec<_> = (0..ROWS).rev().map(|number| (number, padding.clone())).collect();
    for (sql, expected) in [
        ("select a, c from t order by a desc", &descending[..]),
        ("select a, c from t order by a desc limit 9000, 5", &descending[9000..9005]),
        ("select b, c from t order by b desc", &descending[..]),
        ("select b, c from t order by b desc limit 3 offset 2", &descending[2..5]),
    ] {
        let rows: Vec<(i64, String)> = connection.query(sql).await.unwrap();
        assert!(rows == expected, "{sql}");
    }
    let totals = connection.query_first("select count(distinct b), sum(a) from t").await.unwrap();
    assert_eq!(totals, Some((ROWS, ROWS * (ROWS - 1) / 2)));

    connection.query_drop("delete from t order by b limit 10000").await.unwrap();
    let left = connection.query_first("select min(b), count(c) from t").await.unwrap();
    assert_eq!(left, Some((10_000, ROWS - 10_000)));
}

#[tokio::test]
async fn a_hundred_thousand_ors_are_one_filter() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("create table t (a int primary key)").await.unwrap();
    connection.query_drop("insert into t values (-1), (99999)").await.unwrap();
    let terms: Vec<_> = (0..100_000).map(|a| format!("a = {a}")).collect();
    let found: Vec<i64> =
        connection.query(format!("select a from t where {}", terms.join(" or "))).await.unwrap();
    assert_eq!(found, [99_999]);
}

/// The deepest that is accepted must also get through the log, on a thread of the usual size.
#[tokio::test]
async fn nesting_works_up_to_its_limit() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("create table t (a int primary key, b int)").await.unwrap();
    connection.query_drop("insert into t values (1, -5)").await.unwrap();
    let update = |depth| format!("update t set b = {}b{}", "abs(".repeat(depth), ")".repeat(depth));
    connection.query_drop(update(127)).await.unwrap();
    assert_eq!(connection.affected_rows(), 1);
    assert_eq!(refusal(connection.query_drop(update(128)).await), 1436);
}

#[tokio::test]
async fn a_short_insert_that_its_defaults_make_huge_is_refused() {
    let node = Node::start();
    let mut connection = node.connect().await;
    let default = "x".repeat(1 << 20);
    let create = format!("create table t (a varbinary(1048576) default '{default}')");
    connection.query_drop(create).await.unwrap();
    let insert = format!("insert into t values {}()", "(), ".repeat(100_000));
    assert_eq!(refusal(connection.query_drop(insert).await), 1153);
}

#[tokio::test]
async fn a_long_value_that_is_mentioned_over_and_over_is_refused() {
    let node = Node::start();
    let mut connection = node.connect().await;
    let default = "x".repeat(1 << 20);
    let create =
        format!("create table t (k int primary key, a varbinary(1048576) default '{default}')");
    connection.query_drop(create).await.unwrap();
    connection.exec_drop("set @long = ?", (&default,)).await.unwrap();
    let upsert = "insert into t (k) values (1) on duplicate key update";
    for sql in [
        format!("{upsert} a = coalesce({}a)", "values(a), ".repeat(100_000)),
        format!("update t set {}k = 1 where k = 1", "a = default, ".repeat(4000)),
        format!("select coalesce({}a) from t", "default(a), ".repeat(600)),
        format!("select @long as v from t order by coalesce({}a)", "v, ".repeat(600)),
    ] {
        assert_eq!(refusal(connection.query_drop(sql).await), 1153);
    }
    let among =
        |rows| format!("select k from t where (?, 1) in ({}(a, k))", "(a, k), ".repeat(rows));
    connection.exec_drop(among(3), (&default,)).await.unwrap();
    assert_eq!(refusal(connection.exec_drop(among(600), (&default,)).await), 1153);
}

#[tokio::test]
async fn aggregates_that_would_keep_too_much_are_refused() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("create table t (a varbinary(1048576))").await.unwrap();
    connection.query_drop("insert into t values (repeat('x', 1048576))").await.unwrap();
    let select = |count| {
        let items: Vec<_> = (0..count).map(|n| format!("length(max(concat(a, {n})))")).collect();
        format!("select {} from t", items.join(", "))
    };
    connection.query_drop(select(10)).await.unwrap();
    assert_eq!(refusal(connection.query_drop(select(4000)).await), 1301);
}
