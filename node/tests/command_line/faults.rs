//! `ebb cluster up --faults`, and the faults by hand.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ebb::launcher::State::{Down, Unresponsive, Up};
use nix::sys::signal::Signal;

use crate::sandbox::{Sandbox, eventually};

const WRITE: [&str; 2] = ["CREATE TABLE t (a INT PRIMARY KEY)", "INSERT INTO t VALUES (7)"];
const READ: [&str; 1] = ["SELECT a FROM t ORDER BY a"];
/// The proxy's port for orders, and its first for a link.
const PROXY_PORTS: [u16; 2] = [4, 5];

fn detached(options: &str) -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb(&format!("{} --detach{options}", sandbox.up()))?;
    Ok(sandbox)
}

fn nothing_is_left(sandbox: &Sandbox) -> Result<()> {
    ensure!(sandbox.states()? == [Down; 3], "a node is left");
    ensure!(!PROXY_PORTS.iter().any(|&port| sandbox.is_listening(port)), "the proxy is left");
    Ok(())
}

#[test]
fn an_isolated_node_fails_strong_reads_until_it_is_healed() -> Result<()> {
    let sandbox = detached(" --faults")?;
    sandbox.sql(20, &WRITE)?;
    sandbox.ebb("cluster isolate 3")?;
    assert!(sandbox.ebb("cluster status")?.contains("isolated"));
    sandbox.sql(0, &["INSERT INTO t VALUES (8)"])?;
    assert!(sandbox.sql(20, &["SET ob_query_timeout = 500000", READ[0]]).is_err());
    sandbox.refuses("cluster up --detach", "run `ebb cluster heal` first")?;

    sandbox.ebb("cluster kill 3")?;
    assert!(sandbox.ebb("cluster start 3")?.contains("will serve once it reaches a majority"));
    sandbox.ebb("cluster heal")?;
    assert_eq!(eventually(|| sandbox.sql(20, &READ))?, ["7", "8"]);
    assert!(sandbox.status()?.nodes.iter().all(|node| node.faults.is_empty()));
    Ok(())
}

#[test]
fn a_lagging_node_waits_for_its_peers() -> Result<()> {
    let sandbox = detached(" --faults")?;
    sandbox.sql(0, &WRITE)?;
    sandbox.ebb("cluster lag 2 400")?;
    assert!(sandbox.ebb("cluster status")?.contains("lag 400 ms"));
    let started = Instant::now();
    assert_eq!(sandbox.sql(10, &READ)?, ["7"]);
    assert!(started.elapsed() >= Duration::from_millis(400));
    sandbox.ebb("cluster lag 2 0")?;
    assert!(!sandbox.ebb("cluster status")?.contains("lag"));
    sandbox.refuses("cluster lag 4 10", "there is no node 4")
}

#[test]
fn ddl_ends_although_a_node_answers_late() -> Result<()> {
    let sandbox = detached(" --faults")?;
    sandbox.ebb("cluster lag 3 800")?;
    sandbox.sql(0, &["SET max_statement_time = 60", WRITE[0]])?;
    assert_eq!(sandbox.sql(0, &["SHOW TABLES"])?, ["t"]);
    Ok(())
}

#[test]
fn a_paused_node_resumes_or_goes_down_with_the_rest() -> Result<()> {
    let sandbox = detached(" --faults")?;
    sandbox.ebb("cluster pause 1")?;
    assert!(sandbox.ebb("cluster status")?.contains("unresponsive, paused"));
    sandbox.refuses("cluster start 1", "node 1 is paused")?;
    sandbox.ebb("cluster resume 1")?;
    sandbox.ebb("cluster pause 3")?;
    sandbox.ebb("cluster kill 3")?;
    sandbox.ebb("cluster start 3")?;
    sandbox.ebb("cluster pause 2")?;
    assert_eq!(sandbox.states()?, [Up, Unresponsive, Up]);
    sandbox.ebb("cluster down")?;
    nothing_is_left(&sandbox)?;

    // The same data serves without the proxy.
    sandbox.ebb("cluster up --detach")?;
    sandbox.sql(10, &WRITE)?;
    sandbox.refuses("cluster pause 1", "started without --faults")
}

#[test]
fn a_foreground_cluster_leaves_nothing_however_it_ends() -> Result<()> {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let sandbox = Sandbox::new()?;
        let mut up = sandbox.spawn(&format!("{} --faults", sandbox.up()))?;
        up.read_until("Press Ctrl-C")?;
        assert!(PROXY_PORTS.iter().all(|&port| sandbox.is_listening(port)));
        sandbox.ebb("cluster pause 1")?;
        sandbox.ebb("cluster isolate 2")?;
        up.end_by(signal)?;
        eventually(|| nothing_is_left(&sandbox))?;
    }
    Ok(())
}

#[test]
fn faults_are_refused_without_the_flag() -> Result<()> {
    let sandbox = detached("")?;
    for command in ["pause 1", "resume 1", "isolate 1", "lag 1 10", "heal"] {
        sandbox.refuses(&format!("cluster {command}"), "`ebb cluster up --faults`")?;
    }
    sandbox.refuses("cluster up --faults", "is running without --faults")?;
    sandbox.refuses("cluster up --dir other --faults --nodes 7", "at most 6 nodes")
}

/// Each of these orders would stop the harness's node at its first write.
#[test]
fn the_normal_binary_cannot_be_steered() -> Result<()> {
    let sandbox = Sandbox::new()?;
    fs::create_dir(sandbox.path(".ebb"))?;
    let steering = r#"{"volatile_disk": true, "bug": null, "clock_offset_ms": 0,
        "trap": {"Crash": "before-sync"}}"#;
    fs::write(sandbox.path(".ebb/node-1.steering"), steering)?;
    sandbox.ebb(&format!("FAILPOINTS=before-sync=panic {} --detach --nodes 1", sandbox.up()))?;
    sandbox.sql(0, &WRITE)?;
    assert_eq!(sandbox.sql(0, &READ)?, ["7"]);
    Ok(())
}
