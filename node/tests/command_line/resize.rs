//! `ebb cluster add` and `remove`

use std::net::TcpListener;

use anyhow::{Result, ensure};
use ebb::launcher::State::{Down, Up};
use nix::sys::signal::Signal;

use crate::sandbox::{Sandbox, eventually};

const WRITE: [&str; 2] = [
    "CREATE TABLE t (a INT PRIMARY KEY) PARTITION BY HASH (a) PARTITIONS 2",
    "INSERT INTO t VALUES (7), (8)",
];
const READ: [&str; 1] = ["SELECT a FROM t ORDER BY a"];

fn with_rows(options: &str) -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb(&format!("{} --detach {options}", sandbox.up()))?;
    sandbox.sql(0, &WRITE)?;
    Ok(sandbox)
}

/// Each node's id and replicas.
fn replicas(sandbox: &Sandbox) -> Result<Vec<(u32, usize)>> {
    Ok(sandbox.status()?.nodes.iter().map(|node| (node.id.0, node.replicas)).collect())
}

#[test]
fn a_cluster_whose_founder_has_gone_restarts_on_other_ports() -> Result<()> {
    let sandbox = with_rows("--nodes 1")?;
    sandbox.refuses("cluster remove 1", "last node")?;
    let printed = sandbox.ebb("cluster add --zone east")?;
    assert!(printed.ends_with(&format!("Node 2 is serving on {}.\n", sandbox.address(10))));
    assert!(sandbox.ebb("cluster status")?.contains("| east |"));
    assert_eq!(replicas(&sandbox)?, [(1, 3), (2, 3)]);

    assert!(sandbox.ebb("cluster remove 1")?.ends_with("and its folder is deleted.\n"));
    assert!(!sandbox.path(".ebb/node-1").exists() && !sandbox.is_listening(0));
    assert_eq!(sandbox.ebb("cluster remove 1")?, "Node 1 was already removed.\n");
    sandbox.refuses("cluster start 1", "there is no node 1: it was removed")?;
    sandbox.refuses("cluster remove 9", "there is no node 9: the cluster has 2")?;
    sandbox.ebb("cluster add")?;

    sandbox.ebb("cluster down")?;
    sandbox.refuses("cluster add", "`ebb cluster up` starts the rest")?;
    let up = format!("cluster up --detach --base-port {}", sandbox.address(50).port());
    assert!(sandbox.ebb(&up)?.contains(&format!("{} -uroot", sandbox.address(60).port())));
    assert_eq!(sandbox.sql(70, &READ)?, ["7", "8"]);
    assert_eq!(replicas(&sandbox)?, [(2, 3), (3, 3)]);
    Ok(())
}

#[test]
fn a_removal_that_would_cost_the_majority_is_refused_and_a_dead_node_can_go() -> Result<()> {
    let sandbox = with_rows("--nodes 3")?;
    sandbox.ebb("cluster kill 3")?;
    eventually(|| sandbox.sql(0, &READ))?;
    sandbox.refuses("cluster remove 2", "while node 3 is down")?;
    sandbox.ebb("cluster remove 3")?;
    assert_eq!(replicas(&sandbox)?, [(1, 3), (2, 3)]);
    Ok(())
}

#[test]
fn an_add_that_fails_leaves_the_cluster_as_it_was() -> Result<()> {
    let sandbox = with_rows("--nodes 1")?;
    let busy = TcpListener::bind(sandbox.address(10))?;
    sandbox.refuses("cluster add", "node 2 needs port")?;
    drop(busy);
    sandbox.refuses("cluster add --zone a\tb", "bad value for '--zone'")?;
    assert_eq!(replicas(&sandbox)?, [(1, 3)]);
    assert!(sandbox.ebb("cluster add")?.contains("Node 2 is serving"));
    Ok(())
}

#[test]
fn an_interrupted_add_or_remove_is_finished_by_the_same_command() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb(&format!("EBB_SNAPSHOT_RATE=64K {} --detach --nodes 1", sandbox.up()))?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = || String::from_iter((0..8000).map(|_| rng.alphanumeric()));
    let rows = Vec::from_iter((0..500).map(|id| format!("({id}, '{}')", text()))).join(",");
    let create = "CREATE TABLE t (a INT PRIMARY KEY, b VARCHAR(8000))";
    sandbox.sql(0, &[create, &format!("INSERT INTO t VALUES {rows}")])?;

    // At that rate, the move would take a minute.
    let mut add = sandbox.spawn("cluster add")?;
    add.read_until("Moving tablets: ")?;
    sandbox.refuses("cluster remove 1", "another `ebb cluster add` or `remove` is at work")?;
    assert_eq!(add.end_by(Signal::SIGINT)?.code(), Some(1));
    add.read_until("run the same command again")?;
    eventually(|| {
        ensure!(sandbox.status()?.moves.iter().any(|it| it.table.ends_with('t')), "nothing moves");
        Ok(())
    })?;
    assert!(sandbox.ebb("cluster status")?.contains("| tablet | table"));
    sandbox.refuses("cluster add --zone west", "node 2 is still being added")?;
    sandbox.ebb("cluster down")?;
    sandbox.ebb("cluster up --detach")?;
    assert!(sandbox.ebb("cluster add")?.starts_with("Going on with node 2"));
    assert_eq!(replicas(&sandbox)?, [(1, 2), (2, 2)]);

    let mut remove = sandbox.spawn("cluster remove 1")?;
    remove.read_until(".")?;
    remove.end_by(Signal::SIGKILL)?;
    sandbox.ebb("cluster remove 1")?;
    assert_eq!(replicas(&sandbox)?, [(2, 2)]);
    assert_eq!(sandbox.sql(10, &["SELECT COUNT(*) FROM t"])?, ["500"]);
    Ok(())
}

#[test]
fn up_leaves_out_a_node_that_a_statement_removed_while_it_was_down() -> Result<()> {
    let sandbox = with_rows("--nodes 3")?;
    sandbox.ebb("cluster stop 3")?;
    eventually(|| sandbox.sql_in("sys", 0, &["ALTER SYSTEM DELETE SERVER 3"]))?;
    eventually(|| {
        let servers = sandbox.sql_in("sys", 0, &["SELECT ID FROM oceanbase.DBA_OB_SERVERS"])?;
        ensure!(servers == ["1", "2"], "{servers:?}");
        Ok(())
    })?;
    sandbox.ebb("cluster down")?;
    sandbox.ebb("cluster up --detach")?;
    assert_eq!(sandbox.states()?, [Up, Up]);
    Ok(())
}

#[test]
fn an_added_node_is_open_to_faults_and_stops_with_a_foreground_up() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut up = sandbox.spawn(&format!("{} --faults", sandbox.up()))?;
    up.read_until("Press Ctrl-C")?;
    sandbox.sql(0, &WRITE)?;
    sandbox.ebb("cluster remove 1")?;
    sandbox.ebb("cluster add")?;

    sandbox.ebb("cluster isolate 4")?;
    eventually(|| sandbox.sql(10, &["REPLACE INTO t VALUES (9), (10)"]))?;
    assert!(sandbox.sql(30, &["SET ob_query_timeout = 500000", READ[0]]).is_err());
    sandbox.ebb("cluster heal")?;
    assert_eq!(eventually(|| sandbox.sql(30, &READ))?, ["7", "8", "9", "10"]);

    assert!(up.end_by(Signal::SIGINT)?.success());
    assert_eq!(sandbox.states()?, [Down; 3]);
    Ok(())
}
