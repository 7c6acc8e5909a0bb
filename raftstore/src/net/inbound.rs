//! Accepts peers' connections, and hands each frame to the part of the node that it is for.

use std::io;
use std::sync::Arc;

use cluster_config::{NodeId, TabletId};
use ports::{Limits, Pass, Port, Socket};

use super::frame::Frame;
use super::handshake::{HANDSHAKE_TIMEOUT, give_verdict, greet};
use super::{Framed, Kind, Link, decode, invalid, knock};
use crate::error::fatal;
use crate::node::Node;
use crate::proto::peer::{Hello, Opaque};
use crate::replica::Input;
use crate::{audit, read, snapshot, write};

/// A link and a few snapshots from each node of the largest cluster.
const LIMITS: Limits = Limits { connections: 4096, strangers: 512, handshake: HANDSHAKE_TIMEOUT };

pub async fn accept_peers(node: Arc<Node>, listener: std::net::TcpListener) {
    let port = Port::new("peers", listener, LIMITS, &node.logger);
    let mut port = port.unwrap_or_else(|error| fatal("listening for peers", error.into()));
    loop {
        let (arrival, node) = (port.accept().await, node.clone());
        tokio::spawn(arrival.attend(|socket, pass| serve(node, socket, pass)));
    }
}

async fn hear_hello(node: &Node, socket: Socket) -> io::Result<(Framed, Hello)> {
    let mut framed = Framed::new(node.network.accept(socket).await?);
    match framed.hear().await {
        Ok(hello) => Ok((framed, hello)),
        Err(error) => {
            // Any answer at all tells a node that has tried TLS that this one has none.
            _ = give_verdict::<()>(&mut framed, Err(error.to_string())).await;
            Err(error)
        }
    }
}

async fn serve(node: Arc<Node>, socket: Socket, pass: Pass) -> io::Result<()> {
    let node = &node;
    let (mut framed, hello) = hear_hello(node, socket).await.inspect_err(|error| {
        if error.kind() == io::ErrorKind::InvalidData {
            pass.complain(error);
        }
    })?;
    pass.admit().map_err(|_| io::Error::other("too many peers are connected"))?;
    if !hello.knock.is_empty() {
        return knock::answer(node, framed, hello.knock).await;
    }
    greet(node, &mut framed, &hello).await?;
    if hello.snapshot {
        return snapshot::receive(node, framed).await;
    }
    let from = NodeId(hello.from);
    let link = node.link_to(from).ok_or_else(|| invalid("not a peer"))?;
    link.on_peer_found(hello.address);
    while !link.is_retired() {
        dispatch(node, from, &link, framed.next().await?)?;
    }
    Ok(())
}

fn dispatch(node: &Node, from: NodeId, link: &Arc<Link>, frame: Frame) -> io::Result<()> {
    let Frame { kind, id, body } = frame;
    match kind {
        Kind::Raft => {
            if let Some(replica) = node.replica(TabletId(id)) {
                replica.send(Input::Raft(Box::new(decode(&body)?)));
            }
        }
        Kind::Reply => link.on_reply(id, body),
        Kind::Ping => link.reply(id, &node.pong()),
        Kind::Probe => link.reply(id, &read::answer(node, &decode(&body)?)),
        Kind::Write => write::on_forwarded(node, from, link, id, decode(&body)?),
        Kind::Audit => link.reply(id, &audit::answer(node, &decode(&body)?)),
        Kind::Call => {
            let request: Opaque = decode(&body)?;
            if let Some(handler) = node.handler.read().as_ref() {
                let (answering, link) = (handler(request.body), link.clone());
                tokio::spawn(async move {
                    link.reply(id, &Opaque { body: answering.await, ..Default::default() });
                });
            }
        }
        Kind::Dialogue => return Err(invalid("a handshake frame after the handshake")),
    }
    Ok(())
}
