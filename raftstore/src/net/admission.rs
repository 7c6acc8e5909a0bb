//! Whom this node listens to.
//!
//! Its [`Roster`] may be old, so a node that it lacks is no stranger for that: one that shows the
//! cluster's id has joined since, unless it is known to have been removed.

use cluster_config::{ClusterId, NodeId};

use super::Roster;
use crate::proto::peer::Hello;

/// A node accepts every version from the oldest on, so that a cluster can be upgraded a node at a
/// time. It is the newer side that must speak down.
pub const VERSION: u32 = 2;
const VERSION_OLDEST: u32 = 2;

/// Why this node must stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expulsion {
    pub reason: String,
    pub is_removal: bool,
}

/// What a node knows when it judges a [`Hello`].
pub struct Host<'a> {
    pub node: NodeId,
    pub cluster_name: &'a str,
    pub roster: &'a Roster,
    pub disk: u64,
    /// Its folder was empty moments ago.
    pub is_newborn: bool,
}

/// Why two nodes must not talk. Each side words it for the node that has to act.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("peer protocol {0} is too old: upgrade this node")]
    TooOld(u32),
    #[error(
        "the address belongs to a node of another cluster. Correct the address, or, to join that \
         cluster, start on an empty folder with --join"
    )]
    OtherCluster,
    #[error("the address belongs to node {found}, not to node {sought}")]
    OtherNode { found: NodeId, sought: NodeId },
    #[error(
        "node {0} is not a member of the cluster. To add it, start it on an empty folder with \
         --join, and without 'members'"
    )]
    NotAMember(NodeId),
    #[error(
        "node {0} was removed from the cluster, and its data is no longer needed. To use this \
         machine again, delete its data folder and start it with --join"
    )]
    Removed(NodeId),
    #[error(
        "the cluster knew node {0} with other data. A node whose folder was emptied or replaced \
         cannot rejoin, as it has forgotten what it acknowledged. Put its folder back; or run \
         ALTER SYSTEM DELETE SERVER {0} as root@sys, and then start it on an empty folder with \
         --join and without 'node_id'"
    )]
    Wiped(NodeId),
}

impl Objection {
    /// The node that can never be a member as it is, and should stop.
    pub fn outcast(&self) -> Option<NodeId> {
        match *self {
            Self::NotAMember(node) | Self::Removed(node) | Self::Wiped(node) => Some(node),
            Self::TooOld(_) | Self::OtherCluster | Self::OtherNode { .. } => None,
        }
    }
}

impl Host<'_> {
    pub fn judge(&self, hello: &Hello) -> Result<(), Objection> {
        let (from, sought) = (NodeId(hello.from), NodeId(hello.to));
        let theirs = ClusterId::new(hello.cluster_id);
        let ids_differ = theirs.zip(self.roster.cluster).is_some_and(|(a, b)| a != b);
        let knew_other_disk = sought == self.node && ![0, self.disk].contains(&hello.your_disk);
        if hello.version < VERSION_OLDEST {
            Err(Objection::TooOld(hello.version))
        } else if hello.cluster != self.cluster_name {
            Err(Objection::OtherCluster)
        } else if knew_other_disk && (!ids_differ || self.is_newborn) {
            // A lone founder on an emptied folder has founded another cluster by now.
            Err(Objection::Wiped(self.node))
        } else if ids_differ {
            Err(Objection::OtherCluster)
        } else if hello.to != 0 && sought != self.node {
            Err(Objection::OtherNode { found: self.node, sought })
        } else if self.roster.removed.contains(&from) {
            Err(Objection::Removed(from))
        } else if theirs.is_none() && !self.roster.addresses.contains_key(&from) {
            Err(Objection::NotAMember(from))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::roster::tests::roster;

    fn judge(is_newborn: bool, change: impl FnOnce(&mut Hello)) -> Result<(), Objection> {
        let mut hello = Hello { version: VERSION, from: 2, to: 1, ..Default::default() };
        (hello.cluster, hello.cluster_id, hello.your_disk) = ("ebb".into(), 70, 5);
        change(&mut hello);
        let roster = &roster();
        Host { node: NodeId(1), cluster_name: "ebb", roster, disk: 5, is_newborn }.judge(&hello)
    }

    #[test]
    fn members_are_admitted_even_if_either_roster_is_old() {
        assert_eq!(judge(false, |_| ()), Ok(()));
        assert_eq!(judge(false, |it| (it.from, it.your_disk) = (8, 0)), Ok(()));
        assert_eq!(judge(false, |it| it.cluster_id = 0), Ok(()));
        assert_eq!(judge(false, |it| (it.to, it.your_disk) = (0, 0)), Ok(()));
    }

    #[test]
    fn those_who_cannot_be_members_are_told_why() {
        use Objection::*;
        assert_eq!(judge(false, |it| it.version = 0), Err(TooOld(0)));
        assert_eq!(judge(false, |it| it.cluster = "other".into()), Err(OtherCluster));
        assert_eq!(judge(false, |it| it.cluster_id = 71), Err(OtherCluster));
        assert_eq!(judge(false, |it| it.from = 3), Err(Removed(NodeId(3))));
        assert_eq!(
            judge(false, |it| (it.from, it.cluster_id) = (8, 0)),
            Err(NotAMember(NodeId(8)))
        );
        let misdirected = OtherNode { found: NodeId(1), sought: NodeId(4) };
        assert_eq!(judge(false, |it| (it.to, it.your_disk) = (4, 6)), Err(misdirected));
    }

    #[test]
    fn only_a_newborn_stops_because_another_cluster_knew_its_address() {
        let from_the_old_cluster = |it: &mut Hello| (it.cluster_id, it.your_disk) = (71, 6);
        assert_eq!(judge(true, from_the_old_cluster), Err(Objection::Wiped(NodeId(1))));
        assert_eq!(judge(false, from_the_old_cluster), Err(Objection::OtherCluster));
        assert_eq!(judge(false, |it| it.your_disk = 6), Err(Objection::Wiped(NodeId(1))));
    }
}
