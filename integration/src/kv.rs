//! A small client of the OBKV-Table protocol, in proxy mode. It never sends a request twice.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::BytesMut;
use obkv::wire::*;
use table::access::{Proof, random_bytes};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const READ_BYTES: usize = 4096;

pub struct Client {
    socket: TcpStream,
    input: BytesMut,
    last_channel: u32,
    // What its next requests carry.
    pub credential: Blob,
    pub timeout: Duration,
    pub level: ReadLevel,
    pub tablet: Tablet,
}

pub fn operation(
    kind: OperationType,
    key: impl Into<Vec<Obj>>,
    cells: &[(&str, Obj)],
) -> Operation {
    let properties =
        cells.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
    Operation { kind, entity: Entity { key: key.into(), properties } }
}

pub fn get(key: impl Into<Vec<Obj>>, columns: &[&str]) -> Operation {
    let cells: Vec<_> = columns.iter().map(|name| (*name, Obj::Null)).collect();
    operation(OperationType::GET, key, &cells)
}

/// For the rows from `start` to `end`, with both.
pub fn between(start: impl Into<Vec<Obj>>, end: impl Into<Vec<Obj>>) -> Query {
    Query { ranges: vec![Range::closed(start, end)], ..Query::default() }
}

pub fn mutation(query: Query, operation: Operation) -> Mutation {
    let operations = Operations { list: vec![operation], ..Operations::default() };
    Mutation { query, operations, ..Mutation::default() }
}

/// The server's refusal. `None` means that the connection failed.
pub fn status(error: &anyhow::Error) -> Option<&Status> {
    error.downcast_ref()
}

/// The answer that a frame holds.
pub fn answer<T: Wire>(frame: &Frame) -> Result<T> {
    let payload = frame.payload().context("an answer does not match its checksum")?;
    Ok(<Result<T, Status>>::decode(payload)??)
}

impl Client {
    /// Logs in as the tenant's `root`, in the database `test`.
    pub async fn open(address: SocketAddr, tenant: &str) -> Result<Self> {
        Self::open_as(address, &format!("root@{tenant}"), "").await
    }

    pub async fn open_as(address: SocketAddr, user: &str, password: &str) -> Result<Self> {
        let mut client = Self::connect(address).await?;
        let scramble = Blob(random_bytes::<20>()?.to_vec());
        let secret = Blob(Proof::respond(&scramble.0, password.as_bytes()));
        let (user, database) = (format!("{user}#ebb"), "test".into());
        client.log_in(&Login { user, secret, scramble, database, ..Login::default() }).await?;
        Ok(client)
    }

    pub async fn connect(address: SocketAddr) -> Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        Ok(Self {
            socket,
            input: BytesMut::new(),
            last_channel: 0,
            credential: Blob::default(),
            timeout: crate::PATIENCE,
            level: ReadLevel::STRONG,
            tablet: Tablet::default(),
        })
    }

    pub async fn log_in(&mut self, login: &Login) -> Result<Welcome> {
        let welcome: Welcome = self.call(Call::LOGIN, login).await?;
        self.credential = welcome.credential.clone();
        Ok(welcome)
    }

    /// A refusal is an error, even if it comes in the operation's own result.
    pub async fn execute(&mut self, table: &str, operation: Operation) -> Result<OperationResult> {
        let result: OperationResult =
            self.call(Call::EXECUTE, &self.execution(table, operation)).await?;
        if result.status.code == ResultCode::SUCCESS {
            Ok(result)
        } else {
            Err(result.status.into())
        }
    }

    pub async fn batch(
        &mut self,
        table: &str,
        list: Vec<Operation>,
        is_atomic: bool,
    ) -> Result<Vec<OperationResult>> {
        let request = Batch {
            credential: self.credential.clone(),
            table: table.to_owned(),
            operations: Operations { list, ..Operations::default() },
            level: self.level,
            returns_entity: true,
            tablet: self.tablet,
            is_atomic,
            ..Batch::default()
        };
        Ok(self.call::<BatchResult>(Call::BATCH, &request).await?.results)
    }

    /// Every page, as the Rust client asks for them.
    pub async fn stream(&mut self, table: &str, query: Query) -> Result<Vec<Rows>> {
        let first = self.header(Call::QUERY);
        let mut frame = self.exchange(first, &self.query_request(table, query)).await?;
        let mut pages = vec![answer(&frame)?];
        while frame.header.flags.has(Flags::STREAM) && !frame.header.flags.has(Flags::LAST) {
            let next = Header {
                flags: Flags::STREAM,
                stream: frame.header.stream,
                ..self.header(Call::QUERY)
            };
            frame = self.exchange(next, &()).await?;
            pages.push(answer(&frame)?);
        }
        Ok(pages)
    }

    /// One step of a query, as the Go client takes it.
    pub async fn step(
        &mut self,
        table: &str,
        query: &Query,
        session: u64,
        step: SessionStep,
    ) -> Result<SessionResult> {
        let request = self.query_request(table, query.clone());
        self.call(Call::SESSION_QUERY, &SessionRequest { request, session, step }).await
    }

    pub async fn mutate(&mut self, table: &str, mutation: Mutation) -> Result<MutationResult> {
        let (credential, table, tablet) = (self.credential.clone(), table.to_owned(), self.tablet);
        let request = MutationRequest { credential, table, tablet, mutation, ..Default::default() };
        self.call(Call::QUERY_AND_MUTATE, &request).await
    }

    pub fn execution(&self, table: &str, operation: Operation) -> Execute {
        let &Self { tablet, level, .. } = self;
        let (credential, table) = (self.credential.clone(), table.to_owned());
        Execute {
            credential,
            table,
            tablet,
            operation,
            level,
            returns_entity: true,
            ..Execute::default()
        }
    }

    pub fn query_request(&self, table: &str, query: Query) -> QueryRequest {
        let &Self { tablet, level, .. } = self;
        let (credential, table) = (self.credential.clone(), table.to_owned());
        QueryRequest { credential, table, tablet, level, query, ..QueryRequest::default() }
    }

    pub async fn call<T: Wire>(&mut self, call: Call, request: &impl Wire) -> Result<T> {
        let header = self.header(call);
        answer(&self.exchange(header, request).await?)
    }

    /// For the next request.
    pub fn header(&mut self, call: Call) -> Header {
        self.last_channel = self.last_channel.wrapping_add(1);
        let timeout_us = self.timeout.as_micros() as i64;
        Header { channel: self.last_channel, call, timeout_us, ..Header::default() }
    }

    pub async fn exchange(&mut self, header: Header, request: &impl Wire) -> Result<Frame> {
        self.send(&header.frame(|out| request.put(out))).await?;
        let frame = self.receive().await?;
        ensure!(frame.header.channel == header.channel, "the answer is to another request");
        Ok(frame)
    }

    pub async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.socket.write_all(bytes).await?)
    }

    /// Says that it will send no more. Answers still come.
    pub async fn finish_sending(&mut self) -> Result<()> {
        Ok(self.socket.shutdown().await?)
    }

    pub async fn receive(&mut self) -> Result<Frame> {
        loop {
            if let Some(frame) = Frame::split(&mut self.input, usize::MAX)? {
                return Ok(frame);
            }
            self.input.reserve(READ_BYTES);
            ensure!(self.socket.read_buf(&mut self.input).await? > 0, "the connection was closed");
        }
    }
}
