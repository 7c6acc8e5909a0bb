//! The routes of documents, and the running of stored procedures.
//!
//! A plain read or write of one document (`operation`) is one call of `table`. Whatever must read
//! before it writes is a `transaction`: a patch, a `batch`, a script. Lists and queries (`feed`)
//! read through `documents`, which `selection` narrows.

mod access;
mod batch;
mod documents;
mod feed;
mod form;
mod operation;
mod overlay;
mod patch;
mod procedure;
mod selection;
pub mod session;
mod single;
mod transaction;
mod turns;

use std::sync::Arc;

use actix_web::http::Method;
use bytes::Bytes;

use self::access::Access;
pub use self::batch::is_bulk;
pub use self::single::names_triggers;
pub use self::turns::Turns;
use crate::call::{Call, runs_procedure};
use crate::error::{Error, Result};
use crate::message::Response;

/// A refusal has the session's headers too, since it may tell of a write.
pub async fn answer(call: Call, body: Bytes) -> Result<Response> {
    let access = Arc::new(Access::new(call)?);
    let response = route(&access, body).await.unwrap_or_else(Response::from);
    Ok(session::describe(&access, response))
}

async fn route(access: &Arc<Access>, body: Bytes) -> Result<Response> {
    let request = &access.call.request;
    if runs_procedure(request) {
        procedure::answer(access, body).await
    } else if request.has("a-im") {
        Err(Error::unsupported("the change feed"))
    } else if request.address.feed.is_some() && request.is_read() {
        feed::answer(access, body).await
    } else if request.address.feed.is_some()
        && request.method == Method::POST
        && batch::is_batch(request)
    {
        batch::answer(access, body).await
    } else {
        single::answer(access, body).await
    }
}
