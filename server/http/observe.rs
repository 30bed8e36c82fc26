//! Gives each request an id, a line in the log and a place in the metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use tracing::field::Empty;
use uuid::Uuid;

use super::AppState;

const REQUEST_ID: &str = "x-request-id";
const LONGEST_ID: usize = 64;

pub(super) async fn observe(
    State(app): AppState,
    route: Option<MatchedPath>,
    request: Request,
    next: Next,
) -> Response {
    let (started, id, method) = (Instant::now(), request_id(&request), request.method().clone());
    // The route and not the path, which may hold a sign-in code.
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let span = tracing::error_span!("request", id, %method, route, client = Empty, caller = Empty);
    let mut response = next.run(request).instrument(span.clone()).await;

    let (status, took) = (response.status(), started.elapsed());
    // A client can make methods up, and each would add series for good.
    let is_served = [Method::GET, Method::HEAD, Method::POST, Method::PATCH, Method::DELETE].contains(&method);
    app.metrics.count_request(if is_served { method.as_str() } else { "other" }, route, status.as_u16(), took);
    let is_routine = status.as_u16() < 400 && (method.is_safe() || route.starts_with("/api/v1/agent/"));
    let (status, milliseconds) = (status.as_u16(), u64::try_from(took.as_millis()).unwrap_or(u64::MAX));
    if is_routine {
        tracing::debug!(parent: &span, status, milliseconds, "answered");
    } else {
        tracing::info!(parent: &span, status, milliseconds, "answered");
    }
    response.headers_mut().extend(HeaderValue::try_from(id).ok().map(|id| (HeaderName::from_static(REQUEST_ID), id)));
    response
}

/// A proxy's id is kept, so that its log and ours can be joined.
fn request_id(request: &Request) -> String {
    let is_plain = |id: &&str| {
        (1..=LONGEST_ID).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    given.map_or_else(|| Uuid::new_v4().simple().to_string(), str::to_owned)
}
