//! Accepts connections, and spreads them over the node's arbiters.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use actix::ArbiterHandle;
use slog::{Logger, debug, warn};
use table::cluster::Cluster;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::charset::Charset;
use crate::connection;
use crate::error::code;
use crate::offload::Offload;
use crate::room::Room;
use crate::wire::{Channel, response};

/// The usual reason that accepting fails is a lack of file descriptors, which takes time to pass.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// What all connections share.
pub struct Server {
    pub cluster: Cluster,
    pub offload: Offload,
    pub room: Room,
    pub max_connections: usize,
    pub port: u16,
    pub started: Instant,
    logger: Logger,
}

/// Serves the MySQL protocol on `listener`, and accepts connections until it is dropped.
///
/// # Panics
///
/// If there are no arbiters.
pub async fn serve(
    listener: std::net::TcpListener,
    cluster: Cluster,
    arbiters: Vec<ArbiterHandle>,
    max_connections: usize,
    logger: Logger,
) -> io::Result<Infallible> {
    assert!(!arbiters.is_empty(), "connections need a thread to run on");
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let server = Arc::new(Server {
        cluster,
        offload: Offload::default(),
        room: Room::default(),
        max_connections,
        port: listener.local_addr()?.port(),
        started: Instant::now(),
        logger,
    });
    let seats = Arc::new(Semaphore::new(max_connections.min(Semaphore::MAX_PERMITS)));
    let mut turn = 0;
    loop {
        // A socket belongs to the runtime that polls it, so it travels unregistered.
        match listener.accept().await.and_then(|(socket, peer)| Ok((socket.into_std()?, peer))) {
            Ok((socket, peer)) => {
                turn = (turn + 1) % arbiters.len();
                let seat = Arc::clone(&seats).try_acquire_owned().ok();
                let client = Client { socket, peer, seat };
                let server = Arc::clone(&server);
                arbiters[turn].spawn_fn(move || {
                    actix::spawn(async move {
                        if let Err(error) = client.attend(&server).await {
                            debug!(server.logger, "SQL connection ended"; "peer" => %peer, "why" => %error);
                        }
                    });
                });
            }
            Err(error) => {
                warn!(server.logger, "cannot accept an SQL connection"; "error" => %error);
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

struct Client {
    socket: std::net::TcpStream,
    peer: SocketAddr,
    /// One of `max_connections`, if one was free.
    seat: Option<OwnedSemaphorePermit>,
}

impl Client {
    async fn attend(self, server: &Server) -> io::Result<()> {
        self.socket.set_nodelay(true)?;
        let mut channel = Channel::new(TcpStream::from_std(self.socket)?);
        let (Some(_seat), Some(presence)) = (self.seat, server.cluster.connect(self.peer)) else {
            let limit = server.max_connections;
            let error = code::TOO_MANY_CONNECTIONS
                .error(format!("Too many connections: this node's max_connections is {limit}"));
            channel.send(|out| response::put_error(out, &error, Charset::default()));
            return channel.flush().await;
        };
        connection::run(server, channel, &presence).await
    }
}
