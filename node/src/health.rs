//! `GET /health`, on both sides: a node's own account of itself, as JSON.
//!
//! It needs no login and no majority, so the launcher can ask a node that serves nothing else. The
//! status is 503 until the node is ready and its replicas have caught up, and 200 from then on,
//! which suits a load balancer and a rolling restart.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use serde::{Deserialize, Serialize};
use table::cluster::NodeStatus;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

const REQUEST_BYTES_MAX: u64 = 16 << 10;
const ANSWER_BYTES_MAX: u64 = 16 << 20;
const CONNECTIONS_MAX: usize = 64;
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(2);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    pub cluster: String,
    #[serde(flatten)]
    pub status: NodeStatus,
}

/// Answers until it is dropped. `services` makes the body of the OBKV clients' configuration URL.
pub async fn serve(
    listener: TcpListener,
    report: impl Fn() -> Health,
    services: impl Fn() -> String,
) {
    let connections = stream::repeat(()).then(|()| listener.accept());
    let handle = async |accepted: io::Result<(TcpStream, SocketAddr)>| match accepted {
        // A client that fails or stalls is of no interest to the node.
        Ok((stream, _)) => {
            drop(timeout(EXCHANGE_TIMEOUT, answer(stream, &report, &services)).await)
        }
        Err(_) => sleep(ACCEPT_BACKOFF).await,
    };
    connections.for_each_concurrent(CONNECTIONS_MAX, handle).await;
}

async fn answer(
    mut stream: TcpStream,
    report: impl Fn() -> Health,
    services: impl Fn() -> String,
) -> io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(REQUEST_BYTES_MAX)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}

    let (status, body) = if request.split([' ', '?']).take(2).eq(["GET", "/health"]) {
        let health = report();
        let is_well = health.status.ready && health.status.replicas_behind == 0;
        let status = if is_well { "200 OK" } else { "503 Service Unavailable" };
        (status, serde_json::to_string(&health)?)
    } else if request.split([' ', '?']).take(2).eq(["GET", "/services"]) {
        ("200 OK", services())
    } else {
        ("404 Not Found", r#"{"error":"this port serves GET /health and /services"}"#.to_owned())
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(response.as_bytes()).await
}

/// `None` unless a node answers in time.
pub async fn ask(address: SocketAddr) -> Option<Health> {
    let exchange = async {
        let mut stream = TcpStream::connect(address).await?;
        let request = format!("GET /health HTTP/1.1\r\nHost: {address}\r\n\r\n");
        stream.write_all(request.as_bytes()).await?;
        let mut response = String::new();
        stream.take(ANSWER_BYTES_MAX).read_to_string(&mut response).await?;
        io::Result::Ok(response)
    };
    let response = timeout(EXCHANGE_TIMEOUT, exchange).await.ok()?.ok()?;
    serde_json::from_str(response.split_once("\r\n\r\n")?.1).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_silent_client_does_not_hold_up_the_answer() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let health = r#"{"cluster": "c", "node": 2, "ready": false, "meta_voters": [1],
            "replicas": 4, "replicas_behind": 0, "leaders": 0, "leaders_to_hand_over": 0,
            "disk_is_low": false, "members": [], "moves": [], "moves_planned": 0,
            "balanced": false}"#;
        let health: Health = serde_json::from_str(health).unwrap();
        let _silent = TcpStream::connect(address).await.unwrap();
        tokio::select! {
            () = serve(listener, || health.clone(), String::new) => unreachable!(),
            answer = ask(address) => assert_eq!(answer.as_ref(), Some(&health)),
        }
    }
}
