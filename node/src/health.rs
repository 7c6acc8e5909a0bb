//! `GET /health`: a node's own account of itself, as JSON.
//!
//! It needs no login and no majority, so the launcher can ask a node that serves nothing else. The
//! status is 503 until the node is ready and its replicas have caught up, and 200 from then on,
//! which suits a load balancer and a rolling restart.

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
    pub cluster: String,
    #[serde(flatten)]
    pub status: NodeStatus,
}

impl Health {
    pub fn is_well(&self) -> bool {
        self.status.ready && self.status.replicas_behind == 0
    }
}

/// `None` unless a node answers in time.
pub async fn ask(address: SocketAddr) -> Option<Health> {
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
    serde_json::from_str(response.split_once("\r\n\r\n")?.1).ok()
}
