//! The protocols over which a run's clients can read and write their rows.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use ebb::launcher::Port;
use futures_util::future::BoxFuture;
use history::{ABSENT, Action, Door, Errand, Outcome, RowClient};
use obkv::wire::{Blob, Obj, OperationType, Query, ResultCode};
use tokio::time::timeout;

use crate::kv;

/// A paused node cannot time a request out, so the client gives up this much later by itself.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Protocol {
    #[default]
    Sql,
    /// For register, set, counter, ttl and ttl-counters. The other workloads stay with SQL.
    Obkv,
}

impl Protocol {
    pub(super) fn door(self) -> Option<Door> {
        (self == Self::Obkv).then_some(|mut address, timeout| {
            address.set_port(address.port() - Port::Sql as u16 + Port::Obkv as u16);
            Box::new(ObkvRows { address, timeout, open: None })
        })
    }
}

struct ObkvRows {
    address: SocketAddr,
    timeout: Duration,
    open: Option<kv::Client>,
}

impl RowClient for ObkvRows {
    fn ensure_open(&mut self) -> BoxFuture<'_, Result<(), Outcome>> {
        Box::pin(async {
            if self.open.is_none() {
                let login = within(self.timeout, kv::Client::open(self.address, "test")).await;
                let client = login.map_err(|error| classify(&error))?;
                self.open.insert(client).timeout = self.timeout;
            }
            Ok(())
        })
    }

    fn perform(&mut self, errand: Errand) -> BoxFuture<'_, Outcome> {
        Box::pin(async {
            let Some(client) = &mut self.open else {
                return Outcome::Refused("not connected".into());
            };
            within(self.timeout, run(client, errand)).await.unwrap_or_else(|error| {
                self.open.take_if(|_| kv::status(&error).is_none());
                classify(&error)
            })
        })
    }
}

async fn within<T>(patience: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(patience + GRACE, work).await.map_err(|_| anyhow!("no answer"))?
}

async fn run(
    client: &mut kv::Client,
    Errand { table, action, expires_ms }: Errand,
) -> Result<Outcome> {
    let obj = |number: u64| Obj::from(number as i64);
    let write = |kind, key, value| kv::operation(kind, [obj(key)], &[("v", obj(value))]);
    let operation = match action {
        Action::Read { key, .. } => {
            let found = client.execute(&table, kv::get([obj(key)], &["v"])).await?;
            return Ok(match found.entity.properties[..] {
                [] => Outcome::Value(ABSENT),
                [(_, Obj::Int(_, value))] => Outcome::Value(value as u64),
                ref row => Outcome::Unexpected(format!("a read of key {key} returned {row:?}")),
            });
        }
        Action::Swap { key, from, to } => {
            let filter = Blob(format!("TableCompareFilter(=, 'v:{from}')").into());
            let query = Query { filter, ..kv::between([obj(key)], [obj(key)]) };
            let update = kv::operation(OperationType::UPDATE, [], &[("v", obj(to))]);
            let swapped = client.mutate(&table, kv::mutation(query, update)).await?;
            return Ok(if swapped.affected_rows == 0 { Outcome::Mismatch } else { Outcome::Done });
        }
        Action::Write { key, value } => write(OperationType::REPLACE, key, value),
        Action::Increment { key } => write(OperationType::INCREMENT, key, 1),
        Action::Lease { key, value, .. } => {
            let cells = [("v", obj(value)), ("expires_ms", expires_ms.into())];
            kv::operation(OperationType::INSERT_OR_UPDATE, [obj(key)], &cells)
        }
        other => return Ok(Outcome::Unexpected(format!("OBKV is not the way to {other}"))),
    };
    client.execute(&table, operation).await.map(|_| Outcome::Done)
}

/// A code that clients retry on counts as a refusal, so the checkers hold the server to that.
fn classify(error: &anyhow::Error) -> Outcome {
    let why = error.to_string();
    match kv::status(error).map(|status| status.code) {
        None | Some(ResultCode::TIMEOUT) => Outcome::Unknown(why),
        Some(ResultCode::NOT_LEADER | ResultCode::OVERLOADED | ResultCode::IO_ERROR) => {
            Outcome::Refused(why)
        }
        Some(_) => Outcome::Unexpected(why),
    }
}
