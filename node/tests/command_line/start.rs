//! `ebb start`, and its data folder.

use std::fs;
use std::net::TcpListener;

use anyhow::Result;
use nix::sys::signal::Signal;

use crate::sandbox::{Running, Sandbox, inventory};

const START: &str = "start --config ebb.toml";

fn configured() -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    let [sql, http, peer] = [0, 2, 3].map(|offset| sandbox.address(offset));
    let settings =
        format!("sql_address = '{sql}'\nhttp_address = '{http}'\npeer_address = '{peer}'");
    fs::write(sandbox.path("ebb.toml"), settings)?;
    Ok(sandbox)
}

fn start(sandbox: &Sandbox) -> Result<Running> {
    let mut node = sandbox.spawn(START)?;
    node.read_until(" ready,")?;
    Ok(node)
}

fn refuses_untouched(sandbox: &Sandbox, flags: &str, cause: &str) -> Result<()> {
    let before = inventory(&sandbox.path("ebb-data"))?;
    sandbox.refuses(format!("{START} {flags}").trim_end(), cause)?;
    assert_eq!(inventory(&sandbox.path("ebb-data"))?, before, "{cause}");
    Ok(())
}

#[test]
fn a_lone_node_is_a_cluster_and_stops_cleanly() -> Result<()> {
    let sandbox = configured()?;
    let mut node = start(&sandbox)?;
    sandbox.sql(0, &["CREATE TABLE t (a INT PRIMARY KEY)", "INSERT INTO t VALUES (7)"])?;
    assert!(node.end_by(Signal::SIGTERM)?.success());

    let mut node = start(&sandbox)?;
    assert_eq!(sandbox.sql(0, &["SELECT a FROM t"])?, ["7"]);
    assert!(node.end_by(Signal::SIGINT)?.success());
    Ok(())
}

#[test]
fn a_folder_that_is_in_use_or_not_this_nodes_is_refused_untouched() -> Result<()> {
    let sandbox = configured()?;
    let mut node = start(&sandbox)?;
    sandbox.refuses(START, &format!("in use by process {}", node.pid()))?;
    node.end_by(Signal::SIGKILL)?;

    refuses_untouched(&sandbox, "--node-id 2", "belongs to node 1, not to node 2")?;
    refuses_untouched(&sandbox, "--cluster-name other", "the cluster 'ebb', not to 'other'")?;
    let identity = sandbox.path("ebb-data/identity.toml");
    fs::write(&identity, "format_version = 99\nowner = { shape = 'unheard of' }")?;
    refuses_untouched(&sandbox, "", "it has format 99, and this version of Ebb reads format 2")?;
    fs::write(&identity, "")?;
    refuses_untouched(&sandbox, "", "identity.toml is damaged")
}

#[test]
fn a_folder_of_other_files_is_refused_untouched() -> Result<()> {
    let sandbox = configured()?;
    fs::create_dir(sandbox.path("ebb-data"))?;
    fs::write(sandbox.path("ebb-data/thesis.tex"), "precious")?;
    refuses_untouched(&sandbox, "", "it holds 'thesis.tex'")
}

#[test]
fn a_busy_port_or_a_bad_setting_founds_nothing() -> Result<()> {
    let sandbox = configured()?;
    sandbox.refuses(&format!("EBB_DATADIR=x {START}"), "nearest known one is 'EBB_DATA_DIR'")?;
    sandbox.refuses(&format!("{START} --block-cache-size lots"), "'lots' is not a size")?;
    sandbox.refuses("start --config absent.toml", "cannot read absent.toml")?;
    let busy = TcpListener::bind(sandbox.address(3))?;
    sandbox.refuses(START, &format!("cannot listen on {}", busy.local_addr()?))?;
    assert!(!sandbox.path("ebb-data").exists());
    Ok(())
}
