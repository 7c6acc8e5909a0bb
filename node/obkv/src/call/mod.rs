//! From a frame to its answer: `rows` for operations and batches, `query` for pages and aggregates,
//! and `mutate` for writes with a condition.

mod mutate;
mod query;
mod rows;

use std::sync::Arc;
use std::time::Duration;

use table::access::{self, Object, Rights};
use table::catalog::Table;
use table::cluster::{Deadline, Presence};
use table::consistency::{Consistency, ConsistencyLevel};
use tokio::time::Instant;

pub use self::query::Cursor;
use crate::Answer;
use crate::account::Account;
use crate::server::Server;
use crate::wire::{
    Blob, Call, EntityType, Flags, Frame, Header, ReadLevel, ResultCode, Status, Wire,
};

/// Anything larger takes too long to decode and plan on a thread that runs replicas.
const QUICK_BYTES_MAX: usize = 32 << 10;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_MAX: Duration = Duration::from_secs(600);
/// How often a request is translated anew before its client hears that the table has changed.
const REPLANS_MAX: usize = 4;

pub struct Response {
    pub frame: Vec<u8>,
    pub logged_in: Option<Arc<Account>>,
}

impl Response {
    fn new<T: Wire>(mut header: Header, answer: &Answer<T>) -> Self {
        if answer.as_ref().is_err_and(|status| status.code.invites_retry()) {
            header.flags = header.flags | Flags::STALE_ROUTE;
        }
        Self { frame: header.frame(|out| answer.put(out)), logged_in: None }
    }

    pub fn refusal(request: Header, status: Status) -> Self {
        Self::new::<()>(request.reply(), &Err(status))
    }
}

pub async fn respond(
    server: &Arc<Server>,
    presence: &Presence,
    account: Option<Arc<Account>>,
    frame: Frame,
) -> Response {
    // A weak read never waits, so a flood of them would not give way by itself.
    tokio::task::consume_budget().await;
    let (header, bytes) = (frame.header, frame.payload_bytes());
    let deadline = Deadline::now() + patience(header.timeout_us);
    let response = match account {
        _ if header.call == Call::LOGIN && bytes <= QUICK_BYTES_MAX => {
            Box::pin(log_in(server, presence, &frame, deadline)).await
        }
        None => Err(ResultCode::NO_PRIVILEGE.because("The connection has not logged in")),
        Some(account) if bytes <= QUICK_BYTES_MAX => {
            Caller { server, account: &account, deadline }.respond(&frame).await
        }
        Some(account) => {
            let shared = server.clone();
            let work = async move || {
                Caller { server: &shared, account: &account, deadline }.respond(&frame).await
            };
            Box::pin(server.run_aside(bytes, deadline, work)).await.flatten()
        }
    };
    response.unwrap_or_else(|status| Response::refusal(header, status))
}

/// A little less than the client's, so that it hears why the request failed.
fn patience(timeout_us: i64) -> Duration {
    let asked = u64::try_from(timeout_us).ok().filter(|&it| it > 0).map(Duration::from_micros);
    asked.unwrap_or(DEFAULT_TIMEOUT).min(TIMEOUT_MAX) * 9 / 10
}

async fn log_in(
    server: &Server,
    presence: &Presence,
    frame: &Frame,
    deadline: Deadline,
) -> Answer<Response> {
    let account = Account::log_in(&server.cluster, presence, &decode(frame)?, deadline).await?;
    let response = Response::new(frame.header.reply(), &Ok(account.welcome()));
    Ok(Response { logged_in: Some(Arc::new(account)), ..response })
}

fn decode<T: Wire>(frame: &Frame) -> Answer<T> {
    let corrupt = || ResultCode::BAD_CHECKSUM.because("The request does not match its checksum");
    Ok(T::decode(frame.payload().ok_or_else(corrupt)?)?)
}

/// What one request is answered with.
struct Caller<'a> {
    server: &'a Server,
    account: &'a Account,
    deadline: Deadline,
}

/// The fields with which each kind of request names its table.
struct Target<'a> {
    credential: &'a Blob,
    table: &'a str,
    entity_type: EntityType,
}

macro_rules! target {
    ($request:expr) => {
        $crate::call::Target {
            credential: &$request.credential,
            table: &$request.table,
            entity_type: $request.entity_type,
        }
    };
}
use target;

impl Caller<'_> {
    /// All but the commonest call are boxed, so that it does not carry their state around.
    async fn respond(&self, frame: &Frame) -> Answer<Response> {
        let header = frame.header.reply();
        Ok(match header.call {
            Call::EXECUTE => Response::new(header, &self.execute(&decode(frame)?).await),
            Call::BATCH => Response::new(header, &Box::pin(self.batch(&decode(frame)?)).await),
            Call::QUERY => Box::pin(self.stream(frame)).await?,
            Call::SESSION_QUERY => Response::new(header, &Box::pin(self.session(frame)).await),
            Call::QUERY_AND_MUTATE => {
                Response::new(header, &Box::pin(self.mutate(&decode(frame)?)).await)
            }
            Call(other) => {
                let message =
                    format!("Ebb does not support this request, of packet code {other:#x}");
                return Err(ResultCode::NOT_SUPPORTED.because(message));
            }
        })
    }

    /// Writes are strong whatever they ask for.
    fn consistency(&self, level: ReadLevel, only_reads: bool) -> Consistency {
        match level == ReadLevel::WEAK && only_reads {
            true => self.account.client.consistency(Some(ConsistencyLevel::Weak)),
            false => Consistency::STRONG,
        }
    }

    async fn authorize(&self, rights: Rights, on: Object<&str>, is_strong: bool) -> Answer<()> {
        let check = |it: &access::Account| match rights {
            Rights::NONE => it.require_any(on),
            _ => it.require(rights, on),
        };
        Ok(self
            .server
            .cluster
            .authorize(&self.account.owner, is_strong, self.deadline, check)
            .await?)
    }

    /// Finds the table by its name, since a client keeps its id after it is dropped and made again.
    /// `work` runs anew if the table turns out to have changed before anything was done.
    async fn with_table<T>(
        &self,
        target: Target<'_>,
        rights: Rights,
        consistency: Consistency,
        work: impl AsyncFn(Arc<Table>) -> Answer<T>,
    ) -> Answer<T> {
        let Account { client, owner, database, .. } = self.account;
        self.account.check(target.credential)?;
        if target.entity_type == EntityType::HBASE {
            return Err(ResultCode::NOT_SUPPORTED.because("Ebb does not support the HBase API"));
        }
        self.authorize(rights, Object::Table(database, target.table), consistency.is_strong())
            .await?;
        let (began, mut replans) = (Instant::now(), 0..REPLANS_MAX);
        let answer = loop {
            let table =
                client.table(database, target.table, consistency.level, self.deadline).await?;
            match work(table).await {
                Err(status)
                    if status.code == ResultCode::SCHEMA_CHANGED && replans.next().is_some() => {}
                answer => break answer,
            }
        };
        let describe = || format!("OBKV {rights} on {}", Object::Table(&**database, target.table));
        self.server.cluster.log_if_slow(began, owner.tenant, &owner.user, describe);
        answer
    }
}
