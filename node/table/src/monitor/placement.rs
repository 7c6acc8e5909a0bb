//! Where the tablets are, who leads them, and which lack replicas.

use std::collections::{BTreeMap, BTreeSet};

use cluster_config::{NodeId, TableId, TabletId, majority_of};
use serde::Serialize;

use super::Focus;
use crate::catalog::{Catalog, Table, Tablet};
use crate::cluster::{Cluster, Deadline};
use crate::views;

#[derive(Debug, Default, Serialize)]
pub struct Placement {
    pub loads: BTreeMap<NodeId, Load>,
    #[serde(flatten)]
    pub shortfall: Shortfall,
    pub tables: Vec<PlacedTable>,
}

#[derive(Debug, Default, Serialize)]
pub struct Load {
    pub replicas: u64,
    pub leaders: u64,
}

/// As this node sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Shortfall {
    pub tablets: u64,
    /// Those with a replica on a node that does not answer.
    pub short_of_replicas: u64,
    /// Those of them that have too few others to elect a leader.
    pub without_majority: u64,
}

#[derive(Debug, Serialize)]
pub struct PlacedTable {
    pub id: TableId,
    pub tenant: String,
    pub database: String,
    pub name: String,
    /// By partition number.
    pub tablets: Vec<PlacedTablet>,
}

#[derive(Debug, Serialize)]
pub struct PlacedTablet {
    pub id: TabletId,
    pub leader: Option<NodeId>,
    pub hosts: Vec<NodeId>,
    #[serde(flatten)]
    pub under_way: Option<crate::catalog::Move>,
}

impl Shortfall {
    pub(super) fn add(&mut self, tablet: &Tablet, up: &BTreeSet<NodeId>) {
        let arriving = tablet.under_way().map_or(&[][..], |it| &it.arriving);
        let holders = || tablet.hosts.iter().filter(|host| !arriving.contains(host));
        let (holders, answering) =
            (holders().count(), holders().filter(|it| up.contains(it)).count());
        self.tablets += 1;
        self.short_of_replicas += u64::from(answering < holders);
        self.without_majority += u64::from(answering < majority_of(holders));
    }
}

impl Cluster {
    /// Counts every tablet, but lists only the first `listed_max`.
    pub async fn placement(
        &self,
        focus: Focus,
        listed_max: usize,
        deadline: Deadline,
    ) -> Placement {
        let (leaders, catalog) = (views::leaders(self, deadline).await, self.catalog());
        let (up, mut placement, mut room) =
            (self.nodes_up(&catalog), Placement::default(), listed_max);
        let tenants = catalog.user_tenants().filter(|tenant| focus.includes(tenant.id));
        for table in tenants.flat_map(|tenant| catalog.tables(tenant.id)) {
            for tablet in &table.tablets {
                placement.shortfall.add(tablet, &up);
                for &host in &tablet.hosts {
                    let load = placement.loads.entry(host).or_default();
                    load.replicas += 1;
                    load.leaders += u64::from(leaders.get(&tablet.id) == Some(&host));
                }
            }
            if room > 0 {
                placement.tables.push(placed(&catalog, table, room, &leaders));
                room = room.saturating_sub(table.tablets.len());
            }
        }
        placement
    }

    /// Whether this node reaches most voters of the meta group, without which nothing can change.
    pub fn reaches_majority(&self) -> bool {
        self.majority_is_up(self.catalog().meta())
    }

    pub(super) fn nodes_up(&self, catalog: &Catalog) -> BTreeSet<NodeId> {
        catalog.nodes().map(|(node, _)| node).filter(|&node| self.is_up(node)).collect()
    }
}

fn placed(
    catalog: &Catalog,
    table: &Table,
    tablets_max: usize,
    leaders: &BTreeMap<TabletId, NodeId>,
) -> PlacedTable {
    let tablet = |tablet: &Tablet| PlacedTablet {
        id: tablet.id,
        leader: leaders.get(&tablet.id).copied(),
        hosts: tablet.hosts.clone(),
        under_way: tablet.under_way().cloned(),
    };
    PlacedTable {
        id: table.id,
        tenant: catalog.tenant(table.tenant).map(|it| it.name.clone()).unwrap_or_default(),
        database: catalog.database_name(table).to_owned(),
        name: table.name.clone(),
        tablets: table.tablets.iter().take(tablets_max).map(tablet).collect(),
    }
}
