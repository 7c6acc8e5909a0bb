//! The console at `/ui`, and `/metrics`: the front door of those who watch.
//!
//! The pages are the files of `ui/`, embedded as they are (`assets`). They ask `api` for JSON, as
//! the account of a `session`. Each request stands for a view or a statement of SQL, needs the same
//! rights, and is checked anew. `metrics` encodes what the node knows by itself.
//!
//! # Invariants
//!
//! - Only a POST changes anything, and only from the console's own origin (`visitor`).
//! - What is free on loopback is not free to a web page that has pointed its own name there.
//! - Without credentials, no answer names a tenant, a database or a table.
//! - Only a command waits for a majority, and so does the count of expired rows. The rest shows this
//!   node's knowledge, and says whether it has a majority.
//!
//! # Left out
//!
//! A session is known to one node, and ends when that restarts.

mod api;
mod assets;
mod metrics;
mod refusal;
mod sessions;
mod visitor;

use std::net::SocketAddr;

use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::web::Payload;
use actix_web::{HttpRequest, HttpResponse};
use parking_lot::Mutex;
use ports::Origin;
use table::cluster::Cluster;

use refusal::{Refusal, Result};
use sessions::Sessions;
use visitor::Visitor;

/// Trusted Types leave a page no way to turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CROSS_ORIGIN_RESOURCE_POLICY, "same-origin"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Whether a request has loopback's trust, which a proxy and a foreign web page have not.
pub fn is_local(request: &HttpRequest) -> bool {
    let visitor = |peer: SocketAddr| Visitor::new(request.headers(), peer.ip(), false);
    request.peer_addr().is_some_and(|peer| visitor(peer).is_local())
}

pub struct Console {
    cluster: Cluster,
    cluster_name: String,
    sessions: Mutex<Sessions>,
}

impl Console {
    pub fn new(cluster: Cluster, cluster_name: String) -> Self {
        Self { cluster, cluster_name, sessions: Mutex::default() }
    }

    /// The root is the document API's, unless a browser asks for it.
    pub fn takes(request: &HttpRequest) -> bool {
        let headers = request.headers();
        let wants_page = || {
            let accepted = headers.get(header::ACCEPT);
            accepted.is_some_and(|it| it.as_bytes().starts_with(b"text/html"))
        };
        match request.path() {
            "/metrics" | "/ui" => true,
            "/" => wants_page() && !headers.contains_key(header::AUTHORIZATION),
            path => path.starts_with("/ui/"),
        }
    }

    pub async fn answer(
        &self,
        origin: &Origin,
        request: &HttpRequest,
        body: Payload,
    ) -> HttpResponse {
        let answered = self.route(origin, request, body).await;
        let mut response = answered.unwrap_or_else(HttpResponse::from);
        for (name, value) in HEADERS {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    async fn route(
        &self,
        origin: &Origin,
        request: &HttpRequest,
        body: Payload,
    ) -> Result<HttpResponse> {
        origin.check_tls().map_err(Refusal::forbidden)?;
        let visitor = Visitor::new(request.headers(), origin.pass.peer().ip(), origin.has_tls);
        let path = request.path();
        if let Some(name) = path.strip_prefix("/ui/api/") {
            return api::Call { console: self, origin, visitor, request }.answer(name, body).await;
        }
        if !matches!(request.method().as_str(), "GET" | "HEAD") {
            return Err(Refusal::wrong_method("GET"));
        }
        match path.strip_prefix("/ui/") {
            Some(name) => assets::file(name),
            None if path == "/metrics" => metrics::answer(&self.cluster, origin, visitor).await,
            None => Ok(HttpResponse::Found().insert_header((header::LOCATION, "/ui/")).finish()),
        }
    }
}
