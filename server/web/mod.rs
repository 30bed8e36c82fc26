//! The dashboard's pages.

mod audit;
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

use axum::http::header;
pub use errors::show_errors;
use frame::{Frame, Tab};
use gfxboard::api::ExpectEmpty;
use gfxboard::judge::KnownIssue;

use crate::error::Error;
use crate::http::Routes;

pub fn routes() -> Routes {
    let asset = |content_type: &'static str, body: &'static str| {
        async move || ([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "max-age=600")], body)
    };
    Routes::default()
        .get("/", project::overview)
        .get("/causes", insight::causes)
        .get("/search", search::page)
        .get("/p/{project}", project::dashboard)
        .get("/p/{project}/badge.svg", badge::image)
        .get("/p/{project}/timeline", timeline::page)
        .get("/p/{project}/suites/{suite}", suite::page)
        .get("/p/{project}/failures", insight::failures)
        .get("/p/{project}/flaky", insight::flaky)
        .get("/p/{project}/gaps", insight::gaps)
        .get("/p/{project}/slowdowns", insight::slowdowns)
        .get("/p/{project}/known-issues", issues::page)
        .post("/p/{project}/known-issues", issues::file)
        .post("/p/{project}/known-issues/{id}/withdraw", issues::withdraw::<KnownIssue>)
        .post("/p/{project}/expect-empty", issues::expect_empty)
        .post("/p/{project}/expect-empty/{id}/withdraw", issues::withdraw::<ExpectEmpty>)
        .get("/p/{project}/compare", compare::page)
        .get("/p/{project}/pulls/{number}", pull_request::page)
        .get("/p/{project}/runs", project::run_list)
        .get("/p/{project}/test", test::page)
        .get("/p/{project}/settings", settings::of_project)
        .post("/p/{project}/settings", settings::change)
        .get("/runs/{run}", run::page)
        .post("/runs/{run}/accept", run::accept)
        .post("/runs/{run}/withdraw", run::withdraw)
        .get("/runs/{run}/log", log::page)
        .get("/audit", audit::of_site)
        .get("/p/{project}/audit", audit::of_project)
        .get("/settings", settings::of_site)
        .post("/settings/projects", settings::add_project)
        .post("/settings/tokens", settings::create_token)
        .post("/settings/tokens/{id}/revoke", settings::revoke_token)
        .get("/sign-in", session::form)
        .post("/sign-in", session::with_token)
        .get("/sign-in/{code}", session::with_link)
        .get("/sign-in/github", session::to_github)
        .get(crate::github::sign_in::CALLBACK, session::from_github)
        .post("/sign-out", session::sign_out)
        .get("/assets/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .get("/assets/page.js", asset("text/javascript; charset=utf-8", include_str!("assets/page.js")))
        .get("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .merge(deliveries::routes())
        .merge(bisects::routes())
        .merge(destinations::routes())
        .merge(fleet::routes())
        .wrap(|router| {
            router.fallback(async || {
                Error::NotFound("there is no page at this address; start again from the overview".to_owned())
            })
        })
}
