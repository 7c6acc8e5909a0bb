//! A node's data folder: whose it is, and that only one process uses it.
//!
//! Raft is safe only if a node comes back with its own votes and log. So the folder records its
//! owner before anything else is stored in it, and a folder that is newer, someone else's or in use
//! is refused before a byte in it changes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use cluster_config::NodeId;
use cluster_config::settings::{Members, Settings};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::lock::{self, Lock};

const FORMAT_VERSION: u32 = 1;
const IDENTITY_FILE: &str = "identity.toml";
const LOCK_FILE: &str = "ebb.lock";
/// What a file system or a desktop puts in a folder that its owner thinks of as empty.
const LITTER: [&str; 2] = ["lost+found", ".DS_Store"];
const DEFAULT_CLUSTER_NAME: &str = "ebb";
const DEFAULT_PEER_ADDRESS: &str = "127.0.0.1:2884";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    format_version: u32,
    pub cluster_name: String,
    pub node_id: NodeId,
    /// The ids never change. An address does when the settings give a new one.
    pub members: Members,
}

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
    #[error("its cluster was founded by nodes {stored}, but 'members' lists {given}")]
    OtherMembers { stored: String, given: String },
    #[error("it is new, so set 'node_id' to one of the members: {0}")]
    NotAMember(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A folder that this node may use. Nothing has been written to it yet.
#[derive(Debug)]
pub struct DataFolder {
    dir: PathBuf,
    stored: Option<Identity>,
    pub identity: Identity,
}

impl DataFolder {
    pub fn inspect(settings: &Settings) -> Result<Self, FolderError> {
        let dir = settings.data_dir.clone();
        if let Some(pid) = lock::holder(&lock_file(&dir))? {
            return Err(FolderError::InUse(pid));
        }
        let stored = read_identity(&dir)?;
        let identity = Identity::reconcile(stored.as_ref(), settings)?;
        Ok(Self { dir, stored, identity })
    }

    /// Locks the folder, and records whose it is.
    pub fn claim(&self) -> Result<Lock, FolderError> {
        files::create_folder(&self.dir)?;
        let lock = Lock::try_take(&lock_file(&self.dir))?.ok_or(FolderError::Taken)?;
        if read_identity(&self.dir)? != self.stored {
            return Err(FolderError::Taken);
        }
        if self.stored.as_ref() != Some(&self.identity) {
            let text = toml::to_string(&self.identity).map_err(io::Error::other)?;
            files::replace(&self.dir.join(IDENTITY_FILE), &text)?;
        }
        Ok(lock)
    }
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
    let draft = files::draft_of(Path::new(IDENTITY_FILE));
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        if name != LOCK_FILE && name != draft && !LITTER.iter().any(|litter| name == *litter) {
            return Ok(Some(name.to_string_lossy().into_owned()));
        }
    }
    Ok(None)
}

impl Identity {
    /// The address at which the other nodes reach this one.
    pub fn peer_address(&self) -> &str {
        &self.members[&self.node_id]
    }

    /// What the settings leave out is taken from the folder, and what they give must match it.
    fn reconcile(stored: Option<&Self>, settings: &Settings) -> Result<Self, FolderError> {
        let mut identity = match stored {
            Some(stored) => stored.confirmed_by(settings)?,
            None => Self::founded_by(settings)?,
        };
        if !identity.members.contains_key(&identity.node_id) {
            return Err(FolderError::NotAMember(ids(&identity.members)));
        }
        let is_alone = settings.members.is_none() && identity.members.len() == 1;
        if is_alone && let Some(address) = &settings.peer_address {
            identity.members.insert(identity.node_id, address.clone());
        }
        Ok(identity)
    }

    fn founded_by(settings: &Settings) -> Result<Self, FolderError> {
        let node_id = match (settings.node_id, &settings.members) {
            (None, Some(members)) if members.len() > 1 => {
                return Err(FolderError::NotAMember(ids(members)));
            }
            (given, _) => given.unwrap_or(NodeId(1)),
        };
        let alone = || Members::from([(node_id, DEFAULT_PEER_ADDRESS.to_owned())]);
        Ok(Self {
            format_version: FORMAT_VERSION,
            cluster_name: settings.cluster_name.as_deref().unwrap_or(DEFAULT_CLUSTER_NAME).into(),
            node_id,
            members: settings.members.clone().unwrap_or_else(alone),
        })
    }

    fn confirmed_by(&self, settings: &Settings) -> Result<Self, FolderError> {
        if let Some(given) = settings.cluster_name.clone().filter(|name| *name != self.cluster_name)
        {
            return Err(FolderError::OtherCluster { stored: self.cluster_name.clone(), given });
        }
        if let Some(given) = settings.node_id.filter(|id| *id != self.node_id) {
            return Err(FolderError::OtherNode { stored: self.node_id, given });
        }
        let members = settings.members.as_ref().unwrap_or(&self.members).clone();
        let (stored, given) = (ids(&self.members), ids(&members));
        if stored != given {
            return Err(FolderError::OtherMembers { stored, given });
        }
        Ok(Self { members, ..self.clone() })
    }
}

fn ids(members: &Members) -> String {
    members.keys().map(NodeId::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use cluster_config::settings::Sources;

    use super::*;

    const THREE: (&str, &str) = ("members", "1=a:1,2=b:1,3=c:1");

    fn start(dir: &Path, flags: &[(&str, &str)]) -> Result<Identity, FolderError> {
        let data_dir = [("data_dir", dir.to_str().unwrap())];
        let flags = flags.iter().chain(&data_dir).map(|&(k, v)| (k.into(), v.into())).collect();
        let sources = Sources { file: None, variables: Some([].into()), flags };
        let folder = DataFolder::inspect(&Settings::load(&sources).unwrap())?;
        folder.claim()?;
        Ok(folder.identity)
    }

    #[test]
    fn a_folder_remembers_what_the_settings_leave_out() {
        let dir = tempfile::tempdir().unwrap();
        let dir = dir.path().join("deep/er");
        let founded = start(&dir, &[THREE, ("node_id", "2"), ("cluster_name", "c")]).unwrap();
        assert_eq!(founded.peer_address(), "b:1");
        assert_eq!(start(&dir, &[]).unwrap(), founded);
    }

    #[test]
    fn addresses_may_change_but_members_may_not() {
        let dir = tempfile::tempdir().unwrap();
        start(dir.path(), &[THREE, ("node_id", "2")]).unwrap();
        start(dir.path(), &[("members", "1=a:1,2=b:9,3=c:1")]).unwrap();
        let refusal = start(dir.path(), &[("members", "2=b:1")]).unwrap_err().to_string();
        assert_eq!(refusal, "its cluster was founded by nodes 1, 2, 3, but 'members' lists 2");
        assert_eq!(start(dir.path(), &[]).unwrap().peer_address(), "b:9");
    }

    #[test]
    fn a_founder_must_say_which_member_it_is() {
        let dir = tempfile::tempdir().unwrap();
        for flags in [&[THREE][..], &[THREE, ("node_id", "4")]] {
            assert!(matches!(start(dir.path(), flags), Err(FolderError::NotAMember(_))));
        }
    }

    #[test]
    fn a_crash_while_founding_leaves_a_usable_folder() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(LOCK_FILE), "").unwrap();
        fs::write(files::draft_of(&dir.path().join(IDENTITY_FILE)), "format_ver").unwrap();
        fs::create_dir(dir.path().join("lost+found")).unwrap();
        assert_eq!(start(dir.path(), &[]).unwrap().node_id, NodeId(1));
    }
}
