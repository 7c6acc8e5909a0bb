//! A certificate with its chain and its key.

use std::path::PathBuf;
use std::sync::Arc;

use cluster_config::settings::IdentityFiles;
use tokio_rustls::rustls::client::verify_server_name;
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};

use super::certificate::{parse, server_name};
use super::pem::{read_certificates, read_key};
use super::{BadFile, Expiry, provider};

pub struct Identity {
    pub(super) certified: Arc<CertifiedKey>,
    pub(super) path: PathBuf,
    /// The earliest in the chain.
    pub expiry: Expiry,
}

impl Identity {
    pub fn load(IdentityFiles { cert, key }: &IdentityFiles) -> Result<Self, BadFile> {
        let mut chain = read_certificates(cert)?;
        let unfit =
            "its key is damaged, or is not RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519";
        let signer = provider().key_provider.load_private_key(read_key(key)?);
        let signer = signer.map_err(|_| BadFile::new(key, unfit))?;

        let public_key = signer.public_key();
        let mut own = None;
        for (place, certificate) in chain.iter().enumerate().rev() {
            if Some(parse(certificate, cert)?.public_key().raw) == public_key.as_deref() {
                own = Some(place);
            }
        }
        let foreign = format!("it is not the key of the certificate in {}", cert.display());
        // TLS wants the node's own certificate first, and files come in any order.
        chain[..=own.ok_or_else(|| BadFile::new(key, foreign))?].rotate_right(1);
        if ParsedCertificate::try_from(&chain[0]).is_err() {
            let reason = "its certificate is not X.509 version 3 with known extensions, among \
                them a subjectAltName for the node's hosts";
            return Err(BadFile::new(cert, reason));
        }

        let of_issuers = chain[1..].iter().filter_map(|it| Expiry::of(it, cert).ok());
        let expiry = of_issuers.fold(Expiry::of(&chain[0], cert)?, Expiry::min);
        Ok(Self {
            certified: Arc::new(CertifiedKey::new(chain, signer)),
            path: cert.clone(),
            expiry,
        })
    }

    /// Fails unless those who connect to `host` would take it for that host's.
    pub fn check_host(&self, host: &str) -> Result<(), BadFile> {
        let name = server_name(host).map_err(|reason| BadFile::new(&self.path, reason))?;
        let own = ParsedCertificate::try_from(&self.certified.cert[0]);
        own.and_then(|own| verify_server_name(&own, &name))
            .map_err(|error| BadFile::new(&self.path, super::explain::flaw_of_own(&error)))
    }

    pub(super) fn resolver(&self) -> Arc<SingleCertAndKey> {
        Arc::new(self.certified.clone().into())
    }
}
