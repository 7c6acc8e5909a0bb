//! Limits that `docs/sql.md` states hold exactly, and their refusals state them.

use mysql_async::Error;
use mysql_async::prelude::Queryable;

use crate::node::Node;

/// A limit, the error past it, what that says, and a statement of a given size.
type Limit = (usize, u16, &'static str, fn(usize) -> String);

const LIMITS: &[Limit] = &[
    (16 << 20, 1153, "16 MiB", |bytes| format!("do 1 #{}", "x".repeat(bytes - "do 1 #".len()))),
    (128, 1436, "128", |depth| {
        format!("do {}1{}", "abs(".repeat(depth - 1), ")".repeat(depth - 1))
    }),
    (4096, 1117, "4096", |items| format!("do {}", vec!["1"; items].join(","))),
    (64, 1059, "too long", |chars| format!("create table {} (a int)", "é".repeat(chars))),
    (1024, 1117, "1024", |count| {
        let columns: Vec<_> = (0..count).map(|number| format!("c{number} int")).collect();
        format!("create table t ({})", columns.join(","))
    }),
    (16 << 10, 1071, "16384", |bytes| format!("create table t (a varbinary({bytes}) primary key)")),
    (12 << 10, 1071, "12288", |bytes| format!("create table t (a varbinary({bytes}), key (a))")),
    (3 << 19, 1118, "1572864", |bytes| {
        format!("create table t (a varbinary(1000000), b varbinary({}))", bytes - 1_000_000)
    }),
];

#[tokio::test]
async fn each_is_reached_and_not_passed() {
    let node = Node::start();
    // Otherwise the driver refuses a long statement itself.
    let options = node.options("root@test").max_allowed_packet(Some(32 << 20));
    let mut connection = mysql_async::Conn::new(options.db_name(Some("test"))).await.unwrap();
    for &(limit, code, words, statement) in LIMITS {
        let refused = connection.query_drop(statement(limit + 1)).await;
        assert!(
            matches!(&refused, Err(Error::Server(it)) if it.code == code && it.message.contains(words)),
            "past {limit}: {refused:?}"
        );
        let accepted = connection.query_drop(statement(limit)).await;
        assert!(accepted.is_ok(), "at {limit}: {accepted:?}");
        connection.query_drop("drop table if exists t").await.unwrap();
    }
}
