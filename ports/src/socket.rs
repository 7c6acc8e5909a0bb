//! A TCP connection that yields only so much of what a stranger sends.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::Pass;

/// Room for a TLS handshake with a chain of certificates, and for a login or a request's headers.
/// What follows is not refused, since it may be the body of a good request: it waits in the kernel.
pub const STRANGER_BYTES_MAX: usize = 32 << 10;
const STRANGER_READ_BYTES: usize = 4 << 10;
/// The first byte of a TLS connection.
const TLS_HANDSHAKE_RECORD: u8 = 0x16;

pub struct Socket {
    tcp: TcpStream,
    pass: Pass,
    stranger: Option<Stranger>,
}

struct Stranger {
    bytes_left: usize,
    put_back: Vec<u8>,
}

impl Socket {
    pub(crate) fn new(tcp: TcpStream, pass: Pass) -> Self {
        let stranger = Stranger { bytes_left: STRANGER_BYTES_MAX, put_back: Vec::new() };
        Self { tcp, pass, stranger: Some(stranger) }
    }

    pub fn pass(&self) -> &Pass {
        &self.pass
    }

    /// Waits for the first byte, and leaves it to be read.
    pub async fn opens_with_tls(&self) -> io::Result<bool> {
        let mut first = [0];
        self.tcp.peek(&mut first).await?;
        Ok(first == [TLS_HANDSHAKE_RECORD])
    }

    /// Has `bytes` read again, before any others.
    ///
    /// # Panics
    ///
    /// If it is no stranger's.
    pub fn put_back(&mut self, bytes: &[u8]) {
        let stranger = self.stranger.as_mut().expect("TLS starts before the login");
        stranger.put_back.splice(..0, bytes.iter().copied());
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { tcp, pass, stranger: standing } = self.get_mut();
        let Some(stranger) = standing else { return Pin::new(tcp).poll_read(context, out) };
        if !stranger.put_back.is_empty() {
            let length = stranger.put_back.len().min(out.remaining());
            out.put_slice(stranger.put_back.drain(..length).as_slice());
            return Poll::Ready(Ok(()));
        }
        if stranger.bytes_left == 0 {
            pass.wake_on_admission(context.waker());
        }
        if pass.is_admitted() {
            *standing = None;
            return Pin::new(tcp).poll_read(context, out);
        }
        if stranger.bytes_left == 0 {
            return Poll::Pending;
        }
        let mut space = [0; STRANGER_READ_BYTES];
        let length = space.len().min(stranger.bytes_left).min(out.remaining());
        let mut part = ReadBuf::new(&mut space[..length]);
        ready!(Pin::new(tcp).poll_read(context, &mut part))?;
        stranger.bytes_left -= part.filled().len();
        out.put_slice(part.filled());
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write(context, bytes)
    }

    /// TLS sends all its waiting records in one system call by this.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.tcp.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(context)
    }
}
