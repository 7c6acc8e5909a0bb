//! Sets the password of `root@sys` from a file: the way back from a lost one.
//!
//! Whoever can start a node can read its data already, so this gives nobody more than they have.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use cluster_config::TenantId;
use cluster_config::settings::read_text;
use slog::{Logger, info, warn};
use table::access::{AccountId, Host, Principal, ROOT, Verifier};
use table::catalog::{AccountChange, AccountEdit, UserName};
use table::cluster::{Cluster, Deadline};

const ATTEMPT: Duration = Duration::from_secs(5);

pub struct RootPassword(Verifier);

impl RootPassword {
    pub fn read(path: &Path) -> Result<Self> {
        let unusable = || format!("cannot use {} (the setting root_password_file)", path.display());
        let text = read_text(path).with_context(unusable)?;
        let verifier = text.lines().next().and_then(|line| Verifier::of(line.as_bytes()));
        verifier.map(Self).context("its first line is empty").with_context(unusable)
    }

    /// Waits for as long as the cluster has no majority.
    pub async fn impose(&self, cluster: &Cluster, log: &Logger) {
        let (tenant, root) = (TenantId::SYS, UserName { name: ROOT.into(), host: Host::Any });
        let change = AccountChange {
            author: Principal { tenant, user: ROOT.into(), id: AccountId::default() },
            tenant,
            edits: vec![(root, AccountEdit::SetPassword(Some(self.0)))],
            is_conditional: false,
        };
        while let Err(error) =
            cluster.change_accounts(change.clone(), Deadline::now() + ATTEMPT).await
        {
            warn!(log, "cannot set the password of root@sys yet"; "reason" => %error);
            tokio::time::sleep(ATTEMPT).await;
        }
        info!(log, "root@sys has the password in root_password_file");
    }
}
