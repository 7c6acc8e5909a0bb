//! The keys with which a tenant's requests to the document API are signed.

use cluster_config::TenantId;

use crate::catalog::change::Draft;
use crate::catalog::tenant::SYS_HOLDS_NO_TABLES;
use crate::catalog::{Catalog, Tenant};
use crate::{Code, Result};

impl Catalog {
    /// Whether a tenant other than `tenant` has this document key.
    pub(in crate::catalog) fn is_key_taken(&self, tenant: TenantId, key: &[u8]) -> bool {
        // HMAC pads a key with zeros, so two that differ only in those would sign alike.
        let stem =
            |key: &[u8]| key[..key.iter().rposition(|&it| it != 0).map_or(0, |at| at + 1)].to_vec();
        let has_it = |it: &Tenant| it.document_keys().any(|own| stem(own) == stem(key));
        self.all_tenants().any(|other| other.id != tenant && has_it(other))
    }
}

impl Draft {
    /// A request names no account, so its key must tell the tenant.
    pub(super) fn set_key(&mut self, tenant: TenantId, key: Vec<u8>, replaces: bool) -> Result<()> {
        if tenant == TenantId::SYS {
            let message = format!("There is no document key here: {SYS_HOLDS_NO_TABLES}");
            return Err(Code::DATABASE_ACCESS_DENIED.error(message));
        }
        if self.catalog.is_key_taken(tenant, &key) {
            return Err(Code::BAD_ARGUMENTS.error("This document key cannot be used: take another"));
        }
        let own = self.tenant_mut(tenant)?;
        if replaces || own.document_key.is_none() {
            (own.document_key, own.old_document_key) = (Some(key), None);
        }
        Ok(())
    }

    pub(super) fn add_key(&mut self, tenant: TenantId, key: Vec<u8>) -> Result<()> {
        let present = self.catalog.tenant(tenant)?.document_key.clone();
        self.set_key(tenant, key, true)?;
        self.tenant_mut(tenant)?.old_document_key = present;
        Ok(())
    }
}
