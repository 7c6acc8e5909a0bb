//! The frames of a peer connection: body length (4 bytes), kind (1), id (8), and a protobuf body.
//! Numbers are little-endian.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use ports::tls::explain;
use protobuf::Message;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::{Connection, SILENCE_MAX};
use crate::COMMAND_BYTES_MAX;

const HEADER_BYTES: usize = 13;
const READ_BYTES: usize = 64 << 10;
const STRANGER_BODY_BYTES_MAX: usize = 4 << 10;
const BODY_BYTES_MAX: usize = COMMAND_BYTES_MAX + (4 << 20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Part of a handshake or a snapshot, whose order says what it holds.
    Dialogue = 1,
    /// Its id is the tablet.
    Raft = 2,
    /// Its id is that of the request, which is of one of the kinds below.
    Reply = 3,
    Ping = 4,
    Probe = 5,
    Write = 6,
    Call = 7,
    Audit = 8,
}

impl Kind {
    fn from_byte(byte: u8) -> Option<Self> {
        use Kind::*;
        [Dialogue, Raft, Reply, Ping, Probe, Write, Call, Audit]
            .into_iter()
            .find(|&kind| kind as u8 == byte)
    }
}

#[derive(Debug)]
pub struct Frame {
    pub kind: Kind,
    pub id: u64,
    pub body: Bytes,
}

pub fn encode(out: &mut Vec<u8>, kind: Kind, id: u64, body: &impl Message) {
    let body_bytes = body.compute_size();
    out.reserve(HEADER_BYTES + body_bytes as usize);
    out.extend(body_bytes.to_le_bytes());
    out.push(kind as u8);
    out.extend(id.to_le_bytes());
    let mut stream = protobuf::CodedOutputStream::vec(out);
    let written = body.write_to_with_cached_sizes(&mut stream).and_then(|()| stream.flush());
    written.expect("writing to memory cannot fail");
}

pub fn decode<M: Message>(body: &Bytes) -> io::Result<M> {
    M::parse_from_carllerche_bytes(body).map_err(invalid)
}

pub fn invalid(reason: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.to_string())
}

pub struct Framed {
    connection: Box<dyn Connection>,
    received: BytesMut,
    body_bytes_max: usize,
    has_heard: bool,
}

impl Framed {
    pub fn new(connection: Box<dyn Connection>) -> Self {
        Self {
            connection,
            received: BytesMut::new(),
            body_bytes_max: STRANGER_BODY_BYTES_MAX,
            has_heard: false,
        }
    }

    /// Allows large frames, now that the other side has shown that it is a peer.
    pub fn trust(&mut self) {
        self.body_bytes_max = BODY_BYTES_MAX;
    }

    pub fn into_connection(self) -> Box<dyn Connection> {
        self.connection
    }

    pub async fn next(&mut self) -> io::Result<Frame> {
        loop {
            let mut wanted = HEADER_BYTES;
            if let Some(mut header) = self.received.get(..HEADER_BYTES) {
                let (body_bytes, kind) = (header.get_u32_le() as usize, header.get_u8());
                let id = header.get_u64_le();
                let kind = Kind::from_byte(kind).filter(|_| body_bytes <= self.body_bytes_max);
                let foreign = || invalid("not a frame of Ebb's peer protocol");
                let kind = kind.ok_or_else(|| self.met_tls().unwrap_or_else(foreign))?;
                wanted += body_bytes;
                if self.received.len() >= wanted {
                    self.received.advance(HEADER_BYTES);
                    self.has_heard = true;
                    return Ok(Frame {
                        kind,
                        id,
                        body: self.received.split_to(body_bytes).freeze(),
                    });
                }
            }
            let read_bytes = READ_BYTES.min(self.body_bytes_max);
            if self.received.capacity() < wanted.max(read_bytes / 8) {
                // A fresh buffer, since growing would keep the size of the largest frame for good.
                let mut larger = BytesMut::with_capacity(wanted.max(read_bytes));
                larger.extend_from_slice(&self.received);
                self.received = larger;
            }
            let read = timeout(SILENCE_MAX, self.connection.read_buf(&mut self.received)).await?;
            if read.map_err(explain)? == 0 {
                return Err(self.met_tls().unwrap_or(io::ErrorKind::UnexpectedEof.into()));
            }
        }
    }

    /// The error, if what came in place of the first frame is a TLS alert or handshake.
    fn met_tls(&self) -> Option<io::Error> {
        (!self.has_heard && matches!(self.received[..], [0x15 | 0x16, 3, ..])).then(|| {
            invalid("it speaks TLS, and this node has no certificates: give them to every node or to none")
        })
    }

    pub async fn hear<M: Message>(&mut self) -> io::Result<M> {
        decode(&self.next().await?.body)
    }

    pub async fn say(&mut self, body: &impl Message) -> io::Result<()> {
        let mut frame = Vec::new();
        encode(&mut frame, Kind::Dialogue, 0, body);
        timeout(SILENCE_MAX, send(&mut self.connection, &frame)).await?
    }
}

/// TLS may hold the end back until it is flushed.
pub async fn send(connection: &mut (impl AsyncWrite + Unpin), frames: &[u8]) -> io::Result<()> {
    connection.write_all(frames).await?;
    connection.flush().await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::peer::Opaque;

    fn arriving_in_pieces(bytes: Vec<u8>) -> Framed {
        let (mut near, far) = tokio::io::duplex(1000);
        tokio::spawn(async move { near.write_all(&bytes).await });
        Framed::new(Box::new(far))
    }

    fn opaque(bytes: usize) -> Opaque {
        Opaque { body: vec![7; bytes].into(), ..Default::default() }
    }

    #[tokio::test]
    async fn frames_survive_any_split() {
        let sizes = [0, 1, 990, 70_000, 3];
        let mut bytes = Vec::new();
        sizes.iter().for_each(|&size| encode(&mut bytes, Kind::Call, size as u64, &opaque(size)));
        let mut framed = arriving_in_pieces(bytes);
        framed.trust();
        for size in sizes {
            let frame = framed.next().await.unwrap();
            assert_eq!((frame.kind, frame.id), (Kind::Call, size as u64));
            assert_eq!(decode::<Opaque>(&frame.body).unwrap(), opaque(size));
        }
        assert_eq!(framed.next().await.unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }

    #[tokio::test]
    async fn a_stranger_cannot_send_a_large_frame_or_another_protocol() {
        let mut large = Vec::new();
        encode(&mut large, Kind::Dialogue, 0, &opaque(5000));
        for bytes in [large, b"GET / HTTP/1.1\r\n\r\n".to_vec()] {
            let error = arriving_in_pieces(bytes).next().await.unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::InvalidData);
        }
    }
}
