//! A request whose sender is known and allowed, with the resources that its path names.

use std::sync::Arc;
use std::time::Duration;

use actix_web::http::{Method, StatusCode};
use cluster_config::TenantId;
use table::catalog::{Catalog, Family, Resource, ResourceId, ResourceKind};
use table::cluster::Deadline;
use table::consistency::ConsistencyLevel;

use crate::address::{Address, Feed};
use crate::error::{Error, Result, Substatus};
use crate::items::session;
use crate::level::level_of;
use crate::message::Request;
use crate::resources::permission;
use crate::service::Service;
use crate::{auth, rid};

/// The Python SDK gives a node three seconds to describe the account.
const ACCOUNT_PATIENCE: Duration = Duration::from_millis(2500);

pub struct Call {
    pub service: Arc<Service>,
    pub request: Arc<Request>,
    pub catalog: Arc<Catalog>,
    pub tenant: TenantId,
    /// Whether the sender has a resource token, and not the key.
    pub is_by_token: bool,
    /// From the database down, as far as the path's names are those of resources.
    pub lineage: Vec<Arc<Resource>>,
    /// Strong, unless it reads documents.
    pub level: ConsistencyLevel,
}

impl Call {
    /// Requests for documents make do with this node's catalog, as SQL's do. All others, and any
    /// that it would refuse, are judged by one that a majority has confirmed.
    pub async fn admit(service: Arc<Service>, request: Arc<Request>) -> Result<Self> {
        let (cluster, known) = (&service.cluster, service.cluster.catalog());
        let judge = |catalog| Self::judge(service.clone(), request.clone(), catalog);
        let verdict = judge(known.clone());
        let subject = request.address.subject();
        let deadline = match subject {
            Some(_) => request.deadline,
            None => request.deadline.min(Deadline::now() + ACCOUNT_PATIENCE),
        };
        let catalog = match &verdict {
            Ok(call) if call.is_at_a_level() && !session::is_ahead_of_catalog(call) => {
                cluster.catalog_for(call.level, deadline).await?
            }
            Err(error)
                if error.status == StatusCode::UNAUTHORIZED && !request.has("authorization") =>
            {
                return verdict;
            }
            _ => cluster.fresh_catalog(deadline).await?,
        };
        if catalog.version() == known.version() { verdict } else { judge(catalog) }
    }

    fn judge(service: Arc<Service>, request: Arc<Request>, catalog: Arc<Catalog>) -> Result<Self> {
        let now_s = seconds(service.cluster.estimated_now());
        let auth::Caller { tenant, permission } = auth::authenticate(&catalog, &request, now_s)?;
        let lineage = resolve(&catalog, tenant, &request.address);
        if let Some(permission) = &permission {
            // First, so that a token cannot be used to find out what else exists.
            permission::check(&catalog, permission, &request, lineage.as_deref().unwrap_or(&[]))?;
        }
        let (lineage, level, is_by_token) =
            (lineage?, ConsistencyLevel::Strong, permission.is_some());
        let mut call = Self { service, request, catalog, tenant, is_by_token, lineage, level };
        if call.is_at_a_level() {
            call.check_container_is_the_one_meant()?;
            call.level = level_of(&call)?;
        }
        Ok(call)
    }

    fn check_container_is_the_one_meant(&self) -> Result<()> {
        match self.request.header("x-ms-cosmos-intended-collection-rid")? {
            Some(meant) if meant != rid::of(&self.lineage[..2]) => {
                let message = "The container has been deleted and created again";
                Err(Error::bad(message).with(Substatus::ContainerReplaced))
            }
            _ => Ok(()),
        }
    }

    /// The SDKs ask for the ranges of keys on their way to a document.
    fn is_at_a_level(&self) -> bool {
        is_about_items(&self.request) || self.request.address.subject() == Some(Feed::KeyRanges)
    }

    pub fn default_level(&self) -> Result<ConsistencyLevel> {
        Ok(self.catalog.tenant(self.tenant)?.parameters.default_consistency_level())
    }
}

/// Whether it reads or writes documents, or runs a procedure.
pub fn is_about_items(request: &Request) -> bool {
    request.address.subject() == Some(Feed::Documents) || runs_procedure(request)
}

pub fn runs_procedure(Request { method, address, .. }: &Request) -> bool {
    let is_procedure = address.subject() == Some(Feed::Resources(ResourceKind::Procedure));
    is_procedure && address.feed.is_none() && method == Method::POST
}

pub fn seconds(time: cluster_config::Timestamp) -> i64 {
    time.0.div_euclid(1_000_000)
}

pub fn resolve(
    catalog: &Catalog,
    tenant: TenantId,
    address: &Address,
) -> Result<Vec<Arc<Resource>>> {
    let mut lineage: Vec<Arc<Resource>> = Vec::new();
    for (depth, (feed, name)) in address.links.iter().enumerate() {
        let &Feed::Resources(kind) = feed else { break };
        let family = Family { tenant, parent: lineage.last().map(|parent| parent.id), kind };
        // An offer's path leaves its owner out.
        let is_member = |it: &&Arc<Resource>| match kind {
            ResourceKind::Offer => (it.family.tenant, it.family.kind) == (tenant, kind),
            _ => it.family == family,
        };
        let found = match address.is_by_rid() {
            true => rid::number_in(name, depth).and_then(|it| catalog.resource(ResourceId(it))),
            false => catalog.resource_named(family, name),
        };
        let Some(resource) = found.filter(is_member) else {
            let error =
                Error::not_found(format!("The {} '{name:.255}' does not exist", kind.noun()));
            let is_parent = depth + 1 < address.links.len() || address.feed.is_some();
            return Err(if is_parent { error.with(Substatus::ParentMissing) } else { error });
        };
        lineage.push(resource.clone());
    }
    Ok(lineage)
}
