//! The loopback ports of a local cluster: ten for each node, counted from a base.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};
use cluster_config::NodeId;
use tokio::net::TcpSocket;

pub const PORTS_PER_NODE: u16 = 10;

/// Below the ports that Linux and macOS give to outgoing connections, any of which could
/// otherwise take the port of a node while it is down.
const RESERVABLE: Range<u16> = 10_000..20_000;
const CLAIM_PORTS: u16 = 100;

/// Each value is the port's distance from its node's first.
#[derive(Clone, Copy, Debug)]
pub enum Port {
    Sql = 0,
    Obkv = 1,
    Http = 2,
    Peer = 3,
}

impl Port {
    pub const ALL: [Self; 4] = [Self::Sql, Self::Obkv, Self::Http, Self::Peer];

    pub(super) fn address(self, base_port: u16, node: NodeId) -> SocketAddr {
        loopback(base_port + PORTS_PER_NODE * (node.0 as u16 - 1) + self as u16)
    }
}

/// The ports after a node's peer port are the proxy's: one for each node that dials it.
pub const PROXIED_NODES_MAX: u32 = (PORTS_PER_NODE - 1 - Port::Peer as u16) as u32;

pub(super) fn link_address(base_port: u16, lane: u32, to: NodeId) -> SocketAddr {
    loopback(Port::Peer.address(base_port, to).port() + lane as u16)
}

/// Fails if a server listens there. It does not listen itself, since a child that is being spawned
/// by another thread could hold on to the socket for a moment.
pub(super) fn check_free(address: SocketAddr) -> io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)
}

/// Free ports for the nodes of one cluster. While it lives, no other process reserves the same ones.
#[derive(Debug)]
pub struct PortBlock {
    pub base_port: u16,
    /// The highest id that it has ports for.
    pub last_node: NodeId,
    /// One for each hundred ports. They are UDP, so they are in no node's way.
    _claims: Vec<UdpSocket>,
}

impl PortBlock {
    /// For ten nodes.
    pub fn reserve() -> Result<Self> {
        Self::reserve_for(1)
    }

    pub fn reserve_for(nodes: u16) -> Result<Self> {
        let ports = (nodes.max(1) * PORTS_PER_NODE).next_multiple_of(CLAIM_PORTS);
        let mut bases: Vec<u16> =
            (RESERVABLE.start..=RESERVABLE.end - ports).step_by(CLAIM_PORTS.into()).collect();
        fastrand::shuffle(&mut bases);
        let block = bases.into_iter().find_map(|base| Self::claim(base..base + ports).ok());
        block.with_context(|| format!("no {ports} free ports in a row in {RESERVABLE:?}"))
    }

    fn claim(ports: Range<u16>) -> io::Result<Self> {
        let claims = ports.clone().step_by(CLAIM_PORTS.into()).map(loopback).map(UdpSocket::bind);
        let claims = claims.collect::<io::Result<_>>()?;
        ports.clone().map(loopback).try_for_each(check_free)?;
        let last_node = NodeId(((ports.end - ports.start) / PORTS_PER_NODE).into());
        Ok(Self { base_port: ports.start, last_node, _claims: claims })
    }
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
