//! `GET /metrics`: this node's figures, in Prometheus's text format.

mod families;
mod sheet;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::WWW_AUTHENTICATE;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cluster_config::TenantId;
use ports::Origin;
use table::access::{Account, Object, Rights};
use table::cluster::Cluster;

use crate::{Refusal, Result, Visitor};

const WHO_MAY: &str = "From other machines, /metrics needs HTTP Basic authentication as an account \
                       of the tenant sys that has the right PROCESS";

pub async fn answer(
    cluster: &Cluster,
    origin: &Origin,
    visitor: Visitor<'_>,
) -> Result<HttpResponse> {
    if !visitor.is_local() {
        authenticate(cluster, origin, visitor).await.map_err(|refusal| match refusal.status {
            StatusCode::UNAUTHORIZED => {
                refusal.with(WWW_AUTHENTICATE, r#"Basic realm="Ebb", charset="UTF-8""#)
            }
            _ => refusal,
        })?;
    }
    let text = families::of(&cluster.figures()).encode();
    Ok(HttpResponse::Ok().content_type("text/plain; version=0.0.4; charset=utf-8").body(text))
}

async fn authenticate(cluster: &Cluster, origin: &Origin, visitor: Visitor<'_>) -> Result<()> {
    let credentials = visitor.header("authorization").and_then(basic_credentials);
    let (login, password) = credentials.ok_or_else(|| Refusal::unauthorized(WHO_MAY))?;
    let deadline = origin.pass.verdict_deadline();
    let who = cluster.login(visitor.claim(&login, &password), deadline).await?;
    if who.tenant != TenantId::SYS {
        return Err(Refusal::forbidden(WHO_MAY));
    }
    let check = |account: &Account| account.require(Rights::PROCESS, Object::Tenant);
    cluster.authorize(&who, false, deadline, check).await?;
    origin.admit().map_err(Refusal::crowded)
}

fn basic_credentials(header: &str) -> Option<(String, Vec<u8>)> {
    let (_, encoded) = header.split_once(' ').filter(|it| it.0.eq_ignore_ascii_case("basic"))?;
    let decoded = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    let mut parts = decoded.splitn(2, |&byte| byte == b':');
    Some((str::from_utf8(parts.next()?).ok()?.to_owned(), parts.next()?.to_vec()))
}
