//! The router, and what the API and the pages share about HTTP.

pub mod body;
mod caller;
pub mod extract;
mod gate;
mod listener;
mod observe;
mod options;
mod problem;
mod routes;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, Method, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
pub use caller::SESSION_COOKIE;
use gate::Gate;
pub use listener::Listener;
pub use options::Options;
pub use problem::problem;
pub use routes::Routes;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::{RequestBodyDeadlineLayer, RequestBodyTimeoutLayer};

use crate::app::App;
use crate::error::Error;
use crate::{api, web};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; \
                                       img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";
/// A trickle of bytes must not hold one of the places for uploads for ever.
const TIMEOUTS_FOR_A_BODY: u32 = 60;

pub type AppState = State<Arc<App>>;

/// Every method and path that is served.
pub fn listing() -> Vec<(Method, String)> {
    api::probes().merge(api::routes()).merge(web::routes()).listed
}

pub fn router(app: Arc<App>, options: Options) -> Router {
    let patience = options.client_timeout.duration();
    let gate = from_fn_with_state(Arc::new(Gate::new(Arc::clone(&app), options)), gate::guard);
    let pages = web::routes().router.layer(gate.clone()).layer(from_fn_with_state(Arc::clone(&app), web::show_errors));

    let header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let layers = ServiceBuilder::new()
        .layer(from_fn_with_state(Arc::clone(&app), observe::observe))
        .layer(header(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY))
        .layer(header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(header(header::REFERRER_POLICY, "same-origin"))
        .layer(header(header::CACHE_CONTROL, "private, no-cache"))
        .layer(CatchPanicLayer::custom(|_| Error::Internal(anyhow::anyhow!("a handler panicked")).into_response()))
        .layer(CsrfLayer::new())
        .layer(RequestBodyDeadlineLayer::new(patience * TIMEOUTS_FOR_A_BODY))
        .layer(RequestBodyTimeoutLayer::new(patience));
    api::probes().router.merge(api::routes().router.layer(gate)).merge(pages).layer(layers).with_state(app)
}
