//! Accepts peers' connections, and hands each frame to the part of the node that it is for.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::{NodeId, TabletId};
use slog::{debug, warn};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::frame::Frame;
use super::handshake::{HANDSHAKE_TIMEOUT, greet};
use super::{Framed, Kind, Link, decode, invalid, knock};
use crate::node::Node;
use crate::proto::peer::{Hello, Opaque};
use crate::replica::Input;
use crate::{audit, read, snapshot, write};

const HANDSHAKES_MAX: usize = 256;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub async fn accept_peers(node: Arc<Node>, listener: std::net::TcpListener) {
    let listener = TcpListener::from_std(listener).expect("an arbiter has an I/O driver");
    let handshakes = Arc::new(Semaphore::new(HANDSHAKES_MAX));
    while let Ok(handshake) = handshakes.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, address)) => {
                let node = node.clone();
                tokio::spawn(async move {
                    let Err(error) = serve(&node, stream, handshake).await else { return };
                    debug!(node.logger, "a peer connection ended";
                        "from" => %address, "reason" => %error);
                });
            }
            Err(error) => {
                warn!(node.logger, "cannot accept a peer"; "reason" => %error);
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn serve(
    node: &Arc<Node>,
    stream: TcpStream,
    permit: OwnedSemaphorePermit,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut framed = Framed::new(Box::new(stream));
    let hello: Hello = timeout(HANDSHAKE_TIMEOUT, framed.hear()).await??;
    if !hello.knock.is_empty() {
        return knock::answer(node, framed, hello.knock).await;
    }
    greet(node, &mut framed, &hello).await?;
    drop(permit);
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
