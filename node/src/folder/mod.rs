//! A node's data folder: whose it is, and that only one process uses it.
//!
//! Raft is safe only if a node comes back with its own votes and log. So the folder records its
//! owner before anything else is stored in it, and a folder that is newer, someone else's or in use
//! is refused before a byte in it changes.

mod identity;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fs, io};

use cluster_config::NodeId;
use cluster_config::settings::Settings;
use nix::unistd::Pid;
use raftstore::Expulsion;
use serde::Deserialize;
use table::catalog::JoinToken;
use table::cluster::Welcome;

use self::identity::Ban;
pub use self::identity::{Identity, PeerAddresses};
use crate::files;
use crate::lock::{self, Lock};

const FORMAT_VERSION: u32 = 2;
const IDENTITY_FILE: &str = "identity.toml";
const LOCK_FILE: &str = "ebb.lock";
/// There from a newcomer's first request to join until it has its identity.
const TOKEN_FILE: &str = "join-token";
/// What a file system or a desktop puts in a folder that its owner thinks of as empty.
pub const LITTER: [&str; 2] = ["lost+found", ".DS_Store"];

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("it is in use by process {0}")]
    InUse(Pid),
    #[error("another process took it while this one was starting")]
    Taken,
    #[error("it has format {0}, and this version of Ebb reads format {FORMAT_VERSION}")]
    OtherFormat(u32),
    #[error("it holds '{0}' but no {IDENTITY_FILE}, so it is not Ebb's: choose an empty folder")]
    NotEbbs(String),
    #[error("its {IDENTITY_FILE} is damaged, or is not Ebb's: {0}")]
    Damaged(String),
    #[error("it belongs to the cluster '{stored}', not to '{given}'")]
    OtherCluster { stored: String, given: String },
    #[error("it belongs to node {stored}, not to node {given}")]
    OtherNode { stored: NodeId, given: NodeId },
    #[error(
        "its cluster was founded by nodes {stored}, but 'members' lists {given}. Leave 'members' \
         as it was, or out: later nodes come by --join"
    )]
    OtherMembers { stored: String, given: String },
    #[error("it is new, so set 'node_id' to one of the members, {0}, or use --join")]
    NotAMember(String),
    #[error("no other node can connect to {0}: set 'advertise_address' too")]
    Unreachable(String),
    #[error("'join' is this node's own address: give another node's, or none to found a cluster")]
    JoinsItself,
    #[error("{0}")]
    Banned(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A folder that this node may use. Nothing has been written to it yet.
#[derive(Debug)]
pub struct DataFolder {
    dir: PathBuf,
    stored: Option<Identity>,
    /// `None` until a newcomer has joined.
    pub identity: Option<Identity>,
    pub peer: PeerAddresses,
    pub zone: Option<String>,
}

impl DataFolder {
    pub fn inspect(settings: &Settings) -> Result<Self, FolderError> {
        let dir = settings.data_dir.clone();
        if let Some(pid) = lock::holder(&lock_file(&dir))? {
            return Err(FolderError::InUse(pid));
        }
        let stored = read_identity(&dir)?;
        let mut identity = Identity::reconcile(stored.as_ref(), settings)?;
        let peer = PeerAddresses::of(identity.as_ref(), settings)?;
        let zone = settings.zone.clone().or_else(|| stored.as_ref()?.zone.clone());
        if let Some(identity) = &mut identity {
            identity.members.insert(identity.node_id, peer.advertised.clone());
            identity.zone = zone.clone();
        }
        Ok(Self { dir, stored, identity, peer, zone })
    }

    /// Locks the folder, and records whose it is if that is known.
    pub fn claim(&self) -> Result<Lock, FolderError> {
        files::create_folder(&self.dir)?;
        let lock = Lock::try_take(&lock_file(&self.dir))?.ok_or(FolderError::Taken)?;
        if read_identity(&self.dir)? != self.stored {
            return Err(FolderError::Taken);
        }
        if let Some(identity) = self.identity.as_ref().filter(|_| self.identity != self.stored) {
            self.write(identity)?;
        }
        Ok(lock)
    }

    /// The same at each attempt, so that a newcomer that crashes while joining gets only one id.
    pub fn join_token(&self) -> io::Result<JoinToken> {
        let file = self.dir.join(TOKEN_FILE);
        let kept = files::read(&file)?.and_then(|text| text.parse().ok());
        let token = kept.unwrap_or_else(|| fastrand::u64(..));
        files::replace(&file, &token.to_string())?;
        Ok(JoinToken(token))
    }

    /// Records the identity that the cluster gave.
    pub fn settle(&mut self, welcome: Welcome) -> io::Result<Identity> {
        let mut identity = Identity::given_by(welcome, self.zone.clone());
        identity.members.insert(identity.node_id, self.peer.advertised.clone());
        self.write(&identity)?;
        fs::remove_file(self.dir.join(TOKEN_FILE))?;
        Ok(self.identity.insert(identity).clone())
    }

    /// Makes later starts fail too, lest a supervisor's restart run a second cluster. Short of a
    /// removal, only a new folder is marked, so that no peer's mistake can lock data away.
    pub fn note(&self, Expulsion { reason, is_removal }: &Expulsion) -> io::Result<()> {
        let marked = self.identity.clone().filter(|_| *is_removal || self.stored.is_none());
        let Some(mut identity) = marked else { return Ok(()) };
        identity.ban = Some(Ban { reason: reason.clone(), is_removal: *is_removal });
        self.write(&identity)
    }

    fn write(&self, identity: &Identity) -> io::Result<()> {
        let text = toml::to_string(identity).map_err(io::Error::other)?;
        files::replace(&self.dir.join(IDENTITY_FILE), &text)
    }
}

/// Whether the folder's node has been told that it was removed from its cluster.
pub fn was_removed(dir: &Path) -> bool {
    read_identity(dir).ok().flatten().and_then(|it| it.ban).is_some_and(|ban| ban.is_removal)
}

/// Held by the process that has claimed the folder.
pub fn lock_file(dir: &Path) -> PathBuf {
    dir.join(LOCK_FILE)
}

/// `None` for a folder that is empty or absent.
fn read_identity(dir: &Path) -> Result<Option<Identity>, FolderError> {
    #[derive(Deserialize)]
    struct AnyFormat {
        format_version: u32,
    }

    let Some(text) = files::read(&dir.join(IDENTITY_FILE))? else {
        return first_foreign_name(dir)?.map_or(Ok(None), |name| Err(FolderError::NotEbbs(name)));
    };
    let damaged = |error: toml::de::Error| FolderError::Damaged(error.message().to_owned());
    match toml::from_str::<AnyFormat>(&text).map_err(damaged)?.format_version {
        FORMAT_VERSION => toml::from_str(&text).map(Some).map_err(damaged),
        other => Err(FolderError::OtherFormat(other)),
    }
}

fn first_foreign_name(dir: &Path) -> io::Result<Option<String>> {
    if !dir.try_exists()? {
        return Ok(None);
    }
    let drafts = [IDENTITY_FILE, TOKEN_FILE].map(|file| files::draft_of(Path::new(file)));
    let harmless = LITTER.iter().chain(&[LOCK_FILE, TOKEN_FILE]).map(PathBuf::from).chain(drafts);
    let harmless: Vec<_> = harmless.collect();
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        if !harmless.iter().any(|it| it.as_os_str() == name) {
            return Ok(Some(name.to_string_lossy().into_owned()));
        }
    }
    Ok(None)
}
