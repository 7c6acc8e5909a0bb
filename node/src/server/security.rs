//! A node's certificates and secrets, and where it may listen without them.

use std::time::Duration;

use anyhow::{Result, bail};
use cluster_config::settings::Settings;
use ports::tls::{Expiry, Identity, PeerTls, ServiceTls, host_of};
use slog::{Logger, warn};
use table::catalog::NodeInfo;

use super::listeners::Listeners;
use super::root_password::RootPassword;

const REMINDER_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Security {
    pub peers: Option<PeerTls>,
    pub service: Option<ServiceTls>,
    pub root_password: Option<RootPassword>,
    expiries: Vec<Expiry>,
    /// What is allowed, but that an operator should know of.
    cautions: Vec<String>,
}

impl Security {
    pub fn load(settings: &Settings, listeners: &Listeners, info: &NodeInfo) -> Result<Self> {
        let (mut peers, mut service, mut expiries, mut cautions) = (None, None, vec![], vec![]);
        if let Some(files) = &settings.tls.peers {
            let identity = Identity::load(&files.identity)?;
            peers = Some(PeerTls::new(&identity, &files.ca, &info.peer_address)?);
            expiries.push(identity.expiry);
        } else if let Some((setting, address)) = listeners.beyond_loopback()? {
            if !settings.insecure {
                bail!(
                    "{setting} is {address}, which other machines can reach, and this node has no \
                     certificates to tell its peers by. Make them with `ebb certs` and give \
                     --tls-dir, or give --insecure on a network that you trust"
                );
            }
            cautions.push("insecure: whoever reaches the peer port can join the cluster".into());
        }
        if let Some(files) = &settings.tls.service {
            let identity = Identity::load(files)?;
            if let Err(unfit) = identity.check_host(host_of(&info.http_address)) {
                cautions.push(format!("document clients that fail over to this node {unfit}"));
            }
            service = Some(ServiceTls::new(&identity, settings.tls.is_required));
            expiries.push(identity.expiry);
        }
        expiries.dedup();
        let root_password =
            settings.root_password_file.as_deref().map(RootPassword::read).transpose()?;
        Ok(Self { peers, service, root_password, expiries, cautions })
    }

    /// Never returns.
    pub async fn keep_warning(&self, log: &Logger) {
        self.cautions.iter().for_each(|caution| warn!(log, "{caution}"));
        loop {
            for expiry in self.expiries.iter().filter(|it| it.is_near()) {
                warn!(log, "{expiry}: renew it, and restart the node");
            }
            tokio::time::sleep(REMINDER_INTERVAL).await;
        }
    }
}
