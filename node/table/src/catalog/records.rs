//! The catalog as it is stored: a key for each record, so that a change rewrites only what it
//! touched.
//!
//! Changes are rare and must stay readable by later versions, so everything in the meta group is
//! JSON behind a version tag.

use std::sync::Arc;

use cluster_config::{ClusterId, NodeId, TableId, TabletId, TenantId};
use raftstore::{Batch, Direction, KeyRange, Source, StorageError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ttl::Tasks;

use super::{
    Catalog, Counters, Member, Membership, Part, Resource, ResourceId, Sequence, Table, Tenant,
    Transfer, TransferId,
};

const VERSION_TAG: &[u8] = b"v1 ";
const PREFIX: &str = "catalog/";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Cluster,
    Counters,
    Membership,
    Node(NodeId),
    Tenant(TenantId),
    Tasks(TenantId),
    Table(TableId),
    Sequence(TableId),
    Resource(ResourceId),
    Transfer(TransferId),
    Part(TransferId, TabletId),
}

#[derive(Serialize, Deserialize)]
enum Record {
    Cluster(ClusterId),
    Counters(Counters),
    Membership(Membership),
    Node(NodeId, Member),
    Tenant(Arc<Tenant>),
    Tasks(TenantId, Tasks),
    Table(Arc<Table>),
    Sequence(TableId, Sequence),
    Resource(Arc<Resource>),
    Transfer(Arc<Transfer>),
    Part((TransferId, TabletId), Arc<Part>),
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = VERSION_TAG.to_vec();
    serde_json::to_writer(&mut bytes, value).expect("catalog types have plain keys");
    bytes
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StorageError> {
    let undecodable = |why: String| StorageError::Undecodable(format!("catalog data: {why}"));
    let json = bytes.strip_prefix(VERSION_TAG);
    let json = json.ok_or_else(|| undecodable("it was written by a newer version".to_owned()))?;
    serde_json::from_slice(json).map_err(|error| undecodable(error.to_string()))
}

impl Catalog {
    pub(super) fn load(source: &dyn Source) -> Result<Self, StorageError> {
        let mut catalog = Self::default();
        for pair in source.range(&KeyRange::prefixed(PREFIX.as_bytes()), Direction::Forward) {
            match decode(&pair?.1)? {
                Record::Cluster(id) => catalog.cluster_id = id,
                Record::Counters(counters) => catalog.counters = counters,
                Record::Membership(membership) => catalog.membership = membership,
                Record::Node(id, member) => drop(catalog.nodes.insert(id, member)),
                Record::Tenant(tenant) => drop(catalog.tenants.insert(tenant.id, tenant)),
                Record::Tasks(id, tasks) => drop(catalog.tasks.insert(id, tasks)),
                Record::Resource(resource) => catalog.resources.insert(resource),
                Record::Transfer(transfer) => catalog.transfers.insert(transfer),
                Record::Part(key, part) => drop(catalog.transfers.parts.insert(key, part)),
                Record::Table(table) => catalog.insert_table(table),
                Record::Sequence(id, sequence) => drop(catalog.sequences.insert(id, sequence)),
            }
        }
        Ok(catalog)
    }

    /// Writes the record under `key`, or deletes it if this catalog has none.
    pub(super) fn store(&self, key: Key, batch: &mut Batch<'_>) {
        let (name, record) = match key {
            Key::Cluster => ("cluster".to_owned(), Some(Record::Cluster(self.cluster_id))),
            Key::Counters => ("counters".to_owned(), Some(Record::Counters(self.counters))),
            Key::Membership => {
                ("membership".to_owned(), Some(Record::Membership(self.membership.clone())))
            }
            Key::Node(id) => {
                (format!("node/{id}"), self.nodes.get(&id).map(|it| Record::Node(id, it.clone())))
            }
            Key::Tenant(id) => {
                (format!("tenant/{id}"), self.tenants.get(&id).cloned().map(Record::Tenant))
            }
            Key::Tasks(id) => {
                (format!("tasks/{id}"), self.tasks(id).map(|it| Record::Tasks(id, it.clone())))
            }
            Key::Table(id) => {
                (format!("table/{id}"), self.tables.get(&id).cloned().map(Record::Table))
            }
            Key::Resource(id) => (
                format!("resource/{}", id.0),
                self.resources.get(id).cloned().map(Record::Resource),
            ),
            Key::Transfer(id) => (
                format!("transfer/{}", id.0),
                self.transfers.get(id).cloned().map(Record::Transfer),
            ),
            Key::Part(id, tablet) => (
                format!("part/{}/{tablet}", id.0),
                (self.transfers.parts.get(&(id, tablet)))
                    .map(|part| Record::Part((id, tablet), part.clone())),
            ),
            Key::Sequence(id) => (
                format!("sequence/{id}"),
                self.sequences.get(&id).map(|&it| Record::Sequence(id, it)),
            ),
        };
        let key = format!("{PREFIX}{name}").into_bytes();
        match record {
            Some(record) => batch.put(key, encode(&record)),
            None => batch.delete(key),
        }
    }
}
