//! One node that takes commands as text, through its three doors, and answers as text.
//!
//! Fixtures hold these commands and answers for good, so their forms may only be added to. An
//! answer leaves out what a later version is free to change, such as the words of an error.

mod documents;
mod key_value;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ebb::launcher::Port;
use history::rest::{Connection, Credential};
use integration::steering::Steering;
use integration::{Host, Session, error_code, eventually, kv, last_lines};
use raftstore::{SystemClock, WallClock};

use self::documents::Documents;

/// Hour 0 of a transcript: 2030-01-01 00:00 UTC.
const EPOCH_MS: i64 = 1_893_456_000_000;
const HOUR_MS: i64 = 3_600_000;
const LOG_LINES_SHOWN: usize = 10;

pub struct Stage {
    host: Host,
    clock_offset_ms: i64,
    user: String,
    password: String,
    session: Option<Session>,
    documents: Documents,
}

impl Stage {
    pub fn new() -> Result<Self> {
        Ok(Self {
            host: Host::new(env!("CARGO_BIN_EXE_ebb-faults"))?,
            clock_offset_ms: 0,
            user: String::new(),
            password: String::new(),
            session: None,
            documents: Documents::default(),
        })
    }

    /// The node's own is `data`, and others lie beside it.
    pub fn folder(&self, name: &str) -> PathBuf {
        self.host.data_dir().with_file_name(name)
    }

    pub fn last_words(&self) -> String {
        format!("The log ends:\n{}", last_lines(&self.host.log(), LOG_LINES_SHOWN))
    }

    /// | Command | Effect |
    /// |---|---|
    /// | `hour N` | Sets the node's wall clock, which runs on from there |
    /// | `start`, `kill` | Starts the node on new ports, as `root@sys`; sends it SIGKILL |
    /// | `login USER [PASSWORD]` | For SQL and OBKV |
    /// | `key [BASE64]`, `token` | For documents: the tenant's key or another; the last token read |
    /// | `http METHOD PATH [HEADER:VALUE…] [JSON]` | `pk` is short for the partition key's header |
    /// | `forget-etags` | From now on, shows only those of documents |
    /// | `obkv get TABLE KEY COLUMN…`, `obkv add TABLE KEY COLUMN` | The latter increments by 1 |
    /// | `pick COLUMN,… SQL` | Shows only those columns |
    /// | Any other | Is SQL, in which `{backup}` is the URI of the folder `backup` |
    pub async fn obey(&mut self, command: &str) -> Result<String> {
        let (verb, rest) = split_word(command);
        let outcome = match verb {
            "hour" => self.set_clock(rest.parse()?).map(|()| String::new()),
            "start" => self.start().await,
            "kill" => self.host.change_ports().map(|()| String::new()),
            "login" => self.log_in(rest).await,
            "key" => self.take_key(rest).await.map(|()| String::new()),
            "token" => self.documents.take_token().map(|()| String::new()),
            "forget-etags" => {
                self.documents.forgets_etags = true;
                Ok(String::new())
            }
            "http" => self.http(rest).await,
            "obkv" => self.obkv(rest).await,
            "pick" => {
                let (columns, statement) = split_word(rest);
                self.sql(statement, Some(columns)).await
            }
            _ => self.sql(command, None).await,
        };
        let answer = outcome.or_else(|error| match (error_code(&error), kv::status(&error)) {
            (Some(code), _) => Ok(format!("error {code}")),
            (_, Some(status)) => Ok(format!("error {}", status.code.0)),
            _ => Err(error),
        })?;
        Ok(Vec::from_iter(answer.lines().map(str::trim_end)).join("\n"))
    }

    fn set_clock(&mut self, hour: i64) -> Result<()> {
        self.clock_offset_ms = EPOCH_MS + hour * HOUR_MS - SystemClock.now().0 / 1000;
        let steering = Steering { clock_offset_ms: self.clock_offset_ms, ..Steering::default() };
        Ok(steering.save(&self.host.data_dir())?)
    }

    async fn start(&mut self) -> Result<String> {
        self.host.change_ports()?;
        self.host.start("")?;
        let is_refused = eventually(async || {
            if self.host.log().lines().any(|line| line.starts_with("error: ")) {
                return Ok(true);
            }
            self.log_in("root@sys").await?;
            self.sql("SELECT * FROM oceanbase.DBA_OB_TENANTS", None).await.map(|_| false)
        });
        ensure!(!is_refused.await?, "the node does not start");
        Ok(String::new())
    }

    async fn log_in(&mut self, login: &str) -> Result<String> {
        let (user, password) = split_word(login);
        (self.user, self.password, self.session) = (user.into(), password.into(), None);
        self.session = Some(Session::log_in(self.host.address(Port::Sql), user, password).await?);
        Ok(String::new())
    }

    async fn take_key(&mut self, given: &str) -> Result<()> {
        let key = match given {
            "" => self.sql("SHOW DOCUMENT KEY", None).await?,
            _ => given.to_owned(),
        };
        self.documents.credential = Some(Credential::key(&key)?);
        Ok(())
    }

    async fn sql(&mut self, statement: &str, picked: Option<&str>) -> Result<String> {
        let backup = self.folder("backup").display().to_string().replace('%', "%25");
        let statement = statement.replace("{backup}", &format!("file://{backup}"));
        let grid = self.session.as_mut().context("nobody is logged in")?.query(&statement).await?;
        let is_shown =
            |name: &str| picked.is_none_or(|names| names.split(',').any(|it| it == name));
        let lines = grid.rows.iter().map(|row| {
            let shown = row.iter().zip(&grid.columns).filter(|(_, name)| is_shown(name));
            Vec::from_iter(shown.map(|(cell, _)| cell.as_str())).join(" | ")
        });
        Ok(Vec::from_iter(lines).join("\n"))
    }

    async fn obkv(&self, request: &str) -> Result<String> {
        let address = self.host.address(Port::Obkv);
        let client = kv::Client::open_as(address, &self.user, &self.password).await?;
        key_value::send(client, request).await
    }

    async fn http(&mut self, request: &str) -> Result<String> {
        let mut client = Connection::open(self.host.address(Port::Http)).await?;
        client.clock_offset_ms = self.clock_offset_ms;
        self.documents.send(client, request).await
    }
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}
