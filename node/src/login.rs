//! Where, and as whom, `ebb sql` and `ebb import` log in.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use cluster_config::settings::read_text;
use mysql_async::{Conn, DriverError, Error, IoError, OptsBuilder, SslOpts};
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};
use ports::tls::read_authorities;
use table::Code;

use crate::client;

const DEFAULT_DATABASE: &str = "test";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Connecting", disable_help_flag = true)]
pub struct Arguments {
    /// Any node of the cluster
    #[arg(short, long, default_value = "127.0.0.1")]
    host: String,
    /// Its SQL port
    #[arg(short = 'P', long, default_value_t = 2881)]
    port: u16,
    /// user@tenant
    #[arg(short, long, default_value = "root@test")]
    user: String,
    /// Asked for if -p has no value; MYSQL_PWD is used if there is no -p
    #[arg(short, long)]
    password: Option<Option<String>>,
    /// A file whose first line is the password, which other users can then not see in `ps`
    #[arg(long, value_name = "FILE", conflicts_with = "password")]
    password_file: Option<PathBuf>,
    /// Use TLS, and accept only a certificate for the host from a CA in this PEM file
    #[arg(long, value_name = "FILE")]
    ssl_ca: Option<PathBuf>,
    /// [default: test, if the tenant has it]
    #[arg(short = 'D', long)]
    pub database: Option<String>,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
}

#[derive(Clone)]
pub struct Login {
    pub options: OptsBuilder,
    pub database: Option<String>,
    pub address: String,
}

impl Login {
    pub fn new(arguments: Arguments) -> Result<Self> {
        let Arguments { host, port, user, password, password_file, ssl_ca, database, .. } =
            arguments;
        let tls = ssl_ca.as_deref().map(verified_tls).transpose()?;
        let password = match (password, password_file) {
            (Some(Some(password)), _) => Some(password),
            (Some(None), _) => Some(ask_for_password().context("cannot ask for the password")?),
            (None, Some(path)) => {
                let text =
                    read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
                text.lines().next().map(str::to_owned)
            }
            (None, None) => std::env::var(client::PASSWORD_VARIABLE).ok(),
        };
        let options = client::options(&host, port, &user).pass(password).ssl_opts(tls);
        Ok(Self { options, database, address: format!("{host}:{port}") })
    }

    pub async fn connect(&self) -> Result<Conn> {
        let (address, options) = (&self.address, || self.options.clone());
        let attempt = async {
            let database = self.database.as_deref().unwrap_or(DEFAULT_DATABASE);
            let lacks = [Code::UNKNOWN_DATABASE, Code::DATABASE_ACCESS_DENIED];
            match Conn::new(options().db_name(Some(database))).await {
                Err(Error::Server(error))
                    if self.database.is_none() && lacks.contains(&Code(error.code)) =>
                {
                    Conn::new(options()).await
                }
                result => result,
            }
        };
        let Ok(result) = tokio::time::timeout(CONNECT_TIMEOUT, attempt).await else {
            bail!("{address} did not answer in {CONNECT_TIMEOUT:?}. Is it a node's SQL port?");
        };
        result.map_err(|error| match error {
            Error::Io(IoError::Io(cause)) if cause.kind() == ErrorKind::ConnectionRefused => anyhow!(
                "nothing listens on {address}. Start a cluster with `ebb cluster up`, or name a \
                 node with -h and -P"
            ),
            Error::Driver(DriverError::NoClientSslFlagFromServer) => {
                anyhow!("{address} offers no TLS: its node has no certificate")
            }
            other => anyhow!("cannot log in at {address}: {}", client::explain(&other)),
        })
    }
}

fn verified_tls(ca: &Path) -> Result<SslOpts> {
    let roots = read_authorities(ca)?.into_iter().map(|root| root.to_vec().into()).collect();
    Ok(SslOpts::default().with_root_certs(roots).with_disable_built_in_roots(true))
}

/// Standard input may be a script, so this talks to the terminal itself.
fn ask_for_password() -> Result<String> {
    let mut terminal = File::options().read(true).write(true).open("/dev/tty")?;
    let usual = tcgetattr(&terminal)?;
    let mut silent = usual.clone();
    silent.local_flags.remove(LocalFlags::ECHO);
    silent.local_flags.insert(LocalFlags::ECHONL);
    tcsetattr(&terminal, SetArg::TCSAFLUSH, &silent)?;
    let mut line = String::new();
    let asked = write!(terminal, "Password: ");
    let read = asked.and_then(|()| BufReader::new(&terminal).read_line(&mut line));
    tcsetattr(&terminal, SetArg::TCSANOW, &usual)?;
    read?;
    Ok(line.trim_end_matches('\n').to_owned())
}
