//! Who a node is and where it listens, from what its folder remembers and what its settings say.

use std::net::SocketAddr;

use cluster_config::settings::{Members, Settings};
use cluster_config::{ClusterId, NodeId};
use serde::{Deserialize, Serialize};
use table::cluster::Welcome;

use super::{FORMAT_VERSION, FolderError};

const DEFAULT_CLUSTER_NAME: &str = "ebb";
const DEFAULT_PEER_ADDRESS: &str = "127.0.0.1:2884";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    format_version: u32,
    pub cluster_name: String,
    pub node_id: NodeId,
    pub zone: Option<String>,
    /// The cluster that let this node in. A founder has none.
    pub joined: Option<ClusterId>,
    /// The founders, or the members when this node joined. The ids never change, and an address
    /// does when the settings give a new one.
    pub members: Members,
    pub(super) ban: Option<Ban>,
}

/// Why the folder can never be used again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ban {
    pub reason: String,
    pub is_removal: bool,
}

#[derive(Debug)]
pub struct PeerAddresses {
    pub listen: String,
    pub advertised: String,
}

impl Identity {
    /// The address at which the other nodes reach this one.
    pub fn peer_address(&self) -> &str {
        &self.members[&self.node_id]
    }

    /// Only for a node that is one of them.
    pub fn founders(&self) -> Option<Members> {
        self.joined.is_none().then(|| self.members.clone())
    }

    /// What the settings leave out is taken from the folder, and what they give must match it.
    pub(super) fn reconcile(
        stored: Option<&Self>,
        settings: &Settings,
    ) -> Result<Option<Self>, FolderError> {
        let identity = match stored {
            Some(stored) => stored.confirmed_by(settings)?,
            None if settings.join.is_some() => return Ok(None),
            None => Self::founded_by(settings)?,
        };
        if !identity.members.contains_key(&identity.node_id) {
            return Err(FolderError::NotAMember(ids(&identity.members)));
        }
        Ok(Some(identity))
    }

    pub(super) fn given_by(welcome: Welcome, zone: Option<String>) -> Self {
        let Welcome { cluster_name, cluster_id, node, members } = welcome;
        Self { zone, joined: Some(cluster_id), ..Self::new(cluster_name, node, members) }
    }

    fn new(cluster_name: String, node_id: NodeId, members: Members) -> Self {
        let format_version = FORMAT_VERSION;
        Self { format_version, cluster_name, node_id, zone: None, joined: None, members, ban: None }
    }

    fn founded_by(settings: &Settings) -> Result<Self, FolderError> {
        let node_id = match (settings.node_id, &settings.members) {
            (None, Some(members)) if members.len() > 1 => {
                return Err(FolderError::NotAMember(ids(members)));
            }
            (given, _) => given.unwrap_or(NodeId(1)),
        };
        let alone = || Members::from([(node_id, DEFAULT_PEER_ADDRESS.to_owned())]);
        let name = settings.cluster_name.as_deref().unwrap_or(DEFAULT_CLUSTER_NAME).to_owned();
        Ok(Self::new(name, node_id, settings.members.clone().unwrap_or_else(alone)))
    }

    fn confirmed_by(&self, settings: &Settings) -> Result<Self, FolderError> {
        if let Some(ban) = &self.ban {
            return Err(FolderError::Banned(ban.reason.clone()));
        }
        if let Some(given) = settings.cluster_name.clone().filter(|name| *name != self.cluster_name)
        {
            return Err(FolderError::OtherCluster { stored: self.cluster_name.clone(), given });
        }
        if let Some(given) = settings.node_id.filter(|id| *id != self.node_id) {
            return Err(FolderError::OtherNode { stored: self.node_id, given });
        }
        let mut confirmed = self.clone();
        let Some(members) = &settings.members else { return Ok(confirmed) };
        if self.joined.is_none() && !members.keys().eq(self.members.keys()) {
            return Err(FolderError::OtherMembers {
                stored: ids(&self.members),
                given: ids(members),
            });
        }
        confirmed.members.extend(members.clone());
        Ok(confirmed)
    }
}

impl PeerAddresses {
    /// Each stands in for the other, except that nobody can connect to a wildcard.
    pub(super) fn of(
        identity: Option<&Identity>,
        settings: &Settings,
    ) -> Result<Self, FolderError> {
        let known = identity.map(Identity::peer_address).filter(|&it| it != DEFAULT_PEER_ADDRESS);
        let (listen, advertised) =
            (settings.peer_address.as_deref(), settings.advertise_address.as_deref());
        let listen = listen.or(advertised).or(known).unwrap_or(DEFAULT_PEER_ADDRESS);
        let mut candidates = [advertised, Some(listen), known].into_iter().flatten();
        let advertised = candidates.find(|address| !is_wildcard(address));
        let advertised = advertised.ok_or_else(|| FolderError::Unreachable(listen.to_owned()))?;
        if identity.is_none() && settings.join.as_deref() == Some(advertised) {
            return Err(FolderError::JoinsItself);
        }
        Ok(Self { listen: listen.to_owned(), advertised: advertised.to_owned() })
    }
}

fn is_wildcard(address: &str) -> bool {
    address.parse::<SocketAddr>().is_ok_and(|address| address.ip().is_unspecified())
}

fn ids(members: &Members) -> String {
    members.keys().map(NodeId::to_string).collect::<Vec<_>>().join(", ")
}
