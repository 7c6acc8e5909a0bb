//! Changes the document API's resources. Each call returns as those of `statements` do.

use std::sync::Arc;

use super::{Cluster, Deadline};
use crate::Result;
use crate::catalog::{Catalog, Change, NewResource, ResourceChange, ResourceId, Revision};
use crate::document::ContainerDefinition;

impl Cluster {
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
