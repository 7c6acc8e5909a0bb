//! Replays `oceanbase.answers`, which OceanBase's own engine gave. Never record over it.
//!
//! A line that starts with `> ` is a statement. The lines under it are its answer: `ok N`,
//! `error N`, or `rows N` and a JSON array for each row.

use mysql_async::consts::ColumnType::{MYSQL_TYPE_BLOB, MYSQL_TYPE_STRING, MYSQL_TYPE_VAR_STRING};
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, Error, Row, Value};

use crate::node::Node;

#[tokio::test]
async fn every_answer_is_oceanbases() {
    let node = Node::start();
    let mut connection = node.connect().await;
    let cases: Vec<_> = include_str!("oceanbase.answers").split("\n> ").skip(1).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let mut lines = case.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let sql = lines.next().unwrap();
        assert_eq!(answer(&mut connection, sql).await, Vec::from_iter(lines), "{sql}");
    }
}

async fn answer(connection: &mut Conn, sql: &str) -> Vec<String> {
    let result = match connection.query_iter(sql).await {
        Err(Error::Server(error)) => return vec![format!("error {}", error.code)],
        other => other.unwrap(),
    };
    let (has_columns, affected) = (!result.columns_ref().is_empty(), result.affected_rows());
    let rows: Vec<Row> = result.collect_and_drop().await.unwrap();
    let head = if has_columns { format!("rows {}", rows.len()) } else { format!("ok {affected}") };
    let line = |row: &Row| {
        let cells = row.columns_ref().iter().enumerate().map(|(at, column)| cell(&row[at], column));
        format!("[{}]", Vec::from_iter(cells).join(", "))
    };
    std::iter::once(head).chain(rows.iter().map(line)).collect()
}

fn cell(value: &Value, column: &Column) -> String {
    const BINARY: u16 = 63;
    let strings = [MYSQL_TYPE_BLOB, MYSQL_TYPE_STRING, MYSQL_TYPE_VAR_STRING];
    let is_binary = column.character_set() == BINARY && strings.contains(&column.column_type());
    let text = match value {
        Value::Bytes(bytes) if is_binary => {
            Some(bytes.iter().fold("0x".to_owned(), |hex, byte| format!("{hex}{byte:02x}")))
        }
        Value::Bytes(text) => Some(String::from_utf8(text.clone()).unwrap()),
        _ => None,
    };
    serde_json::to_string(&text).unwrap()
}
