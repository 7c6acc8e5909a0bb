//! Reads PEM files as people save them: in any text encoding, indented, or with other things in
//! the same file.

use std::path::Path;

use cluster_config::settings::read_text;
use tokio_rustls::rustls::RootCertStore;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::BadFile;

/// At least one.
pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, BadFile> {
    let text = read(path)?;
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err(BadFile::new(path, "it holds no certificate")),
        found => found.map_err(|error| damaged(path, &error)),
    }
}

/// The certificates of CAs, of which there is at least one.
pub fn read_authorities(path: &Path) -> Result<Vec<CertificateDer<'static>>, BadFile> {
    let mut certificates = read_certificates(path)?;
    // A system's bundle may have some that are too old to parse.
    certificates.retain(|it| RootCertStore::empty().add(it.clone()).is_ok());
    match certificates.is_empty() {
        true => Err(BadFile::new(path, "its certificate is damaged")),
        false => Ok(certificates),
    }
}

pub fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, BadFile> {
    let text = read(path)?;
    if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED") {
        let reason = "the key is encrypted. `openssl pkey -in FILE` prints it without its password";
        return Err(BadFile::new(path, reason));
    }
    PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|error| match error {
        pem::Error::NoItemsFound => {
            BadFile::new(path, "it holds no private key in PKCS#8, PKCS#1 or SEC1 form")
        }
        other => damaged(path, &other),
    })
}

fn read(path: &Path) -> Result<String, BadFile> {
    let text = read_text(path).map_err(|error| BadFile::new(path, error))?;
    if !text.contains("-----BEGIN ") {
        let reason = "it is not PEM, which has a line such as -----BEGIN CERTIFICATE-----. \
            `openssl x509`, `pkey` and `pkcs12` convert other forms";
        return Err(BadFile::new(path, reason));
    }
    // Files that were joined may have a byte order mark within, or no line end between them.
    let text = text.replace('\u{feff}', "").replace("----------BEGIN ", "-----\n-----BEGIN ");
    Ok(text.lines().flat_map(|line| [line.trim(), "\n"]).collect())
}

/// The library's own words may quote a key.
fn damaged(path: &Path, error: &pem::Error) -> BadFile {
    match error {
        pem::Error::MissingSectionEnd { .. } => {
            BadFile::new(path, "it is cut short: an -----END line is missing")
        }
        _ => BadFile::new(path, "it is damaged: a -----BEGIN line is not followed by base64 alone"),
    }
}
