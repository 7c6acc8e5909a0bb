//! A folder of certificates: a cluster's CA, and a folder to copy to each node.
//!
//! Invariants: a CA is never replaced, and no key is ever readable by another user.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cluster_config::settings::{IdentityFiles, PeerFiles};
use ports::tls::{Authority, Host, Identity, Issued, PeerTls};

use crate::files;

/// The most that Apple's systems accept.
pub const DEFAULT_DAYS: u16 = 825;

pub struct CertFolder {
    dir: PathBuf,
    authority: Authority,
    /// Whether the CA was made just now.
    pub is_new: bool,
}

pub fn ca_file(dir: &Path) -> PathBuf {
    PeerFiles::in_folder(dir).ca
}

impl CertFolder {
    /// Makes a CA if there is none.
    pub fn open(dir: &Path) -> Result<Self> {
        let ca = IdentityFiles { cert: ca_file(dir), key: dir.join("ca.key") };
        let exists = |path: &Path| {
            path.try_exists().with_context(|| format!("cannot look for {}", path.display()))
        };
        let is_new = match (exists(&ca.cert)?, exists(&ca.key)?) {
            (true, true) => false,
            (false, false) => true,
            (has_cert, _) => bail!(
                "{} is missing, and a CA is never replaced: put it back, or choose another folder \
                 for a new cluster",
                if has_cert { ca.key.display() } else { ca.cert.display() }
            ),
        };
        if is_new {
            let Issued { certificate, key, .. } = Authority::found()?;
            write_into(dir, || {
                files::create_secret(&ca.key, &key)?;
                files::replace(&ca.cert, &certificate)
            })?;
        }
        Ok(Self { dir: dir.to_owned(), authority: Authority::load(&ca)?, is_new })
    }

    pub fn node_dir(&self, name: &Host) -> PathBuf {
        self.dir.join(name.to_string())
    }

    /// Makes or renews the folder of the node `name`, which is also reached as `aliases`.
    pub fn issue(&self, name: &Host, aliases: &[Host], days: u16) -> Result<Issued> {
        let issued = self.authority.issue(&[std::slice::from_ref(name), aliases].concat(), days)?;
        let dir = self.node_dir(name);
        let PeerFiles { ca, identity } = PeerFiles::in_folder(&dir);
        write_into(&dir, || {
            files::replace(&ca, &cluster_config::settings::read_text(&ca_file(&self.dir))?)?;
            files::replace_secret(&identity.key, &issued.key)?;
            files::replace(&identity.cert, &issued.certificate)
        })?;
        Ok(issued)
    }

    /// Whether the node `name` has a certificate from this CA that will last for a while.
    pub fn has_current(&self, name: &Host) -> bool {
        let files = PeerFiles::in_folder(&self.node_dir(name));
        Identity::load(&files.identity).is_ok_and(|identity| {
            let is_ours =
                PeerTls::new(&identity, &ca_file(&self.dir), &format!("{name}:0")).is_ok();
            is_ours && !identity.expiry.is_near() && files.ca.exists()
        })
    }
}

fn write_into(dir: &Path, write: impl FnOnce() -> io::Result<()>) -> Result<()> {
    let written = files::create_folder(dir).and_then(|()| write());
    written.with_context(|| format!("cannot write to {}", dir.display()))
}
