//! From the greeting to a session.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use table::Result;
use table::cluster::Deadline;
use tokio::net::TcpStream;

use crate::server::Server;
use crate::session::Session;
use crate::session::variables::Variables;
use crate::wire::{Challenge, Channel, Incoming, Login};

/// A client holds one of `max_connections` from the start, so it may not dawdle.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_BYTES_MAX: usize = 64 << 10;
const CATALOG_TIMEOUT: Duration = Duration::from_secs(10);

/// The inner error is a refusal, for the client to hear.
pub async fn log_in(
    server: &Server,
    channel: &mut Channel<TcpStream>,
    peer: SocketAddr,
    id: u32,
) -> io::Result<Result<Session>> {
    let challenge = Challenge::random();
    channel.send(|out| challenge.put_greeting(out, id));
    let mut login = match Login::decode(&answer(channel).await?) {
        Ok(login) => login,
        Err(refusal) => return Ok(Err(refusal)),
    };
    if login.auth_response.is_none() {
        channel.send(|out| challenge.put_switch(out));
        login.auth_response = Some(answer(channel).await?.into());
    }
    Ok(admit(server, login, peer, id).await)
}

async fn answer(channel: &mut Channel<TcpStream>) -> io::Result<Bytes> {
    channel.flush().await?;
    match tokio::time::timeout(ANSWER_TIMEOUT, channel.receive(ANSWER_BYTES_MAX)).await?? {
        Incoming::Payload(payload) => Ok(payload),
        Incoming::TooLarge => Err(io::Error::other("the login is too large")),
    }
}

async fn admit(server: &Server, login: Login, peer: SocketAddr, id: u32) -> Result<Session> {
    let cluster = &server.cluster;
    let deadline = Deadline::now() + CATALOG_TIMEOUT;
    let host = peer.ip().to_canonical();
    let no_password = login.auth_response.is_some_and(|response| response.is_empty());
    let tenant = cluster
        .login(&login.tenant, &login.user, no_password, host.is_loopback(), deadline)
        .await?;
    let database = match &login.database {
        Some(name) => Some(cluster.database(tenant, name, deadline).await?.into()),
        None => None,
    };
    Ok(Session {
        id,
        tenant,
        account: format!("{}@{host}", login.user),
        found_rows: login.found_rows,
        local_files: login.local_files,
        insert_id: 0,
        last_insert_id: 0,
        database,
        variables: Variables::global(server, tenant)?,
        transaction: Default::default(),
        conditions: Vec::new(),
    })
}
