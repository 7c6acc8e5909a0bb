//! The routes of everything but documents: databases, containers, users, permissions, scripts and
//! offers. All of these are in the catalog, and are read from one that a majority has confirmed.

mod feeds;
mod offer;
pub mod permission;
mod properties;

use std::sync::Arc;

use actix_web::http::{Method, StatusCode};
use bytes::Bytes;
use table::catalog::{Catalog, Family, NewResource, Resource, ResourceId, ResourceKind, Revision};
use table::document::Json;
use table::schema::Schema;

use self::properties::Checked;
use crate::address::Feed;
use crate::call::{Call, seconds};
use crate::error::{Error, Result};
use crate::message::{Request, Response, parse_body, parse_json};
use crate::rid;
use crate::system::{etag, number_in_etag};

pub async fn answer(call: Call, feed: Feed, body: Bytes) -> Result<Response> {
    let request = call.request.clone();
    let Feed::Resources(kind) = feed else { return feeds::fixed(call, feed, body).await };
    let is_creatable = kind != ResourceKind::Offer;
    match (&request.method, call.lineage.split_last().filter(|_| request.address.feed.is_none())) {
        (_, None) if request.is_read() => feeds::list(call, kind, body).await,
        (&Method::POST, None) if is_creatable => create(&call, kind, parse_body(&body)?).await,
        (&Method::GET, Some(_)) => read(&call),
        (&Method::PUT, Some((old, parents))) if kind != ResourceKind::Database => {
            replace(&call, parents, old, parse_body(&body)?).await
        }
        (&Method::DELETE, Some((old, _))) if is_creatable => {
            let version = expected_version(&request)?;
            call.service.cluster.delete_resource(old.id, version, request.deadline).await?;
            Ok(Response::empty(StatusCode::NO_CONTENT))
        }
        _ => Err(request.wrong_method()),
    }
}

fn family(call: &Call, kind: ResourceKind) -> Family {
    Family { tenant: call.tenant, parent: call.lineage.last().map(|parent| parent.id), kind }
}

fn read(call: &Call) -> Result<Response> {
    let response = respond(call, &call.catalog, &call.lineage, StatusCode::OK)?;
    let known = call.request.header("if-none-match")?;
    match response.headers.iter().any(|(name, value)| *name == "etag" && Some(&**value) == known) {
        true => Ok(Response { status: StatusCode::NOT_MODIFIED, body: None, ..response }),
        false => Ok(response),
    }
}

async fn create(call: &Call, kind: ResourceKind, given: Json) -> Result<Response> {
    let (request, family) = (&call.request, family(call, kind));
    let holder = given.get("id").as_str().and_then(|id| call.catalog.resource_named(family, id));
    if let Some(old) = holder.filter(|_| request.is_upsert() && kind != ResourceKind::Database) {
        return replace(call, &call.lineage, old, given).await;
    }
    let Checked { name, properties, settings } = properties::check(call, kind, given, None).await?;
    let offer = offer::requested(request, kind)?;
    let throughput = offer.as_ref().map_or(0, offer::throughput);
    let schema = settings.map(|it| Schema::of_container(&it.definition(throughput))).transpose()?;
    let (offer, schema) = (offer.map(|offer| offer.to_string()), schema.map(Arc::new));
    let new = NewResource { family, name, properties, offer, schema };
    let id = call.service.cluster.create_resource(new, request.deadline).await?;
    respond_to_write(call, &call.lineage, id, StatusCode::CREATED)
}

async fn replace(
    call: &Call,
    parents: &[Arc<Resource>],
    old: &Resource,
    given: Json,
) -> Result<Response> {
    let Checked { name, properties, settings } =
        properties::check(call, old.family.kind, given, Some(old)).await?;
    let if_version = expected_version(&call.request)?;
    let revision = Revision { id: old.id, if_version, name, properties };
    let definition = settings.map(|settings| settings.definition(0));
    call.service.cluster.replace_resource(revision, definition, call.request.deadline).await?;
    respond_to_write(call, parents, old.id, StatusCode::OK)
}

fn respond_to_write(
    call: &Call,
    parents: &[Arc<Resource>],
    id: ResourceId,
    status: StatusCode,
) -> Result<Response> {
    let catalog = call.service.cluster.catalog();
    let gone = || Error::not_found("The resource was written, and another request has deleted it");
    let written = catalog.resource(id).ok_or_else(gone)?;
    respond(call, &catalog, &[parents, std::slice::from_ref(written)].concat(), status)
}

fn respond(
    call: &Call,
    catalog: &Catalog,
    lineage: &[Arc<Resource>],
    status: StatusCode,
) -> Result<Response> {
    let shown = show(call, catalog, lineage)?;
    let table = lineage.last().and_then(|resource| catalog.table_behind(resource));
    let progress = table.map(|table| if table.job().is_some() { 0 } else { 100 });
    Ok(Response::new(status, &shown)
        .with_some("etag", shown.get("_etag").as_str())
        .with_some("x-ms-documentdb-collection-index-transformation-progress", progress))
}

/// The last resource of `lineage`, with its system properties.
fn show(call: &Call, catalog: &Catalog, lineage: &[Arc<Resource>]) -> Result<Json> {
    let Some(resource) = lineage.last() else { return Ok(Json::Undefined) };
    let mut shown = properties_of(resource)?;
    match resource.family.kind {
        ResourceKind::Offer => offer::describe(catalog, resource, &mut shown),
        ResourceKind::Permission => shown.set("_token", permission::token(call, resource)?),
        _ => {}
    }
    shown.set("_rid", rid::of(lineage));
    shown.set("_self", rid::self_link(lineage));
    shown.set("_etag", etag(resource.version));
    for feed in Feed::under(resource.family.kind).filter(|feed| *feed != Feed::KeyRanges) {
        shown.set(&format!("_{}", feed.segment()), format!("{}/", feed.segment()));
    }
    shown.set("_ts", seconds(resource.modified));
    Ok(shown)
}

pub fn properties_of(resource: &Resource) -> Result<Json> {
    let mut properties = parse_json("A stored resource", resource.properties.as_bytes())?;
    if resource.family.kind == ResourceKind::Permission {
        permission::follow_restores(&mut properties, resource.id_shift);
    }
    Ok(properties)
}

fn expected_version(request: &Request) -> Result<Option<u64>> {
    Ok(request.header("if-match")?.filter(|etag| *etag != "*").map(number_in_etag))
}
