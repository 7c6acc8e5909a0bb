//! Connects the `ttl` crate to the cluster.
//!
//! That crate decides, and this module is its hands: `host` gives the coordinator and executors
//! their view of the node, and `control` runs the operator's commands. Two questions need the rows
//! counted rather than deleted: whether an interval's task is worth starting (`due`), and what a
//! new policy would delete (`dry_run`).
//!
//! No rule about what is expired, or about what a task may do next, lives here.

mod control;
mod dry_run;
mod due;
mod host;

use futures_util::{Stream, StreamExt, stream};
pub use ttl::Command;
use ttl::{Changed, Coordinator, Pool, Role, Runner};

pub use self::dry_run::DryRun;
use self::host::Host;
use crate::cluster::Cluster;

/// Starts this node's coordinator and executors, which stop when it shuts down.
pub(crate) async fn start(cluster: Cluster) {
    // Until then the catalog is replaying its past, and may show a task that has since stopped.
    cluster.ready().await;
    run::<Coordinator>(&cluster);
    run::<Pool>(&cluster);
}

fn run<R: Role>(cluster: &Cluster) {
    let arbiter = cluster.store().arbiters().last().expect("a node has an arbiter");
    let cluster = cluster.clone();
    arbiter.spawn_fn(move || {
        let (changes, logger) = (catalog_changes(&cluster), cluster.logger().clone());
        Runner::<R, _>::spawn(Host::new(cluster), changes, logger);
    });
}

fn catalog_changes(cluster: &Cluster) -> impl Stream<Item = Changed> + use<> {
    let changes = stream::unfold(cluster.watch_catalog(), async |mut catalog| {
        catalog.changed().await.ok().map(|()| (Changed, catalog))
    });
    let cluster = cluster.clone();
    changes.take_until(async move { cluster.stopped().await })
}
