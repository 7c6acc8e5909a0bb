//! The loopback ports of a local cluster: ten for each node, counted from a base.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;

use anyhow::{Context, Result};
use cluster_config::NodeId;
use tokio::net::TcpSocket;

pub const PORTS_PER_NODE: u16 = 10;

/// Below the ports that Linux and macOS give to outgoing connections, any of which could
/// otherwise take the port of a node while it is down.
const RESERVABLE: Range<u16> = 10_000..20_000;
const BLOCK_PORTS: u16 = 100;

/// Each value is the port's distance from its node's first.
#[derive(Clone, Copy, Debug)]
pub enum Port {
    Sql = 0,
    Http = 2,
    Peer = 3,
}

impl Port {
    pub const ALL: [Self; 3] = [Self::Sql, Self::Http, Self::Peer];

    pub(super) fn address(self, base_port: u16, node: NodeId) -> SocketAddr {
        loopback(base_port + PORTS_PER_NODE * (node.0 as u16 - 1) + self as u16)
    }
}

/// The ports after a node's peer port are the proxy's: one for each node that dials it.
pub const PROXIED_NODES_MAX: u32 = (PORTS_PER_NODE - 1 - Port::Peer as u16) as u32;

pub(super) fn link_address(base_port: u16, from: NodeId, to: NodeId) -> SocketAddr {
    loopback(Port::Peer.address(base_port, to).port() + from.0 as u16)
}

/// Fails if a server listens there. It does not listen itself, since a child that is being spawned
/// by another thread could hold on to the socket for a moment.
pub(super) fn check_free(address: SocketAddr) -> io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)
}

/// Free ports for up to nine nodes. While it lives, no other process reserves the same ones.
#[derive(Debug)]
pub struct PortBlock {
    pub base_port: u16,
    /// Listens on the block's last port, which no node uses.
    _claim: TcpListener,
}

impl PortBlock {
    pub fn reserve() -> Result<Self> {
        let mut bases: Vec<u16> = RESERVABLE.step_by(BLOCK_PORTS.into()).collect();
        fastrand::shuffle(&mut bases);
        let block = bases.into_iter().find_map(|base_port| Self::claim(base_port).ok());
        block.with_context(|| format!("no {BLOCK_PORTS} free ports in a row in {RESERVABLE:?}"))
    }

    fn claim(base_port: u16) -> io::Result<Self> {
        let last = base_port + BLOCK_PORTS - 1;
        let claim = TcpListener::bind(loopback(last))?;
        (base_port..last).map(loopback).try_for_each(check_free)?;
        Ok(Self { base_port, _claim: claim })
    }
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
