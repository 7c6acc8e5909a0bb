//! From a login to a session.

use ports::{Pass, Stream};
use table::cluster::Presence;

use super::Failure;
use super::opening::{answer, too_many_connections};
use crate::execute::Executor;
use crate::server::Server;
use crate::session::Session;
use crate::wire::{Challenge, Channel, Login};

pub(super) async fn admit(
    server: &Server,
    presence: &Presence,
    pass: &Pass,
    channel: &mut Channel<Stream>,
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
    let (host, deadline) = (presence.peer().ip().to_canonical(), pass.verdict_deadline());
    let tenant = (server.cluster)
        .login(&login.tenant, &login.user, no_password, host.is_loopback(), deadline)
        .await?;
    pass.admit().map_err(too_many_connections)?;
    let account = format!("{}@{host}", login.user);
    let mut session = Session::new(server, presence.id(), tenant, account, login.wishes)?;
    if let Some(name) = &login.database {
        Executor { server, session: &mut session }.use_database(name).await?;
    }
    presence.log_in(tenant, &login.user);
    Ok(session)
}
