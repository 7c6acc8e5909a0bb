//! What the pages ask of `/ui/api/`, in JSON. Only they may rely on it.
//!
//! `login` finds out who asks, `watch` answers the GETs, and `steer` the POSTs.

mod login;
mod steer;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use actix_web::http::{Method, StatusCode};
use actix_web::web::{Payload, Query};
use actix_web::{HttpRequest, HttpResponse};
use cluster_config::TenantId;
use ports::Origin;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use table::access::{Account, Object, Principal};
use table::catalog::{Scope, Tenant};
use table::cluster::{Cluster, Deadline};
use table::monitor::{Focus, Slot};
use tokio::time::timeout_at;

use crate::{Console, Refusal, Result, Visitor};

/// With its headers, a login must fit in what a port reads from a stranger.
const BODY_BYTES_MAX: usize = 4096;
/// As SQL's default `ob_query_timeout`.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Call<'a> {
    pub console: &'a Console,
    pub origin: &'a Origin,
    pub visitor: Visitor<'a>,
    pub request: &'a HttpRequest,
}

#[derive(Deserialize)]
struct Arguments {
    /// Without one, `sys` means all tenants.
    tenant: Option<String>,
    #[serde(default)]
    after: Slot,
}

/// A request of an account that has logged in.
struct Errand<'a> {
    cluster: &'a Cluster,
    who: Principal,
    /// As a statement's `TENANT` clause.
    scope: Scope,
    deadline: Deadline,
}

impl Call<'_> {
    pub async fn answer(self, name: &str, body: Payload) -> Result<HttpResponse> {
        let is_command = matches!(name, "login" | "logout" | "control" | "consistency");
        match (self.request.method(), is_command) {
            (&Method::GET, false) => {}
            (&Method::POST, true) => self.visitor.check_origin()?,
            _ => return Err(Refusal::wrong_method(if is_command { "POST" } else { "GET" })),
        }
        match name {
            "session" => return Ok(self.describe_session()),
            "login" => return self.log_in(self.read(body).await?).await,
            "logout" => return Ok(self.log_out()),
            _ => {}
        }
        let who = self.principal()?;
        let arguments = Query::<Arguments>::from_query(self.request.query_string());
        let Arguments { tenant, after } = arguments.map_err(|it| Refusal::bad(it.to_string()))?.0;
        let scope = tenant.map_or(Scope::Implicit, |name| Scope::Named(vec![name]));
        let (cluster, deadline) = (&self.console.cluster, Deadline::now() + TIMEOUT);
        let errand = Errand { cluster, who, scope, deadline };
        let json = match name {
            "control" => errand.control(self.read(body).await?).await?,
            "consistency" => errand.set_consistency(self.read(body).await?).await?,
            "cluster" => errand.nodes().await?,
            "tablets" => errand.tablets().await?,
            "chart" => errand.chart(after).await?,
            "task" => errand.task().await?,
            "backlog" => errand.backlog().await?,
            "history" => errand.history().await?,
            "parameters" => errand.parameters().await?,
            _ => return Err(Refusal::not_found()),
        };
        Ok(HttpResponse::Ok().json(json))
    }

    async fn read<T: DeserializeOwned>(&self, body: Payload) -> Result<T> {
        let bytes = body.to_bytes_limited(BODY_BYTES_MAX);
        let bytes = timeout_at(self.origin.pass.verdict_deadline(), bytes).await;
        let slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body came too slowly");
        let large = |_| {
            let message = format!("The body is over {BODY_BYTES_MAX} bytes");
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        };
        let bad = |why: String| Refusal::bad(format!("The body is not understood: {why}"));
        let bytes = bytes.map_err(slow)?.map_err(large)?.map_err(|it| bad(it.to_string()))?;
        serde_json::from_slice(&bytes).map_err(|it| bad(it.to_string()))
    }
}

impl Errand<'_> {
    fn is_sys(&self) -> bool {
        self.who.tenant == TenantId::SYS
    }

    async fn require(&self, check: impl Fn(&Account) -> table::Result<()>) -> Result<()> {
        Ok(self.cluster.authorize(&self.who, false, self.deadline, check).await?)
    }

    /// Whether to offer a command, which is checked again when it is given.
    fn may_steer(&self, on: Object<&str>) -> bool {
        let account = self.cluster.account(&self.who);
        account.and_then(|it| it.may_alter_system(on)).is_ok()
    }

    /// What a trigger for one table needs the right on. In `sys`, the table is another tenant's.
    fn table<'t>(&self, database: &'t str, name: &'t str) -> Object<&'t str> {
        if self.is_sys() { Object::Tenant } else { Object::Table(database, name) }
    }

    fn is_about_all(&self) -> bool {
        self.is_sys() && self.scope == Scope::Implicit
    }

    fn focus(&self) -> Result<Focus> {
        if self.is_about_all() {
            return Ok(Focus::All);
        }
        Ok(Focus::Tenant(self.tenant()?.id))
    }

    /// The one user tenant that the request is about.
    fn tenant(&self) -> Result<Arc<Tenant>> {
        let catalog = self.cluster.catalog();
        match catalog.resolve(self.who.tenant, &self.scope)?[..] {
            [id] if id != TenantId::SYS && !self.is_about_all() => Ok(catalog.tenant(id)?.clone()),
            _ => Err(Refusal::bad("Choose a user tenant")),
        }
    }
}
