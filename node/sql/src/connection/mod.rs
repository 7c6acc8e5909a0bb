//! One client: reads a command, has it carried out, and writes the answer.

mod answer;
mod file;
mod login;
mod opening;
mod prepared;
mod query;
mod watch;

use std::io;
use std::time::Duration;

use ports::{NoSeat, Pass, Socket, Stream};
use table::cluster::{Presence, Work};
use table::{Code, Error, Result};
use tokio::time::timeout;

pub use self::prepared::STATEMENTS_MAX;
use self::prepared::Statements;
use crate::STATEMENT_BYTES_MAX;
use crate::charset::Charset;
use crate::execute::Executor;
use crate::room::{self, Place};
use crate::server::Server;
use crate::session::Session;
use crate::wire::{Challenge, Channel, Command, Incoming, Login, response};

/// A statement at the limit, and the command byte before it.
const PAYLOAD_BYTES_MAX: usize = STATEMENT_BYTES_MAX + 1;
/// How long a payload may take once it has started. A large one keeps others waiting meanwhile.
pub const READ_TIMEOUT: Duration = Duration::from_secs(60);

struct Connection<'a> {
    server: &'a Server,
    presence: &'a Presence,
    pass: &'a Pass,
    channel: Channel<Stream>,
    challenge: Challenge,
    session: Session,
    /// Held while the command is a large one.
    place: Option<Place>,
    has_more_results: bool,
}

/// Why a command got no proper answer.
enum Failure {
    /// The client is told, and may go on.
    Refused(Error),
    Disconnected(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Disconnected(error)
    }
}

/// Serves a client until it leaves, is idle for too long, or is killed.
pub async fn run(server: &Server, socket: Socket, pass: &Pass) -> io::Result<()> {
    let channel = Channel::new(Stream::Plain(socket));
    let challenge = Challenge::random().map_err(io::Error::other)?;
    let presence = server.cluster.connect(pass.peer()).ok_or(NoSeat(server.limits.connections));
    let presence = &match pass.foresee_admission().and(presence) {
        Ok(presence) => presence,
        Err(full) => return refuse(channel, &opening::too_many_connections(full)).await,
    };
    let (mut channel, login) = opening::greet(server, channel, challenge, presence.id()).await?;
    let admitted =
        async { login::admit(server, presence, pass, &mut channel, challenge, login?).await };
    let session = match admitted.await {
        Ok(session) => session,
        Err(Failure::Disconnected(error)) => return Err(error),
        Err(Failure::Refused(refusal)) => return refuse(channel, &refusal).await,
    };
    let (place, has_more_results) = (None, false);
    let mut connection =
        Connection { server, presence, pass, channel, challenge, session, place, has_more_results };
    tokio::select! {
        biased;
        ended = connection.converse() => ended,
        () = presence.closed() => Ok(()),
    }
}

async fn refuse(mut channel: Channel<Stream>, refusal: &Error) -> io::Result<()> {
    channel.send(|out| response::put_error(out, refusal, Charset::default()));
    channel.flush().await
}

impl Connection<'_> {
    async fn converse(&mut self) -> io::Result<()> {
        let mut statements = Statements::default();
        self.send_ok();
        loop {
            (self.place, self.has_more_results) = (None, false);
            self.show(Work::Idle);
            self.channel.flush().await?;
            let payload = self.receive(self.session.variables.wait_timeout).await?;
            self.presence.forget_interruption();
            let handled = match payload.and_then(|payload| Command::decode(&payload)) {
                Ok(Command::Quit) => return Ok(()),
                Ok(command) => self.handle(command, &mut statements).await,
                Err(error) => Err(error.into()),
            };
            match handled {
                Ok(()) => {}
                Err(Failure::Refused(error)) => self.send_error(error),
                Err(Failure::Disconnected(error)) => return Err(error),
            }
        }
    }

    /// Waits for a payload to start for as long as `patience`, and then for room if it is large.
    async fn receive(&mut self, patience: Duration) -> io::Result<Result<bytes::Bytes>> {
        let bytes = timeout(patience, self.channel.announced_bytes()).await??;
        if room::is_large(bytes) {
            self.take_place(bytes).await;
        }
        Ok(match timeout(READ_TIMEOUT, self.channel.receive(PAYLOAD_BYTES_MAX)).await?? {
            Incoming::Payload(payload) => Ok(payload),
            Incoming::TooLarge => Err(Code::TOO_LARGE.error(format!(
                "Got a packet bigger than 'max_allowed_packet' bytes: a statement may have {} MiB",
                STATEMENT_BYTES_MAX >> 20
            ))),
        })
    }

    async fn take_place(&mut self, bytes: usize) {
        self.place = None;
        let work = self.show(Work::Queued);
        self.place = Some(self.server.room.enter(bytes).await);
        self.show(work);
    }

    async fn handle(
        &mut self,
        command: Command,
        statements: &mut Statements,
    ) -> Result<(), Failure> {
        let charset = self.session.variables.client_charset;
        match command {
            Command::Query(text) => return self.query(text, statements).await,
            Command::Execute { statement, arguments } => {
                return self.execute(statement, &arguments, statements).await;
            }
            Command::Prepare(text) => return Ok(Box::pin(self.prepare(text, statements)).await?),
            Command::LongData { statement, parameter, data } => {
                statements.append(statement, parameter, &data);
            }
            Command::CloseStatement(statement) => statements.close(statement),
            Command::ResetStatement(statement) => {
                statements.reset(statement)?;
                self.send_ok();
            }
            Command::UseDatabase(name) => {
                Box::pin(self.executor().use_database(&charset.decode(&name))).await?;
                self.send_ok();
            }
            Command::ResetConnection => {
                self.session.reset(self.server)?;
                statements.clear();
                self.send_ok();
            }
            Command::ChangeUser(payload) => {
                let login = Login::decode_change(&payload, self.session.wishes)?;
                let Self { server, presence, pass, channel, challenge, .. } = self;
                let session = login::admit(server, presence, pass, channel, *challenge, login);
                self.session = Box::pin(session).await?;
                statements.clear();
                self.send_ok();
            }
            Command::ListFields(table) => {
                Box::pin(self.send_fields(&charset.decode(&table))).await?
            }
            Command::Statistics => {
                let (uptime_s, threads) = self.executor().statistics();
                let text = format!("Uptime: {uptime_s}  Threads: {threads}");
                self.channel.send(|out| out.extend(text.bytes()));
            }
            Command::AllowMultiStatements(is_allowed) => {
                self.session.wishes.multi_statements = is_allowed;
                self.send_end();
            }
            Command::Ping | Command::Quit => self.send_ok(),
        }
        Ok(())
    }

    fn executor(&mut self) -> Executor<'_> {
        Executor { server: self.server, session: &mut self.session }
    }

    /// Says what the connection is doing, for SHOW PROCESSLIST. Returns what it was doing.
    fn show(&self, work: Work) -> Work {
        self.presence.show(work, self.session.database.as_ref())
    }
}
