//! The API as a handler of actix-web's.

use std::sync::Arc;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::http::header::ContentType;
use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use ports::Origin;
use table::cluster::Deadline;
use tokio::time::{Instant, timeout_at};

use crate::address::{Address, Feed};
use crate::call::{Call, is_about_items, seconds};
use crate::error::{Error, Result};
use crate::message::{BODY_BYTES_MAX, Request, Response};
use crate::service::Service;
use crate::system::new_uuid;
use crate::{account, auth, items, resources};

/// Long enough for many elections, and shorter than the SDKs wait.
const TIMEOUT: Duration = Duration::from_secs(30);
/// A client that is still sending would see a broken connection, and not the refusal. So this much
/// of a body that is too large is read and dropped.
const DRAINED_BYTES_MAX: usize = 16 << 20;

/// Takes every path, so it is an application's default service.
pub async fn answer(
    service: Data<Service>,
    origin: &Origin,
    http: &HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let answered = serve(service.into_inner(), origin, http, payload).await;
    let Response { status, headers, body, charge } = answered.unwrap_or_else(Response::from);
    let mut response = HttpResponse::build(status);
    response.insert_header(("x-ms-activity-id", new_uuid()));
    response.insert_header(("x-ms-request-charge", charge.to_string()));
    headers.into_iter().for_each(|header| _ = response.insert_header(header));
    match body {
        Some(body) => response.insert_header(ContentType::json()).body(body),
        None => response.finish(),
    }
}

/// A connection stays a stranger until one of its requests has a good signature or token.
async fn let_in(service: Arc<Service>, origin: &Origin, request: Arc<Request>) -> Result<Call> {
    origin.check_tls().map_err(Error::forbidden)?;
    let admit = || origin.admit().map_err(|why| Error::new(StatusCode::TOO_MANY_REQUESTS, why));
    // Known at once if it can be, since the rest may wait longer than a stranger may stay.
    let cluster = &service.cluster;
    if !origin.pass.is_admitted()
        && auth::authenticate(&cluster.catalog(), &request, seconds(cluster.estimated_now()))
            .is_ok()
    {
        admit()?;
    }
    let call = Call::admit(service, request).await?;
    admit().map(|()| call)
}

async fn serve(
    service: Arc<Service>,
    origin: &Origin,
    http: &HttpRequest,
    payload: Payload,
) -> Result<Response> {
    let request = Arc::new(read_head(http, origin)?);
    let call = let_in(service.clone(), origin, request.clone()).await?;
    let body = timeout_at(request.deadline, read_body(&request, payload)).await;
    let slow = |_| Error::new(StatusCode::REQUEST_TIMEOUT, "The request's body came too slowly");
    let body = body.map_err(slow)??;
    let (began, tenant) = (Instant::now(), call.tenant);
    let sender = if call.is_by_token { "(a token)" } else { "(the key)" };
    let answered = match request.address.subject() {
        None => account::answer(&call, origin),
        Some(_) if is_about_items(&request) => items::answer(call, body).await,
        Some(feed) => resources::answer(call, feed, body).await,
    };
    service.cluster.log_if_slow(began, tenant, sender, || outline(&request));
    let mut response = answered?;
    let is_one_write = !request.is_read() && response.headers.iter().any(|it| it.0 == "etag");
    if is_one_write && request.wants_no_body() {
        response.body = None;
    }
    Ok(response)
}

/// The method and the path, without the id of a document, which may be a secret.
fn outline(Request { method, address, .. }: &Request) -> String {
    let link = |(feed, name): &(Feed, String)| {
        format!("/{}/{:.64}", feed.segment(), if *feed == Feed::Documents { "?" } else { name })
    };
    let feed = address.feed.map(|feed| format!("/{}", feed.segment()));
    format!("{method} {}", String::from_iter(address.links.iter().map(link).chain(feed)))
}

fn read_head(http: &HttpRequest, origin: &Origin) -> Result<Request> {
    let connection = http.connection_info();
    let scheme = if origin.has_tls { "https" } else { connection.scheme() };
    let mut request = Request {
        method: http.method().clone(),
        address: Address::of_path(http.uri().path())?,
        headers: http.headers().clone(),
        endpoint: format!("{scheme}://{}/", connection.host()),
        deadline: Deadline::now(),
    };
    let asked = request.number("x-ebb-timeout-ms")?.map(Duration::from_millis);
    request.deadline += asked.map_or(TIMEOUT, |asked| asked.min(TIMEOUT));
    Ok(request)
}

async fn read_body(request: &Request, mut payload: Payload) -> Result<Bytes> {
    let (mut body, mut bytes) = (BytesMut::new(), 0);
    let announced = request.number("content-length")?.unwrap_or(0);
    while bytes.max(announced) <= DRAINED_BYTES_MAX
        && let Some(chunk) = payload.next().await
    {
        let chunk =
            chunk.map_err(|it| Error::bad(format!("The request's body is broken: {it}")))?;
        bytes += chunk.len();
        if bytes <= BODY_BYTES_MAX {
            body.extend_from_slice(&chunk);
        }
    }
    match bytes.max(announced) <= BODY_BYTES_MAX {
        true => Ok(body.freeze()),
        false => Err(Error::too_large("The request", BODY_BYTES_MAX)),
    }
}
