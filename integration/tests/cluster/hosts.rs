//! Nodes that are started by hand: how they find a cluster, and when they are turned away.

use std::fs;

use anyhow::{Context, Result, ensure};
use ebb::launcher::Port;
use integration::{Host, eventually};

use crate::BINARY;

fn join(host: &Host) -> String {
    format!("--join {}", host.address(Port::Peer))
}

/// One founds the cluster with a table, and two join it. `flags` are each one's own.
async fn three(flags: impl Fn(&Host) -> String) -> Result<[Host; 3]> {
    let mut hosts = [Host::new(BINARY)?, Host::new(BINARY)?, Host::new(BINARY)?];
    let [first, others @ ..] = &mut hosts;
    first.start(&flags(first))?;
    let mut session = first.session("test").await?;
    session.run("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2").await?;
    session.run("INSERT INTO t VALUES (1), (2)").await?;
    for host in others {
        host.start(&format!("{} --join localhost:{}", flags(host), first.port(Port::Peer)))?;
        host.session("test").await?;
    }
    await_members(first, &[1, 2, 3]).await?;
    Ok(hosts)
}

/// Returns once just these nodes are members, and each is up and has all the data.
async fn await_members(through: &Host, ids: &[u32]) -> Result<()> {
    let mut sys = through.session("sys").await?;
    let expected =
        Vec::from_iter(ids.iter().map(|id| [&id.to_string(), "ACTIVE", "3"].map(String::from)));
    eventually(async || {
        let servers =
            sys.query("SELECT ID, STATUS, REPLICAS FROM oceanbase.DBA_OB_SERVERS").await?;
        let moves = sys.count("oceanbase.DBA_EBB_MOVES").await?;
        ensure!(servers.rows == expected && moves == 0, "{moves} moves, and:\n{servers}");
        Ok(())
    })
    .await
}

async fn assert_serves(host: &Host) -> Result<()> {
    let mut session = host.session("test").await?;
    eventually(async || session.run("REPLACE INTO t VALUES (1), (2)").await).await?;
    assert_eq!(eventually(async || session.count("t").await).await?, 2);
    Ok(())
}

#[tokio::test]
async fn a_removed_node_stops_and_is_turned_away_even_if_it_was_down() -> Result<()> {
    const ADVICE: [&str; 2] = ["was removed from the cluster", "delete its data folder"];
    let [first, mut second, mut third] = three(|_| String::new()).await?;
    let mut sys = first.session("sys").await?;
    third.kill();
    eventually(async || sys.run("ALTER SYSTEM DELETE SERVER 3").await).await?;
    await_members(&first, &[1, 2]).await?;
    third.is_turned_away("", &ADVICE).await?;

    sys.run(&format!("ALTER SYSTEM DELETE SERVER '{}'", second.address(Port::Peer))).await?;
    assert!(second.exit().await?.success(), "{}", second.log());
    second.is_turned_away(&join(&first), &ADVICE).await?;
    assert_serves(&first).await?;

    fs::remove_dir_all(third.data_dir())?;
    third.start(&join(&first))?;
    await_members(&first, &[1, 4]).await?;
    assert_serves(&third).await
}

#[tokio::test]
async fn a_wiped_node_is_turned_away_until_it_follows_the_advice() -> Result<()> {
    let [mut first, second, mut third] = three(|_| String::new()).await?;
    third.kill();
    fs::remove_dir_all(third.data_dir())?;
    third.is_turned_away(&join(&second), &["belongs to node 3", "DELETE SERVER 3"]).await?;

    let mut sys = second.session("sys").await?;
    eventually(async || sys.run("ALTER SYSTEM DELETE SERVER 3").await).await?;
    await_members(&second, &[1, 2]).await?;
    third.start(&join(&second))?;
    await_members(&second, &[1, 2, 4]).await?;

    // The founder has no --join, so with an empty folder it would found a second cluster.
    first.kill();
    fs::remove_dir_all(first.data_dir())?;
    for _ in 0..2 {
        first.is_turned_away("", &["emptied or replaced", "DELETE SERVER 1"]).await?;
    }
    assert_serves(&third).await
}

#[tokio::test]
async fn a_node_of_another_cluster_is_turned_away_and_keeps_its_data() -> Result<()> {
    let [first, ..] = &three(|_| String::new()).await?;
    let mut stranger = Host::new(BINARY)?;
    let named = format!("{} --cluster-name other", join(first));
    stranger.is_turned_away(&named, &["another cluster", "'cluster_name'"]).await?;

    // The two clusters have the same name, and each has a node 1.
    stranger.start("")?;
    stranger.session("test").await?.run("CREATE TABLE own (id INT PRIMARY KEY)").await?;
    stranger.is_turned_away(&join(first), &["another cluster", "empty folder"]).await?;
    stranger.start("")?;
    assert_eq!(stranger.session("test").await?.count("own").await?, 0);
    await_members(first, &[1, 2, 3]).await?;
    assert_serves(first).await
}

#[tokio::test]
async fn a_member_outlives_the_node_that_it_joined_through() -> Result<()> {
    let [mut first, mut second, third] = three(|_| String::new()).await?;
    second.session("sys").await?.run("ALTER SYSTEM DELETE SERVER 1").await?;
    first.exit().await?;
    fs::remove_dir_all(first.data_dir())?;
    first.start("--cluster-name scratch")?;
    first.session("test").await?;

    second.start(&format!("--join localhost:{}", first.port(Port::Peer)))?;
    eventually(async || second.log().find("ignoring 'join'").context("no warning")).await?;
    await_members(&third, &[2, 3]).await?;
    assert_serves(&second).await
}

#[tokio::test]
async fn a_node_that_never_met_a_member_still_knows_its_folder() -> Result<()> {
    let [mut first, mut second, mut third] = three(|_| String::new()).await?;
    first.kill();
    let mut fourth = Host::new(BINARY)?;
    fourth.start(&join(&second))?;
    assert_serves(&fourth).await?;
    second.kill();
    third.kill();

    let aside = first.data_dir().with_file_name("aside");
    fs::rename(first.data_dir(), &aside)?;
    let members = [&first, &second].map(|host| host.address(Port::Peer));
    let as_founder = format!("--node-id 1 --members 1={},2={}", members[0], members[1]);
    first.is_turned_away(&as_founder, &["emptied or replaced"]).await?;

    fs::remove_dir_all(first.data_dir())?;
    fs::rename(aside, first.data_dir())?;
    for host in [&mut first, &mut second, &mut third] {
        host.start("")?;
    }
    assert_serves(&first).await
}

#[tokio::test]
async fn nodes_are_found_by_name_and_at_a_new_address() -> Result<()> {
    let by_name = |host: &Host| format!("--advertise-address localhost:{}", host.port(Port::Peer));
    let mut hosts = three(by_name).await?;
    // In the end no node is where any other first knew it.
    for moved in 0..hosts.len() {
        hosts[moved].change_ports()?;
        let flags = by_name(&hosts[moved]);
        hosts[moved].start(&flags)?;
        await_members(&hosts[(moved + 1) % 3], &[1, 2, 3]).await?;
        assert_serves(&hosts[moved]).await?;
    }
    let mut sys = hosts[0].session("sys").await?;
    let listed = sys.query("SELECT SVR_IP, SVR_PORT FROM oceanbase.DBA_OB_SERVERS").await?;
    let expected = hosts.each_ref().map(|it| ["localhost".into(), it.port(Port::Peer).to_string()]);
    assert_eq!(listed.rows, expected);

    hosts.iter_mut().for_each(Host::kill);
    for host in &mut hosts[1..] {
        host.start(&by_name(host))?;
    }
    assert_serves(&hosts[2]).await
}
