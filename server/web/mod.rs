//! The dashboard's pages.

mod deliveries;
mod errors;
mod fleet;
mod grid;
mod look;
mod project;
mod run;
mod session;
mod test;
mod words;

use std::sync::Arc;

use axum::http::header;
use axum::routing::{get, post};
use axum::{Router, middleware};

use crate::access::Caller;
use crate::app::App;
use crate::error::Error;
use crate::store::projects::Project;

pub fn router(app: Arc<App>) -> Router<Arc<App>> {
    let asset = |content_type: &'static str, body: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "max-age=600")], body))
    };
    Router::new()
        .route("/", get(project::overview))
        .route("/p/{project}", get(project::dashboard))
        .route("/p/{project}/runs", get(project::run_list))
        .route("/p/{project}/test", get(test::page))
        .route("/runs/{run}", get(run::page))
        .route("/sign-in", get(session::form).post(session::with_token))
        .route("/sign-in/{code}", get(session::with_link))
        .route("/sign-out", post(session::sign_out))
        .route("/assets/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .merge(deliveries::router())
        .merge(fleet::router())
        .fallback(async || {
            Error::NotFound("there is no page at this address; start again from the overview".to_owned())
        })
        .layer(middleware::from_fn_with_state(app, errors::as_page))
}

/// What surrounds every page.
struct Frame {
    caller: Caller,
    /// The project that the page is about, which decides whether it is marked as simulated.
    project: Option<Project>,
}

impl Frame {
    fn new(caller: Caller) -> Self {
        Self { caller, project: None }
    }

    fn about(caller: Caller, project: &Project) -> Self {
        Self { caller, project: Some(project.clone()) }
    }
}
