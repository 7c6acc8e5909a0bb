//! `GET /health`: a node's own account of itself, as JSON.
//!
//! It needs no login and no majority, so the launcher can ask a node that serves nothing else. The
//! status is 200 while the node is ready for every kind of request, and else 503, which suits a load
//! balancer and a rolling restart. Restarting would not help a node that waits for others, so a
//! supervisor asks `/health/live`.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use table::cluster::NodeStatus;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

const ANSWER_BYTES_MAX: u64 = 16 << 20;
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    pub alive: bool,
    pub ready: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// It names tables, so only loopback is told.
    #[serde(flatten)]
    pub details: Option<Details>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub cluster: String,
    pub status: NodeStatus,
}

/// `None` unless a node answers in time.
pub async fn ask(address: SocketAddr) -> Option<Details> {
    let exchange = async {
        let mut stream = TcpStream::connect(address).await?;
        let request =
            format!("GET /health HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).await?;
        let mut response = String::new();
        stream.take(ANSWER_BYTES_MAX).read_to_string(&mut response).await?;
        io::Result::Ok(response)
    };
    let response = timeout(EXCHANGE_TIMEOUT, exchange).await.ok()?.ok()?;
    serde_json::from_str::<Health>(response.split_once("\r\n\r\n")?.1).ok()?.details
}
