//! Who sent a request: the holder of a tenant's key, or of a token for one permission.
//!
//! A token is a permission's id and an expiry, signed with the tenant's key. What it allows is
//! looked up on each use, so a change of the permission, or of the key, applies to it at once.

use std::sync::Arc;

use actix_web::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use cluster_config::TenantId;
use hmac::{Hmac, Mac};
use percent_encoding::percent_decode_str;
use sha2::Sha256;
use table::catalog::{Catalog, Resource, ResourceId};

use crate::address::Feed;
use crate::error::{Error, Result};
use crate::message::Request;

const CLOCK_SKEW_MAX_S: u64 = 15 * 60;

pub struct Caller {
    pub tenant: TenantId,
    /// `None` for the holder of the key, who may do anything.
    pub permission: Option<Arc<Resource>>,
}

pub fn authenticate(catalog: &Catalog, request: &Request, now_s: i64) -> Result<Caller> {
    let header = request.header("authorization")?;
    let header = header.ok_or_else(|| unknown("The request has no authorization header"))?;
    let header = percent_decode_str(header).decode_utf8_lossy();
    let field = |name| header.split('&').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    match (field("type"), field("sig")) {
        (Some("master"), Some(signature)) => by_key(catalog, request, signature, now_s),
        (Some("resource"), Some(token)) => by_token(catalog, token, now_s),
        _ => {
            Err(unknown("The authorization header must hold a key's signature or a resource token"))
        }
    }
}

fn by_key(catalog: &Catalog, request: &Request, signature: &str, now_s: i64) -> Result<Caller> {
    let date = request.header("x-ms-date")?.unwrap_or_default();
    let sent = httpdate::parse_http_date(date)
        .ok()
        .and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
    let sent = sent.ok_or_else(|| unknown("x-ms-date must be an HTTP date"))?;
    let (text, signature) = (signed_text(request, date), BASE64_STANDARD.decode(signature));
    let signature = signature.unwrap_or_default();
    let signs = |key: &[u8]| mac(key, text.as_bytes()).verify_slice(&signature).is_ok();
    let tenant = catalog.tenants().find(|it| it.document_keys().any(signs));
    let tenant = tenant.ok_or_else(|| {
        unknown(format!("No tenant's key gives this signature of {text:?}: see SHOW DOCUMENT KEY"))
    })?;
    if now_s.abs_diff(sent.as_secs().cast_signed()) > CLOCK_SKEW_MAX_S {
        return Err(Error::forbidden("x-ms-date is more than 15 minutes from the server's time"));
    }
    Ok(Caller { tenant: tenant.id, permission: None })
}

fn signed_text(request: &Request, date: &str) -> String {
    let (verb, date) = (request.method.as_str().to_lowercase(), date.to_lowercase());
    let (kind, link) =
        (request.address.subject().map_or("", Feed::segment), request.address.signed_link());
    format!("{verb}\n{kind}\n{link}\n{date}\n\n")
}

pub fn issue_token(catalog: &Catalog, permission: &Resource, expires_s: i64) -> Option<String> {
    let key = catalog.tenant(permission.family.tenant).ok()?.document_key.as_ref()?;
    let claim = claim(permission.id, expires_s);
    let signed = [&claim[1..], &mac(key, &claim).finalize().into_bytes()].concat();
    Some(format!("type=resource&ver=1&sig={}", BASE64_URL_SAFE_NO_PAD.encode(signed)))
}

fn by_token(catalog: &Catalog, token: &str, now_s: i64) -> Result<Caller> {
    let verified = || {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
        let (id, rest) = bytes.split_first_chunk()?;
        let (expires_s, signature) = rest.split_first_chunk()?;
        let (id, expires_s) = (ResourceId(u32::from_be_bytes(*id)), i64::from_be_bytes(*expires_s));
        let permission = catalog.resource(id)?;
        let mut keys = catalog.tenant(permission.family.tenant).ok()?.document_keys();
        keys.find(|key| mac(key, &claim(id, expires_s)).verify_slice(signature).is_ok())?;
        Some((permission.clone(), expires_s))
    };
    match verified() {
        None => Err(unknown("The resource token is not valid, or its permission has been deleted")),
        Some((_, expires_s)) if expires_s <= now_s => {
            Err(Error::forbidden("The resource token has expired"))
        }
        Some((it, _)) => Ok(Caller { tenant: it.family.tenant, permission: Some(it) }),
    }
}

/// No request's text begins with a zero, so neither kind of signature can pass for the other.
fn claim(permission: ResourceId, expires_s: i64) -> Vec<u8> {
    [&[0][..], &permission.0.to_be_bytes(), &expires_s.to_be_bytes()].concat()
}

fn mac(key: &[u8], text: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key)
        .map(|mac: Hmac<Sha256>| mac.chain_update(text))
        .expect("any length will do")
}

fn unknown(message: impl Into<String>) -> Error {
    Error::new(StatusCode::UNAUTHORIZED, message)
}

#[cfg(test)]
mod tests {
    use actix_web::http::Method;
    use table::cluster::Deadline;

    use super::*;
    use crate::address::Address;

    #[test]
    fn a_request_is_signed_as_the_sdks_sign_it() {
        let request = Request {
            method: Method::GET,
            address: Address::of_path("/dbs/Shop/colls/Orders/docs/a%201").unwrap(),
            headers: Default::default(),
            endpoint: String::new(),
            deadline: Deadline::now(),
        };
        let text = signed_text(&request, "Tue, 01 Nov 2016 08:00:00 GMT");
        let signature = mac(b"ebb-example-key-0123456789abcdef", text.as_bytes()).finalize();
        let expected = "+IIT7FYry0tj3Q/zP6NHeTukrD6XZiHRh1NOqwaULWc=";
        assert_eq!(BASE64_STANDARD.encode(signature.into_bytes()), expected);
    }
}
