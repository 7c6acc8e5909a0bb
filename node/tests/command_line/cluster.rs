//! `ebb cluster`

use std::ffi::OsStr;
use std::fs;
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, ensure};
use ebb::launcher::State::{Down, Unresponsive, Up};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::sandbox::{Sandbox, eventually, inventory};

const WRITE: [&str; 2] = ["CREATE TABLE t (a INT PRIMARY KEY)", "INSERT INTO t VALUES (7)"];
const READ: [&str; 1] = ["SELECT a FROM t"];
const FOREGROUND_READY: &str = "Press Ctrl-C";

fn detached() -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb(&format!("{} --detach", sandbox.up()))?;
    Ok(sandbox)
}

fn assert_no_node_listens(sandbox: &Sandbox) {
    assert!([0, 10, 20].iter().all(|offset| !sandbox.is_listening(*offset)));
}

#[test]
fn each_command_returns_when_its_job_is_done() -> Result<()> {
    let sandbox = detached()?;
    sandbox.sql(20, &WRITE)?;
    let status: serde_json::Value = serde_json::from_str(&sandbox.ebb("cluster status --json")?)?;
    let second = &status["nodes"][1];
    assert!(status["meta_leader"].is_u64() && second["pid"].is_u64() && second["leaders"].is_u64());
    assert_eq!((&second["id"], &second["state"]), (&2.into(), &"up".into()));
    assert_eq!(second["sql"], sandbox.address(10).to_string());

    sandbox.ebb("cluster stop 2")?;
    assert_eq!(sandbox.states()?, [Up, Down, Up]);
    assert!(fs::read_to_string(sandbox.path(".ebb/node-2.log"))?.ends_with("stopped\n"));
    sandbox.ebb("cluster start 2")?;
    assert_eq!(sandbox.sql(10, &READ)?, ["7"]);
    sandbox.ebb("cluster kill 1")?;
    assert_eq!(sandbox.states()?, [Down, Up, Up]);

    let survivors = sandbox.status()?.nodes.split_off(1);
    let printed = sandbox.ebb("cluster up --detach")?;
    assert!(printed.contains(&format!("-P{} -uroot@test test", sandbox.address(0).port())));
    let pids = sandbox.status()?.nodes.into_iter().skip(1).map(|node| node.pid);
    assert!(pids.eq(survivors.iter().map(|node| node.pid)), "`up` restarted a running node");

    sandbox.ebb("cluster down")?;
    assert_no_node_listens(&sandbox);
    sandbox.ebb(&format!("cluster up --detach --base-port {}", sandbox.address(50).port()))?;
    assert_eq!(sandbox.sql(50, &READ)?, ["7"]);
    Ok(())
}

#[test]
fn a_document_key_is_checked_before_anything_starts() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let line = format!("{} --detach --document-key c2hvcnQ=", sandbox.up());
    let refusal = sandbox.ebb(&line).expect_err("the key is too short").to_string();
    assert!(refusal.contains("16 to 64 bytes"), "{refusal}");
    assert_no_node_listens(&sandbox);
    Ok(())
}

#[test]
fn commands_work_with_nodes_paused_or_without_a_majority() -> Result<()> {
    let sandbox = detached()?;
    let third = sandbox.status()?.nodes[2].pid.context("no pid")?;
    kill(Pid::from_raw(third), Signal::SIGSTOP)?;
    sandbox.ebb("cluster kill 1")?;
    assert_eq!(sandbox.states()?, [Down, Up, Unresponsive]);

    sandbox.ebb("cluster down")?;
    assert_eq!((sandbox.status()?.meta_leader, sandbox.states()?), (None, vec![Down; 3]));
    assert!(sandbox.ebb("cluster start 1")?.contains("will serve once it reaches a majority"));
    assert!(!sandbox.status()?.nodes[0].ready);
    sandbox.ebb("cluster start 2")?;
    sandbox.sql(10, &WRITE).map(drop)
}

#[test]
fn a_process_that_is_not_a_node_is_never_signalled() -> Result<()> {
    let (sandbox, other) = (detached()?, detached()?);
    sandbox.ebb("cluster down")?;
    // As after a restore from a copy: every file says that the other cluster's nodes are these.
    for path in inventory(&other.path(".ebb"))?.into_keys().filter(|path| path.is_file()) {
        let copy = sandbox.path(".ebb").join(path.strip_prefix(other.path(".ebb"))?);
        if copy.exists() {
            fs::copy(path, copy)?;
        }
    }
    assert_eq!(sandbox.states()?, [Down; 3]);
    assert_eq!(sandbox.ebb("cluster kill 1")?, "Node 1 was already down.\n");
    sandbox.ebb("cluster down")?;
    assert_eq!(other.states()?, [Up; 3]);
    Ok(())
}

#[test]
fn a_zombie_counts_as_dead() -> Result<()> {
    let sandbox = detached()?;
    sandbox.ebb("cluster stop 1")?;
    // This test is the node's parent, and does not reap it.
    let [sql, http] = [0, 2].map(|offset| sandbox.address(offset));
    let start = format!("start --data-dir .ebb/node-1 --sql-address {sql} --http-address {http}");
    let mut node = sandbox.spawn(&start)?;
    node.read_until(" ready,")?;

    assert_eq!(sandbox.ebb("cluster kill 1")?, "Node 1 was killed.\n");
    assert!(kill(node.pid(), None).is_ok(), "it has been reaped");
    assert_eq!(sandbox.states()?, [Down, Up, Up]);
    sandbox.ebb("cluster start 1").map(drop)
}

#[test]
fn ctrl_c_stops_every_node_whoever_started_it() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut up = sandbox.spawn(&sandbox.up())?;
    up.read_until(FOREGROUND_READY)?;
    sandbox.ebb("cluster kill 2")?;
    sandbox.ebb("cluster start 2")?;
    assert!(up.end_by(Signal::SIGINT)?.success());
    assert_no_node_listens(&sandbox);
    Ok(())
}

#[test]
fn a_foreground_launcher_and_its_nodes_end_together() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut up = sandbox.spawn(&sandbox.up())?;
    up.read_until(FOREGROUND_READY)?;
    sandbox.ebb("cluster down")?;
    assert!(up.wait()?.success());

    let mut up = sandbox.spawn(&sandbox.up())?;
    up.read_until(FOREGROUND_READY)?;
    up.end_by(Signal::SIGKILL)?;
    eventually(|| {
        ensure!(sandbox.states()? == [Down; 3], "the nodes outlive their launcher");
        Ok(())
    })
}

#[test]
fn a_start_that_fails_says_why_and_leaves_no_process() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let up = format!("{} --detach", sandbox.up());
    let busy = TcpListener::bind(sandbox.address(23))?;
    sandbox.refuses(&up, &format!("node 3 needs port {}", busy.local_addr()?.port()))?;
    assert!(!sandbox.path(".ebb").exists());
    drop(busy);

    sandbox.refuses(&format!("EBB_LOG_LEVL=info {up}"), "nearest known one is 'EBB_LOG_LEVEL'")?;
    fs::create_dir(sandbox.path(".ebb/node-3"))?;
    fs::write(sandbox.path(".ebb/node-3/notes.txt"), "precious")?;
    sandbox.refuses(&up, "node 3 did not start: cannot use the data folder")?;
    assert_eq!(sandbox.states()?, [Down; 3]);
    assert_no_node_listens(&sandbox);

    fs::remove_file(sandbox.path(".ebb/node-3/notes.txt"))?;
    sandbox.ebb(&up)?;
    sandbox.sql(0, &WRITE).map(drop)
}

#[test]
fn a_request_that_makes_no_sense_is_refused() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.refuses("cluster status --dir nowhere", "there is no cluster in nowhere")?;
    sandbox.refuses(&format!("{} --nodes 0", sandbox.up()), "1 to 64 nodes")?;
    sandbox.refuses("cluster up --base-port 65530", "from 1 to 65505")?;

    sandbox.ebb(&format!("{} --nodes 1 --detach", sandbox.up()))?;
    sandbox.refuses("cluster stop 2", "there is no node 2")?;
    sandbox.refuses("cluster up --nodes 3", "has 1 node: leave --nodes out")?;
    let moved = format!("cluster up --base-port {}", sandbox.address(50).port());
    sandbox.refuses(&moved, "run `ebb cluster down` first")?;
    assert_eq!(sandbox.states()?, [Up]);
    Ok(())
}

#[test]
fn a_new_cluster_takes_only_a_folder_that_it_can_call_its_own() -> Result<()> {
    let sandbox = Sandbox::new()?;
    fs::create_dir(sandbox.path("-odd"))?;
    fs::write(sandbox.path("-odd/notes.txt"), "precious")?;
    let (up, before) =
        (format!("{} --detach --nodes 1", sandbox.up()), inventory(&sandbox.path(""))?);
    sandbox.refuses(&format!("{up} --dir=-odd"), "holds 'notes.txt' and no cluster")?;
    let not_text = sandbox.command(&up).arg("--dir").arg(OsStr::from_bytes(b"\xff")).output()?;
    assert!(String::from_utf8(not_text.stderr)?.ends_with("is not UTF-8: choose another --dir\n"));
    assert_eq!(inventory(&sandbox.path(""))?, before);

    fs::rename(sandbox.path("-odd/notes.txt"), sandbox.path("-odd/.DS_Store"))?;
    let mut foreground = sandbox.spawn(&format!("{} --nodes 1 --dir=-odd", sandbox.up()))?;
    foreground.read_until(FOREGROUND_READY)?;
    let printed = sandbox.ebb(&format!("{up} --dir=-odd"))?;
    let (_, to_paste) =
        printed.trim_end().rsplit_once(" cluster down").context("no way to stop")?;
    sandbox.ebb(&format!("cluster down{to_paste}"))?;
    assert!(foreground.wait()?.success());
    Ok(())
}

#[test]
fn with_auto_ttl_expired_rows_just_go_away() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb(&format!("{} --detach --auto-ttl", sandbox.up()))?;
    let create = "CREATE TABLE t (a INT PRIMARY KEY, at TIMESTAMP) TTL (at + INTERVAL 1 DAY)";
    sandbox.sql(0, &[create, "INSERT INTO t VALUES (1, '2001-01-01'), (7, NOW())"])?;
    eventually(|| {
        ensure!(sandbox.sql(0, &READ)? == ["7"], "the expired row is still there");
        Ok(())
    })
}
