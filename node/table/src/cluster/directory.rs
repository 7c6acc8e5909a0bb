//! What clients that route for themselves are told: the nodes, and each table's tablets.
//!
//! It is only ever a hint. A row is placed by its key, and any node forwards, so a stale route
//! costs a hop. The one thing taken from a client's route is which partition a scan is to cover.
//!
//! Clients keep their routes across `TRUNCATE` and across a table that is dropped and made again.
//! So a [`RouteId`] names no tablet, but a partition of any table that is partitioned alike.

use std::net::{SocketAddr, SocketAddrV4};
use std::sync::Arc;
use std::time::Duration;

use cluster_config::NodeId;

use super::{Client, Cluster, Deadline, after};
use crate::catalog::{Catalog, NodeInfo, Table, Tablet};
use crate::schema::{PARTITIONS_MAX, Partitioning, Schema};
use crate::value::{Collation, ColumnType};
use crate::{Code, Result};

/// Of OceanBase, as which Ebb is announced. The Java client chooses its features by it.
pub const OBKV_VERSION: &str = "4.2.1.0";

/// Clients ask for routes when a node has just failed, so they must not wait for an election.
const CATALOG_PATIENCE: Duration = Duration::from_millis(200);

/// A route's last digits are its partition, and the others say how the table is partitioned.
const PARTITION_DIGITS: u64 = 10_000;
const LAYOUTS: u32 = 200_000;
const _: () = assert!(PARTITIONS_MAX as u64 <= PARTITION_DIGITS);

/// What the OBKV protocol calls a tablet id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteId(pub u64);

impl RouteId {
    pub const WHOLE_TABLE: Self = Self(0);
}

/// A node as the official clients can reach it: they know one IPv4 address for both its ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub node: NodeId,
    pub obkv: SocketAddrV4,
    pub sql_port: u16,
    pub zone: Option<String>,
    pub is_up: bool,
}

/// The catalog and the nodes, at one moment.
pub struct Directory {
    cluster: Cluster,
    pub catalog: Arc<Catalog>,
    pub endpoints: Vec<Endpoint>,
}

impl Cluster {
    /// Makes do with this node's catalog if the meta group is slow.
    pub async fn directory(&self) -> Directory {
        let fresh = self.fresh_catalog(after(CATALOG_PATIENCE)).await;
        let catalog = fresh.unwrap_or_else(|_| self.catalog());
        Directory { cluster: self.clone(), catalog, endpoints: self.endpoints() }
    }

    /// Needs no other node.
    pub fn endpoints(&self) -> Vec<Endpoint> {
        let endpoint = |(node, info): (NodeId, &NodeInfo)| {
            let Ok(SocketAddr::V4(obkv)) = info.obkv_address.parse() else { return None };
            let sql_port = info.sql_address.rsplit_once(':')?.1.parse().ok()?;
            Some(Endpoint {
                node,
                obkv,
                sql_port,
                zone: info.zone.clone(),
                is_up: self.is_up(node),
            })
        };
        self.catalog().nodes().filter_map(endpoint).collect()
    }
}

impl Directory {
    /// The nodes that hold the tablet, and first the one to send its requests to. That one is up,
    /// so during an election it is a node that will forward them.
    pub fn hosts_of(&self, tablet: &Tablet) -> Vec<&Endpoint> {
        let endpoint = |node: &NodeId| self.endpoints.iter().find(|it| it.node == *node);
        let leader = self.cluster.leader_of(tablet.id);
        let hosts = tablet.hosts.iter().filter_map(endpoint);
        let likely = leader.iter().filter_map(endpoint).chain(hosts.clone());
        let first = likely.chain(&self.endpoints).find(|it| it.is_up);
        first.into_iter().chain(hosts.filter(|it| Some(*it) != first)).collect()
    }
}

impl Client {
    /// The partition that a scan sent by `route` covers, or `None` for all.
    pub async fn partition_at(
        &self,
        table: &Table,
        route: RouteId,
        deadline: Deadline,
    ) -> Result<Option<usize>> {
        let partition = table.schema.partition_at(route);
        if partition.is_some() || route == RouteId::WHOLE_TABLE {
            return Ok(partition);
        }
        // It may be this node that is behind.
        self.cluster().fresh_catalog(deadline).await?;
        let message =
            format!("Table '{}' is not partitioned as the client's routes say", table.name);
        Err(Code::SCHEMA_CHANGED.error(message))
    }
}

impl Schema {
    /// The partitioning, if every official client computes it rightly. They are shown any other
    /// table as one tablet.
    pub fn shown_partitioning(&self) -> Option<&Partitioning> {
        use ColumnType::{Char, Int, VarBinary, VarChar};
        let hashes_alike = |&position: &usize| match self.columns[position].column_type {
            Int(..) | VarBinary(_) => true,
            Char(_, collation) | VarChar(_, collation) => collation == Collation::GeneralCi,
            _ => false,
        };
        self.partitioning.as_ref().filter(|Partitioning { columns, count, .. }| {
            *count > 1 && self.primary_key.starts_with(columns) && columns.iter().all(hashes_alike)
        })
    }

    /// By partition number. None, if the table is shown as one tablet.
    pub fn routes(&self) -> impl Iterator<Item = RouteId> + use<> {
        self.route_numbers().map(RouteId)
    }

    /// `None` if `route` is none of [`Self::routes`].
    pub fn partition_at(&self, route: RouteId) -> Option<usize> {
        let routes = self.route_numbers();
        routes.contains(&route.0).then(|| (route.0 - routes.start) as usize)
    }

    fn route_numbers(&self) -> std::ops::Range<u64> {
        let Some(Partitioning { method, columns, count }) = self.shown_partitioning() else {
            return 0..0;
        };
        let is_text = |&at: &usize| self.columns[at].column_type.collation().is_some();
        let mut layout = vec![*method as u8];
        layout.extend((*count as u32).to_le_bytes());
        layout.extend(columns.iter().map(is_text).map(u8::from));
        let first = u64::from(crc32fast::hash(&layout) % LAYOUTS + 1) * PARTITION_DIGITS;
        first..first + *count as u64
    }
}
