//! Offers: the throughput that was asked for a database or a container. Nothing enforces it.

use std::sync::Arc;

use table::catalog::{Catalog, Family, Resource, ResourceKind};
use table::document::Json;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::message::{Request, parse_json};
use crate::rid;

const CONTAINER_THROUGHPUT: u32 = 400;
/// Autoscale goes down to this fraction of its maximum.
const AUTOSCALE_RANGE: i64 = 10;

/// The offer that the request to create a resource of `kind` makes.
pub fn requested(request: &Request, kind: ResourceKind) -> Result<Option<Json>> {
    let autoscale = request.header("x-ms-cosmos-offer-autopilot-settings")?;
    let autoscale =
        autoscale.map(|it| parse_json("The autoscale setting", it.as_bytes())).transpose()?;
    let least = autoscale.as_ref().and_then(|it| it.get("maxThroughput").as_i64());
    let default = (kind == ResourceKind::Container).then_some(CONTAINER_THROUGHPUT);
    let throughput = match request.number::<u32>("x-ms-offer-throughput")? {
        _ if !matches!(kind, ResourceKind::Database | ResourceKind::Container) => None,
        None if least.is_some() => least.map(|most| most / AUTOSCALE_RANGE),
        given => given.or(default).map(i64::from),
    };
    let offer = |throughput: i64| {
        let content =
            [("offerThroughput", throughput.into()), ("offerAutopilotSettings", autoscale.into())];
        revised(&Json::object([("content", Json::object(content))]))
    };
    throughput.map(offer).transpose()
}

/// What is stored of an offer that a client sends.
pub fn revised(given: &Json) -> Result<Json> {
    let content = given.get("content");
    if content.get("offerThroughput").as_i64().is_none_or(|throughput| throughput <= 0) {
        return Err(Error::bad("An offer's content needs an offerThroughput above 0"));
    }
    let members = [("offerVersion", "V2".into()), ("offerType", "Invalid".into())];
    Ok(Json::object(members.into_iter().chain([("content", content.clone())])))
}

pub fn throughput(offer: &Json) -> u64 {
    let content = offer.get("content");
    let most = content.get("offerAutopilotSettings").get("maxThroughput").as_i64();
    most.or(content.get("offerThroughput").as_i64()).map_or(0, i64::unsigned_abs)
}

/// Adds what follows from its place.
pub fn describe(catalog: &Catalog, offer: &Arc<Resource>, shown: &mut Json) {
    let parent = |child: &&Arc<Resource>| catalog.resource(child.family.parent?);
    let mut owner = Vec::from_iter(std::iter::successors(parent(&offer), parent).cloned());
    owner.reverse();
    shown.set("id", rid::of(std::slice::from_ref(offer)));
    shown.set("resource", rid::self_link(&owner));
    shown.set("offerResourceId", rid::of(&owner));
}

pub fn all(Call { catalog, tenant, .. }: &Call) -> Vec<&Arc<Resource>> {
    let databases = Family { tenant: *tenant, parent: None, kind: ResourceKind::Database };
    let owners = catalog.resources(databases).flat_map(|database| {
        catalog.resources(database.children(ResourceKind::Container)).chain([database])
    });
    owners.flat_map(|owner| catalog.resources(owner.children(ResourceKind::Offer))).collect()
}
