//! One request from a process that is not a member, and its answer: how a node asks to join.

use std::io;

use bytes::Bytes;
use cluster_config::NodeId;

use super::admission::VERSION;
use super::{Framed, Network, invalid};
use crate::node::Node;
use crate::proto::peer::{Hello, Opaque};

/// Sends `request` to what [`Store::serve_strangers`](crate::Store::serve_strangers) has set on
/// the node at `address`. It has no timeout of its own.
pub async fn knock(network: &dyn Network, address: &str, request: Bytes) -> io::Result<Bytes> {
    let mut framed = Framed::new(network.connect(NodeId(0), address).await?);
    framed.trust();
    framed.say(&Hello { version: VERSION, knock: request, ..Default::default() }).await?;
    Ok(framed.hear::<Opaque>().await?.body)
}

pub async fn answer(node: &Node, mut framed: Framed, request: Bytes) -> io::Result<()> {
    let answering = node.doorman.read().as_ref().map(|handler| handler(request));
    let body = answering.ok_or_else(|| invalid("the node is still starting"))?.await;
    framed.say(&Opaque { body, ..Default::default() }).await
}
