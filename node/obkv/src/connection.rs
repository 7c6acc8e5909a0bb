//! One connection: reads frames, keeps their requests in flight together, and sends each answer as
//! it comes.
//!
//! Past any of its bounds it stops reading, so the rest of a flood waits in the client's socket.
//! The requests that it has begun always run to their end, whatever becomes of the client.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use ports::{NoSeat, Pass, Socket};
use table::cluster::Presence;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::sleep;

use crate::REQUEST_BYTES_MAX;
use crate::account::Account;
use crate::call::{self, Response};
use crate::server::Server;
use crate::wire::{BadFrame, Frame, Header, ResultCode, Status};

const IN_FLIGHT_MAX: usize = 256;
const LOGIN_BYTES_MAX: usize = 16 << 10;
const READ_BYTES: usize = 16 << 10;
/// With this much unsent, no further request is begun.
const UNSENT_BYTES_MAX: usize = 1 << 20;
/// With this much, the large answers of those in flight are given up too.
const UNSENT_BYTES_CEILING: usize = 64 << 20;
const SMALL_ANSWER_BYTES: usize = 64 << 10;

/// For a client that stops in the middle of a frame, or stops taking its answers.
const STALL_PATIENCE: Duration = Duration::from_secs(30);

pub async fn run(server: &Arc<Server>, mut socket: Socket, pass: &Pass) -> io::Result<()> {
    let presence = server.cluster.connect(pass.peer());
    let presence = presence.as_ref();
    let respond = async |frame: Frame, account: Option<Arc<Account>>| {
        let (header, bytes) = (frame.header, frame.payload_bytes());
        let response = match presence {
            Some(presence) => admitted(pass, call::respond(server, presence, account, frame).await),
            None => Err(NoSeat(server.max_connections)),
        };
        let refusal = |full| Response::refusal(header, too_many_connections(&full));
        (header, bytes, response.unwrap_or_else(refusal))
    };
    let mut in_flight = FuturesUnordered::new();
    let ended = tokio::select! {
        biased;
        ended = Connection::default().converse(&mut socket, &mut in_flight, respond) => ended,
        () = killed(presence) => Ok(()),
    };
    drop(socket);
    in_flight.count().await;
    ended
}

#[derive(Default)]
struct Connection {
    account: Option<Arc<Account>>,
    input: BytesMut,
    /// What has yet to arrive of a frame that was refused for its size.
    unwanted_bytes: usize,
    has_heard_all: bool,
    in_flight_bytes: usize,
    unsent: BytesMut,
}

impl Connection {
    async fn converse<F: Future<Output = (Header, usize, Response)>>(
        mut self,
        socket: &mut Socket,
        in_flight: &mut FuturesUnordered<F>,
        respond: impl Fn(Frame, Option<Arc<Account>>) -> F,
    ) -> io::Result<()> {
        let (mut reader, mut writer) = tokio::io::split(socket);
        loop {
            while self.has_room(in_flight.len())
                && let Some(frame) = self.next_frame()
            {
                self.in_flight_bytes += frame.payload_bytes();
                in_flight.push(respond(frame, self.account.clone()));
            }
            let (is_reading, is_writing) =
                (self.has_room(in_flight.len()), !self.unsent.is_empty());
            if !is_reading && !is_writing && in_flight.is_empty() {
                return Ok(());
            }
            let is_mid_frame = is_reading && (!self.input.is_empty() || self.unwanted_bytes > 0);
            self.make_room_to_read();
            tokio::select! {
                biased;
                Some((request, bytes, response)) = in_flight.next() => {
                    self.in_flight_bytes -= bytes;
                    self.queue(request, response);
                }
                written = writer.write_buf(&mut self.unsent), if is_writing => {
                    written?;
                    release_if_large(&mut self.unsent);
                }
                read = reader.read_buf(&mut self.input), if is_reading => self.has_heard_all = read? == 0,
                () = sleep(STALL_PATIENCE), if is_mid_frame || is_writing => {
                    return Err(io::Error::other("the client has stalled"));
                }
            }
        }
    }

    /// Whether it may begin another request. Until the login, it takes one at a time.
    fn has_room(&self, in_flight: usize) -> bool {
        !self.has_heard_all
            && in_flight < if self.account.is_some() { IN_FLIGHT_MAX } else { 1 }
            && self.in_flight_bytes < REQUEST_BYTES_MAX
            && self.unsent.len() < UNSENT_BYTES_MAX
    }

    fn make_room_to_read(&mut self) {
        if self.input.capacity() - self.input.len() < READ_BYTES / 4 {
            self.input.reserve(READ_BYTES);
        }
    }

    fn next_frame(&mut self) -> Option<Frame> {
        let bytes_max = if self.account.is_some() { REQUEST_BYTES_MAX } else { LOGIN_BYTES_MAX };
        loop {
            let skipped = self.unwanted_bytes.min(self.input.len());
            self.input.advance(skipped);
            self.unwanted_bytes -= skipped;
            match Frame::split(&mut self.input, bytes_max) {
                Ok(frame) => {
                    if frame.as_ref().is_some_and(|it| it.payload_bytes() > UNSENT_BYTES_MAX) {
                        // What is left would keep the whole of that frame's buffer alive.
                        self.input = self.input[..].into();
                    }
                    return frame;
                }
                Err(BadFrame::TooLarge { header, frame_bytes }) => {
                    let message = format!("The request is over the limit of {bytes_max} bytes");
                    self.queue(
                        header,
                        Response::refusal(header, ResultCode::TOO_LARGE.because(message)),
                    );
                    self.unwanted_bytes = frame_bytes;
                }
                Err(BadFrame::Foreign) => {
                    self.has_heard_all = true;
                    return None;
                }
            }
        }
    }

    fn queue(&mut self, request: Header, mut response: Response) {
        if self.unsent.len() > UNSENT_BYTES_CEILING && response.frame.len() > SMALL_ANSWER_BYTES {
            let why = "The answer was dropped, since the client is not taking those before it";
            response = Response::refusal(request, ResultCode::TIMEOUT.because(why));
        }
        self.unsent.extend_from_slice(&response.frame);
        self.account = response.logged_in.or(self.account.take());
    }
}

fn release_if_large(buffer: &mut BytesMut) {
    if buffer.is_empty() && buffer.try_reclaim(UNSENT_BYTES_MAX) {
        *buffer = BytesMut::new();
    }
}

async fn killed(presence: Option<&Presence>) {
    match presence {
        Some(presence) => presence.closed().await,
        None => std::future::pending().await,
    }
}

fn admitted(pass: &Pass, response: Response) -> Result<Response, NoSeat> {
    if response.logged_in.is_some() {
        pass.admit()?;
    }
    Ok(response)
}

fn too_many_connections(cause: &NoSeat) -> Status {
    ResultCode::TOO_MANY_CONNECTIONS.because(cause.to_string())
}
