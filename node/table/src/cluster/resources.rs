//! Reads and changes the document API's resources. Changes return as those of `statements` do.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cluster_config::TenantId;

use super::{Cluster, Deadline, shutting_down};
use crate::access::random_bytes;
use crate::catalog::{Catalog, Change, NewResource, ResourceChange, ResourceId, Revision};
use crate::consistency::ConsistencyLevel;
use crate::document::ContainerDefinition;
use crate::{Code, Result};

/// From what is hard enough to guess, to what HMAC-SHA256 takes whole.
const KEY_BYTES: std::ops::RangeInclusive<usize> = 16..=64;

/// Takes a document key as users write it.
pub fn parse_document_key(text: &str) -> Result<Vec<u8>> {
    let key = BASE64_STANDARD.decode(text).ok().filter(|key| KEY_BYTES.contains(&key.len()));
    key.ok_or_else(|| {
        let (least, most) = KEY_BYTES.into_inner();
        Code::BAD_ARGUMENTS.error(format!("A document key is {least} to {most} bytes, in base64"))
    })
}

fn random_key() -> Result<Vec<u8>> {
    random_bytes::<{ *KEY_BYTES.end() }>().map(Vec::from)
}

impl Cluster {
    /// In base64. A tenant gets its key when it is first asked for.
    pub async fn document_key(&self, tenant: TenantId, deadline: Deadline) -> Result<String> {
        if self.fresh_catalog(deadline).await?.tenant(tenant)?.document_key.is_none() {
            let change = ResourceChange::SetKey { tenant, key: random_key()?, replaces: false };
            self.execute(|_| Ok(Change::Resources(change.clone())), deadline).await?;
        }
        let key = self.catalog().tenant(tenant)?.document_key.clone();
        Ok(BASE64_STANDARD.encode(key.ok_or_else(shutting_down)?))
    }

    /// Without a `key`, it makes one up. Unless it `retains` the present key, that stops working at
    /// once, with the tokens that it signed.
    pub async fn set_document_key(
        &self,
        tenant: TenantId,
        key: Option<&str>,
        retains: bool,
        deadline: Deadline,
    ) -> Result<()> {
        let key = key.map_or_else(random_key, parse_document_key)?;
        let change = match retains {
            true => ResourceChange::AddKey { tenant, key },
            false => ResourceChange::SetKey { tenant, key, replaces: true },
        };
        self.execute(|_| Ok(Change::Resources(change.clone())), deadline).await.map(drop)
    }

    pub async fn discard_old_document_key(
        &self,
        tenant: TenantId,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::Resources(ResourceChange::DiscardOldKey(tenant)));
        self.execute(change, deadline).await.map(drop)
    }

    /// The catalog in which to look up what a request at `level` names. A node that is out of touch
    /// with the meta group has one for relaxed reads alone.
    pub async fn catalog_for(
        &self,
        level: ConsistencyLevel,
        deadline: Deadline,
    ) -> Result<Arc<Catalog>> {
        if level != ConsistencyLevel::Strong || self.0.contact.is_recent() {
            return Ok(self.catalog());
        }
        self.fresh_catalog(deadline).await
    }

    pub async fn create_resource(
        &self,
        new: NewResource,
        deadline: Deadline,
    ) -> Result<ResourceId> {
        let change = |catalog: &Catalog| {
            let hosts = new.schema.as_ref().map(|it| self.place(catalog, it)).unwrap_or_default();
            Ok(Change::Resources(ResourceChange::Create { resource: new.clone(), hosts }))
        };
        let accepted = self.define(new.family.tenant, change, deadline).await?;
        Ok(ResourceId(accepted.ids.start as u32))
    }

    /// A container comes with its `definition`. A new index is built after this has returned.
    pub async fn replace_resource(
        &self,
        revision: Revision,
        definition: Option<ContainerDefinition>,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |catalog: &Catalog| {
            let table = catalog.resource(revision.id).and_then(|it| catalog.table_behind(it));
            let schema =
                table.zip(definition.as_ref()).and_then(|(it, to)| it.schema.redefined(to));
            let (revision, schema) = (revision.clone(), schema.map(Arc::new));
            Ok(Change::Resources(ResourceChange::Replace { revision, schema }))
        };
        self.execute(change, deadline).await.map(drop)
    }

    pub async fn delete_resource(
        &self,
        id: ResourceId,
        if_version: Option<u64>,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::Resources(ResourceChange::Delete { id, if_version }));
        self.execute(change, deadline).await.map(drop)
    }
}
