//! Lists of resources, and queries of them.

use actix_web::http::StatusCode;
use bytes::Bytes;
use table::catalog::ResourceKind;
use table::document::Json;

use super::{family, offer, show};
use crate::address::Feed;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::message::Response;
use crate::query::{self, Listed, Paging, Query, Surroundings};
use crate::rid;
use crate::workers::Lane;

const KEY_RANGES_ETAG: &str = "\"1\"";

/// In the order of their creation.
pub async fn list(call: Call, kind: ResourceKind, body: Bytes) -> Result<Response> {
    answer(call, Feed::Resources(kind), body, move |call| {
        let mut members = match kind {
            ResourceKind::Offer => offer::all(call),
            _ => call.catalog.resources(family(call, kind)).collect(),
        };
        members.sort_by_key(|member| member.id);
        let listed = members.into_iter().map(|member| {
            let lineage = [&call.lineage[..], std::slice::from_ref(member)].concat();
            Ok((member.id.0, show(call, &call.catalog, &lineage)?))
        });
        listed.collect()
    })
    .await
}

/// The feeds that never change. Clients see one range of keys, whatever the tablets, and one log
/// for each key leaves no conflicts.
pub async fn fixed(call: Call, feed: Feed, body: Bytes) -> Result<Response> {
    let request = &call.request;
    if let Some(name) = request.address.member() {
        return Err(Error::not_found(format!("'{name:.255}' is not among the {}", feed.segment())));
    }
    if !request.is_read() {
        return Err(request.wrong_method());
    }
    if feed == Feed::Conflicts {
        return answer(call, feed, body, |_| Ok(Vec::new())).await;
    }
    let response = if request.header("if-none-match")? == Some(KEY_RANGES_ETAG) {
        Response::empty(StatusCode::NOT_MODIFIED)
    } else {
        let range = r#"{"id":"0","minInclusive":"","maxExclusive":"FF","parents":[]}"#.to_owned();
        query::Page { rows: vec![range], continuation: None }.respond(&rid::of(&call.lineage), feed)
    };
    Ok(response.with("etag", KEY_RANGES_ETAG))
}

async fn answer(
    call: Call,
    feed: Feed,
    body: Bytes,
    members: impl FnOnce(&Call) -> Result<Vec<(u32, Json)>> + Send + 'static,
) -> Result<Response> {
    let (service, request) = (call.service.clone(), call.request.clone());
    let query = Query::of_request(&request, &body)?;
    if request.wants_plan() {
        return Ok(query::plan_for_clients());
    }
    let (paging, deadline) = (Paging::of_request(&request)?, request.deadline);
    let run = move |_| {
        let now = call.service.cluster.estimated_now();
        let surroundings = Surroundings { now, deadline, functions: None };
        let page = query::run(&query, &mut Listed(members(&call)?), &paging, &surroundings)?;
        Ok(page.respond(&rid::of(&call.lineage), feed))
    };
    service.workers.run(Lane::Plain, deadline, run).await
}
