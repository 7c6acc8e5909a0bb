//! Cuts a byte stream into payloads, and payloads into packets.
//!
//! A packet is three bytes of length, a sequence number and a body. A body of the greatest
//! length says that the payload goes on in the next packet.
//!
//! Invariants: memory is taken for bytes that have arrived, never for a length that was only
//! announced; and nothing is written until [`Channel::flush`], so a small answer is one write.

use std::io;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use ports::Stream;
use ports::tls::ServiceTls;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const HEADER_BYTES: usize = 4;
const BODY_BYTES_MAX: usize = 0xff_ffff;
const READ_BYTES: usize = 8 << 10;
/// A long answer is sent, and waits for its reader, each time that this much has gathered.
const FLUSH_BYTES: usize = 64 << 10;
/// An oversized payload is read to its end so that its sender can hear the refusal, but no
/// further than the protocol's own limit.
const DISCARD_BYTES_MAX: usize = 1 << 30;
/// A client that takes nothing for this long is dropped: its answer pins a snapshot.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
pub enum Incoming {
    Payload(Bytes),
    /// The payload was dropped. The stream is still in step.
    TooLarge,
}

pub struct Channel<S> {
    stream: S,
    input: BytesMut,
    output: Vec<u8>,
    sequence: u8,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Channel<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, input: BytesMut::new(), output: Vec::new(), sequence: 0 }
    }

    /// Waits for a payload to start, and returns the length of its first packet.
    pub async fn announced_bytes(&mut self) -> io::Result<usize> {
        self.fill(HEADER_BYTES).await?;
        Ok((&self.input[..]).get_uint_le(3) as usize)
    }

    /// Waits for the next payload. The end of the stream is an error like any other.
    pub async fn receive(&mut self, bytes_max: usize) -> io::Result<Incoming> {
        let mut gathered = Vec::new();
        let mut total = 0;
        loop {
            let length = self.receive_header().await?;
            if total == 0 && length <= bytes_max.min(READ_BYTES) {
                self.fill(length).await?;
                return Ok(Incoming::Payload(self.input.split_to(length).freeze()));
            }
            total += length;
            if total > DISCARD_BYTES_MAX {
                return Err(io::ErrorKind::InvalidData.into());
            }
            let mut body =
                AsyncReadExt::chain(&self.input[..], &mut self.stream).take(length as u64);
            let received = if total <= bytes_max {
                body.read_to_end(&mut gathered).await?
            } else {
                gathered = Vec::new();
                tokio::io::copy(&mut body, &mut tokio::io::sink()).await? as usize
            };
            self.input.advance(length.min(self.input.len()));
            if received < length {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if length < BODY_BYTES_MAX {
                let fits = total <= bytes_max;
                return Ok(if fits {
                    Incoming::Payload(gathered.into())
                } else {
                    Incoming::TooLarge
                });
            }
        }
    }

    async fn receive_header(&mut self) -> io::Result<usize> {
        self.fill(HEADER_BYTES).await?;
        let length = self.input.get_uint_le(3) as usize;
        self.sequence = self.input.get_u8().wrapping_add(1);
        Ok(length)
    }

    async fn fill(&mut self, bytes: usize) -> io::Result<()> {
        while self.input.len() < bytes {
            // With room to spare a read comes up short, which tells tokio that the socket is
            // drained without a second system call.
            self.input.reserve(READ_BYTES);
            if self.stream.read_buf(&mut self.input).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }

    /// Queues the payload that `write` appends to the buffer.
    pub fn send(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.output.len();
        self.output.extend([0; HEADER_BYTES]);
        write(&mut self.output);
        let length = self.output.len() - start - HEADER_BYTES;
        if length < BODY_BYTES_MAX {
            let header = self.header(length);
            self.output[start..][..HEADER_BYTES].copy_from_slice(&header);
            return;
        }
        let payload = self.output.split_off(start + HEADER_BYTES);
        self.output.truncate(start);
        let bodies = payload.chunks_exact(BODY_BYTES_MAX);
        let last = bodies.remainder();
        for body in bodies.chain([last]) {
            let header = self.header(body.len());
            self.output.extend(header);
            self.output.extend_from_slice(body);
        }
    }

    fn header(&mut self, length: usize) -> [u8; HEADER_BYTES] {
        let mut header = (length as u32).to_le_bytes();
        header[3] = self.sequence;
        self.sequence = self.sequence.wrapping_add(1);
        header
    }

    pub fn is_full(&self) -> bool {
        self.output.len() >= FLUSH_BYTES
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        for chunk in self.output.chunks(4 * FLUSH_BYTES) {
            let write = async {
                self.stream.write_all(chunk).await?;
                self.stream.flush().await
            };
            tokio::time::timeout(WRITE_TIMEOUT, write).await??;
        }
        self.output.clear();
        self.output.shrink_to(2 * FLUSH_BYTES);
        Ok(())
    }
}

impl Channel<Stream> {
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Goes on inside TLS. What was read ahead is left to the handshake, so that no byte that came
    /// in the clear can pass for part of the session.
    pub async fn secure(self, tls: &ServiceTls) -> io::Result<Self> {
        let Stream::Plain(mut socket) = self.stream else {
            return Err(io::Error::other("TLS has already begun"));
        };
        socket.put_back(&self.input);
        Ok(Self { sequence: self.sequence, ..Self::new(tls.accept(socket).await?) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends payloads of these lengths, and returns what a receiver with this limit gets.
    async fn exchange(lengths: &[usize], bytes_max: usize) -> Vec<Incoming> {
        let (near, far) = tokio::io::duplex(100_000);
        let (mut sender, mut receiver) = (Channel::new(near), Channel::new(far));
        let send = async move {
            for &length in lengths {
                sender.send(|out| out.extend(payload(length)));
            }
            sender.flush().await.unwrap();
        };
        let receive = async {
            let mut received = Vec::new();
            while let Ok(incoming) = receiver.receive(bytes_max).await {
                received.push(incoming);
            }
            received
        };
        tokio::join!(send, receive).1
    }

    fn payload(length: usize) -> Bytes {
        Bytes::from(b"1234567".repeat(length / 7 + 1)).slice(..length)
    }

    #[tokio::test]
    async fn payloads_arrive_whole_on_both_sides_of_each_boundary() {
        let lengths = [0, 1, READ_BYTES, READ_BYTES + 1, 5, BODY_BYTES_MAX, BODY_BYTES_MAX + 1, 9];
        let expected = lengths.map(|length| Incoming::Payload(payload(length)));
        assert!(exchange(&lengths, usize::MAX).await == expected);
    }

    #[tokio::test]
    async fn an_oversized_payload_is_skipped_and_the_next_arrives() {
        let received = exchange(&[11, BODY_BYTES_MAX + 5, 10], 10).await;
        let last = Incoming::Payload(payload(10));
        assert_eq!(received, [Incoming::TooLarge, Incoming::TooLarge, last]);
    }

    #[tokio::test]
    async fn a_payload_that_is_cut_short_is_an_error() {
        let (mut near, far) = tokio::io::duplex(64);
        near.write_all(b"\xff\xff\x0f\x00short").await.unwrap();
        drop(near);
        let error = Channel::new(far).receive(usize::MAX).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }
}
