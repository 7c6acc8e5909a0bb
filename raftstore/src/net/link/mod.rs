//! The way out to one peer: a buffer, the task that keeps it flowing, and the unanswered requests.

mod pings;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use cluster_config::NodeId;
use parking_lot::Mutex;
use protobuf::Message;
use rustc_hash::FxHashMap;
use slog::{info, warn};
use tokio::io::AsyncReadExt;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout};

use super::frame::{Kind, decode, encode, send};
use super::{Framed, PeerStatus, Purpose, dial};
use crate::CallError;
use crate::node::Node;

/// A buffer that has reached this size takes no further frame.
const BUFFER_BYTES_MAX: usize = 96 << 20;
const BUFFER_BYTES_KEPT: usize = 1 << 20;
const REDIAL_PAUSE: Duration = Duration::from_millis(200);
const REACHABLE_FOR: Duration = Duration::from_secs(2);

pub struct Link {
    pub peer: NodeId,
    state: Mutex<State>,
    /// Where the peer last said that it listens.
    announced_address: Mutex<Option<String>>,
    /// When it last answered a ping, or else when the link was made.
    heard_at: Mutex<Instant>,
    /// The peer has left the cluster.
    retired: AtomicBool,
    has_frames: Notify,
    peer_appeared: Notify,
}

#[derive(Default)]
struct State {
    open: bool,
    buffer: Vec<u8>,
    last_request: u64,
    unanswered: FxHashMap<u64, oneshot::Sender<Bytes>>,
    last_pong: Option<PeerStatus>,
    /// When a pong last came that took less than [`REACHABLE_FOR`].
    prompt_pong_at: Option<Instant>,
    looks_since_pong: u64,
}

impl Link {
    pub fn new(peer: NodeId, boot: u64) -> Self {
        // A late reply to a request from before a restart must match no request of this run.
        let state = Mutex::new(State { last_request: boot << 44, ..State::default() });
        Self {
            peer,
            state,
            announced_address: Mutex::default(),
            heard_at: Mutex::new(Instant::now()),
            retired: AtomicBool::new(false),
            has_frames: Notify::new(),
            peer_appeared: Notify::new(),
        }
    }

    /// `None` unless the peer has answered a ping lately, and promptly: statements wait for a peer
    /// that is reachable.
    pub fn status(&self) -> Option<PeerStatus> {
        let state = self.state.lock();
        state
            .last_pong
            .filter(|_| state.prompt_pong_at.is_some_and(|at| at.elapsed() < REACHABLE_FOR))
    }

    /// `None` unless the peer has answered a ping within the last `looks_max` calls of this.
    pub fn look(&self, looks_max: u64) -> Option<PeerStatus> {
        let mut state = self.state.lock();
        state.looks_since_pong += 1;
        state.last_pong.filter(|_| state.looks_since_pong <= looks_max)
    }

    pub fn silence(&self) -> Duration {
        self.heard_at.lock().elapsed()
    }

    pub(super) fn announced_address(&self) -> Option<String> {
        self.announced_address.lock().clone()
    }

    pub(super) fn retire(&self) {
        self.retired.store(true, Relaxed);
    }

    pub(super) fn is_retired(&self) -> bool {
        self.retired.load(Relaxed)
    }

    pub fn send(&self, kind: Kind, id: u64, body: &impl Message) -> Result<(), CallError> {
        self.enqueue(&mut self.state.lock(), kind, id, body)
    }

    /// A peer that asks is up, so without a connection its reply waits for the next dial. If that
    /// fails the reply is dropped: the caller's own timeout covers that.
    pub fn reply(&self, request: u64, body: &impl Message) {
        self.send(Kind::Reply, request, body).ok();
    }

    /// Sends a request at once. The reply is awaited separately.
    pub fn request(self: Arc<Self>, kind: Kind, body: &impl Message) -> Result<Request, CallError> {
        let mut state = self.state.lock();
        state.last_request += 1;
        let id = state.last_request;
        self.enqueue(&mut state, kind, id, body)?;
        let (sender, reply) = oneshot::channel();
        state.unanswered.insert(id, sender);
        drop(state);
        Ok(Request { link: self, id, reply })
    }

    fn enqueue(
        &self,
        state: &mut State,
        kind: Kind,
        id: u64,
        body: &impl Message,
    ) -> Result<(), CallError> {
        let is_wanted = state.open || kind == Kind::Reply;
        if !is_wanted || state.buffer.len() >= BUFFER_BYTES_MAX {
            return Err(CallError::NotSent);
        }
        if state.buffer.is_empty() {
            self.has_frames.notify_one();
        }
        encode(&mut state.buffer, kind, id, body);
        Ok(())
    }

    pub(super) fn on_reply(&self, request: u64, body: Bytes) {
        if let Some(caller) = self.state.lock().unanswered.remove(&request) {
            caller.send(body).ok();
        }
    }

    fn on_pong(&self, status: PeerStatus, round_trip: Duration) {
        let now = Instant::now();
        *self.heard_at.lock() = now;
        let mut state = self.state.lock();
        (state.last_pong, state.looks_since_pong) = (Some(status), 0);
        if round_trip < REACHABLE_FOR {
            state.prompt_pong_at = Some(now);
        }
    }

    /// The peer is up, so dial it now, and keep what is sent to it meanwhile.
    pub(super) fn on_peer_found(&self, address: String) {
        *self.announced_address.lock() = Some(address);
        self.state.lock().open = true;
        self.peer_appeared.notify_one();
    }

    /// Keeps the link connected, for as long as the peer is a member.
    pub async fn maintain(self: Arc<Self>, node: Arc<Node>) {
        let logger = node.logger.new(slog::o!("peer" => self.peer.0));
        let mut last_complaint = String::new();
        while !self.is_retired() {
            let error = match dial(&node, self.peer, Purpose::Messages).await {
                Ok(framed) => {
                    info!(logger, "connected to a peer");
                    last_complaint.clear();
                    self.state.lock().open = true;
                    self.carry(framed, &node).await
                }
                Err(error) => error,
            };
            self.close();
            if error.to_string() != last_complaint && !self.is_retired() {
                last_complaint = error.to_string();
                warn!(logger, "no connection to a peer"; "reason" => &last_complaint);
            }
            timeout(REDIAL_PAUSE, self.peer_appeared.notified()).await.ok();
        }
    }

    fn close(&self) {
        let mut state = self.state.lock();
        *state = State { last_request: state.last_request, ..State::default() };
    }

    /// Returns what ended the connection.
    async fn carry(self: &Arc<Self>, framed: Framed, node: &Node) -> io::Error {
        let (mut reader, mut writer) = tokio::io::split(framed.into_connection());
        let writing = async {
            let mut frames = Vec::new();
            loop {
                std::mem::swap(&mut frames, &mut self.state.lock().buffer);
                if let Err(error) = send(&mut writer, &frames).await {
                    return error;
                }
                frames.clear();
                frames.shrink_to(BUFFER_BYTES_KEPT);
                self.has_frames.notified().await;
            }
        };
        tokio::select! {
            biased;
            error = writing => error,
            // The peer never writes here, so any read means that it has gone.
            _ = reader.read_u8() => io::Error::other("the peer closed the connection"),
            () = self.ping_until_silent(&node.clock) => io::Error::other("the peer stopped answering"),
        }
    }
}

/// A request that was sent. Dropping it gives the reply up.
pub struct Request {
    link: Arc<Link>,
    id: u64,
    reply: oneshot::Receiver<Bytes>,
}

impl Request {
    /// Fails if the connection breaks, but has no timeout of its own.
    pub async fn reply<M: Message>(&mut self) -> Result<M, CallError> {
        let body = (&mut self.reply).await.map_err(|_| CallError::Unanswered)?;
        decode(&body).map_err(|_| CallError::Unanswered)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if !self.reply.is_terminated() {
            self.link.state.lock().unanswered.remove(&self.id);
        }
    }
}
