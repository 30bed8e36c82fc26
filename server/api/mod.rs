//! The JSON API.

mod admin;
mod agent;
mod bisects;
mod deliveries;
mod destinations;
mod export;
mod fleet;
mod github;
mod insight;
mod projects;
mod runs;
mod upload;
mod verdicts;
mod views;

use std::fmt::Display;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, OriginalUri};
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use gfxboard::api::{ExpectEmpty, Page};
use gfxboard::judge::KnownIssue;
pub use github::webhooks;
use tower_http::decompression::RequestDecompressionLayer;

use crate::app::App;
use crate::error::Error;
use crate::history::Slice;
use crate::http::extract::Here;
use crate::http::problem;

pub fn router() -> Router<Arc<App>> {
    // The spool has its own limit, which counts bytes after any `Content-Encoding` is undone.
    let upload = upload::upload.layer(DefaultBodyLimit::disable());
    Router::new()
        .route("/v1/projects", get(projects::list).post(admin::add_project))
        .route("/v1/tokens", get(admin::tokens).post(admin::create_token))
        .route("/v1/tokens/{id}", delete(admin::revoke_token))
        .route("/v1/projects/{project}", get(projects::one))
        .route("/v1/projects/{project}/matrix", get(projects::matrix))
        .route("/v1/projects/{project}/history", get(projects::history))
        .route("/v1/projects/{project}/runs", get(runs::list).post(upload))
        .route("/v1/runs/{run}", get(runs::one))
        .route("/v1/runs/{run}/results", get(runs::results))
        .route("/v1/runs/{run}/files", get(runs::files))
        .route("/v1/runs/{run}/files/{file}", get(runs::file))
        .route("/v1/runs/{run}/skips", get(insight::skips))
        .route("/v1/runs/{run}/verdict", get(verdicts::verdict))
        .route("/v1/runs/{run}/findings", get(verdicts::findings))
        .route("/v1/runs/{run}/acceptances", post(verdicts::accept))
        .route("/v1/projects/{project}/known-issues", get(verdicts::known_issues).post(verdicts::declare::<KnownIssue>))
        .route("/v1/projects/{project}/known-issues/{id}", delete(verdicts::withdraw::<KnownIssue>))
        .route(
            "/v1/projects/{project}/expect-empty",
            get(verdicts::declared::<ExpectEmpty>).post(verdicts::declare::<ExpectEmpty>),
        )
        .route("/v1/projects/{project}/expect-empty/{id}", delete(verdicts::withdraw::<ExpectEmpty>))
        .route("/v1/projects/{project}/flaky", get(insight::flaky))
        .route("/v1/projects/{project}/failures", get(insight::failures))
        .route("/v1/projects/{project}/disagreements", get(insight::disagreements))
        .route("/v1/projects/{project}/gaps", get(insight::gaps))
        .route("/v1/projects/{project}/slowdowns", get(insight::slowdowns))
        .route("/v1/causes", get(insight::causes))
        .route("/v1/projects/{project}/approvals/{commit}", post(github::approve))
        .merge(bisects::router())
        .merge(deliveries::router())
        .merge(views::router())
        .merge(export::router())
        .merge(destinations::router())
        .merge(fleet::router())
        .nest("/v1/agent", agent::router())
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .method_not_allowed_fallback(async |method: Method| {
            problem(StatusCode::METHOD_NOT_ALLOWED, format!("this address does not take {method}; see docs/api.md"))
        })
        .fallback(async |OriginalUri(uri): OriginalUri| {
            Error::NotFound(format!("the API has no {}; docs/api.md lists its addresses", uri.path()))
        })
}

fn page<T, U>(here: &Here, slice: Slice<T, impl Display>, show: impl FnMut(T) -> U) -> Json<Page<U>> {
    let next = slice.next.map(|cursor| here.absolute(&here.at_cursor(cursor)));
    Json(Page { items: slice.items.into_iter().map(show).collect(), next })
}
