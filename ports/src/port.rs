//! Accepts connections as the lobby has room for them. The others wait in the kernel's queue.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit};
use parking_lot::Mutex;
use slog::{Logger, debug, o, warn};
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

use crate::complaints::Complaints;
use crate::lobby::{Lobby, Room};
use crate::{Limits, Pass, Socket};

/// A client that finds the queue full tries again only after a second.
const BACKLOG: i32 = 1024;
/// The usual reason that accepting fails is a lack of file descriptors, which takes time to pass.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub struct Port {
    listener: TcpListener,
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub limits: Limits,
    pub lobby: Mutex<Lobby<Arc<Notify>>>,
    pub vacancy: Notify,
    complaints: Mutex<Complaints>,
    logger: Logger,
}

impl Shared {
    pub fn complain(&self, complaint: &str) {
        if self.complaints.lock().is_news(complaint, Instant::now()) {
            warn!(self.logger, "{complaint}");
        }
    }
}

impl Port {
    /// Must be called on the runtime that will accept. `name` is for the log.
    pub fn new(
        name: &'static str,
        listener: std::net::TcpListener,
        limits: Limits,
        logger: &Logger,
    ) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        SockRef::from(&listener).listen(BACKLOG)?;
        let open_files = getrlimit(Resource::RLIMIT_NOFILE)?.0.try_into().unwrap_or(usize::MAX);
        let shared = Arc::new(Shared {
            limits,
            lobby: Mutex::new(Lobby::new(limits, open_files)),
            vacancy: Notify::new(),
            complaints: Mutex::default(),
            logger: logger.new(o!("port" => name)),
        });
        Ok(Self { listener: TcpListener::from_std(listener)?, shared })
    }

    /// Counts the connections that have been admitted and are still open.
    pub fn counter(&self) -> impl Fn() -> usize + Send + use<> {
        let port = self.shared.clone();
        move || port.limits.connections - port.lobby.lock().free_seats()
    }

    /// Outlasts any error. If it is cancelled, a connection may be lost.
    pub async fn accept(&mut self) -> Arrival {
        let (socket, peer) = self.next_connection().await;
        self.make_room().await;
        Arrival { socket, pass: Pass::new(self.shared.clone(), peer), port: self.shared.clone() }
    }

    async fn next_connection(&self) -> (std::net::TcpStream, SocketAddr) {
        loop {
            let accepted = self.listener.accept().await;
            match accepted.and_then(|(socket, peer)| Ok((socket.into_std()?, peer))) {
                Ok(connection) => return connection,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    self.shared.complain(&format!("cannot accept a connection: {error}"));
                    sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }

    async fn make_room(&self) {
        let Shared { lobby, vacancy, .. } = &*self.shared;
        loop {
            let room = lobby.lock().room(Instant::now());
            match room {
                Room::Free => return,
                Room::NotBefore(time) => _ = timeout_at(time, vacancy.notified()).await,
                Room::InPlaceOf(stranger) => {
                    self.shared
                        .complain("too many connections have not logged in: closing the oldest");
                    stranger.notify_one();
                    vacancy.notified().await;
                }
            }
        }
    }
}

/// A new connection. A socket belongs to the runtime that polls it, so it travels unregistered.
pub struct Arrival {
    socket: std::net::TcpStream,
    pass: Pass,
    port: Arc<Shared>,
}

impl Arrival {
    /// Runs `serve` to its end, or until a stranger must go.
    pub async fn attend<F>(self, serve: impl FnOnce(Socket, Pass) -> F)
    where
        F: Future<Output = io::Result<()>>,
    {
        let Self { socket, pass, port } = self;
        let served = async {
            socket.set_nodelay(true)?;
            serve(Socket::new(TcpStream::from_std(socket)?, pass.clone()), pass.clone()).await
        };
        let reason = tokio::select! {
            biased;
            reason = pass.dismissal() => reason,
            ended = served => match ended {
                Ok(()) => return,
                Err(reason) => reason,
            },
        };
        debug!(port.logger, "a connection ended"; "from" => %pass.peer(), "reason" => %reason);
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::time::timeout;

    use super::*;
    use crate::STRANGER_BYTES_MAX;

    const PATIENCE: Duration = Duration::from_secs(60);

    async fn arrive(handshake: Duration) -> (TcpStream, Arrival) {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (limits, logger) =
            (Limits { connections: 1, strangers: 1, handshake }, Logger::root(slog::Discard, o!()));
        (client, Port::new("test", listener, limits, &logger).unwrap().accept().await)
    }

    #[tokio::test]
    async fn a_drip_does_not_extend_a_strangers_time_but_admission_does() {
        const HANDSHAKE: Duration = Duration::from_millis(50);
        for is_admitted in [false, true] {
            let (mut client, arrival) = arrive(HANDSHAKE).await;
            if is_admitted {
                arrival.pass.admit().unwrap();
            }
            let serve = arrival
                .attend(async |mut socket, _| socket.read_to_end(&mut Vec::new()).await.map(drop));
            let drip = async {
                for _ in 0..20 {
                    _ = client.write_u8(0).await;
                    sleep(HANDSHAKE / 5).await;
                }
            };
            let has_stayed = tokio::select! { () = serve => false, () = drip => true };
            assert_eq!(has_stayed, is_admitted);
        }
    }

    #[tokio::test]
    async fn a_stranger_is_read_from_only_so_far_until_it_is_admitted() {
        let (mut client, arrival) = arrive(PATIENCE).await;
        let sent = vec![7; STRANGER_BYTES_MAX + 100];
        client.write_all(&sent).await.unwrap();
        drop(client);
        let mut received = Vec::new();
        let serve = arrival.attend(|mut socket, pass| {
            let received = &mut received;
            async move {
                while received.len() < STRANGER_BYTES_MAX {
                    socket.read_buf(received).await?;
                }
                assert_eq!(received.len(), STRANGER_BYTES_MAX);
                assert!(timeout(Duration::from_millis(20), socket.read_u8()).await.is_err());
                let reading = tokio::spawn(async move {
                    let mut rest = Vec::new();
                    socket.read_to_end(&mut rest).await.map(|_| rest)
                });
                tokio::task::yield_now().await;
                pass.admit().unwrap();
                received.extend(timeout(PATIENCE, reading).await???);
                Ok(())
            }
        });
        serve.await;
        assert!(received == sent);
    }
}
