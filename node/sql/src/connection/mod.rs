//! One client: reads a command, has it carried out, and writes the answer.

mod file;
mod login;
mod prepared;

use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use table::value::ColumnType;
use table::{Code, Error, Result};
use tokio::net::TcpStream;

use self::prepared::Statements;
use crate::STATEMENT_BYTES_MAX;
use crate::error::code;
use crate::execute::{Answer, Executor, ResultSet};
use crate::server::Server;
use crate::session::variables::Variables;
use crate::session::{Level, Session};
use crate::wire::rows::{Format, Heading, put_column_count};
use crate::wire::{Channel, Command, Incoming, response};

/// A statement at the limit, and the command byte before it.
const PAYLOAD_BYTES_MAX: usize = STATEMENT_BYTES_MAX + 1;

struct Connection<'a> {
    server: &'a Server,
    channel: Channel<TcpStream>,
    session: Session,
    statements: Statements,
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

/// Serves a client until it leaves.
pub async fn run(
    server: &Server,
    mut channel: Channel<TcpStream>,
    peer: SocketAddr,
    id: u32,
) -> io::Result<()> {
    let session = match login::log_in(server, &mut channel, peer, id).await? {
        Ok(session) => session,
        Err(refusal) => {
            channel.send(|out| response::put_error(out, &refusal));
            return channel.flush().await;
        }
    };
    let mut connection = Connection { server, channel, session, statements: Statements::default() };
    connection.send_ok();
    loop {
        connection.channel.flush().await?;
        let handled = match connection.receive().await? {
            Ok(Command::Quit) => return Ok(()),
            Ok(command) => connection.handle(command).await,
            Err(error) => Err(error.into()),
        };
        match handled {
            Ok(()) => {}
            Err(Failure::Refused(error)) => connection.send_error(error),
            Err(Failure::Disconnected(error)) => return Err(error),
        }
    }
}

impl Connection<'_> {
    async fn receive(&mut self) -> io::Result<Result<Command>> {
        Ok(match self.channel.receive(PAYLOAD_BYTES_MAX).await? {
            Incoming::Payload(payload) => Command::decode(&payload),
            Incoming::TooLarge => Err(Code::TOO_LARGE.error(format!(
                "Got a packet bigger than 'max_allowed_packet' bytes: a statement may have {} MiB",
                STATEMENT_BYTES_MAX >> 20
            ))),
        })
    }

    async fn handle(&mut self, command: Command) -> Result<(), Failure> {
        let mut executor = Executor { server: self.server, session: &mut self.session };
        match command {
            Command::Query(text) => {
                let mut compiled = executor.compile(text).await?;
                let answer = executor.execute(&mut compiled, Vec::new()).await?;
                return self.send_answer(answer, Format::Text).await;
            }
            Command::Execute { statement, arguments } => {
                let (compiled, values) = self.statements.bind(statement, &arguments)?;
                let answer = executor.execute(compiled, values).await?;
                return self.send_answer(answer, Format::Binary).await;
            }
            Command::Prepare(text) => return Ok(self.prepare(text).await?),
            Command::LongData { statement, parameter, data } => {
                self.statements.append(statement, parameter, &data);
                return Ok(());
            }
            Command::CloseStatement(statement) => {
                self.statements.close(statement);
                return Ok(());
            }
            Command::ResetStatement(statement) => self.statements.reset(statement)?,
            Command::UseDatabase(name) => executor.use_database(&name).await?,
            Command::ResetConnection => {
                self.session.variables = Variables::global(self.server, self.session.tenant)?;
                self.session.transaction.commit();
                self.session.conditions.clear();
                self.statements.clear();
            }
            Command::Ping | Command::Quit => {}
        }
        self.send_ok();
        Ok(())
    }

    async fn prepare(&mut self, text: Bytes) -> Result<()> {
        let mut executor = Executor { server: self.server, session: &mut self.session };
        let mut compiled = executor.compile(text).await?;
        let parameters = u16::try_from(compiled.parameters).map_err(|_| {
            let limit = u16::MAX;
            code::TOO_MANY_PARAMETERS.error(format!("A statement may have {limit} placeholders"))
        })?;
        let headings = executor.describe(&mut compiled).await?;
        let id = self.statements.insert(compiled)?;
        self.channel.send(|out| response::put_prepared(out, id, headings.len() as u16, parameters));
        let placeholder = Heading::computed("?", ColumnType::VarBinary(0));
        self.send_headings(std::iter::repeat_n(&placeholder, parameters.into()));
        self.send_headings(headings.iter());
        Ok(())
    }

    async fn send_answer(&mut self, answer: Answer, format: Format) -> Result<(), Failure> {
        match answer {
            Answer::Done { affected_rows, info } => {
                let (status, id) = (self.session.status(), self.session.insert_id);
                self.channel.send(|out| response::put_ok(out, affected_rows, id, &info, status));
                Ok(())
            }
            Answer::Rows(result) => self.send_rows(result, format).await,
            Answer::WantsFile(loader) => {
                Box::pin(async {
                    let answer = self.load(*loader).await?;
                    self.send_answer(answer, format).await
                })
                .await
            }
        }
    }

    /// Reads more rows only as fast as the client takes them.
    async fn send_rows(&mut self, result: ResultSet, format: Format) -> Result<(), Failure> {
        let ResultSet { headings, mut rows, mut rest } = result;
        self.channel.send(|out| put_column_count(out, headings.len()));
        self.send_headings(headings.iter());
        loop {
            for row in rows {
                let zone = &self.session.variables.time_zone;
                self.channel.send(|out| format.put_row(out, &headings, &row, zone));
                if self.channel.is_full() {
                    self.channel.flush().await?;
                }
            }
            let Some(stream) = rest else { break };
            (rows, rest) = stream.next(self.server).await?;
        }
        self.send_end();
        Ok(())
    }

    fn send_headings<'h>(&mut self, headings: impl ExactSizeIterator<Item = &'h Heading>) {
        if headings.len() > 0 {
            headings.for_each(|heading| self.channel.send(|out| heading.put(out)));
            self.send_end();
        }
    }

    fn send_end(&mut self) {
        let status = self.session.status();
        self.channel.send(|out| response::put_end(out, status));
    }

    fn send_ok(&mut self) {
        let status = response::Status { warnings: 0, ..self.session.status() };
        self.channel.send(|out| response::put_ok(out, 0, 0, "", status));
    }

    fn send_error(&mut self, error: Error) {
        self.channel.send(|out| response::put_error(out, &error));
        self.session.conditions.clear();
        self.session.report(Level::Error, [error]);
    }
}
