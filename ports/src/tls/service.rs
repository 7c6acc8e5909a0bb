//! TLS for the clients of the SQL and HTTP ports, who prove themselves inside it.

use std::io;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use super::{Identity, provider};
use crate::{Socket, Stream};

#[derive(Clone)]
pub struct ServiceTls {
    acceptor: TlsAcceptor,
    /// Of clients on other machines.
    pub is_required: bool,
}

impl ServiceTls {
    pub fn new(identity: &Identity, is_required: bool) -> Self {
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("ring has ciphers for both versions")
            .with_no_client_auth()
            .with_cert_resolver(identity.resolver());
        Self { acceptor: Arc::new(config).into(), is_required }
    }

    pub async fn accept(&self, socket: Socket) -> io::Result<Stream> {
        // Boxed, so that a connection without TLS does not carry room for a handshake.
        Ok(Stream::Tls(Box::new(Box::pin(self.acceptor.accept(socket)).await?)))
    }

    /// Whether `stream` is to be refused for its lack of TLS.
    pub fn is_missed_on(&self, stream: &Stream) -> bool {
        let peer = stream.pass().peer();
        self.is_required && stream.cipher().is_none() && !peer.ip().to_canonical().is_loopback()
    }
}
