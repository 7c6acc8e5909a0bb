//! The document API's own names: a tree of databases, containers, users and scripts.
//!
//! Those names are longer than SQL's, and their case counts. So each database and container has an
//! ordinary one behind it, under the same name where that is valid and free. The two are created
//! and dropped in one change, and SQL may do neither.
//!
//! A resource's properties are the front door's business. Here they are text.

mod changes;
mod keys;
mod restore;

use std::sync::Arc;

use cluster_config::{DatabaseId, TableId, TenantId, Timestamp};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

pub use self::changes::{NewResource, ResourceChange, Revision};
use super::{Catalog, Change, Table};
use crate::document::layout::only_documents_can;
use crate::{Code, Error, Result};

/// Counts from 1, over all tenants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ResourceId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ResourceKind {
    Database,
    Container,
    User,
    Permission,
    Procedure,
    Trigger,
    Function,
    Offer,
}

/// The resources of one kind under one parent. No two have the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Family {
    pub tenant: TenantId,
    pub parent: Option<ResourceId>,
    pub kind: ResourceKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resource {
    pub id: ResourceId,
    pub family: Family,
    pub name: String,
    pub properties: String,
    /// Of the catalog, when it last changed.
    pub version: u64,
    pub modified: Timestamp,
    backing: Option<Backing>,
    /// How far restores have moved the tenant's ids since `properties` was written.
    #[serde(default, skip_serializing_if = "crate::schema::is_default")]
    pub id_shift: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Backing {
    Database(DatabaseId),
    Table(TableId),
}

#[derive(Clone, Default)]
pub(super) struct Resources {
    by_id: OrdMap<ResourceId, Arc<Resource>>,
    by_name: OrdMap<(Family, String), ResourceId>,
}

impl ResourceKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Database => "database",
            Self::Container => "container",
            Self::User => "user",
            Self::Permission => "permission",
            Self::Procedure => "stored procedure",
            Self::Trigger => "trigger",
            Self::Function => "user-defined function",
            Self::Offer => "offer",
        }
    }

    /// Every node keeps every script in memory.
    fn family_max(self) -> Option<usize> {
        match self {
            Self::Procedure | Self::Trigger => Some(100),
            Self::Function => Some(50),
            _ => None,
        }
    }
}

impl Resource {
    pub fn children(&self, kind: ResourceKind) -> Family {
        Family { tenant: self.family.tenant, parent: Some(self.id), kind }
    }
}

impl Resources {
    pub fn get(&self, id: ResourceId) -> Option<&Arc<Resource>> {
        self.by_id.get(&id)
    }

    pub fn insert(&mut self, resource: Arc<Resource>) {
        self.by_name.insert((resource.family, resource.name.clone()), resource.id);
        self.by_id.insert(resource.id, resource);
    }

    fn remove(&mut self, resource: &Resource) {
        self.by_name.remove(&(resource.family, resource.name.clone()));
        self.by_id.remove(&resource.id);
    }

    fn named(&self, family: Family, name: &str) -> Option<&Arc<Resource>> {
        self.get(*self.by_name.get(&(family, name.to_owned()))?)
    }

    /// Of every kind.
    fn under(
        &self,
        tenant: TenantId,
        parent: Option<ResourceId>,
    ) -> impl Iterator<Item = &Arc<Resource>> {
        let first = Family { tenant, parent, kind: ResourceKind::Database };
        let onwards = self.by_name.range((first, String::new())..);
        let own =
            onwards.take_while(move |((it, _), _)| (it.tenant, it.parent) == (tenant, parent));
        own.filter_map(|(_, &id)| self.get(id))
    }
}

impl Catalog {
    /// A container is found only once its table can be used.
    pub fn resource(&self, id: ResourceId) -> Option<&Arc<Resource>> {
        self.resources.get(id).filter(|resource| match resource.backing {
            Some(Backing::Table(table)) => self.table_by_id(table).is_some(),
            _ => true,
        })
    }

    pub fn resource_named(&self, family: Family, name: &str) -> Option<&Arc<Resource>> {
        self.resource(self.resources.named(family, name)?.id)
    }

    /// By name.
    pub fn resources(&self, family: Family) -> impl Iterator<Item = &Arc<Resource>> {
        let siblings = self.resources.under(family.tenant, family.parent);
        siblings.filter(move |it| it.family == family).filter_map(|it| self.resource(it.id))
    }

    pub fn table_behind(&self, container: &Resource) -> Option<&Arc<Table>> {
        let Some(Backing::Table(id)) = container.backing else { return None };
        self.table_by_id(id)
    }

    /// Whether a resource's id is too new for this catalog to say anything about it.
    pub fn predates(&self, id: ResourceId) -> bool {
        id.0 > self.counters.resource
    }

    fn database_behind(&self, resource: &Resource) -> Result<String> {
        let mut databases = self.tenant(resource.family.tenant)?.databases();
        let database = databases.find(|it| resource.backing == Some(Backing::Database(it.id)));
        database.map(|database| database.name.clone()).ok_or_else(gone)
    }

    /// Refuses a statement of SQL's that would change what is behind a resource.
    pub(super) fn spare_resources(&self, change: &Change) -> Result<()> {
        let spare = |tenant: TenantId, name: &str| {
            let database = self.tenant(tenant).ok().and_then(|tenant| tenant.database(name));
            let backing = database.map(|database| Backing::Database(database.id));
            let mut resources = self.resources.under(tenant, None);
            match resources.any(|resource| resource.backing == backing) {
                true => Err(only_documents_can(format_args!("The database '{name}'"))),
                false => Ok(()),
            }
        };
        match change {
            Change::CreateTable { schema, .. } if schema.holds_documents => {
                Err(Code::NOT_SUPPORTED.error("A table cannot be made like a container"))
            }
            Change::DropDatabase { tenant, name } => spare(*tenant, name),
            Change::CreateTable { name, .. }
            | Change::DropTable { name }
            | Change::TruncateTable { name } => spare(name.tenant, &name.database),
            Change::RenameTables { renames } => renames
                .iter()
                .flat_map(|(from, to)| [from, to])
                .try_for_each(|name| spare(name.tenant, &name.database)),
            _ => Ok(()),
        }
    }
}

fn gone() -> Error {
    Code::NOT_FOUND.error("The resource has been deleted")
}
