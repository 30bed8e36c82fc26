//! The JSON API.

mod admin;
mod agent;
mod bisects;
mod calls;
mod deliveries;
mod destinations;
mod export;
mod fleet;
mod github;
mod insight;
mod openapi;
mod operations;
mod projects;
mod runs;
mod upload;
mod verdicts;
mod views;

use std::fmt::Display;
use std::sync::Arc;

use axum::Json;
use axum::extract::OriginalUri;
use axum::http::{Method, StatusCode};
use calls::Calls;
use gfxboard::api::{ExpectEmpty, Page};
use gfxboard::judge::KnownIssue;
pub use operations::probes;
use tower_http::decompression::RequestDecompressionLayer;

use crate::error::Error;
use crate::history::Slice;
use crate::http::extract::Here;
use crate::http::{Routes, problem};

fn calls() -> Calls {
    Calls::default()
        .get("/v1/projects", projects::list, "List the projects that the caller may see")
        .post("/v1/projects", admin::add_project, "Add a project")
        .get("/v1/tokens", admin::tokens, "List the tokens")
        .post("/v1/tokens", admin::create_token, "Create a token")
        .delete("/v1/tokens/{id}", admin::revoke_token, "Revoke a token")
        .get("/v1/projects/{project}", projects::one, "Show a project")
        .get("/v1/projects/{project}/matrix", projects::matrix, "The latest run of each suite on each variant")
        .get("/v1/projects/{project}/history", projects::history, "One test's outcomes along a branch")
        .get("/v1/projects/{project}/runs", runs::list, "List runs, newest first")
        .post("/v1/projects/{project}/runs", upload::upload, "Upload a run")
        .get("/v1/runs/{run}", runs::one, "Show a run")
        .delete("/v1/runs/{run}", runs::withdraw, "Withdraw a run that was uploaded by mistake")
        .get("/v1/runs/{run}/results", runs::results, "List a run's tests, failures first")
        .get("/v1/runs/{run}/files", runs::files, "List a run's reports and logs")
        .get("/v1/runs/{run}/files/{file}", runs::file, "A report or log, as text")
        .get("/v1/runs/{run}/skips", insight::skips, "A run's skipped tests, by reason")
        .get("/v1/runs/{run}/verdict", verdicts::verdict, "A run's verdict")
        .get(
            "/v1/projects/{project}/commits/{commit}/verdict",
            verdicts::of_commit,
            "The verdict on all of a commit's runs",
        )
        .get("/v1/runs/{run}/findings", verdicts::findings, "A run's findings")
        .post("/v1/runs/{run}/acceptances", verdicts::accept, "Accept findings for one commit")
        .get("/v1/projects/{project}/known-issues", verdicts::known_issues, "List known issues")
        .post("/v1/projects/{project}/known-issues", verdicts::declare::<KnownIssue>, "File a known issue")
        .delete("/v1/projects/{project}/known-issues/{id}", verdicts::withdraw::<KnownIssue>, "Withdraw a known issue")
        .get("/v1/projects/{project}/expect-empty", verdicts::declared::<ExpectEmpty>, "List where nothing need run")
        .post("/v1/projects/{project}/expect-empty", verdicts::declare::<ExpectEmpty>, "Declare that nothing need run")
        .delete(
            "/v1/projects/{project}/expect-empty/{id}",
            verdicts::withdraw::<ExpectEmpty>,
            "Withdraw such a declaration",
        )
        .get("/v1/projects/{project}/flaky", insight::flaky, "Flaky tests, worst first")
        .get("/v1/projects/{project}/failures", insight::failures, "Current failures")
        .get("/v1/projects/{project}/disagreements", insight::disagreements, "Where an emulator and hardware differ")
        .get("/v1/projects/{project}/gaps", insight::gaps, "What each variant leaves untested")
        .get("/v1/projects/{project}/slowdowns", insight::slowdowns, "Tests that became much slower")
        .get("/v1/causes", insight::causes, "Current failures by cause")
        .post("/v1/projects/{project}/approvals/{commit}", github::approve, "Let a fork's commit run")
        .merge(operations::calls())
        .merge(bisects::calls())
        .merge(destinations::calls())
        .merge(deliveries::calls())
        .merge(views::calls())
        .merge(export::calls())
        .merge(fleet::calls())
}

/// The agents' protocol has its own version, and is no part of the OpenAPI document.
pub fn routes() -> Routes {
    let Calls { routes, described } = calls();
    let described: Arc<[_]> = described.into();
    let api = routes
        .get("/v1/openapi.json", async move || Json(openapi::document(&described)))
        .nest("/v1/agent", agent::routes())
        .wrap(|router| {
            router
                .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
                .method_not_allowed_fallback(async |method: Method| {
                    problem(
                        StatusCode::METHOD_NOT_ALLOWED,
                        format!("this address does not take {method}; see docs/api.md"),
                    )
                })
                .fallback(async |OriginalUri(uri): OriginalUri| {
                    Error::NotFound(format!("the API has no {}; docs/api.md lists its addresses", uri.path()))
                })
        });
    github::webhooks().get("/metrics", operations::metrics).nest("/api", api)
}

fn page<T, U>(here: &Here, slice: Slice<T, impl Display>, show: impl FnMut(T) -> U) -> Json<Page<U>> {
    Json(Page { items: slice.items.into_iter().map(show).collect(), next: next(here, slice.next) })
}

fn next(here: &Here, cursor: Option<impl Display>) -> Option<String> {
    cursor.map(|cursor| here.absolute(&here.at_cursor(cursor)))
}

/// A list that has just one page.
fn whole<T>(items: impl IntoIterator<Item = T>) -> Json<Page<T>> {
    Json(Page { items: items.into_iter().collect(), next: None })
}
