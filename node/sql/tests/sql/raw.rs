//! A client that sends packets as they are given.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::node::Node;

pub struct Raw(pub TcpStream);

impl Raw {
    pub async fn connect(node: &Node) -> Self {
        Self(TcpStream::connect(node.address).await.unwrap())
    }

    /// Starts with MySQL 8's method, so that the node must ask for another.
    pub async fn log_in(node: &Node) -> Self {
        let mut raw = Self::connect(node).await;
        raw.receive().await;
        let account = b"root@test\0\x01\0caching_sha2_password\0";
        raw.send(1, &[&b"\0\x82\x08\0"[..], &[0; 28], account].concat()).await;
        assert!(raw.receive().await.starts_with(b"\xfemysql_native_password\0"));
        raw.send(3, b"").await;
        assert_eq!(raw.receive().await[0], 0);
        raw
    }

    pub async fn send(&mut self, first_sequence: u8, payload: &[u8]) {
        let bodies = payload.chunks_exact(0xff_ffff);
        let last = bodies.remainder();
        for (sequence, body) in (u32::from(first_sequence)..).zip(bodies.chain([last])) {
            self.0.write_u32_le(sequence << 24 | body.len() as u32).await.unwrap();
            self.0.write_all(body).await.unwrap();
        }
    }

    pub async fn receive(&mut self) -> Vec<u8> {
        let mut body = vec![0; self.0.read_u32_le().await.unwrap() as usize & 0xff_ffff];
        self.0.read_exact(&mut body).await.unwrap();
        body
    }

    pub async fn answer(&mut self, packets: usize) -> Vec<Vec<u8>> {
        let mut answer = Vec::new();
        for _ in 0..packets {
            answer.push(self.receive().await);
        }
        answer
    }
}

pub fn error_code(packet: &[u8]) -> Option<u16> {
    match *packet {
        [0xff, low, high, ..] => Some(u16::from_le_bytes([low, high])),
        _ => None,
    }
}
