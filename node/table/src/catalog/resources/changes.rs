//! Creates, replaces and deletes resources, together with what is behind them.

use std::sync::Arc;

use cluster_config::{DatabaseId, NodeId, TableId, TenantId};
use serde::{Deserialize, Serialize};

use super::{Backing, Family, Resource, ResourceId, ResourceKind, gone};
use crate::catalog::change::Draft;
use crate::catalog::ddl::busy;
use crate::catalog::records::Key;
use crate::catalog::{TableName, names};
use crate::schema::Schema;
use crate::value::Collation;
use crate::{Code, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewResource {
    pub family: Family,
    pub name: String,
    pub properties: String,
    /// The properties of an offer to create under it.
    pub offer: Option<String>,
    /// For a container.
    pub schema: Option<Arc<Schema>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    pub id: ResourceId,
    pub if_version: Option<u64>,
    pub name: String,
    pub properties: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ResourceChange {
    /// Unless it `replaces`, a tenant that has a key keeps it.
    SetKey {
        tenant: TenantId,
        key: Vec<u8>,
        replaces: bool,
    },
    /// As a `SetKey` that replaces, but the present key stays on as the old one.
    AddKey {
        tenant: TenantId,
        key: Vec<u8>,
    },
    DiscardOldKey(TenantId),
    Create {
        resource: NewResource,
        hosts: Vec<Vec<NodeId>>,
    },
    /// `schema` is the next version of a container's, if that changes.
    Replace {
        revision: Revision,
        schema: Option<Arc<Schema>>,
    },
    Delete {
        id: ResourceId,
        if_version: Option<u64>,
    },
}

impl Draft {
    pub fn change_resources(&mut self, change: ResourceChange) -> Result<()> {
        match change {
            ResourceChange::SetKey { tenant, key, replaces } => self.set_key(tenant, key, replaces),
            ResourceChange::AddKey { tenant, key } => self.add_key(tenant, key),
            ResourceChange::DiscardOldKey(tenant) => {
                self.tenant_mut(tenant)?.old_document_key = None;
                Ok(())
            }
            ResourceChange::Create { resource, hosts } => {
                let id = self.create_resource(resource, hosts)?;
                self.accepted.ids = id.0.into()..u64::from(id.0) + 1;
                Ok(())
            }
            ResourceChange::Replace { revision, schema } => self.replace_resource(revision, schema),
            ResourceChange::Delete { id, if_version } => {
                let resource = self.resource_at(id, if_version)?;
                let tenant = resource.family.tenant;
                if let Some(table) = self.catalog.table_behind(&resource).cloned() {
                    let database = self.catalog.database_name(&table).to_owned();
                    self.drop_table(&TableName { tenant, database, table: table.name.clone() })?;
                } else if resource.backing.is_some() {
                    self.drop_database(tenant, &self.catalog.database_behind(&resource)?)?;
                }
                self.forget_resource(&resource);
                Ok(())
            }
        }
    }

    fn create_resource(&mut self, new: NewResource, hosts: Vec<Vec<NodeId>>) -> Result<ResourceId> {
        let NewResource { family, name, properties, offer, schema } = new;
        self.catalog.tenant(family.tenant)?;
        let parent = family.parent.map(|id| self.catalog.resources.get(id).ok_or_else(gone));
        let parent = parent.transpose()?.cloned();
        self.check_resource_name(family, &name)?;
        if let Some(max) = family.kind.family_max()
            && self.catalog.resources(family).count() >= max
        {
            let message = format!("A container may have at most {max} {}s", family.kind.noun());
            return Err(Code::NOT_ALLOWED.error(message));
        }
        let number = self.catalog.counters.resource.checked_add(1);
        let id = ResourceId(number.ok_or_else(|| Code::NOT_ALLOWED.error("No id is left"))?);
        self.catalog.counters.resource = id.0;

        let backing = match (parent, schema) {
            (None, _) => Some(self.back_database(family.tenant, &name, id)?),
            (Some(parent), Some(schema)) => {
                Some(self.back_container(&parent, &name, id, schema, hosts)?)
            }
            (Some(_), None) => None,
        };
        let (version, modified) = (self.catalog.version(), self.now);
        let resource =
            Resource { id, family, name, properties, version, modified, backing, id_shift: 0 };
        let family = resource.children(ResourceKind::Offer);
        self.put_resource(resource);
        if let Some(properties) = offer {
            let offer =
                NewResource { family, name: String::new(), properties, offer: None, schema: None };
            self.create_resource(offer, Vec::new())?;
        }
        Ok(id)
    }

    fn back_database(&mut self, tenant: TenantId, name: &str, id: ResourceId) -> Result<Backing> {
        if self.create_database(tenant, name.to_owned(), Collation::default()).is_err() {
            self.create_database(tenant, stand_in(name, id), Collation::default())?;
        }
        Ok(Backing::Database(DatabaseId(self.catalog.counters.database)))
    }

    fn back_container(
        &mut self,
        parent: &Resource,
        name: &str,
        id: ResourceId,
        schema: Arc<Schema>,
        hosts: Vec<Vec<NodeId>>,
    ) -> Result<Backing> {
        let (tenant, database) = (parent.family.tenant, self.catalog.database_behind(parent)?);
        let within = self.catalog.tenant(tenant)?.user_database(&database)?.id;
        let will_do = names::check_table(name).and_then(|()| self.check_name_is_free(within, name));
        let table = if will_do.is_ok() { name.to_owned() } else { stand_in(name, id) };
        self.create_table(TableName { tenant, database, table }, schema, hosts)?;
        Ok(Backing::Table(TableId(self.catalog.counters.table)))
    }

    fn replace_resource(&mut self, revision: Revision, schema: Option<Arc<Schema>>) -> Result<()> {
        let Revision { id, if_version, name, properties } = revision;
        let old = self.resource_at(id, if_version)?;
        if name != old.name {
            self.check_resource_name(old.family, &name)?;
        }
        if let Some(table) = self.catalog.table_behind(&old).cloned() {
            table.check_settled()?;
            schema.map(|schema| self.alter_table(table.id, schema)).transpose()?;
            // A new index takes as long as the container is large, and nobody need wait for it.
            if self.table(table.id)?.schema.is_building() {
                self.accepted.jobs.clear();
            }
        }
        self.catalog.resources.remove(&old);
        let (version, modified) = (self.catalog.version(), self.now);
        self.put_resource(Resource {
            name,
            properties,
            version,
            modified,
            id_shift: 0,
            ..Resource::clone(&old)
        });
        Ok(())
    }

    fn check_resource_name(&self, family: Family, name: &str) -> Result<()> {
        let Some(holder) = self.catalog.resources.named(family, name) else { return Ok(()) };
        if self.catalog.resource(holder.id).is_none() {
            return Err(busy("Container", name, "created"));
        }
        let noun = family.kind.noun();
        Err(Code::DOCUMENT_EXISTS.error(format!("The {noun} '{name}' already exists")))
    }

    fn resource_at(&self, id: ResourceId, version: Option<u64>) -> Result<Arc<Resource>> {
        let resource = self.catalog.resource(id).ok_or_else(gone)?;
        if version.is_some_and(|version| version != resource.version) {
            let message =
                format!("The {} has changed: its etag is another", resource.family.kind.noun());
            return Err(Code::VERSION_DIFFERS.error(message));
        }
        Ok(resource.clone())
    }

    pub(super) fn put_resource(&mut self, resource: Resource) {
        self.touched.insert(Key::Resource(resource.id));
        self.catalog.resources.insert(Arc::new(resource));
    }

    fn forget_resource(&mut self, resource: &Resource) {
        self.forget_resources(resource.family.tenant, Some(resource.id));
        self.touched.insert(Key::Resource(resource.id));
        self.catalog.resources.remove(resource);
    }

    /// All that are under `parent`, however deep.
    pub fn forget_resources(&mut self, tenant: TenantId, parent: Option<ResourceId>) {
        let resources = self.catalog.resources.clone();
        resources.under(tenant, parent).for_each(|resource| self.forget_resource(resource));
    }
}

/// A name for SQL, where a resource's own will not do.
fn stand_in(name: &str, id: ResourceId) -> String {
    format!("{:.50}#{}", name.replace('\0', ""), id.0)
}
