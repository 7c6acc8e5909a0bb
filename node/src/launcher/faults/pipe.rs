//! One direction of one proxied connection.
//!
//! Invariant: the receiver gets a prefix of what was sent. Bytes wait, or the connection ends, but
//! none are skipped. Once the queue is full the pipe stops reading, and TCP slows the sender.

use std::io;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout_at};

use super::model::{Break, Path};

const CHUNK_BYTES_MAX: usize = 16 << 10;
const CHUNKS_MAX: usize = 4096;
/// Nodes redial through a stall, so the connections that they have given up must end some time.
const STALL_MAX: Duration = Duration::from_secs(60);

/// Proof that faults met real traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects {
    /// How often a connection had something to deliver, and was stalled.
    pub stalls: u64,
    pub resets: u64,
    pub delayed_bytes: u64,
}

pub struct Pipe<'a> {
    pub path: watch::Receiver<Path>,
    pub effects: &'a Mutex<Effects>,
}

impl Pipe<'_> {
    /// Returns when the sender's end of stream has been delivered, or the connection must end.
    pub async fn carry(
        mut self,
        mut sender: impl AsyncRead + Unpin,
        mut receiver: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (queue, mut queued) = mpsc::channel(CHUNKS_MAX);
        let (mut path, effects) = (self.path.clone(), self.effects);
        let read = async {
            let mut buffer = vec![0; CHUNK_BYTES_MAX];
            loop {
                // The end of the stream is an empty chunk, so that it waits like any other.
                let length = sender.read(&mut buffer).await.unwrap_or(0);
                _ = queue.send((Instant::now(), buffer[..length].to_vec())).await;
                if length == 0 {
                    return std::future::pending().await;
                }
            }
        };
        let write = async {
            while let Some((sent, chunk)) = queued.recv().await {
                self.hold(sent, chunk.len()).await?;
                if chunk.is_empty() {
                    break;
                }
                receiver.write_all(&chunk).await?;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            _ = path.wait_for(|path| path.broken == Some(Break::Reset)) => {
                effects.lock().resets += 1;
                Err(io::ErrorKind::ConnectionReset.into())
            }
            outcome = read => outcome,
            outcome = write => outcome,
        }
    }

    /// Waits until a chunk may pass. The path is read anew at each change, so healing is prompt.
    async fn hold(&mut self, sent: Instant, bytes: usize) -> io::Result<()> {
        loop {
            let Path { broken, delay } = *self.path.borrow_and_update();
            if broken.is_some() {
                self.effects.lock().stalls += 1;
                let healed = self.path.wait_for(|path| path.broken.is_none());
                timeout_at(Instant::now() + STALL_MAX, healed).await?.map_err(io::Error::other)?;
            } else if delay.is_zero() {
                return Ok(());
            } else if let Ok(changed) = timeout_at(sent + delay, self.path.changed()).await {
                changed.map_err(io::Error::other)?;
            } else {
                self.effects.lock().delayed_bytes += bytes as u64;
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{duplex, sink};
    use tokio::task::{unconstrained, yield_now};

    use super::*;

    const MESSAGE: &[u8] = b"message";
    const STALLED: Path = Path { broken: Some(Break::Stall), delay: Duration::ZERO };

    /// Carries the message along `first`. If `heals`, that ends once the message has been held.
    async fn deliver(first: Path, heals: bool) -> (Vec<u8>, Effects) {
        let ((steer, path), effects) = (watch::channel(first), Mutex::default());
        let mut received = Vec::new();
        let heal = async {
            yield_now().await;
            if heals {
                steer.send_replace(Path::default());
            }
            std::future::pending().await
        };
        tokio::select! {
            _ = Pipe { path, effects: &effects }.carry(MESSAGE, &mut received) => {}
            () = heal => {}
        }
        (received, effects.into_inner())
    }

    #[tokio::test]
    async fn bytes_wait_for_their_delay() {
        let (started, delay) = (Instant::now(), Duration::from_millis(50));
        let (received, effects) = deliver(Path { broken: None, delay }, false).await;
        assert!(started.elapsed() >= delay);
        assert_eq!((&received[..], effects.delayed_bytes), (MESSAGE, 7));
        assert_eq!(deliver(Path::default(), false).await.1, Effects::default());
    }

    #[tokio::test]
    async fn healing_delivers_what_was_held() {
        let (received, effects) = deliver(STALLED, true).await;
        assert_eq!((&received[..], effects.stalls), (MESSAGE, 1));
        let forever = Path { broken: None, delay: Duration::from_secs(86_400) };
        assert_eq!(deliver(forever, true).await.0, MESSAGE);
    }

    #[tokio::test]
    async fn a_reset_delivers_nothing() {
        let (received, effects) =
            deliver(Path { broken: Some(Break::Reset), ..STALLED }, true).await;
        assert_eq!((received.len(), effects.resets), (0, 1));
    }

    #[tokio::test]
    async fn a_stall_holds_back_the_sender() {
        let ((_steer, path), effects) = (watch::channel(STALLED), Mutex::default());
        let (mut sender, piped) = duplex(1);
        let mut carry = Box::pin(Pipe { path, effects: &effects }.carry(piped, sink()));
        let mut taken = 0;
        while unconstrained(sender.write_u8(0)).now_or_never().is_some() {
            assert!(unconstrained(&mut carry).now_or_never().is_none());
            taken += 1;
            assert!(taken < 2 * CHUNKS_MAX, "the queue has no bound");
        }
        assert!(taken >= CHUNKS_MAX);
    }
}
