//! A connection to one node that outlives the node, and the sorting of its errors.

use std::net::SocketAddr;
use std::time::Duration;

use mysql_async::prelude::{FromRow, Queryable};
use mysql_async::{Conn, Error, OptsBuilder, Row};
use tokio::time::timeout;

use crate::operation::Outcome;

/// A paused node cannot time a query out, so the client gives up this much later by itself.
pub const GRACE: Duration = Duration::from_secs(1);
const PACKET_BYTES_MAX: usize = 16 << 20;

const STORAGE_FAILED: u16 = 1030;
const OUTCOME_UNKNOWN: u16 = 4012;
const OVERLOADED: u16 = 4030;
const UNAVAILABLE: u16 = 4038;
const TTL_TASK_RUNNING: u16 = 10504;

/// The error is an [`Outcome`] that is refused, unknown or unexpected.
pub type Answer<T> = Result<T, Outcome>;

pub struct Connection {
    address: SocketAddr,
    query_timeout: Duration,
    /// The statements that each login starts with.
    settings: Vec<String>,
    open: Option<Conn>,
}

pub struct Reply {
    pub affected: u64,
    rows: Vec<Row>,
}

impl Connection {
    pub fn new(address: SocketAddr, query_timeout: Duration, hides_expired_rows: bool) -> Self {
        let mut settings = vec![format!("SET ob_query_timeout = {}", query_timeout.as_micros())];
        settings.extend(hides_expired_rows.then(|| "SET hide_expired_rows = ON".into()));
        Self { address, query_timeout, settings, open: None }
    }

    /// Logs in, if need be. A failure is never unknown, since no request has been sent.
    pub async fn ensure_open(&mut self) -> Answer<()> {
        if self.open.is_some() {
            return Ok(());
        }
        let options = OptsBuilder::default()
            .ip_or_hostname(self.address.ip().to_string())
            .tcp_port(self.address.port())
            .user(Some("root@test"))
            .db_name(Some("test"))
            .prefer_socket(false)
            .max_allowed_packet(Some(PACKET_BYTES_MAX))
            .init(self.settings.clone());
        self.open = Some(match timeout(self.patience(), Conn::new(options)).await {
            Ok(login) => login.map_err(|error| without_effect(classify(&error)))?,
            Err(_) => return Err(without_effect(silence())),
        });
        Ok(())
    }

    /// Never logs in, so that a statement cannot miss the variables that were set for it.
    pub async fn run(&mut self, statement: &str) -> Answer<Reply> {
        let mut open = self.open.take().ok_or(Outcome::Refused("not connected".into()))?;
        let (result, is_in_step) = match timeout(self.patience(), open.query(statement)).await {
            Ok(Ok(rows)) => (Ok(Reply { affected: open.affected_rows(), rows }), true),
            Ok(Err(error)) => (Err(classify(&error)), matches!(error, Error::Server(_))),
            Err(_) => (Err(silence()), false),
        };
        self.open = is_in_step.then_some(open);
        result.map_err(|failure| match failure {
            Outcome::Unexpected(why) => Outcome::Unexpected(format!("{why}, in {statement:.200}")),
            other => other,
        })
    }

    fn patience(&self) -> Duration {
        self.query_timeout + GRACE
    }
}

impl Reply {
    pub fn rows<T: FromRow>(self) -> Answer<Vec<T>> {
        let rows: Result<_, _> = self.rows.into_iter().map(T::from_row_opt).collect();
        rows.map_err(|error| Outcome::Unexpected(error.to_string()))
    }

    pub fn only_row<T: FromRow>(self) -> Answer<T> {
        let rows = <[T; 1]>::try_from(self.rows()?);
        let [row] = rows.map_err(|it| Outcome::Unexpected(format!("{} rows, not 1", it.len())))?;
        Ok(row)
    }
}

/// For a failure of something that comes before the request itself.
pub fn without_effect(failure: Outcome) -> Outcome {
    match failure {
        Outcome::Unknown(why) => Outcome::Refused(why),
        other => other,
    }
}

pub fn silence() -> Outcome {
    Outcome::Unknown("no answer".into())
}

fn classify(error: &Error) -> Outcome {
    let Error::Server(error) = error else { return Outcome::Unknown(error.to_string()) };
    let why = format!("error {}: {}", error.code, error.message);
    match error.code {
        OUTCOME_UNKNOWN => Outcome::Unknown(why),
        STORAGE_FAILED | OVERLOADED | UNAVAILABLE | TTL_TASK_RUNNING => Outcome::Refused(why),
        _ => Outcome::Unexpected(why),
    }
}

#[cfg(test)]
mod tests {
    use mysql_async::ServerError;
    use tokio::net::TcpListener;

    use super::*;

    #[test]
    fn only_the_errors_that_faults_cause_are_expected() {
        let of = |code| {
            classify(&Error::Server(ServerError {
                code,
                message: "m".into(),
                state: String::new(),
            }))
        };
        assert!(matches!(of(4012), Outcome::Unknown(_)));
        assert!(matches!(of(4038), Outcome::Refused(_)));
        assert_eq!(of(1064), Outcome::Unexpected("error 1064: m".into()));
        let broken = Error::from(std::io::Error::from(std::io::ErrorKind::ConnectionReset));
        assert!(matches!(classify(&broken), Outcome::Unknown(_)));
    }

    #[tokio::test]
    async fn a_node_that_never_greets_is_given_up_as_a_refusal() {
        let paused = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut connection = Connection::new(paused.local_addr().unwrap(), Duration::ZERO, false);
        assert_eq!(connection.ensure_open().await, Err(Outcome::Refused("no answer".into())));
    }
}
