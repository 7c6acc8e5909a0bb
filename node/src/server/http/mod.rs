//! The HTTP port. It takes HTTPS and plain HTTP alike, and tells them by the first byte.
//!
//! It has threads of its own, so a large body never holds up a replica. Connections are accepted
//! here, and not by actix-web's server, so that strangers meet the limits of every other port.

mod routes;

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::Arbiter;
use actix_http::HttpService;
use actix_service::{Service, ServiceFactory, map_config};
use actix_web::App;
use actix_web::dev::AppConfig;
use cluster_config::settings::Settings;
use ports::tls::ServiceTls;
use ports::{Arrival, Limits, Origin, Pass, Port, Socket, Stream};
use slog::Logger;
use table::cluster::Cluster;
use tokio::sync::mpsc;

use routes::{Caller, Node};

/// Long, since a write that meets a closing connection has an unknown outcome.
const KEEP_ALIVE: Duration = Duration::from_secs(15 * 60);
const CLOSING_PATIENCE: Duration = Duration::from_secs(1);
/// Besides `max_connections`. They are closed after one request, so that idle clients cannot keep
/// others out.
const SPARE_CONNECTIONS: usize = 256;

/// Accepts connections until it is dropped. Those that it has are served on.
pub async fn serve(
    listener: TcpListener,
    cluster: Cluster,
    cluster_name: String,
    settings: &Settings,
    tls: Option<ServiceTls>,
    log: &Logger,
) -> io::Result<Infallible> {
    let connections = settings.max_connections + SPARE_CONNECTIONS;
    let limits = Limits { connections, ..super::client_limits(settings) };
    let mut port = Port::new("HTTP", listener, limits, log)?;
    cluster.watch_port("http", port.counter());
    let node = Arc::new(Node::new(cluster, cluster_name, settings.max_connections));
    let start_worker = |_| {
        // The port bounds its strangers, and so this queue.
        let ((sender, arrivals), node, tls) =
            (mpsc::unbounded_channel(), node.clone(), tls.clone());
        Arbiter::new().spawn_fn(move || drop(actix::spawn(work(arrivals, node, tls))));
        sender
    };
    let workers: Vec<_> = (0..settings.worker_threads).map(start_worker).collect();
    let mut turn = 0;
    loop {
        turn = (turn + 1) % workers.len();
        _ = workers[turn].send(port.accept().await);
    }
}

async fn work(
    mut arrivals: mpsc::UnboundedReceiver<Arrival>,
    node: Arc<Node>,
    tls: Option<ServiceTls>,
) {
    let application = App::new().configure(|routes| node.route(routes));
    let application = actix_service::IntoServiceFactory::into_factory(application);
    let policy = tls.clone();
    let factory = HttpService::build()
        .keep_alive(KEEP_ALIVE)
        // The port has the deadline for a first request.
        .client_request_timeout(Duration::ZERO)
        .client_disconnect_timeout(CLOSING_PATIENCE)
        .on_connect_ext(move |stream: &Stream, data| {
            let pass = stream.pass().clone();
            let misses_tls = policy.as_ref().is_some_and(|it| it.is_missed_on(stream));
            data.insert(Caller::new(Origin {
                pass,
                has_tls: stream.cipher().is_some(),
                misses_tls,
            }));
        })
        .h1(map_config(application, |()| AppConfig::default()));
    let service = Rc::new(factory.new_service(()).await.expect("the routes need no setting up"));
    while let Some(arrival) = arrivals.recv().await {
        let (service, tls) = (service.clone(), tls.clone());
        actix::spawn(arrival.attend(async move |socket, pass| {
            let stream = open(socket, &pass, tls.as_ref()).await?;
            let served = service.call((stream, Some(pass.peer()))).await;
            served.map_err(|error| io::Error::other(error.to_string()))
        }));
    }
}

async fn open(socket: Socket, pass: &Pass, tls: Option<&ServiceTls>) -> io::Result<Stream> {
    match (socket.opens_with_tls().await?, tls) {
        (false, _) => Ok(Stream::Plain(socket)),
        (true, Some(tls)) => tls.accept(socket).await,
        (true, None) => {
            let refusal = io::Error::other("it speaks HTTPS, and this node has no certificate");
            pass.complain(&refusal);
            Err(refusal)
        }
    }
}
