//! Mutual TLS between nodes. Each side must show a certificate from the cluster's CA, and the one
//! that was dialled must show one for its host.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::rustls::client::danger::ServerCertVerifier;
use tokio_rustls::rustls::client::{Resumption, WebPkiServerVerifier};
use tokio_rustls::rustls::pki_types::UnixTime;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::version::TLS13;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

use super::certificate::{host_of, parse, server_name};
use super::explain::{explain, flaw_of_own};
use super::{BadFile, Identity, provider, read_authorities};

const HAS_TLS13: &str = "ring has ciphers for TLS 1.3";

#[derive(Clone)]
pub struct PeerTls {
    acceptor: TlsAcceptor,
    connector: TlsConnector,
}

impl PeerTls {
    /// Fails if a node that trusts `ca` would refuse this one at `address`.
    pub fn new(identity: &Identity, ca: &Path, address: &str) -> Result<Self, BadFile> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(read_authorities(ca)?);
        let roots = Arc::new(roots);
        let of_callers = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider());
        let of_callers = of_callers.build().map_err(|error| BadFile::new(ca, error))?;
        let of_called = WebPkiServerVerifier::builder_with_provider(roots, provider());
        let of_called = of_called.build().map_err(|error| BadFile::new(ca, error))?;

        let unfit = |reason| BadFile::new(&identity.path, reason);
        let name = server_name(host_of(address)).map_err(unfit)?;
        let (own, issuers) = (&identity.certified.cert[0], &identity.certified.cert[1..]);
        if parse(own, &identity.path)?.is_ca() {
            let reason = "it is the certificate of a CA, and a node needs one that a CA has signed";
            return Err(unfit(reason.to_owned()));
        }
        of_callers
            .verify_client_cert(own, issuers, UnixTime::now())
            .and_then(|_| of_called.verify_server_cert(own, issuers, &name, &[], UnixTime::now()))
            .map_err(|error| {
                let (flaw, ca) = (flaw_of_own(&error), ca.display());
                unfit(format!("{flaw}, so nodes that trust {ca} would refuse it at {address}"))
            })?;

        // No session is resumed, so each connection has its certificates checked.
        let mut server = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])
            .expect(HAS_TLS13)
            .with_client_cert_verifier(of_callers)
            .with_cert_resolver(identity.resolver());
        server.send_tls13_tickets = 0;
        let mut client = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])
            .expect(HAS_TLS13)
            .with_webpki_verifier(of_called)
            .with_client_cert_resolver(identity.resolver());
        client.resumption = Resumption::disabled();
        Ok(Self { acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }

    pub async fn accept<S>(&self, connection: S) -> io::Result<server::TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        self.acceptor.accept(connection).await.map_err(explain)
    }

    /// If the other side refuses this node's certificate, it is the first read that fails, with an
    /// error for [`explain`].
    pub async fn connect<S>(&self, address: &str, connection: S) -> io::Result<client::TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let name = server_name(host_of(address));
        let name = name.map_err(|reason| io::Error::new(io::ErrorKind::InvalidData, reason))?;
        self.connector.connect(name, connection).await.map_err(explain)
    }
}
