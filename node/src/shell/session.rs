//! Runs statements on one connection, and prints what they give.

use std::io::{self, BufWriter, IsTerminal};
use std::pin::pin;
use std::time::Instant;

use anyhow::Result;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error};
use table::Code;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::local_file::LocalFile;
use super::printer::{Format, Heading, Printer};
use super::splitter::Statement;
use crate::client;
use crate::login::Login;
use crate::terminal::{counted, harmless, remark};

/// What a shell reports of a command that SIGPIPE ended.
const CLOSED_PIPE_STATUS: i32 = 141;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub format: Format,
    /// Whether to say after each statement what it did, and how long it took.
    pub summarizes: bool,
}

pub struct Failure {
    pub message: String,
    /// If it is the node's answer.
    pub code: Option<Code>,
    /// Whether more went wrong than one statement.
    pub ends_script: bool,
    is_disconnected: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let is_disconnected = error.is_fatal();
        let doubt = if is_disconnected { ". The statement may have taken effect" } else { "" };
        let message = client::explain(&error) + doubt;
        let code = if let Error::Server(error) = error { Some(Code(error.code)) } else { None };
        Self { message, code, ends_script: is_disconnected, is_disconnected }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        // As in `| head`.
        if error.kind() == io::ErrorKind::BrokenPipe {
            std::process::exit(CLOSED_PIPE_STATUS);
        }
        Self::grave(format!("cannot write the result: {error}"))
    }
}

impl Failure {
    fn grave(message: impl Into<String>) -> Self {
        Self { message: message.into(), code: None, ends_script: true, is_disconnected: false }
    }
}

pub struct Session {
    login: Login,
    style: Style,
    /// `None` once it is lost, until the next statement.
    connection: Option<Conn>,
    local_file: LocalFile,
    interrupts: Signal,
}

impl Session {
    pub async fn open(mut login: Login, style: Style) -> Result<Self> {
        let local_file = LocalFile::default();
        login.options = login.options.local_infile_handler(Some(local_file.clone()));
        let connection = Some(login.connect().await?);
        let interrupts = signal(SignalKind::interrupt())?;
        Ok(Self { login, style, connection, local_file, interrupts })
    }

    pub async fn close(self) {
        if let Some(connection) = self.connection {
            _ = connection.disconnect().await;
        }
    }

    pub async fn interrupted(&mut self) {
        self.interrupts.recv().await;
    }

    /// The current one, as of the last call of [`Self::note_database`].
    pub fn database(&self) -> Option<&str> {
        self.login.database.as_deref()
    }

    pub async fn note_database(&mut self) {
        if let Some(connection) = &mut self.connection
            && let Ok(Some(database)) = connection.query_first("SELECT DATABASE()").await
        {
            self.login.database = database;
        }
    }

    pub async fn run(&mut self, statement: &Statement) -> Result<(), Failure> {
        let offered = self.local_file.offer_for(&statement.text);
        offered.map_err(|message| Failure { ends_script: false, ..Failure::grave(message) })?;
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                let connection = self.login.connect().await;
                let connection = connection.map_err(|error| Failure::grave(error.to_string()))?;
                remark("Connected again. The session's variables are back at their defaults.");
                connection
            }
        };
        let Some(result) = self.run_or_stop(&mut connection, statement).await else {
            return Err(Failure::grave("gave up waiting. The statement may go on"));
        };
        if !result.as_ref().is_err_and(|failure| failure.is_disconnected) {
            self.connection = Some(connection);
        }
        result
    }

    /// The first Ctrl-C asks the node to stop the statement. A second gives up, and returns `None`.
    async fn run_or_stop(
        &mut self,
        connection: &mut Conn,
        statement: &Statement,
    ) -> Option<Result<(), Failure>> {
        let kill = format!("KILL QUERY {}", connection.id());
        let mut running = pin!(execute(connection, statement, self.style));
        tokio::select! {
            biased;
            _ = self.interrupts.recv() => {}
            result = &mut running => return Some(result),
        }
        let stop = async {
            let mut other = self.login.connect().await?;
            other.query_drop(kill).await?;
            anyhow::Ok(other.disconnect().await?)
        };
        let stop = async { stop.await.map_err(|error| remark(format!("cannot stop it: {error}"))) };
        // Both must end, or the kill could hit the next statement.
        let (result, _) = tokio::select! {
            _ = self.interrupts.recv() => return None,
            both = async { tokio::join!(running, stop) } => both,
        };
        Some(Err(match result {
            Ok(()) => Failure::grave("interrupted, but the statement ran to its end"),
            Err(failure) => Failure { ends_script: true, ..failure },
        }))
    }
}

async fn execute(
    connection: &mut Conn,
    statement: &Statement,
    style: Style,
) -> Result<(), Failure> {
    let format = if statement.is_vertical { Format::Vertical } else { style.format };
    let began = Instant::now();
    let mut result = connection.query_iter(&statement.text[..]).await?;
    // Under another delimiter, several statements can be sent as one.
    loop {
        let headings: Vec<_> = result.columns_ref().iter().map(Heading::from).collect();
        let (summary, info) = if headings.is_empty() {
            let summary = format!("Query OK, {} affected", counted(result.affected_rows(), "row"));
            let info = harmless(&result.info()).into_owned();
            result.next().await?;
            (summary, info)
        } else {
            let (out, is_terminal) = (BufWriter::new(io::stdout()), io::stdout().is_terminal());
            let mut printer = Printer::start(out, format, is_terminal, headings)?;
            let end = loop {
                match result.next().await {
                    Ok(Some(row)) => printer.row(&row.unwrap())?,
                    end => break end,
                }
            };
            let rows = printer.finish(end.is_ok())?;
            end?;
            (format!("{} in set", counted(rows, "row")), String::new())
        };
        if style.summarizes {
            let info = if info.is_empty() { info } else { format!("\n{info}") };
            remark(format!("{summary} ({:.3} s){info}", began.elapsed().as_secs_f64()));
        }
        if result.columns().is_none() {
            break;
        }
    }
    drop(result);
    show_warnings(connection).await
}

async fn show_warnings(connection: &mut Conn) -> Result<(), Failure> {
    let count = usize::from(connection.get_warnings());
    if count == 0 {
        return Ok(());
    }
    let warnings = client::query(connection, "SHOW WARNINGS").await?.rows;
    for warning in &warnings {
        if let [level, code, message] = &warning[..] {
            remark(harmless(&format!("{level} {code}: {message}")));
        }
    }
    if count > warnings.len() {
        remark(format!("and {}", counted((count - warnings.len()) as u64, "more warning")));
    }
    Ok(())
}
