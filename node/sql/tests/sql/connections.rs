//! A connection's life: its options, its character set, its share of memory and its end.

use mysql_async::prelude::Queryable;
use mysql_async::{ChangeUserOpts, Conn};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::node::{Node, PATIENCE, refusal};
use crate::raw::{Raw, error_code};

/// Waits until a connection is listed for which `condition` holds, and returns its id.
async fn listed(watcher: &mut Conn, condition: &str) -> u32 {
    let sql = format!("select id from information_schema.processlist where {condition}");
    let found = async {
        loop {
            if let Some(id) = watcher.query_first(&sql).await.unwrap() {
                return id;
            }
        }
    };
    tokio::time::timeout(PATIENCE, found).await.unwrap()
}

async fn is_closed(raw: &mut Raw) -> bool {
    tokio::time::timeout(PATIENCE, raw.0.read_u8()).await.unwrap().is_err()
}

#[tokio::test]
async fn a_tenant_lists_and_kills_only_its_own_connections() {
    let node = Node::start();
    let (mut idle, mut killer) = (Raw::log_in(&node).await, node.connect().await);
    let id = listed(&mut killer, "command = 'Sleep' and db is null").await;

    let mut stranger = Conn::new(node.options("root@sys")).await.unwrap();
    let seen: Vec<u32> =
        stranger.query("select id from information_schema.processlist").await.unwrap();
    assert_eq!(seen, [stranger.id()]);
    assert_eq!(refusal(stranger.query_drop(format!("kill {id}")).await), 1094);

    // There is no statement to stop, and the next one is not it.
    killer.query_drop(format!("kill query {id}")).await.unwrap();
    idle.send(0, b"\x03do 1").await;
    assert_eq!(error_code(&idle.receive().await), None);

    killer.exec_drop("kill ?", (id,)).await.unwrap();
    assert!(is_closed(&mut idle).await);
}

#[tokio::test]
async fn an_idle_connection_is_closed_after_its_wait_timeout() {
    let node = Node::start();
    let mut raw = Raw::log_in(&node).await;
    raw.send(0, b"\x03set wait_timeout = 1").await;
    assert_eq!(error_code(&raw.receive().await), None);
    assert!(is_closed(&mut raw).await);
}

#[tokio::test]
async fn several_statements_need_the_option_and_none_runs_without_it() {
    let node = Node::start();
    let mut raw = Raw::log_in(&node).await;
    let query = b"\x03create database d; use d";
    raw.send(0, query).await;
    assert_eq!(error_code(&raw.receive().await), Some(1064));

    raw.send(0, b"\x1b\0\0").await;
    assert_eq!(raw.receive().await[0], 0xfe);
    raw.send(0, query).await;
    assert_eq!(raw.answer(2).await, [b"\0\x01\0\x0a\0\0\0", b"\0\0\0\x02\0\0\0"]);
}

#[tokio::test]
async fn a_change_of_user_starts_afresh_or_changes_nothing() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("set @a = 1").await.unwrap();
    let sys = ChangeUserOpts::new().with_user(Some("root@sys".into())).with_db_name(None);
    connection.change_user(sys).await.unwrap();
    let fresh = connection.query_first("select @a is null, database() is null").await.unwrap();
    assert_eq!(fresh, Some((true, true)));
    connection.query_drop("select * from oceanbase.cdb_ob_kv_ttl_tasks").await.unwrap();

    let mut raw = Raw::log_in(&node).await;
    raw.send(0, b"\x11root@sys\0\x02pw\0").await;
    assert_eq!(error_code(&raw.receive().await), Some(1045));
    raw.send(0, b"\x02test").await;
    assert_eq!(error_code(&raw.receive().await), None);
}

#[tokio::test]
async fn fields_and_statistics_are_answered() {
    let node = Node::start();
    node.connect().await.query_drop("create table t (a int default 7, b int)").await.unwrap();
    let mut raw = Raw::log_in(&node).await;
    raw.send(0, b"\x02test").await;
    raw.receive().await;
    raw.send(0, b"\x04t\0").await;
    let fields = raw.answer(3).await;
    assert!(
        fields[0].starts_with(b"\x03def\x04test\x01t\x01t\x01a") && fields[0].ends_with(b"\x017")
    );
    assert_eq!((fields[1].last(), fields[2][0]), (Some(&0xfb), 0xfe));
    raw.send(0, b"\x09").await;
    assert!(raw.receive().await.starts_with(b"Uptime: "));
}

#[tokio::test]
async fn a_latin1_client_reads_and_writes_the_same_text_as_others() {
    let node = Node::start();
    let mut wide = node.connect().await;
    let setup = "create table t (é varchar(9)); insert into t values ('€世'); \
                 create table b (b varbinary(9))";
    wide.query_drop(setup).await.unwrap();
    let mut narrow = node.connect().await;
    narrow.query_drop("set names latin1").await.unwrap();
    narrow.query_drop(&b"insert into t (\xe9) values ('\xfc')"[..]).await.unwrap();
    narrow.exec_drop("insert into t values (?)", (b"\xdf",)).await.unwrap();
    assert_eq!(wide.query::<String, _>("select * from t").await.unwrap(), ["€世", "ü", "ß"]);

    let mut result = narrow.query_iter("select * from t").await.unwrap();
    let column = &result.columns_ref()[0];
    assert_eq!((column.name_ref(), column.character_set()), (&b"\xe9"[..], 8));
    assert_eq!(result.collect::<Vec<u8>>().await.unwrap(), [&b"\x80?"[..], b"\xfc", b"\xdf"]);

    assert_eq!(refusal(narrow.query_drop(&b"insert into b values ('\xfc')"[..]).await), 1235);
    narrow.query_drop(&b"insert into b values (_binary'\xfc')"[..]).await.unwrap();
    assert_eq!(narrow.query::<Vec<u8>, _>("select * from b").await.unwrap(), [b"\xfc"]);
}

#[tokio::test]
async fn a_third_statement_of_16_mib_waits_until_one_of_two_ends() {
    let node = Node::start();
    let mut watcher = node.connect().await;
    let mut senders = Vec::new();
    for _ in 0..3 {
        let mut raw = Raw::log_in(&node).await;
        raw.0.write_all(b"\xfe\xff\xff\0").await.unwrap();
        senders.push(raw);
    }
    let waiting = listed(&mut watcher, "state = 'waiting for memory'").await;
    let sql = "select id from information_schema.processlist where id != connection_id()";
    let ids: Vec<u32> = watcher.query(sql).await.unwrap();
    let mut waiter = senders.remove(ids.iter().position(|&id| id == waiting).unwrap());

    senders.pop();
    let mut query = b"\x03do 1".to_vec();
    query.resize(0xff_fffe, b' ');
    tokio::time::timeout(PATIENCE, waiter.0.write_all(&query)).await.unwrap().unwrap();
    assert_eq!(error_code(&waiter.receive().await), None);
}

#[tokio::test]
async fn a_node_keeps_only_so_many_large_prepared_statements() {
    let node = Node::start();
    let (mut first, mut second) = (node.connect().await, node.connect().await);
    let text = "set @text = concat('do 1 -- ', repeat('x', 12000000))";
    first.query_drop(format!("{text}; prepare a from @text; prepare b from @text")).await.unwrap();
    second.query_drop(text).await.unwrap();
    assert_eq!(refusal(second.query_drop("prepare c from @text").await), 1461);
    first.query_drop("deallocate prepare a").await.unwrap();
    second.query_drop("prepare c from @text").await.unwrap();
}
