//! Ids. Each is stored data, and none is ever reused.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// A node with its data folder. Counts from 1.
    NodeId(u32)
}
id! {
    /// Drawn at random when a cluster is founded, since names repeat. Never 0 after that.
    #[derive(Default)]
    ClusterId(u64)
}
id! { TenantId(u64) }
id! { DatabaseId(u64) }
id! { TableId(u64) }
id! {
    /// A column within its table. It survives renaming, and the dropping of other columns.
    ColumnId(u32)
}
id! {
    /// A partition of a table, and the Raft group that holds it.
    TabletId(u64)
}
id! {
    /// A member of one Raft group. The id names its node, so a message needs no look-up to find
    /// its way, and a generation, so a replica that returns to a node is a new member.
    ReplicaId(u64)
}

impl ClusterId {
    pub fn new(number: u64) -> Option<Self> {
        (number != 0).then_some(Self(number))
    }
}

impl TenantId {
    pub const SYS: Self = Self(1);
}

impl TabletId {
    /// The meta group, which is replicated and stored as a tablet is.
    pub const META: Self = Self(1);
}

impl ReplicaId {
    pub fn new(node: NodeId, generation: u32) -> Self {
        Self(u64::from(generation) << 32 | u64::from(node.0))
    }

    pub fn node(self) -> NodeId {
        NodeId(self.0 as u32)
    }

    pub fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }
}
