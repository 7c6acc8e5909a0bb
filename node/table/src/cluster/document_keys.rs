//! Shows, sets and rotates a tenant's key to the document API.

use base64::prelude::{BASE64_STANDARD, Engine};
use cluster_config::TenantId;

use super::{Cluster, Deadline, shutting_down};
use crate::access::random_bytes;
use crate::catalog::{Change, ResourceChange};
use crate::{Code, Result};

/// From what is hard enough to guess, to what HMAC-SHA256 takes whole.
const KEY_BYTES: std::ops::RangeInclusive<usize> = 16..=64;

/// Takes a document key as users write it.
pub fn parse_document_key(text: &str) -> Result<Vec<u8>> {
    let key = BASE64_STANDARD.decode(text).ok().filter(|key| KEY_BYTES.contains(&key.len()));
    key.ok_or_else(|| {
        let (least, most) = KEY_BYTES.into_inner();
        Code::BAD_ARGUMENTS.error(format!("A document key is {least} to {most} bytes, in base64"))
    })
}

fn random_key() -> Result<Vec<u8>> {
    random_bytes::<{ *KEY_BYTES.end() }>().map(Vec::from)
}

impl Cluster {
    /// In base64. A tenant gets its key when it is first asked for.
    pub async fn document_key(&self, tenant: TenantId, deadline: Deadline) -> Result<String> {
        if self.fresh_catalog(deadline).await?.tenant(tenant)?.document_key.is_none() {
            let change = ResourceChange::SetKey { tenant, key: random_key()?, replaces: false };
            self.execute(|_| Ok(Change::Resources(change.clone())), deadline).await?;
        }
        let key = self.catalog().tenant(tenant)?.document_key.clone();
        Ok(BASE64_STANDARD.encode(key.ok_or_else(shutting_down)?))
    }

    /// Without a `key`, it makes one up. Unless it `retains` the present key, that stops working at
    /// once, with the tokens that it signed.
    pub async fn set_document_key(
        &self,
        tenant: TenantId,
        key: Option<&str>,
        retains: bool,
        deadline: Deadline,
    ) -> Result<()> {
        let key = key.map_or_else(random_key, parse_document_key)?;
        let change = match retains {
            true => ResourceChange::AddKey { tenant, key },
            false => ResourceChange::SetKey { tenant, key, replaces: true },
        };
        self.execute(|_| Ok(Change::Resources(change.clone())), deadline).await.map(drop)
    }

    pub async fn discard_old_document_key(
        &self,
        tenant: TenantId,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::Resources(ResourceChange::DiscardOldKey(tenant)));
        self.execute(change, deadline).await.map(drop)
    }
}
