//! The dashboard's pages.

mod badge;
mod bisects;
mod chart;
mod compare;
mod deliveries;
mod destinations;
mod errors;
mod filter;
mod fleet;
mod frame;
mod grid;
mod insight;
mod issues;
mod log;
mod look;
mod project;
mod pull_request;
mod run;
mod search;
mod session;
mod settings;
mod suite;
mod test;
mod timeline;
mod words;

use std::sync::Arc;

use axum::http::header;
use axum::routing::{get, post};
use axum::{Router, middleware};
use frame::{Frame, Tab};
use gfxboard::api::ExpectEmpty;
use gfxboard::judge::KnownIssue;

use crate::app::App;
use crate::error::Error;

pub fn router(app: Arc<App>) -> Router<Arc<App>> {
    let asset = |content_type: &'static str, body: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "max-age=600")], body))
    };
    Router::new()
        .route("/", get(project::overview))
        .route("/causes", get(insight::causes))
        .route("/search", get(search::page))
        .route("/p/{project}", get(project::dashboard))
        .route("/p/{project}/badge.svg", get(badge::image))
        .route("/p/{project}/timeline", get(timeline::page))
        .route("/p/{project}/suites/{suite}", get(suite::page))
        .route("/p/{project}/failures", get(insight::failures))
        .route("/p/{project}/flaky", get(insight::flaky))
        .route("/p/{project}/gaps", get(insight::gaps))
        .route("/p/{project}/slowdowns", get(insight::slowdowns))
        .route("/p/{project}/known-issues", get(issues::page).post(issues::file))
        .route("/p/{project}/known-issues/{id}/withdraw", post(issues::withdraw::<KnownIssue>))
        .route("/p/{project}/expect-empty", post(issues::expect_empty))
        .route("/p/{project}/expect-empty/{id}/withdraw", post(issues::withdraw::<ExpectEmpty>))
        .route("/p/{project}/compare", get(compare::page))
        .route("/p/{project}/pulls/{number}", get(pull_request::page))
        .route("/p/{project}/runs", get(project::run_list))
        .route("/p/{project}/test", get(test::page))
        .route("/p/{project}/settings", get(settings::of_project).post(settings::change))
        .route("/runs/{run}", get(run::page))
        .route("/runs/{run}/accept", post(run::accept))
        .route("/runs/{run}/log", get(log::page))
        .route("/settings", get(settings::of_site))
        .route("/settings/projects", post(settings::add_project))
        .route("/settings/tokens", post(settings::create_token))
        .route("/settings/tokens/{id}/revoke", post(settings::revoke_token))
        .route("/sign-in", get(session::form).post(session::with_token))
        .route("/sign-in/{code}", get(session::with_link))
        .route("/sign-in/github", get(session::to_github))
        .route(crate::github::sign_in::CALLBACK, get(session::from_github))
        .route("/sign-out", post(session::sign_out))
        .route("/assets/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .route("/assets/page.js", asset("text/javascript; charset=utf-8", include_str!("assets/page.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .merge(deliveries::router())
        .merge(bisects::router())
        .merge(destinations::router())
        .merge(fleet::router())
        .fallback(async || {
            Error::NotFound("there is no page at this address; start again from the overview".to_owned())
        })
        .layer(middleware::from_fn_with_state(app, errors::as_page))
}
