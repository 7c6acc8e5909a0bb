//! The HTTP port: health checks, the OBKV clients' configuration URL, and the document API.
//!
//! It has threads of its own, so a large body never holds up a replica.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Server;
use actix_web::http::header::ContentType;
use actix_web::http::{ConnectionType, StatusCode};
use actix_web::web::{self, Data, Payload};
use actix_web::{App, HttpRequest, HttpResponse, HttpServer};
use cluster_config::settings::Settings;
use table::cluster::Cluster;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::health::Health;

/// Long, since a write that meets a closing connection has an unknown outcome.
const KEEP_ALIVE: Duration = Duration::from_secs(15 * 60);
/// Of each worker. The document API limits what waits on them to far fewer.
const BLOCKING_THREADS_MAX: usize = 512;
/// Of each worker, besides `max_connections`. They are closed after one request, so that idle
/// clients cannot keep health checks out.
const SPARE_CONNECTIONS: usize = 64;

struct Node {
    cluster: Cluster,
    cluster_name: String,
}

/// Answers while the result is polled, and until it is stopped.
pub fn serve(
    listener: TcpListener,
    cluster: Cluster,
    cluster_name: String,
    settings: &Settings,
) -> io::Result<Server> {
    let documents = Data::new(documents::Service::new(cluster.clone()));
    let node = Data::new(Node { cluster, cluster_name });
    let application = move || {
        App::new()
            .app_data(node.clone())
            .app_data(documents.clone())
            .route("/health", web::get().to(health))
            .route("/services", web::get().to(services))
            .default_service(web::to(document_api))
    };
    let seats = Arc::new(Semaphore::new(settings.max_connections));
    let server = HttpServer::new(application)
        .on_connect(move |_, connection| {
            if let Ok(seat) = seats.clone().try_acquire_owned() {
                connection.insert(seat);
            }
        })
        .workers(settings.worker_threads)
        .worker_max_blocking_threads(BLOCKING_THREADS_MAX)
        .max_connections(
            settings.max_connections.div_ceil(settings.worker_threads) + SPARE_CONNECTIONS,
        )
        .keep_alive(KEEP_ALIVE)
        .tcp_nodelay(true)
        .disable_signals();
    Ok(server.listen(listener)?.run())
}

async fn document_api(
    service: Data<documents::Service>,
    request: HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let is_spare = request.conn_data::<OwnedSemaphorePermit>().is_none();
    let mut response = documents::answer(service, request, payload).await;
    if is_spare {
        response.head_mut().set_connection_type(ConnectionType::Close);
    }
    response
}

async fn health(node: Data<Node>) -> HttpResponse {
    let health = Health { cluster: node.cluster_name.clone(), status: node.cluster.status() };
    let status = if health.is_well() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    HttpResponse::build(status).force_close().json(health)
}

async fn services(node: Data<Node>) -> HttpResponse {
    let body = obkv::root_service(&node.cluster_name, &node.cluster.endpoints());
    HttpResponse::Ok().force_close().insert_header(ContentType::json()).body(body)
}
