//! Accepts connections, and spreads them over the node's arbiters.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use actix::ArbiterHandle;
use ports::tls::ServiceTls;
use ports::{Limits, Port};
use slog::Logger;
use table::cluster::Cluster;
use tokio::time::Instant;

use crate::connection;
use crate::offload::Offload;
use crate::room::Room;

/// What all connections share.
pub struct Server {
    pub cluster: Cluster,
    pub offload: Offload,
    pub room: Room,
    pub limits: Limits,
    pub tls: Option<ServiceTls>,
    pub port: u16,
    pub started: Instant,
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
    limits: Limits,
    tls: Option<ServiceTls>,
    logger: Logger,
) -> io::Result<Infallible> {
    let server = Arc::new(Server {
        cluster,
        offload: Offload::default(),
        room: Room::default(),
        limits,
        tls,
        port: listener.local_addr()?.port(),
        started: Instant::now(),
    });
    let port = Port::new("SQL", listener, limits, &logger)?;
    server.cluster.watch_port("sql", port.counter());
    let serve = |socket, pass| async move { connection::run(&server, socket, &pass).await };
    Ok(port.spread(&arbiters, serve).await)
}
