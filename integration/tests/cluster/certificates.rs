//! Nodes whose certificates do not fit together.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use ebb::launcher::Port;
use integration::{Host, eventually};

use crate::BINARY;

/// Gives the flag for a node with a certificate from the CA in `dir`.
fn certify(dir: &Path) -> Result<String> {
    let made = Command::new(BINARY).args(["certs", "localhost", "--dir"]).arg(dir).output()?;
    ensure!(made.status.success(), "{made:?}");
    Ok(format!("--tls-dir={}/localhost", dir.display()))
}

async fn says(host: &Host, words: &str) -> Result<()> {
    eventually(async || {
        ensure!(host.log().contains(words), "no '{words}' in:\n{}", host.log());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn only_a_node_with_a_certificate_of_the_cluster_can_join() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (ours, theirs) = (dir.path().join("ours"), dir.path().join("theirs"));
    let (own, foreign) = (certify(&ours)?, certify(&theirs)?);
    let (mut first, mut second) = (Host::new(BINARY)?, Host::new(BINARY)?);
    first.start(&own)?;
    let mut session = first.session("test").await?;
    session.run("CREATE TABLE t (k INT PRIMARY KEY, s MEDIUMTEXT)").await?;
    session.run("INSERT INTO t VALUES (1, REPEAT('x', 1000000))").await?;
    let join = format!("--join={}", first.address(Port::Peer));

    second.is_turned_away(&format!("{join} {foreign}"), &["is from another CA"]).await?;
    assert!(!second.log().contains("Give the peer address"), "{}", second.log());
    says(&first, "it has refused this node's certificate").await?;
    // One that trusts the cluster, so that the verdict is the cluster's.
    let both = [&ours, &theirs].map(|it| std::fs::read_to_string(it.join("ca.crt")).unwrap());
    std::fs::write(theirs.join("localhost/ca.crt"), both.concat())?;
    let refused = ["has refused this node's certificate", "another CA"];
    second.is_turned_away(&format!("{join} {foreign}"), &refused).await?;
    says(&first, "127.0.0.1: its certificate is from another CA").await?;
    second.is_turned_away(&join, &["it speaks TLS, and this node has no certificates"]).await?;
    says(&first, "it does not speak TLS").await?;
    assert_eq!(first.session("sys").await?.count("oceanbase.DBA_OB_SERVERS").await?, 1);

    second.start(&format!("{join} {}", certify(&ours)?))?;
    eventually(async || {
        let replicas = "oceanbase.DBA_OB_TABLE_LOCATIONS WHERE TABLE_NAME = 't'";
        ensure!(session.count(replicas).await? == 2, "it has no replica yet");
        session.compare_replicas("t").await
    })
    .await
}

#[tokio::test]
async fn members_with_and_without_tls_both_say_so_once() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (mut secure, mut plain) = (Host::new(BINARY)?, Host::new(BINARY)?);
    let members =
        format!("--members=1={},2={}", secure.address(Port::Peer), plain.address(Port::Peer));
    secure.start(&format!("{members} --node-id=1 --log-level=debug {}", certify(dir.path())?))?;
    plain.start(&format!("{members} --node-id=2 --log-level=debug"))?;
    for (host, cause) in [(&secure, "it does not speak TLS"), (&plain, "it speaks TLS")] {
        let lines =
            |kind| host.log().lines().filter(|it| it.contains(kind) && it.contains(cause)).count();
        eventually(async || {
            let (calls_refused, own_calls) = (lines("DEBG"), lines("WARN no connection"));
            ensure!(own_calls >= 1 && calls_refused >= 5 * own_calls, "{}", host.log());
            Ok(())
        })
        .await?;
        assert_eq!(lines("WARN refused a connection"), 1, "{}", host.log());
    }
    Ok(())
}
