//! What stories in text cannot show: logins, prepared statements and metadata.

use mysql_async::consts::{ColumnFlags, ColumnType};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row, Value};

use crate::node::{MAX_CONNECTIONS, Node, PATIENCE, refusal};
use crate::raw::{Raw, error_code};

#[tokio::test]
async fn a_login_needs_its_tenant_its_database_and_no_password() {
    let node = Node::start();
    assert_eq!(refusal(Conn::new(node.options("root@nowhere")).await), 1045);
    assert_eq!(refusal(Conn::new(node.options("root@test").pass(Some("secret"))).await), 1045);
    assert_eq!(refusal(Conn::new(node.options("root@test").db_name(Some("none"))).await), 1049);
    let mut sys = Conn::new(node.options("root")).await.unwrap();
    sys.ping().await.unwrap();
    sys.query_drop("select * from oceanbase.cdb_ob_kv_ttl_tasks").await.unwrap();
}

#[tokio::test]
async fn connections_past_the_limit_are_refused_until_one_leaves() {
    let node = Node::start();
    let mut connections = Vec::new();
    for _ in 0..MAX_CONNECTIONS {
        connections.push(Raw::log_in(&node).await);
    }
    assert_eq!(error_code(&Raw::connect(&node).await.receive().await), Some(1040));

    connections.pop();
    let admitted =
        async { while error_code(&Raw::connect(&node).await.receive().await).is_some() {} };
    tokio::time::timeout(PATIENCE, admitted).await.unwrap();
}

#[tokio::test]
async fn every_type_survives_a_prepared_round_trip() {
    let node = Node::start();
    let mut connection = node.connect().await;
    let columns = "a tinyint primary key, b smallint unsigned, c mediumint, d bigint unsigned, \
                   e char(3), f varbinary(3), g datetime(6), h timestamp, i int";
    connection.query_drop(format!("create table t ({columns})")).await.unwrap();
    let values = vec![
        Value::Int(-128),
        Value::Int(65_535),
        Value::Int(-8_388_608),
        Value::UInt(u64::MAX),
        Value::from("é🙂"),
        Value::Bytes(b"\xff\0'".to_vec()),
        Value::Date(2024, 2, 29, 1, 2, 3, 4),
        Value::Date(2040, 1, 1, 0, 0, 0, 0),
        Value::NULL,
    ];
    let insert = "insert into t values (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    connection.exec_drop(insert, values.clone()).await.unwrap();
    let select = "select * from t where a = ? and g < ? limit ?";
    let row: Row = connection.exec_first(select, (-128, "2025-01-01", 1)).await.unwrap().unwrap();

    let columns = row.columns();
    assert_eq!(row.unwrap(), values);
    assert_eq!(columns[0].flags() & ColumnFlags::PRI_KEY_FLAG, ColumnFlags::PRI_KEY_FLAG);
    assert_eq!((columns[0].table_str(), columns[0].schema_str()), ("t".into(), "test".into()));
    assert_eq!((columns[4].character_set(), columns[4].column_length()), (45, 12));
    assert_eq!(columns[7].column_type(), ColumnType::MYSQL_TYPE_TIMESTAMP);
}

#[tokio::test]
async fn a_result_takes_its_type_from_each_execution() {
    let node = Node::start();
    let mut connection = node.connect().await;
    for value in [Value::Int(7), Value::from("text"), Value::Double(0.5), Value::NULL] {
        let echoed = connection.exec_first("select ?", (&value,)).await.unwrap();
        assert_eq!(echoed, Some((value,)));
    }
}

#[tokio::test]
async fn a_prepared_statement_follows_its_table_and_keeps_its_database() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("create table t (a int primary key, b int)").await.unwrap();
    let select = connection.prep("select b from t where a = ?").await.unwrap();

    connection.query_drop("drop table t").await.unwrap();
    assert_eq!(refusal(connection.exec_drop(&select, (1,)).await), 1146);
    connection.query_drop("create table t (b char(3), a int primary key)").await.unwrap();
    connection.query_drop("insert into t values ('new', 1)").await.unwrap();
    connection.query_drop("use oceanbase").await.unwrap();
    assert_eq!(connection.exec_first(&select, (1,)).await.unwrap(), Some("new".to_owned()));
}

#[tokio::test]
async fn a_client_may_ask_for_found_rows() {
    let node = Node::start();
    let options = node.options("root@test").db_name(Some("test")).client_found_rows(true);
    let mut connection = Conn::new(options).await.unwrap();
    connection.query_drop("create table t (a int primary key, b int)").await.unwrap();
    connection.query_drop("insert into t values (1, 1)").await.unwrap();
    for unchanged in ["update t set b = 1", "insert t values (1, 1) on duplicate key update b = 1"]
    {
        connection.query_drop(unchanged).await.unwrap();
        assert_eq!(connection.affected_rows(), 1);
    }
}

#[tokio::test]
async fn a_reset_forgets_variables_and_statements() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("set time_zone = '+08:00', autocommit = 0").await.unwrap();
    let statement = connection.prep("select 1").await.unwrap();
    assert!(connection.reset().await.unwrap());
    let variables = connection.query_first("select @@time_zone, @@autocommit").await.unwrap();
    assert_eq!(variables, Some(("+00:00".to_owned(), 1)));
    assert_eq!(refusal(connection.exec_drop(&statement, ()).await), 1243);
}

#[tokio::test]
async fn long_data_is_joined_until_it_is_reset() {
    let node = Node::start();
    let mut raw = Raw::log_in(&node).await;
    raw.send(0, b"\x16select ?").await;
    let id = raw.answer(5).await[0][1..5].to_vec();
    let long_data = |data: &[u8]| [b"\x18", &id[..], b"\0\0", data].concat();
    raw.send(0, &long_data(b"lost")).await;
    raw.send(0, &[b"\x1a", &id[..]].concat()).await;
    assert_eq!(error_code(&raw.receive().await), None);

    raw.send(0, &long_data(b"ab")).await;
    raw.send(0, &long_data(b"cd")).await;
    raw.send(0, &[b"\x17", &id[..], b"\0\x01\0\0\0\0\x01\xfc\0"].concat()).await;
    assert_eq!(raw.answer(5).await[3], b"\0\0\x04abcd");
}

#[tokio::test]
async fn a_bad_command_is_refused_and_the_connection_goes_on() {
    let node = Node::start();
    let mut raw = Raw::log_in(&node).await;
    let oversized = vec![3; 17 << 20];
    let commands: [(&[u8], _); 6] = [
        (b"", Some(1835)),
        (b"\x7f", Some(1047)),
        (b"\x17\x09\0\0\0\0\x01\0\0\0", Some(1243)),
        (&oversized, Some(1153)),
        (b"\x02nowhere", Some(1049)),
        (b"\x02test", None),
    ];
    for (command, code) in commands {
        raw.send(0, command).await;
        assert_eq!(error_code(&raw.receive().await), code);
    }
}

#[tokio::test]
async fn a_prepared_statement_keeps_its_hint_and_otherwise_follows_the_session() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("create table t (k int primary key)").await.unwrap();
    let hinted = "select /*+ READ_CONSISTENCY(EVENTUAL) */ k from t where k = ?";
    let hinted = connection.prep(hinted).await.unwrap();
    let plain = connection.prep("select k from t where k = ?").await.unwrap();
    connection.query_drop("set ob_read_consistency = 'session'").await.unwrap();
    for (statement, level) in [(hinted, "EVENTUAL"), (plain, "SESSION")] {
        connection.exec_drop(statement, (1,)).await.unwrap();
        let status = connection.query_first("show status like 'Last_read_level'").await.unwrap();
        assert_eq!(status, Some(("Last_read_level".to_owned(), level.to_owned())));
    }
}

#[tokio::test]
async fn a_token_moves_between_connections_but_not_between_clusters() {
    let (node, stranger) = (Node::start(), Node::start());
    let mut writer = node.connect().await;
    writer.query_drop("create table t (k int primary key)").await.unwrap();
    writer.query_drop("insert into t values (1)").await.unwrap();
    let token: String = writer.query_first("select @@session_token").await.unwrap().unwrap();

    let adopt = "set session_token = ?, ob_read_consistency = 'session'";
    let mut reader = node.connect().await;
    reader.exec_drop(adopt, (&token,)).await.unwrap();
    assert_eq!(reader.query_first("select k from t").await.unwrap(), Some(1));
    assert_eq!(refusal(stranger.connect().await.exec_drop(adopt, (&token,)).await), 1231);
}
