//! From the greeting to the client's login, by way of TLS if it asks for that.

use std::io;

use bytes::Bytes;
use ports::{NoSeat, Stream};
use table::{Code, Error, Result};

use crate::server::Server;
use crate::wire::{Challenge, Channel, Incoming, Login, asks_for_tls};

const ANSWER_BYTES_MAX: usize = 16 << 10;

/// Gives the channel to go on with, and the login or why there is none.
pub(super) async fn greet(
    server: &Server,
    mut channel: Channel<Stream>,
    challenge: Challenge,
    connection_id: u32,
) -> io::Result<(Channel<Stream>, Result<Login>)> {
    channel.send(|out| challenge.put_greeting(out, connection_id, server.tls.is_some()));
    let mut payload = answer(&mut channel).await?;
    if let Some(tls) = &server.tls {
        if asks_for_tls(&payload) {
            channel = channel.secure(tls).await?;
            payload = answer(&mut channel).await?;
        } else if tls.is_missed_on(channel.stream()) {
            let message = "Connections from other machines must use TLS, as with --ssl-ca, \
                while this node's require_tls is on";
            return Ok((channel, Err(Code::TLS_REQUIRED.error(message))));
        }
    }
    Ok((channel, Login::decode(&payload)))
}

/// What a client says before it is known.
pub(super) async fn answer(channel: &mut Channel<Stream>) -> io::Result<Bytes> {
    channel.flush().await?;
    if channel.announced_bytes().await? <= ANSWER_BYTES_MAX
        && let Incoming::Payload(payload) = channel.receive(ANSWER_BYTES_MAX).await?
    {
        return Ok(payload);
    }
    Err(io::Error::other("the login is too large"))
}

pub(super) fn too_many_connections(cause: NoSeat) -> Error {
    Code::TOO_MANY_CONNECTIONS.error(cause.to_string())
}
