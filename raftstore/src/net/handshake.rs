//! The first exchange on a connection, which keeps strangers and misdirected nodes apart.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::NodeId;
use futures_util::FutureExt;
use futures_util::future::select_ok;
use slog::warn;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::Framed;
use super::admission::{Host, Objection, VERSION};
use crate::error::fatal;
use crate::node::Node;
use crate::proto::peer::{Hello, Verdict};

pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);
/// Longer than the peers of a node take to dial it.
const NEWBORN_FOR: Duration = Duration::from_secs(10);
const MEETING_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Messages,
    Snapshot,
}

pub async fn dial(node: &Node, to: NodeId, purpose: Purpose) -> io::Result<Framed> {
    let hello = Hello {
        to: to.0,
        your_disk: node.identity.disk_of(to).unwrap_or_default(),
        snapshot: purpose == Purpose::Snapshot,
        ..introduction(node)
    };
    let addresses = node.addresses_of(to);
    if addresses.is_empty() {
        return Err(io::ErrorKind::AddrNotAvailable.into());
    }
    let attempt = async |address| {
        let (framed, verdict) = say_hello(node, address, &hello).await?;
        consent(verdict).map(|()| framed)
    };
    Ok(select_ok(addresses.iter().map(|address| attempt(address).boxed())).await?.0)
}

/// Greets whichever node listens at `address`, until it answers. The two then know where to find
/// each other.
///
/// If it is of another cluster, this node stops only when that looks like a mistake in starting it.
/// An address that was right once, or that answers late, may since have gone to someone else.
pub async fn meet(node: Arc<Node>, address: String) {
    while node.peers.roster().cluster.is_none() {
        sleep(MEETING_PAUSE / 10).await;
    }
    let mut is_prompt = true;
    let verdict = loop {
        match say_hello(&node, &address, &introduction(&node)).await {
            Ok((_, verdict)) => break verdict,
            Err(_) => sleep(MEETING_PAUSE).await,
        }
        is_prompt = false;
    };
    let is_new = !node.identity.has_met_at(&address);
    if verdict.refusal.is_empty() {
        if let Some(link) = node.link_to(NodeId(verdict.node)) {
            link.on_peer_found(address.clone());
        }
        if is_new {
            let kept = move || node.identity.keep_meeting_place(address);
            spawn_blocking(|| kept().unwrap_or_else(|error| fatal("recording a peer", error)));
        }
    } else if is_prompt && is_new {
        node.expel(format!("cannot join {address}: {}", verdict.refusal), verdict.removed);
    } else {
        warn!(node.logger, "ignoring 'join'"; "address" => address, "reason" => verdict.refusal);
    }
}

fn introduction(node: &Node) -> Hello {
    Hello {
        version: VERSION,
        cluster: node.config.cluster.clone(),
        cluster_id: node.peers.roster().cluster.map_or(0, |id| id.0),
        from: node.id().0,
        address: node.config.peers.get(&node.id()).cloned().unwrap_or_default(),
        disk: node.identity.disk,
        ..Default::default()
    }
}

async fn say_hello(node: &Node, address: &str, hello: &Hello) -> io::Result<(Framed, Verdict)> {
    let handshake = async {
        let mut framed = Framed::new(node.network.connect(NodeId(hello.to), address).await?);
        framed.say(hello).await?;
        let verdict: Verdict = framed.hear().await?;
        if verdict.expelled {
            node.expel(verdict.refusal.clone(), verdict.removed);
        }
        Ok((framed, verdict))
    };
    timeout(HANDSHAKE_TIMEOUT, handshake).await?
}

/// Answers a peer's hello. A refusal is an error.
pub async fn greet(node: &Arc<Node>, framed: &mut Framed, hello: &Hello) -> io::Result<()> {
    let mut verdict = Verdict { node: node.id().0, ..Default::default() };
    let (judge, judged) = (node.clone(), hello.clone());
    if let Err(objection) = spawn_blocking(move || admit(&judge, &judged)).await? {
        verdict.refusal = objection.to_string();
        verdict.removed = matches!(objection, Objection::Removed(_));
        verdict.expelled = objection.outcast() == Some(NodeId(hello.from));
    }
    framed.say(&verdict).await?;
    consent(verdict).map(|()| framed.trust())
}

/// Blocks on a sync, the first time that it meets a peer.
fn admit(node: &Node, hello: &Hello) -> Result<(), Objection> {
    let host = Host {
        node: node.id(),
        cluster_name: &node.config.cluster,
        roster: &node.peers.roster(),
        disk: node.identity.disk,
        is_newborn: node.identity.boot == 1 && node.clock.uptime() < NEWBORN_FOR,
    };
    host.judge(hello).inspect_err(|objection| {
        if *objection == Objection::Wiped(node.id()) {
            node.expel(objection.to_string(), false);
        }
    })?;
    let from = NodeId(hello.from);
    let known = node.identity.recognize(from, hello.disk);
    let known = known.unwrap_or_else(|error| fatal("recording a peer", error));
    known.then_some(()).ok_or(Objection::Wiped(from))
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
