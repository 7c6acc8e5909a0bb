//! A client's connection, with or without TLS.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::rustls::{ProtocolVersion, SupportedCipherSuite};
use tokio_rustls::server::TlsStream;

use crate::{Pass, Socket};

/// TLS may hold back what was written until it is flushed.
pub enum Stream {
    Plain(Socket),
    Tls(Box<TlsStream<Socket>>),
}

/// What a TLS connection has agreed on.
#[derive(Clone, Copy, Debug)]
pub struct Cipher(SupportedCipherSuite);

impl Cipher {
    pub fn version(self) -> &'static str {
        match self.0.version().version {
            ProtocolVersion::TLSv1_2 => "TLSv1.2",
            _ => "TLSv1.3",
        }
    }

    /// As IANA lists it.
    pub fn name(self) -> String {
        self.0.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
    }
}

impl Stream {
    pub fn pass(&self) -> &Pass {
        match self {
            Self::Plain(socket) => socket.pass(),
            Self::Tls(tls) => tls.get_ref().0.pass(),
        }
    }

    /// `None` without TLS.
    pub fn cipher(&self) -> Option<Cipher> {
        match self {
            Self::Plain(_) => None,
            Self::Tls(tls) => tls.get_ref().1.negotiated_cipher_suite().map(Cipher),
        }
    }
}

macro_rules! on_either {
    ($stream:ident.$method:ident($($argument:ident),*)) => {
        match $stream.get_mut() {
            Stream::Plain(socket) => Pin::new(socket).$method($($argument),*),
            Stream::Tls(tls) => Pin::new(&mut **tls).$method($($argument),*),
        }
    };
}

impl AsyncRead for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        on_either!(self.poll_read(context, out))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        on_either!(self.poll_write(context, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        on_either!(self.poll_flush(context))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        on_either!(self.poll_shutdown(context))
    }
}
