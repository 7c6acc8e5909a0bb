//! One request's way into its container.

use std::sync::Arc;

use parking_lot::Mutex;
use table::catalog::{Resource, ResourceKind, Table};
use table::cluster::{Client, Committed, Deadline};
use table::consistency::Served;
use table::document::{Json, PartitionKey};
use table::tablet::{Edit, Guard};

use super::session;
use crate::call::Call;
use crate::container::{Key, Settings};
use crate::error::{Error, Result, container_gone};
use crate::resources::properties_of;
use crate::rid;

pub struct Access {
    pub call: Call,
    pub settings: Settings,
    pub table: Arc<Table>,
    pub client: Client,
    /// These two are the container's.
    pub self_link: String,
    pub rid: Vec<u8>,
    pub positions: Mutex<Positions>,
}

/// Where in the tablets' logs a request has been.
#[derive(Clone, Copy, Default)]
pub struct Positions {
    /// Of the pages that it has read.
    pub stalest: Option<Served>,
    pub committed: Option<u64>,
}

impl Access {
    pub fn new(call: Call) -> Result<Self> {
        let lineage = &call.lineage[..2];
        let table = call.catalog.table_behind(&lineage[1]).ok_or_else(container_gone)?.clone();
        let client = call.service.cluster.client(call.tenant);
        client.adopt(session::token_of(&call, &table)?);
        Ok(Self {
            settings: Settings::of(&properties_of(&lineage[1])?)?,
            self_link: rid::self_link(lineage),
            rid: rid::bytes_of(lineage),
            positions: Mutex::default(),
            table,
            client,
            call,
        })
    }

    pub fn container(&self) -> &Resource {
        &self.call.lineage[1]
    }

    pub fn container_rid(&self) -> String {
        rid::encode(&self.rid)
    }

    pub fn named_link(&self) -> String {
        format!("dbs/{}/colls/{}", self.call.lineage[0].name, self.container().name)
    }

    pub fn deadline(&self) -> Deadline {
        self.call.request.deadline
    }

    /// For a request that must name all of one.
    pub fn whole_key(&self) -> Result<Key> {
        self.settings.key.whole(self.settings.key.named_by(&self.call.request)?)
    }

    pub async fn commit(
        &self,
        key: &PartitionKey,
        guards: Vec<Guard>,
        edits: Vec<Edit>,
    ) -> table::Result<Committed> {
        let committed =
            self.client.commit(&self.table, key, guards, edits, self.deadline()).await?;
        self.positions.lock().committed = Some(committed.index);
        Ok(committed)
    }

    pub fn script(&self, kind: ResourceKind, id: &str) -> Result<Json> {
        let script = self.call.catalog.resource_named(self.container().children(kind), id);
        let missing = || Error::bad(format!("The {} '{id:.255}' does not exist", kind.noun()));
        properties_of(script.ok_or_else(missing)?)
    }
}
