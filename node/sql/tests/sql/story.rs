//! Runs the scripts in `stories/`. `UPDATE_GOLDENFILES=1` records their answers.
//!
//! `> SQL` runs a statement, and `name: > SQL` runs it on another connection, as root of the
//! tenant `name`, or as `"user@tenant"`. `> until SQL` repeats a query until it has a row.

use std::collections::HashMap;
use std::error::Error;
use std::time::{Duration, Instant};

use goldenscript::Command;
use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row, Value};
use tokio::runtime::Runtime;

use crate::node::{Node, PATIENCE};

/// Makes a test of each of these stories.
macro_rules! stories {
    ($($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            crate::story::run(stringify!($name));
        }
    )*};
}

stories!(accounts, comparisons, consistency, information, refusals, sessions, variables);

struct Story {
    connections: HashMap<Option<String>, Conn>,
    runtime: Runtime,
    node: Node,
}

pub fn run(name: &str) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut story = Story { connections: HashMap::new(), runtime, node: Node::start() };
    goldenscript::run(&mut story, format!("tests/sql/stories/{name}")).unwrap();
}

impl goldenscript::Runner for Story {
    fn run(&mut self, command: &Command) -> Result<String, Box<dyn Error>> {
        self.runtime.block_on(async {
            let connection = match (self.connections.remove(&command.prefix), &command.prefix) {
                (Some(connection), _) => connection,
                (None, None) => self.node.connect().await,
                (None, Some(login)) if login.contains('@') => {
                    Conn::new(self.node.options(login)).await?
                }
                (None, Some(tenant)) => {
                    Conn::new(self.node.options(&format!("root@{tenant}"))).await?
                }
            };
            let connection = self.connections.entry(command.prefix.clone()).or_insert(connection);
            let mut sql = command.name.as_str();
            if let Some(query) = sql.strip_prefix("until ") {
                sql = query;
                let deadline = Instant::now() + PATIENCE;
                while connection.query_first::<Row, _>(sql).await?.is_none() {
                    assert!(Instant::now() < deadline, "no row ever came of {sql}");
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            }
            Ok(answer(connection, sql).await?)
        })
    }
}

/// The answer to each statement of `sql`, up to the first that fails.
async fn answer(connection: &mut Conn, sql: &str) -> mysql_async::Result<String> {
    let mut lines = Vec::new();
    let read = async {
        let mut result = connection.query_iter(sql).await?;
        while let Some(columns) = result.columns() {
            let labels = columns.iter().map(|it| it.name_str().into_owned());
            let labels: Vec<_> = labels.collect();
            let (affected, warnings) = (result.affected_rows(), result.warnings());
            let rows: Vec<Row> = result.collect().await?;
            lines.push(match warnings {
                _ if !labels.is_empty() => format!("[{}]", labels.join(" | ")),
                0 => format!("ok {affected}"),
                _ => format!("ok {affected}, warnings {warnings}"),
            });
            lines.extend(rows.iter().map(line));
        }
        result.drop_result().await
    };
    match read.await {
        Err(mysql_async::Error::Server(error)) => {
            lines.push(format!("error {} ({}): {}", error.code, error.state, error.message));
        }
        other => other?,
    }
    Ok(lines.join("\n"))
}

fn line(row: &Row) -> String {
    const BINARY: u16 = 63;
    let cells = row.columns_ref().iter().enumerate().map(|(index, column)| match &row[index] {
        Value::Bytes(bytes)
            if (column.column_type(), column.character_set())
                == (ColumnType::MYSQL_TYPE_VAR_STRING, BINARY) =>
        {
            bytes.iter().fold("0x".to_owned(), |hex, byte| format!("{hex}{byte:02x}"))
        }
        Value::Bytes(text) if text.is_empty() => "''".to_owned(),
        Value::Bytes(text) => String::from_utf8(text.clone()).unwrap(),
        _ => "NULL".to_owned(),
    });
    cells.collect::<Vec<_>>().join(" | ")
}
