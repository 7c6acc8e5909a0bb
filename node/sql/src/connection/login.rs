//! From a login to a session.

use ports::{Pass, Stream};
use table::access::Proof;
use table::cluster::{Claim, Presence};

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
    let response = match login.auth_response {
        Some(response) => response.into(),
        None => {
            channel.send(|out| challenge.put_switch(out));
            answer(channel).await?
        }
    };
    let proof = Proof::Answer { challenge: challenge.bytes(), response: &response };
    let peer = presence.peer().ip().to_canonical();
    let claim = Claim { tenant: &login.tenant, user: &login.user, proof, peer };
    let who = server.cluster.login(claim, pass.verdict_deadline()).await?;
    pass.admit().map_err(too_many_connections)?;
    let account = format!("{}@{peer}", login.user);
    let mut session = Session::new(server, presence.id(), who.clone(), account, login.wishes)?;
    session.cipher = channel.stream().cipher();
    if let Some(name) = &login.database {
        Executor { server, session: &mut session }.use_database(name).await?;
    }
    presence.log_in(who);
    Ok(session)
}
