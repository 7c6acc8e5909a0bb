//! The OBKV-Table protocol, over the wire.

mod batches;
mod connections;
mod limits;
mod mutations;
mod queries;
mod routing;
mod rows;
mod visibility;

use anyhow::Result;
use integration::kv::{self, Client};
use integration::{Session, TestCluster};
use obkv::wire::{Blob, Obj, Operation, OperationType, Query, ResultCode, Rows};

use crate::{FIRST, cluster_of};

/// A cluster, with a connection of each kind to its first node, after `statements`.
async fn stage(nodes: u32, statements: &[&str]) -> Result<(TestCluster, Session, Client)> {
    let cluster = cluster_of(nodes, &[]).await?;
    let mut sql = cluster.session(FIRST).await?;
    for statement in statements {
        sql.run(statement).await?;
    }
    let client = cluster.kv(FIRST).await?;
    Ok((cluster, sql, client))
}

/// On the row whose whole key is one BIGINT.
fn on(key: i64, kind: OperationType, cells: &[(&str, Obj)]) -> Operation {
    kv::operation(kind, [key.into()], cells)
}

fn everything(select: &[&str]) -> Query {
    let select = select.iter().map(|name| name.to_string()).collect();
    Query { select, ..kv::between([Obj::Min], [Obj::Max]) }
}

fn filter(operator: &str, column_and_value: &str) -> Blob {
    Blob(format!("TableCompareFilter({operator}, '{column_and_value}')").into())
}

/// Panics if the connection failed.
fn code<T>(result: Result<T>) -> ResultCode {
    let refusal = |error| kv::status(&error).unwrap_or_else(|| panic!("{error:#}")).code;
    result.map_or_else(refusal, |_| ResultCode::SUCCESS)
}

fn text<'a>(row: impl IntoIterator<Item = &'a Obj>) -> String {
    let cell = |obj: &Obj| match obj {
        Obj::Int(_, number) => number.to_string(),
        Obj::String { bytes, .. } => String::from_utf8_lossy(bytes).into_owned(),
        other => format!("{other:?}"),
    };
    row.into_iter().map(cell).collect::<Vec<_>>().join(",")
}

fn lines(pages: &[Rows]) -> Vec<String> {
    pages.iter().flat_map(|page| &page.rows).map(text).collect()
}

/// As [`lines`], by SQL.
async fn selected(sql: &mut Session, query: &str) -> Result<Vec<String>> {
    Ok(sql.query(query).await?.rows.iter().map(|row| row.join(",")).collect())
}
