//! What the holder of a resource token may do.
//!
//! A permission names a container, or one document or script in it. Either way it opens the account
//! and that container's definition, which an SDK reads before anything else. It never allows a
//! change of the container itself.

use std::sync::Arc;

use table::catalog::{Catalog, Resource, ResourceKind};
use table::document::Json;

use super::properties_of;
use crate::address::{Address, Feed};
use crate::call::{Call, is_about_items, resolve, runs_procedure, seconds};
use crate::container::Settings;
use crate::error::{Error, Result};
use crate::items::{is_bulk, names_triggers};
use crate::message::{Request, choose, required};
use crate::{auth, rid};

const LIFETIME_S: i64 = 60 * 60;
const LIFETIME_MAX_S: i64 = 24 * LIFETIME_S;

struct Grant {
    may_write: bool,
    address: Address,
    /// An array, if it is for one partition key.
    key: Option<Json>,
}

impl Grant {
    fn of(properties: &Json) -> Result<Self> {
        let mode = required(properties, "permissionMode")?;
        let may_write = choose("permissionMode", mode, &[("Read", false), ("All", true)])?;
        let is_in_container = |address: &Address| {
            let second = address.links.get(1).map(|(feed, _)| *feed);
            address.feed.is_none() && second == Some(Feed::Resources(ResourceKind::Container))
        };
        let address =
            Address::of_link(required(properties, "resource")?).ok().filter(is_in_container);
        let address = address.ok_or_else(|| {
            Error::bad(
                "A permission's resource must be the link of a container, or of something in one",
            )
        })?;
        let key = match properties.get("resourcePartitionKey") {
            Json::Undefined | Json::Null => None,
            list @ Json::Array(_) => Some(list.clone()),
            value => Some(Json::array([value.clone()])),
        };
        Ok(Self { may_write, address, key })
    }

    fn covers_key(&self, container: &Resource, request: &Request) -> Result<bool> {
        let Some(granted) = &self.key else { return Ok(true) };
        let definition = Settings::of(&properties_of(container)?)?.key;
        let (granted, named) = (definition.listed(granted)?, definition.named_by(request)?);
        Ok(is_about_items(request)
            && !is_bulk(request)
            && named.is_some_and(|it| it.0.starts_with(&granted.0)))
    }
}

pub fn check_properties(request: &Request, given: &mut Json) -> Result<()> {
    // The answer has a token, and by then it is too late to refuse.
    lifetime_s(request)?;
    given.set("_token", Json::Undefined);
    Grant::of(given).map(drop)
}

/// A restore may have given the resource that a permission names another rid.
pub fn follow_restores(properties: &mut Json, id_shift: u32) {
    let link = properties.get("resource").as_str().filter(|_| id_shift > 0);
    let address = link.and_then(|link| Address::of_link(link).ok()).filter(Address::is_by_rid);
    let Some(Address { links, .. }) = address else { return };
    let mut resources = 0;
    let moved = links.iter().map(|(feed, text)| {
        resources += usize::from(matches!(feed, Feed::Resources(_)));
        format!("{}/{}/", feed.segment(), rid::shifted(text, resources, id_shift))
    });
    properties.set("resource", String::from_iter(moved));
}

pub fn token(call: &Call, permission: &Resource) -> Result<Option<String>> {
    let now_s = seconds(call.service.cluster.estimated_now());
    Ok(auth::issue_token(&call.catalog, permission, now_s + lifetime_s(&call.request)?))
}

fn lifetime_s(request: &Request) -> Result<i64> {
    match request.number("x-ms-documentdb-expiry-seconds")?.unwrap_or(LIFETIME_S) {
        lifetime_s @ 1..=LIFETIME_MAX_S => Ok(lifetime_s),
        _ => Err(Error::bad(format!("A token lasts from 1 to {LIFETIME_MAX_S} seconds"))),
    }
}

/// `lineage` is what the request's path names, or nothing if that does not exist.
pub fn check(
    catalog: &Catalog,
    permission: &Resource,
    request: &Request,
    lineage: &[Arc<Resource>],
) -> Result<()> {
    let Some(subject) = request.address.subject() else { return Ok(()) };
    let grant = Grant::of(&properties_of(permission)?)?;
    let (container, member) = grant.address.links.split_at(2);
    let container = Address { links: container.to_vec(), feed: None };
    let granted = resolve(catalog, permission.family.tenant, &container).unwrap_or_default();
    let container = lineage.get(1).filter(|it| granted.last().is_some_and(|own| own.id == it.id));

    let is_allowed = match (container, subject) {
        (None, _) => false,
        (_, Feed::Resources(ResourceKind::Container) | Feed::KeyRanges) => request.is_read(),
        (_, Feed::Documents) if request.is_query() && request.wants_plan() => true,
        (Some(container), _) => {
            // A script could reach the rest of the partition.
            let is_that_member = request.address.links[2..] == *member
                && request.address.is_by_rid() == grant.address.is_by_rid()
                && !(runs_procedure(request) || names_triggers(request));
            (grant.may_write || request.is_read())
                && (member.is_empty() || is_that_member)
                && grant.covers_key(container, request)?
        }
    };
    match is_allowed {
        true => Ok(()),
        false => Err(Error::forbidden(format!(
            "The permission '{}' does not allow this",
            permission.name
        ))),
    }
}
