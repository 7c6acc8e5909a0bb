//! Takes a tenant's resources out for a backup, and puts them back.
//!
//! Clients keep rids, so resources keep their ids if this cluster has given out none that high.
//! Otherwise all move up by the same amount, clear of the old ones, which tokens may still name.

use std::collections::BTreeMap;
use std::sync::Arc;

use cluster_config::{DatabaseId, TableId, TenantId};

use super::{Backing, Family, Resource, ResourceId};
use crate::catalog::Catalog;
use crate::catalog::change::Draft;
use crate::{Code, Result};

impl Catalog {
    /// Those that can be used, each after its parent.
    pub(in crate::catalog) fn all_resources(&self, tenant: TenantId) -> Vec<Arc<Resource>> {
        let (mut found, mut parents) = (Vec::new(), vec![None]);
        while let Some(parent) = parents.pop() {
            for child in self.resources.under(tenant, parent).filter_map(|it| self.resource(it.id))
            {
                parents.push(Some(child.id));
                found.push(child.clone());
            }
        }
        found
    }
}

impl Draft {
    pub fn restore_resources(
        &mut self,
        tenant: TenantId,
        resources: &[Arc<Resource>],
        databases: &BTreeMap<DatabaseId, DatabaseId>,
        tables: &BTreeMap<TableId, TableId>,
    ) -> Result<()> {
        let ids = resources.iter().map(|resource| resource.id.0);
        let Some((first, last)) = ids.clone().min().zip(ids.max()) else { return Ok(()) };
        let given = self.catalog.counters.resource;
        let shift = if first > given { Some(0) } else { (given.max(last) - first).checked_add(1) };
        let (shift, end) = (shift.zip(shift.and_then(|shift| last.checked_add(shift))))
            .ok_or_else(|| Code::NOT_ALLOWED.error("No id is left"))?;
        self.catalog.counters.resource = end;

        for old in resources {
            let lacking = || {
                let (noun, name) = (old.family.kind.noun(), &old.name);
                Code::BAD_BACKUP
                    .error(format!("The backup lacks a part of the {noun} '{name:.64}'"))
            };
            let moved = |id: ResourceId| ResourceId(id.0.saturating_add(shift));
            let parent = old.family.parent.map(moved);
            let owner = parent.map(|id| self.catalog.resources.get(id).map(|it| it.family.tenant));
            if owner.is_some_and(|owner| owner != Some(tenant)) {
                return Err(lacking());
            }
            let backing = old.backing.map(|backing| match backing {
                Backing::Database(id) => databases.get(&id).copied().map(Backing::Database),
                Backing::Table(id) => tables.get(&id).copied().map(Backing::Table),
            });
            let backing = backing.map(|backing| backing.ok_or_else(lacking)).transpose()?;
            self.put_resource(Resource {
                id: moved(old.id),
                family: Family { tenant, parent, kind: old.family.kind },
                version: self.catalog.version(),
                backing,
                id_shift: old.id_shift.saturating_add(shift),
                ..Resource::clone(old)
            });
        }
        Ok(())
    }
}
