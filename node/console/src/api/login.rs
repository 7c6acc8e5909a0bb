//! From a login to a cookie, and from a cookie to an account.

use actix_web::HttpResponse;
use actix_web::http::header::SET_COOKIE;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::json;
use table::access::{Principal, random_bytes};
use tokio::time::Instant;

use super::Call;
use crate::sessions::Session;
use crate::{Refusal, Result};

#[derive(Deserialize)]
pub struct Login {
    /// `user@tenant`
    account: String,
    password: String,
}

impl Call<'_> {
    pub(super) async fn log_in(&self, Login { account, password }: Login) -> Result<HttpResponse> {
        let (cluster, visitor) = (&self.console.cluster, self.visitor);
        let claim = visitor.claim(&account, password.as_bytes());
        let proof = claim.proof;
        let who = cluster.login(claim, self.origin.pass.verdict_deadline()).await?;
        let verifier = cluster.account(&who)?.verifier;
        if !proof.satisfies(verifier.as_ref()) {
            return Err(password_changed());
        }
        self.origin.admit().map_err(Refusal::crowded)?;

        let token = BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>()?);
        let cookie = visitor.set_cookie(Some(&token));
        let session = Session { who, verifier, is_local: visitor.is_local() };
        self.close_session();
        self.console.sessions.lock().open(token, session, Instant::now());
        Ok(HttpResponse::Ok().insert_header((SET_COOKIE, cookie)).json(json!({})))
    }

    pub(super) fn log_out(&self) -> HttpResponse {
        self.close_session();
        HttpResponse::Ok()
            .insert_header((SET_COOKIE, self.visitor.set_cookie(None)))
            .json(json!({}))
    }

    /// Not being logged in is no error here, since every visit begins so.
    pub(super) fn describe_session(&self) -> HttpResponse {
        let cluster = &self.console.cluster;
        let account = self.principal().ok().and_then(|who| {
            Some(json!({
                "user": who.user,
                "tenant": cluster.catalog().tenant(who.tenant).ok()?.name,
                "cluster": self.console.cluster_name,
                "node": cluster.node(),
                "version": env!("CARGO_PKG_VERSION"),
            }))
        });
        HttpResponse::Ok().json(json!({ "account": account, "is_local": self.visitor.is_local() }))
    }

    /// A session ends for good once its account is dropped or locked, or has another password.
    pub(super) fn principal(&self) -> Result<Principal> {
        let find = |token| self.console.sessions.lock().find(token, Instant::now());
        let session = self.visitor.cookie().and_then(find);
        let session = session.filter(|it| !it.is_local || self.visitor.is_local());
        let session = session.ok_or_else(|| Refusal::unauthorized("The session has ended"))?;
        let refusal = match self.console.cluster.account(&session.who) {
            Ok(account) if account.verifier == session.verifier => {
                self.origin.admit().map_err(Refusal::crowded)?;
                return Ok(session.who);
            }
            Ok(_) => password_changed(),
            Err(error) => Refusal::unauthorized(error.message),
        };
        self.close_session();
        Err(refusal)
    }

    fn close_session(&self) {
        if let Some(token) = self.visitor.cookie() {
            self.console.sessions.lock().close(token);
        }
    }
}

fn password_changed() -> Refusal {
    Refusal::unauthorized("The account's password has changed")
}
