//! The requests of the workloads that use the document API.
//!
//! Each has a container of documents with a key `k` and a value `v`. All have one partition key, so
//! they share a tablet, while the session token names several.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::connection::{Answer, GRACE, silence};
use super::{bank, levels, statements};
use crate::operation::{Action, Outcome};
use crate::{Level, Workload, rest};

pub const DATABASE: &str = "history";
/// Where a node's HTTP port is, from its SQL port.
const PORT_OFFSET: u16 = 2;
const PARTITION_KEY: (&str, &str) = ("x-ms-documentdb-partitionkey", "[0]");

pub struct DocumentClient {
    address: SocketAddr,
    timeout: Duration,
    open: Option<rest::Connection>,
}

/// What a request that succeeded was told.
pub struct Told {
    pub outcome: Outcome,
    pub token: String,
    /// Of a read.
    pub replica: Option<u32>,
}

impl DocumentClient {
    pub fn new(mut address: SocketAddr, timeout: Duration) -> Self {
        address.set_port(address.port() + PORT_OFFSET);
        Self { address, timeout, open: None }
    }

    pub async fn ensure_open(&mut self) -> Answer<()> {
        if self.open.as_ref().is_none_or(rest::Connection::is_closed) {
            let opened = timeout(self.timeout + GRACE, rest::Connection::open(self.address)).await;
            self.open = Some(
                opened.map_err(|_| silence())?.map_err(|it| Outcome::Refused(it.to_string()))?,
            );
        }
        Ok(())
    }

    pub async fn perform(
        &mut self,
        workload: Workload,
        action: Action,
        token: Option<&str>,
    ) -> Answer<Told> {
        let mut open = self.open.take().ok_or(Outcome::Refused("not connected".into()))?;
        let (method, path, header, body) = request(workload, action)?;
        let timeout_ms = self.timeout.as_millis().to_string();
        let mut headers = vec![PARTITION_KEY, ("x-ebb-timeout-ms", &timeout_ms)];
        headers.extend(header.into_iter().chain(token.map(|token| ("x-ms-session-token", token))));
        let sent = timeout(self.timeout + GRACE, open.send(method, &path, &headers, &body)).await;
        let response =
            sent.map_err(|_| silence())?.map_err(|it| Outcome::Unknown(it.to_string()))?;
        self.open = Some(open);

        // The SDKs send a write again after a refusal, so the checkers hold the server to that.
        let why = format!("status {}: {}", response.status, response.body["message"]);
        match response.status {
            408 => Err(Outcome::Unknown(why)),
            429 | 503 | 507 => Err(Outcome::Refused(why)),
            _ => told(action, &response)
                .map_err(|error| Outcome::Unexpected(format!("{why}: {error}"))),
        }
    }
}

/// The key must have been set.
pub async fn set_up(workload: Workload, node: SocketAddr) -> Result<()> {
    let mut open =
        rest::Connection::open(DocumentClient::new(node, Duration::ZERO).address).await?;
    let database = open.send("POST", "dbs", &[], &json!({"id": DATABASE})).await?;
    if database.status != 409 {
        database.success()?;
    }
    let definition = json!({"id": statements::table(workload), "partitionKey": {"paths": ["/p"]}});
    open.send("POST", &format!("dbs/{DATABASE}/colls"), &[], &definition).await?.success()?;
    let (link, (keys, value)) = (
        link(workload),
        match workload {
            Workload::Bank => (bank::ACCOUNTS, bank::OPENING_BALANCE),
            _ => (levels::keys(workload), 0),
        },
    );
    for key in 0..keys {
        let document = json!({"id": key.to_string(), "p": 0, "k": key, "v": value});
        open.send("POST", &format!("{link}/docs"), &[PARTITION_KEY], &document).await?.success()?;
    }
    if workload == Workload::Bank {
        let procedure = json!({"id": "transfer", "body": bank::TRANSFER});
        open.send("POST", &format!("{link}/sprocs"), &[], &procedure).await?.success()?;
    }
    Ok(())
}

fn link(workload: Workload) -> String {
    format!("dbs/{DATABASE}/colls/{}", statements::table(workload))
}

type Header = (&'static str, &'static str);

fn request(
    workload: Workload,
    action: Action,
) -> Answer<(&'static str, String, Vec<Header>, Json)> {
    let link = link(workload);
    let foreign = || Outcome::Unexpected(format!("the document API is not the way to {action}"));
    let at = |level| Answer::Ok(("x-ms-consistency-level", level_name(level).ok_or_else(foreign)?));
    Ok(match action {
        Action::Read { key, level } => {
            ("GET", format!("{link}/docs/{key}"), vec![at(level)?], Json::Null)
        }
        Action::Scan { level } => {
            let headers = vec![at(level)?, ("content-type", "application/query+json")];
            let query =
                json!({"query": "SELECT VALUE [c.k, c.v] FROM c WHERE c.k >= 0 ORDER BY c.k"});
            ("POST", format!("{link}/docs"), headers, query)
        }
        // An unknown write that lands late must not take the version back.
        Action::Write { key, value } => {
            let operations = json!([{"op": "set", "path": "/v", "value": value}]);
            let condition = format!("FROM c WHERE c.v < {value}");
            let patch = json!({"operations": operations, "condition": condition});
            ("PATCH", format!("{link}/docs/{key}"), Vec::new(), patch)
        }
        Action::Transfer { from, to, amount } => {
            ("POST", format!("{link}/sprocs/transfer"), Vec::new(), json!([from, to, amount]))
        }
        _ => return Err(foreign()),
    })
}

fn level_name(level: Level) -> Option<&'static str> {
    match level {
        Level::Strong => Some("Strong"),
        Level::BoundedStaleness => Some("BoundedStaleness"),
        Level::Weak => None,
        Level::Session => Some("Session"),
        Level::ConsistentPrefix => Some("ConsistentPrefix"),
        Level::Eventual => Some("Eventual"),
    }
}

fn told(action: Action, response: &rest::Response) -> Result<Told> {
    let body = &response.body;
    let outcome = match (action, response.status) {
        (Action::Read { .. }, 200) => {
            Outcome::Value(body["v"].as_u64().context("it has no value")?)
        }
        (Action::Scan { .. }, 200) => {
            Outcome::Rows(serde_json::from_value(body["Documents"].clone())?)
        }
        (Action::Write { .. }, 200 | 412) | (Action::Transfer { .. }, 200) => Outcome::Done,
        (Action::Transfer { .. }, 400) if body["message"].to_string().contains(bank::OVERDRAWN) => {
            Outcome::Mismatch
        }
        _ => anyhow::bail!("that is no answer to {action}"),
    };
    let replica = response.header("x-ebb-served-by").ok().map(str::parse).transpose()?;
    Ok(Told { outcome, token: response.header("x-ms-session-token")?.to_owned(), replica })
}
