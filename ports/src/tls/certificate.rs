//! What a certificate says: for which hosts it is, and until when.

use std::fmt;
use std::path::{Path, PathBuf};

use time::{Duration, OffsetDateTime};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use x509_parser::prelude::{X509Certificate, parse_x509_certificate};

use super::BadFile;

const EXPIRY_NOTICE: Duration = Duration::days(30);

/// When the certificate in a file ends. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expiry {
    pub(super) at: OffsetDateTime,
    path: PathBuf,
}

impl Expiry {
    /// Fails unless the certificate is valid now.
    pub(super) fn of(certificate: &CertificateDer<'_>, path: &Path) -> Result<Self, BadFile> {
        let validity = parse(certificate, path)?.validity().clone();
        let (start, at) = (validity.not_before.to_datetime(), validity.not_after.to_datetime());
        let reason = match now() {
            now if now > at => format!("its certificate expired on {}", at.date()),
            now if now < start => format!(
                "its certificate is valid only from {} {} UTC: check this machine's clock",
                start.date(),
                start.time()
            ),
            _ => return Ok(Self { at, path: path.to_owned() }),
        };
        Err(BadFile::new(path, reason))
    }

    pub fn is_near(&self) -> bool {
        self.at - now() < EXPIRY_NOTICE
    }
}

impl fmt::Display for Expiry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} is valid until {}", self.path.display(), self.at.date())
    }
}

pub fn parse<'a>(
    certificate: &'a CertificateDer<'_>,
    path: &Path,
) -> Result<X509Certificate<'a>, BadFile> {
    let parsed = parse_x509_certificate(certificate);
    Ok(parsed.map_err(|_| BadFile::new(path, "a certificate in it is damaged"))?.1)
}

/// The host's own clock, by which TLS judges certificates too.
pub fn now() -> OffsetDateTime {
    OffsetDateTime::now_utc()
}

/// Of `host:port` or `[host]:port`.
pub fn host_of(address: &str) -> &str {
    address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']'])
}

pub fn server_name(host: &str) -> Result<ServerName<'static>, String> {
    let unfit = |_| format!("'{host}' is neither a host name nor an IP address");
    ServerName::try_from(host.to_owned()).map_err(unfit)
}
