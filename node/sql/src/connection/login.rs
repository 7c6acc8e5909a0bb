//! From the greeting to a session.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use table::cluster::{Deadline, Presence};
use tokio::net::TcpStream;

use super::Failure;
use crate::execute::Executor;
use crate::server::Server;
use crate::session::Session;
use crate::wire::{Challenge, Channel, Incoming, Login};

/// A client holds one of `max_connections` from the start, so it may not dawdle.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_BYTES_MAX: usize = 64 << 10;
const CATALOG_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn greet(
    server: &Server,
    presence: &Presence,
    channel: &mut Channel<TcpStream>,
    challenge: Challenge,
) -> Result<Session, Failure> {
    channel.send(|out| challenge.put_greeting(out, presence.id()));
    let login = Login::decode(&answer(channel).await?)?;
    admit(server, presence, channel, challenge, login).await
}

pub(super) async fn admit(
    server: &Server,
    presence: &Presence,
    channel: &mut Channel<TcpStream>,
    challenge: Challenge,
    login: Login,
) -> Result<Session, Failure> {
    let no_password = match login.auth_response {
        Some(response) => response.is_empty(),
        None => {
            channel.send(|out| challenge.put_switch(out));
            answer(channel).await?.is_empty()
        }
    };
    let (host, deadline) = (presence.peer().ip().to_canonical(), Deadline::now() + CATALOG_TIMEOUT);
    let tenant = (server.cluster)
        .login(&login.tenant, &login.user, no_password, host.is_loopback(), deadline)
        .await?;
    let account = format!("{}@{host}", login.user);
    let mut session = Session::new(server, presence.id(), tenant, account, login.wishes)?;
    if let Some(name) = &login.database {
        Executor { server, session: &mut session }.use_database(name).await?;
    }
    presence.log_in(tenant, &login.user);
    Ok(session)
}

async fn answer(channel: &mut Channel<TcpStream>) -> io::Result<Bytes> {
    channel.flush().await?;
    match tokio::time::timeout(ANSWER_TIMEOUT, channel.receive(ANSWER_BYTES_MAX)).await?? {
        Incoming::Payload(payload) => Ok(payload),
        Incoming::TooLarge => Err(io::Error::other("the login is too large")),
    }
}
