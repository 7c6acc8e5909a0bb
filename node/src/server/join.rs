//! A new node asks a member of a cluster for an identity.

use std::time::Duration;

use anyhow::{Context, Result};
use raftstore::Network;
use slog::{Logger, info};
use table::Code;
use table::cluster::{JoinRequest, Welcome};
use tokio::time::{Instant, sleep};

/// The member may be starting too, or electing a leader.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(200);

pub async fn ask(
    request: &JoinRequest,
    network: &dyn Network,
    address: &str,
    log: &Logger,
) -> Result<Welcome> {
    info!(log, "asking to join"; "address" => address);
    let give_up_at = Instant::now() + PATIENCE;
    loop {
        match request.send(network, address).await {
            Err(error) if error.code != Code::NOT_ALLOWED && Instant::now() < give_up_at => {
                sleep(PAUSE).await;
            }
            answer => return answer.with_context(|| format!("cannot join {address}")),
        }
    }
}
