//! Writes of more rows than one batch holds, what the OK packet says, and writes that race.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error};

use crate::node::{Node, refusal};

const ROWS: u64 = 1 << 14;

async fn affected(connection: &mut Conn, sql: &str) -> u64 {
    connection.query_drop(sql).await.expect(sql);
    connection.affected_rows()
}

async fn totals(connection: &mut Conn, table: &str) -> (u64, u64) {
    let sql = format!("select count(*), ifnull(sum(n), 0) from {table}");
    connection.query_first(sql).await.unwrap().unwrap()
}

/// A table `t` of [`ROWS`] rows, all in the first of two partitions.
async fn filled(node: &Node) -> Conn {
    let mut connection = node.connect().await;
    let create =
        "create table t (a int primary key, n tinyint, key (n)) partition by hash (a) partitions 2";
    affected(&mut connection, create).await;
    let rows: Vec<_> = (0..ROWS).map(|half| format!("({}, 0)", 2 * half)).collect();
    affected(&mut connection, &format!("insert into t values {}", rows.join(","))).await;
    connection
}

#[tokio::test]
async fn a_write_in_batches_meets_each_row_once() {
    let node = Node::start();
    let connection = &mut filled(&node).await;
    assert_eq!(affected(connection, "update t set n = n + 1 where n >= 0").await, ROWS);
    assert_eq!(
        affected(connection, "update t set a = a + 2, n = n + 1 order by a desc").await,
        ROWS
    );
    // The new rows land in a tablet that is read later.
    assert_eq!(affected(connection, "insert into t select a + 1, 0 from t").await, ROWS);
    assert_eq!(totals(connection, "t").await, (2 * ROWS, 2 * ROWS));
    assert_eq!(affected(connection, "delete from t where n = 0").await, ROWS);
    assert_eq!(totals(connection, "t").await, (ROWS, 2 * ROWS));
}

#[tokio::test]
async fn a_write_in_batches_that_fails_says_whether_it_changed_anything() {
    let node = Node::start();
    let connection = &mut filled(&node).await;
    let last_is_bad = format!("if(a = {}, 999, 1)", 2 * (ROWS - 1));
    let update = format!("update t set n = {last_is_bad}");
    assert_eq!(refusal(connection.query_drop(update).await), 1264);
    assert_eq!(totals(connection, "t").await, (ROWS, 0));

    affected(connection, "create table copy (n tinyint)").await;
    affected(connection, "begin").await;
    let insert = format!("insert into copy select {last_is_bad} from t");
    let Err(Error::Server(error)) = connection.query_drop(insert).await else { panic!() };
    assert!(
        error.message.contains("row 16384. The statement failed part way: 10000 rows"),
        "{error}"
    );
    assert_eq!(totals(connection, "copy").await, (10_000, 10_000));
    assert_eq!(refusal(connection.query_drop("rollback").await), 1196);
}

#[tokio::test]
async fn the_ok_packet_has_mysqls_counts_and_ids() {
    let node = Node::start();
    let mut counting_changes = node.connect().await;
    let options = node.options("root@test").db_name(Some("test")).client_found_rows(true);
    let mut counting_matches = Conn::new(options).await.unwrap();
    let upsert = "insert into t (k) values (1) on duplicate key update n =";
    for (connection, unchanged) in [(&mut counting_changes, 0), (&mut counting_matches, 1)] {
        affected(connection, "drop table if exists t").await;
        affected(
            connection,
            "create table t (id int auto_increment primary key, k int unique, n int)",
        )
        .await;
        for (sql, rows, id, info) in [
            ("insert into t (k) values (1), (2)", 2, 1, "Records: 2  Duplicates: 0  Warnings: 0"),
            ("insert into t (id, k) values (7, 3)", 1, 7, ""),
            (
                "insert ignore into t (k) values (1), (4)",
                1,
                9,
                "Records: 2  Duplicates: 1  Warnings: 1",
            ),
            ("insert ignore into t (k) values (1)", 0, 0, ""),
            (&format!("{upsert} 5"), 2, 1, ""),
            (&format!("{upsert} 5"), unchanged, 0, ""),
            (
                "replace into t (id, k) values (1, 2), (8, 8)",
                4,
                8,
                "Records: 2  Duplicates: 2  Warnings: 0",
            ),
            (
                "update t set k = 8 where id = 8",
                unchanged,
                0,
                "Rows matched: 1  Changed: 0  Warnings: 0",
            ),
        ] {
            assert_eq!(affected(connection, sql).await, rows, "{sql}");
            assert_eq!(
                (connection.last_insert_id().unwrap_or(0), &*connection.info()),
                (id, info),
                "{sql}"
            );
        }
    }
}

#[tokio::test]
async fn rows_that_grow_are_updated_in_smaller_batches() {
    let node = Node::start();
    let connection = &mut node.connect().await;
    affected(connection, "create table t (a int primary key, u int unique, b mediumblob)").await;
    let rows: Vec<_> = (1..=40).map(|a| format!("({a}, {a}, '')")).collect();
    affected(connection, &format!("insert into t values {}", rows.join(","))).await;
    // The last row's duplicate shows where a batch has ended.
    let update = "update t set b = repeat('0123456789abcdef', 32768), u = if(a = 40, 1, u)";
    let Err(Error::Server(error)) = connection.query_drop(update).await else { panic!() };
    assert!(error.message.contains("failed part way: 32 rows"), "{error}");
}

#[tokio::test]
async fn workers_that_take_from_one_queue_each_get_their_fill_of_jobs_once() {
    const WORKERS: u64 = 4;
    const ROUNDS: u64 = 10;
    let node = Node::start();
    let mut connection = node.connect().await;
    let create = "create table jobs (id int primary key, ticket int, takes int) \
                  partition by hash (id) partitions 3";
    affected(&mut connection, create).await;
    let job_count = ROUNDS * (1..=WORKERS).sum::<u64>();
    let jobs: Vec<_> = (0..job_count).map(|id| format!("({id}, null, 0)")).collect();
    affected(&mut connection, &format!("insert into jobs values {}", jobs.join(","))).await;
    let mut workers = tokio::task::JoinSet::new();
    for appetite in 1..=WORKERS {
        let mut connection = node.connect().await;
        workers.spawn(async move {
            for ticket in appetite * ROUNDS..(appetite + 1) * ROUNDS {
                // A job that it has taken still matches.
                let take = format!(
                    "update jobs set ticket = {ticket}, takes = takes + 1 \
                     where ticket is null or ticket = {ticket} order by id limit {appetite}"
                );
                assert_eq!(affected(&mut connection, &take).await, appetite);
            }
        });
    }
    workers.join_all().await;
    let taken_once = connection.query_first("select count(*) from jobs where takes = 1").await;
    assert_eq!(taken_once.unwrap(), Some(job_count));
}
