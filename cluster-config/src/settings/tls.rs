//! The settings that name certificates and keys, and which of them go together.

use std::path::{Path, PathBuf};

use super::SettingsError;
use super::sources::Merged;
use super::values::{path, switch};

/// PEM files: a certificate with any chain, and its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdentityFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
}

/// What a node shows its peers, and the CA that it checks theirs by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerFiles {
    pub ca: PathBuf,
    pub identity: IdentityFiles,
}

impl PeerFiles {
    /// The names are those of a Kubernetes secret.
    pub fn in_folder(dir: &Path) -> Self {
        let identity = IdentityFiles { cert: dir.join("tls.crt"), key: dir.join("tls.key") };
        Self { ca: dir.join("ca.crt"), identity }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsSettings {
    pub peers: Option<PeerFiles>,
    /// What SQL and HTTP clients are shown.
    pub service: Option<IdentityFiles>,
    /// Of clients on other machines, if there is a certificate to show them.
    pub is_required: bool,
}

impl TlsSettings {
    pub(super) fn read(given: &Merged<'_>) -> Result<Self, SettingsError> {
        let in_folder = given.get("tls_dir", path)?.map(|dir| PeerFiles::in_folder(&dir));
        let usual = in_folder.map(|it| [it.ca, it.identity.cert, it.identity.key]);
        let peers = all_or_none(given, ["tls_ca", "tls_cert", "tls_key"], usual)?
            .map(|[ca, cert, key]| PeerFiles { ca, identity: IdentityFiles { cert, key } });
        let service = all_or_none(given, ["tls_service_cert", "tls_service_key"], None)?
            .map(|[cert, key]| IdentityFiles { cert, key })
            .or_else(|| Some(peers.clone()?.identity));
        let is_required = given.get("require_tls", switch)?;
        if is_required == Some(true) && service.is_none() {
            return Err(SettingsError::Incomplete { given: "require_tls", missing: "tls_dir" });
        }
        Ok(Self { peers, service, is_required: is_required.unwrap_or(true) })
    }
}

fn all_or_none<const N: usize>(
    given: &Merged<'_>,
    keys: [&'static str; N],
    usual: Option<[PathBuf; N]>,
) -> Result<Option<[PathBuf; N]>, SettingsError> {
    let mut paths = usual.map_or([const { None }; N], |usual| usual.map(Some));
    for (key, found) in keys.iter().zip(&mut paths) {
        *found = given.get(key, path)?.or(found.take());
    }
    let first = |is_set| paths.iter().position(|it| it.is_some() == is_set).map(|at| keys[at]);
    match (first(true), first(false)) {
        (Some(given), Some(missing)) => Err(SettingsError::Incomplete { given, missing }),
        (None, _) => Ok(None),
        (Some(_), None) => Ok(Some(paths.map(Option::unwrap_or_default))),
    }
}
