//! What the HTTP port answers: health checks, the OBKV clients' configuration URL, the console
//! with its metrics, and the document API. The first two hold no secret, and need neither a key nor
//! TLS.

use std::cell::OnceCell;
use std::sync::Arc;

use actix_web::http::header::ContentType;
use actix_web::http::{ConnectionType, StatusCode};
use actix_web::web::{self, Data, Payload, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use ports::Origin;
use table::cluster::Cluster;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use web_console::Console;

use crate::health::{Details, Health};

pub struct Node {
    cluster: Cluster,
    cluster_name: String,
    console: Console,
    documents: Data<documents::Service>,
    /// The connections that may stay open between requests.
    kept: Arc<Semaphore>,
}

/// What is known of one connection.
pub struct Caller {
    origin: Origin,
    kept: OnceCell<OwnedSemaphorePermit>,
}

impl Caller {
    pub fn new(origin: Origin) -> Self {
        Self { origin, kept: OnceCell::new() }
    }
}

impl Node {
    pub fn new(cluster: Cluster, cluster_name: String, kept_max: usize) -> Self {
        let documents = Data::new(documents::Service::new(cluster.clone()));
        let console = Console::new(cluster.clone(), cluster_name.clone());
        Self { cluster, cluster_name, console, documents, kept: Arc::new(Semaphore::new(kept_max)) }
    }

    pub fn route(self: Arc<Self>, routes: &mut ServiceConfig) {
        routes
            .app_data(Data::from(self))
            .route("/health", web::get().to(health))
            .route("/health/live", web::get().to(liveness))
            .route("/services", web::get().to(services))
            .default_service(web::to(front_door));
    }

    fn keeps_open(&self, Caller { origin, kept }: &Caller) -> bool {
        let take_place =
            || self.kept.clone().try_acquire_owned().is_ok_and(|it| kept.set(it).is_ok());
        kept.get().is_some() || (origin.pass.is_admitted() && take_place())
    }
}

async fn front_door(node: Data<Node>, request: HttpRequest, payload: Payload) -> HttpResponse {
    let caller = request.conn_data::<Caller>().expect("every connection has one");
    let mut response = match Console::takes(&request) {
        true => node.console.answer(&caller.origin, &request, payload).await,
        false => documents::answer(node.documents.clone(), &caller.origin, &request, payload).await,
    };
    if !node.keeps_open(caller) {
        response.head_mut().set_connection_type(ConnectionType::Close);
    }
    response
}

async fn health(node: Data<Node>, request: HttpRequest) -> HttpResponse {
    let is_local = web_console::is_local(&request);
    let details = || Details { cluster: node.cluster_name.clone(), status: node.cluster.status() };
    let waiting_for = node.cluster.waiting_for().map(str::to_owned);
    let (ready, details) = (waiting_for.is_none(), is_local.then(details));
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    HttpResponse::build(status).force_close().json(Health {
        alive: true,
        ready,
        waiting_for,
        details,
    })
}

async fn liveness() -> HttpResponse {
    HttpResponse::Ok().force_close().json(serde_json::json!({"alive": true}))
}

async fn services(node: Data<Node>) -> HttpResponse {
    let body = obkv::root_service(&node.cluster_name, &node.cluster.endpoints());
    HttpResponse::Ok().force_close().insert_header(ContentType::json()).body(body)
}
