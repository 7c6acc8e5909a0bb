//! `GET /`: the tenant as an account, with each node as one of its regions.

use actix_web::http::{Method, StatusCode};
use cluster_config::NodeId;
use ports::Origin;
use table::catalog::NodeState;
use table::document::Json;

use crate::call::Call;
use crate::error::Result;
use crate::level::level_name;
use crate::message::Response;

pub fn answer(call: &Call, origin: &Origin) -> Result<Response> {
    let Call { request, catalog, .. } = call;
    if request.method != Method::GET {
        return Err(request.wrong_method());
    }
    let location = |node: NodeId, endpoint: String| {
        let name = format!("node{node}");
        Json::object([("name", name.into()), ("databaseAccountEndpoint", endpoint.into())])
    };
    // Clients send everything to the first, and turn to the others when it fails.
    let this_node = call.service.cluster.node();
    let others = catalog.nodes().filter(|&(node, info)| {
        node != this_node
            && catalog.state_of(node) == Some(NodeState::Active)
            && !info.http_address.is_empty()
    });
    let scheme = if origin.has_tls { "https" } else { "http" };
    let others =
        others.map(|(node, it)| location(node, format!("{scheme}://{}/", it.http_address)));
    let locations =
        Json::array([location(this_node, request.endpoint.clone())].into_iter().chain(others));

    let tenant = catalog.tenant(call.tenant)?;
    let bound = tenant.parameters.staleness_bound();
    let policy = Json::object([
        ("defaultConsistencyLevel", level_name(call.default_level()?).into()),
        ("maxStalenessPrefix", bound.versions.map(|versions| versions as f64).into()),
        ("maxIntervalInSeconds", bound.time.as_secs_f64().into()),
    ]);
    let account = Json::object([
        ("id", tenant.name.as_str().into()),
        ("_self", "".into()),
        ("_rid", tenant.name.as_str().into()),
        ("writableLocations", locations.clone()),
        ("readableLocations", locations),
        ("enableMultipleWriteLocations", true.into()),
        ("userConsistencyPolicy", policy),
    ]);
    Ok(Response::new(StatusCode::OK, account))
}
