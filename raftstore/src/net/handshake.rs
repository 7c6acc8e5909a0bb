//! The first exchange on a connection, which keeps strangers and misdirected nodes apart.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::NodeId;
use tokio::time::timeout;

use super::{Connection, Framed};
use crate::Config;
use crate::error::fatal;
use crate::node::Node;
use crate::proto::peer::{Hello, Verdict};

/// A node accepts every version from the oldest on, so that a cluster can be upgraded a node at a
/// time. It is the newer side that must speak down.
const VERSION: u32 = 1;
const VERSION_OLDEST: u32 = 1;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Messages,
    Snapshot,
}

pub async fn dial(node: &Node, to: NodeId, purpose: Purpose) -> io::Result<Framed> {
    let address = node.config.peers.get(&to).ok_or(io::ErrorKind::AddrNotAvailable)?;
    let hello = Hello {
        version: VERSION,
        cluster: node.config.cluster.clone(),
        from: node.id().0,
        to: to.0,
        disk: node.identity.disk,
        snapshot: purpose == Purpose::Snapshot,
        ..Default::default()
    };
    let handshake = async {
        let mut framed = Framed::new(node.network.connect(to, address).await?);
        framed.say(&hello).await?;
        let verdict: Verdict = framed.hear().await?;
        if verdict.expelled {
            node.expulsion.send_replace(Some(verdict.refusal.clone()));
        }
        consent(verdict).map(|()| framed)
    };
    timeout(HANDSHAKE_TIMEOUT, handshake).await?
}

pub async fn greet(
    node: &Arc<Node>,
    connection: Box<dyn Connection>,
) -> io::Result<(Framed, NodeId, Purpose)> {
    let mut framed = Framed::new(connection);
    let hello: Hello = timeout(HANDSHAKE_TIMEOUT, framed.hear()).await??;
    let admitted = admit(&node.config, &hello);
    if admitted.is_ok() && !recognize(node, &hello).await? {
        let refusal = format!(
            "node {} knew node {} with other data. A node whose folder was emptied or replaced \
             cannot rejoin, as it has forgotten what it acknowledged: put its folder back",
            node.id(),
            hello.from
        );
        framed
            .say(&Verdict { refusal: refusal.clone(), expelled: true, ..Default::default() })
            .await?;
        return Err(refused(refusal));
    }
    give_verdict(&mut framed, admitted).await?;
    framed.trust();
    let purpose = if hello.snapshot { Purpose::Snapshot } else { Purpose::Messages };
    Ok((framed, NodeId(hello.from), purpose))
}

async fn recognize(node: &Arc<Node>, hello: &Hello) -> io::Result<bool> {
    let (node, peer, disk) = (node.clone(), NodeId(hello.from), hello.disk);
    let known = tokio::task::spawn_blocking(move || node.identity.recognize(peer, disk)).await?;
    Ok(known.unwrap_or_else(|error| fatal("recording a peer", error)))
}

fn admit(config: &Config, hello: &Hello) -> Result<(), String> {
    let (node, from) = (config.node, NodeId(hello.from));
    if hello.version < VERSION_OLDEST {
        Err(format!("peer protocol {} is too old for node {node}: upgrade", hello.version))
    } else if hello.cluster != config.cluster {
        Err(format!("this address belongs to another cluster than {:?}", hello.cluster))
    } else if NodeId(hello.to) != node {
        Err(format!("this address belongs to node {node}, not to node {}", hello.to))
    } else if from == node || !config.peers.contains_key(&from) {
        Err(format!("node {from} is not a peer of node {node}"))
    } else {
        Ok(())
    }
}

/// Tells the other side the verdict. A refusal is an error on both sides.
pub async fn give_verdict<T>(framed: &mut Framed, verdict: Result<T, String>) -> io::Result<T> {
    let refusal = verdict.as_ref().err().cloned().unwrap_or_default();
    framed.say(&Verdict { refusal, ..Default::default() }).await?;
    verdict.map_err(refused)
}

pub async fn expect_consent(framed: &mut Framed) -> io::Result<()> {
    consent(framed.hear().await?)
}

fn consent(Verdict { refusal, .. }: Verdict) -> io::Result<()> {
    if refusal.is_empty() { Ok(()) } else { Err(refused(refusal)) }
}

fn refused(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, reason)
}
