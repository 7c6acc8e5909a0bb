//! Each kind of statement and request, as each kind of account, on each door.

mod documents;
mod requests;
mod statements;
mod tenants;

use anyhow::Result;
use ebb::launcher::Port;
use integration::{Session, TestCluster, kv};

use crate::{FIRST, cluster_of};

/// Each account of the tenant `test` but `root`, with its one grant.
const ACCOUNTS: &[(&str, &str)] = &[
    ("nobody", "USAGE ON *.*"),
    ("reader", "READ ON test.*"),
    ("inserter", "INSERT ON test.t"),
    ("writer", "WRITE ON test.t"),
    ("editor", "READ, WRITE ON test.t"),
    ("definer", "DDL ON test.*"),
    ("owner", "ALL ON test.*"),
    ("steward", "ADMIN ON test.t"),
    ("watcher", "PROCESS ON *.*"),
    ("admin", "ADMIN ON *.*"),
    ("neighbour", "ALL, GRANT OPTION ON other.*"),
];

fn users() -> impl Iterator<Item = &'static str> {
    ACCOUNTS.iter().map(|(user, _)| *user).chain(["root"])
}

/// `allowed` lists users. `root` is always allowed, and `*` is everyone.
fn is_allowed(allowed: &str, user: &str) -> bool {
    user == "root" || allowed.split(' ').any(|it| it == user || it == "*")
}

fn password(user: &str) -> String {
    if user == "root" { String::new() } else { format!("{user}'s pässword") }
}

/// A cluster with the accounts and a table `t`, and `root`'s connection to it.
async fn stage(nodes: u32) -> Result<(TestCluster, Session)> {
    let cluster = cluster_of(nodes, &[("log_level", "debug")]).await?;
    let mut root = cluster.session(FIRST).await?;
    root.run("CREATE DATABASE other").await?;
    root.run("CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT, at TIMESTAMP NULL) TTL (at + INTERVAL 1 DAY)")
        .await?;
    for (user, grant) in ACCOUNTS {
        root.run(&format!("CREATE USER {user} IDENTIFIED BY \"{}\"", password(user))).await?;
        root.run(&format!("GRANT {grant} TO {user}")).await?;
    }
    Ok((cluster, root))
}

/// To the last node, in no database.
pub async fn sql_as(cluster: &TestCluster, user: &str, password: &str) -> Result<Session> {
    let node = cluster.layout.nodes().last().unwrap_or(FIRST);
    Session::log_in(cluster.layout.address(node, Port::Sql), user, password).await
}

/// To the last node, in the database `test`.
async fn kv_as(cluster: &TestCluster, user: &str, password: &str) -> Result<kv::Client> {
    let node = cluster.layout.nodes().last().unwrap_or(FIRST);
    kv::Client::open_as(cluster.layout.address(node, Port::Obkv), user, password).await
}
