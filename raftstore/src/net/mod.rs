//! How nodes talk: one TCP connection in each direction, shared by all groups.
//!
//! Everything for a peer is encoded into its [`Link`]'s buffer, and leaves in one system call.
//! Delivery is best effort, since Raft and the retries above it expect loss. Snapshots are too
//! large to share the connection, and open their own.

mod admission;
mod frame;
mod handshake;
mod inbound;
mod knock;
mod link;
mod peers;
mod roster;
mod secured;

use std::io;
use std::time::Duration;

use cluster_config::NodeId;
use futures_util::future::BoxFuture;
use ports::Socket;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

pub use admission::Expulsion;
pub use frame::{Framed, Kind, decode, invalid};
pub use handshake::{Purpose, dial, expect_consent, give_verdict, meet};
pub use inbound::accept_peers;
pub use knock::knock;
pub use link::Link;
pub use peers::{PeerStatus, Peers};
pub use roster::Roster;
pub use secured::Secured;

/// A connection that carries nothing for this long is dead, whatever TCP thinks.
const SILENCE_MAX: Duration = Duration::from_secs(30);

pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

/// Opens connections to peers. A test's own can cut, stall or redirect them. `to` is 0 if it is
/// not known who listens at the address.
pub trait Network: Send + Sync {
    fn connect<'a>(
        &'a self,
        to: NodeId,
        address: &'a str,
    ) -> BoxFuture<'a, io::Result<Box<dyn Connection>>>;

    /// Takes a connection that another has opened. No byte of it is decoded before this returns.
    fn accept(&self, socket: Socket) -> BoxFuture<'_, io::Result<Box<dyn Connection>>> {
        Box::pin(async move { Ok(Box::new(socket) as Box<dyn Connection>) })
    }
}

pub struct Tcp;

impl Network for Tcp {
    fn connect<'a>(
        &'a self,
        _: NodeId,
        address: &'a str,
    ) -> BoxFuture<'a, io::Result<Box<dyn Connection>>> {
        Box::pin(async move {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as Box<dyn Connection>)
        })
    }
}
