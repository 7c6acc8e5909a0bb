//! TLS: for clients ([`ServiceTls`]), between nodes ([`PeerTls`]), and the certificates for both
//! ([`Authority`]).
//!
//! A node is whoever holds a certificate from the cluster's CA. Whatever is wrong with a node's
//! own files is found when it starts, and is not left for its peers to find.

mod authority;
mod certificate;
mod explain;
mod identity;
mod peer;
mod pem;
mod service;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

pub use authority::{Authority, Host, Issued};
pub use certificate::{Expiry, host_of};
pub use explain::{cause_of, explain};
pub use identity::Identity;
pub use peer::PeerTls;
pub use pem::read_authorities;
pub use service::ServiceTls;

/// A certificate or a key that is of no use.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {reason}", path.display())]
pub struct BadFile {
    path: PathBuf,
    reason: String,
}

impl BadFile {
    fn new(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.to_owned(), reason: reason.to_string() }
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but needs only a C compiler")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}
