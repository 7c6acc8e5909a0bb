//! Logins, and the check of rights that the front doors share.
//!
//! Both go by this node's catalog, and ask the meta group before they say no: the account or the
//! grant may be new.

use std::net::IpAddr;
use std::sync::Arc;

use super::{Cluster, Deadline, Warning};
use crate::access::{Account, Host, Principal, Proof};
use crate::catalog::{AccountChange, Catalog, Change};
use crate::{Code, Result};

/// What a client says of itself, and where it is.
pub struct Claim<'a> {
    pub tenant: &'a str,
    pub user: &'a str,
    pub proof: Proof<'a>,
    pub peer: IpAddr,
}

impl Cluster {
    /// Works without the meta group too, so that an operator can get in and look.
    pub async fn login(&self, claim: Claim<'_>, deadline: Deadline) -> Result<Principal> {
        self.find_even_if_cut_off(|catalog| claim.judge(catalog), deadline).await
    }

    /// As this node knows it.
    pub fn account(&self, who: &Principal) -> Result<Arc<Account>> {
        self.0.catalog.borrow().account(who).cloned()
    }

    /// Call before each request. One that needs a majority anyway (`is_strong`) is not judged by a
    /// catalog that the node has stopped trusting.
    pub async fn authorize(
        &self,
        who: &Principal,
        is_strong: bool,
        deadline: Deadline,
        check: impl Fn(&Account) -> Result<()>,
    ) -> Result<()> {
        if !self.trusts_catalog(is_strong) {
            let fresh = Box::pin(self.fresh_catalog(deadline)).await;
            fresh.inspect_err(|error| self.monitor().meters.of(who.tenant).note_failure(error))?;
        }
        let judge = |catalog: &Catalog| check(catalog.account(who)?);
        if judge(&self.0.catalog.borrow()).is_ok() {
            return Ok(());
        }
        Box::pin(self.find_even_if_cut_off(judge, deadline)).await
    }

    /// Returns once every reachable node judges by it.
    pub async fn change_accounts(
        &self,
        change: AccountChange,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        Ok(self.execute(|_| Ok(Change::Accounts(change.clone())), deadline).await?.warnings)
    }
}

impl Catalog {
    pub fn account(&self, who: &Principal) -> Result<&Arc<Account>> {
        self.tenant(who.tenant)?.accounts.of(who)
    }
}

impl Claim<'_> {
    /// Until the password is proved, the answer tells nothing of which tenants and users exist.
    fn judge(&self, catalog: &Catalog) -> Result<Principal> {
        let Self { tenant, user, proof, peer } = self;
        let denied = |why: &str| {
            let message = format!("Access denied for user '{user:.64}'@'{tenant:.64}': {why}");
            Code::LOGIN_DENIED.error(message)
        };
        let is_local = peer.to_canonical().is_loopback();
        if proof.is_empty() && !is_local {
            return Err(denied("an account without a password works from loopback only"));
        }
        if catalog.version() == 0 {
            return Err(
                Code::UNAVAILABLE.error("The cluster is waiting for a majority of its nodes")
            );
        }
        let found = catalog.tenant_named(tenant).ok().and_then(|tenant| {
            let account = tenant.accounts.named(user)?;
            let is_in_reach = is_local || account.host == Host::Any;
            (is_in_reach && proof.satisfies(account.verifier.as_ref())).then_some((tenant, account))
        });
        let (tenant, account) = found.ok_or_else(|| denied("wrong tenant, user or password"))?;
        let who = Principal { tenant: tenant.id, user: (*user).into(), id: account.id };
        catalog.account(&who)?;
        Ok(who)
    }
}
