//! Logging in, and who a connection is from then on.

use table::access::{DEFAULT_TENANT, Object, Principal, Proof};
use table::cluster::{Claim, Client, Cluster, Deadline, OBKV_VERSION, Presence, Work};

use crate::Answer;
use crate::wire::{Blob, Login, ResultCode, Welcome};

pub struct Account {
    pub client: Client,
    pub owner: Principal,
    pub database: String,
    /// It is no secret: a request is trusted for its connection's login. So it is the same on all
    /// of an account's connections, and a client may mix them up.
    credential: Blob,
}

impl Account {
    pub async fn log_in(
        cluster: &Cluster,
        presence: &Presence,
        login: &Login,
        deadline: Deadline,
    ) -> Answer<Self> {
        let (user, tenant) = user_and_tenant(login);
        let proof = Proof::Answer { challenge: &login.scramble.0, response: &login.secret.0 };
        let claim = Claim { tenant, user, proof, peer: presence.peer().ip() };
        let owner = cluster.login(claim, deadline).await?;
        let (tenant, asked) = (owner.tenant, Object::Database(&*login.database));
        cluster.authorize(&owner, false, deadline, |account| account.require_any(asked)).await?;
        let database = cluster.database(tenant, &login.database, deadline).await?;
        presence.log_in(owner.clone());
        presence.show(Work::Idle, Some(&database.as_str().into()));
        Ok(Self {
            client: cluster.client(tenant),
            credential: Blob(format!("{user}@{tenant}/{database}").into()),
            owner,
            database,
        })
    }

    pub fn welcome(&self) -> Welcome {
        Welcome {
            // The Go client allows nothing after the number.
            version: format!("OceanBase {OBKV_VERSION}"),
            credential: self.credential.clone(),
            tenant_id: self.owner.tenant.0,
            ..Welcome::default()
        }
    }

    pub fn check(&self, credential: &Blob) -> Answer<()> {
        if *credential == self.credential {
            return Ok(());
        }
        Err(ResultCode::NO_PRIVILEGE.because("The credential is not from this connection's login"))
    }
}

/// In proxy mode the user's field holds `user@tenant#cluster`, or `cluster:tenant:user`.
fn user_and_tenant(login: &Login) -> (&str, &str) {
    let name = login.user.split_once('#').map_or(login.user.as_str(), |(name, _cluster)| name);
    let by_colons = || name.split_once(':')?.1.split_once(':').map(|(tenant, user)| (user, tenant));
    let given = if login.tenant.is_empty() { DEFAULT_TENANT } else { &login.tenant };
    name.rsplit_once('@').or_else(by_colons).unwrap_or((name, given))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tenant_is_in_its_own_field_or_in_the_users() {
        for (user, tenant, meant) in [
            ("root", "shop", "shop"),
            ("root@shop#ebb", "shop", "shop"),
            ("root@shop", "", "shop"),
            ("ebb:shop:root", "", "shop"),
            ("root", "", "sys"),
        ] {
            let login = Login { user: user.into(), tenant: tenant.into(), ..Login::default() };
            assert_eq!(user_and_tenant(&login), ("root", meant));
        }
    }
}
