//! The router, and what the API and the pages share about HTTP.

pub mod body;
mod caller;
pub mod extract;
mod problem;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, header};
use axum::response::IntoResponse;
use axum::routing::get;
pub use caller::SESSION_COOKIE;
pub use problem::problem;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use tower_http::trace::TraceLayer;

use crate::app::App;
use crate::error::{Error, Result};
use crate::{api, web};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; \
                                       img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";
/// How long a client may fall silent in the middle of a request's body.
const BODY_SILENCE: Duration = Duration::from_mins(1);

pub type AppState = State<Arc<App>>;

pub fn router(app: Arc<App>) -> Router {
    let header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    // The route and not the path, which may hold a sign-in code.
    let span = |request: &axum::extract::Request| {
        let route = request.extensions().get().map(axum::extract::MatchedPath::as_str);
        tracing::info_span!("request", method = %request.method(), route)
    };
    let layers = ServiceBuilder::new()
        .layer(TraceLayer::new_for_http().make_span_with(span).on_failure(()))
        .layer(header(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY))
        .layer(header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(header(header::REFERRER_POLICY, "same-origin"))
        .layer(header(header::CACHE_CONTROL, "private, no-cache"))
        .layer(CatchPanicLayer::custom(|_| Error::Internal(anyhow::anyhow!("a handler panicked")).into_response()))
        .layer(CsrfLayer::new())
        .layer(RequestBodyTimeoutLayer::new(BODY_SILENCE));
    Router::new()
        .route("/healthz", get(health))
        .route("/webhooks/github", api::webhooks())
        .nest("/api", api::router())
        .merge(web::router(Arc::clone(&app)))
        .layer(layers)
        .with_state(app)
}

async fn health(State(app): AppState) -> Result<&'static str> {
    app.store.read().await?;
    Ok("ok\n")
}
