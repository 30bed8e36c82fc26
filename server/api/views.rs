//! The data behind the dashboard's views.

use axum::Json;
use axum::extract::State;
use gfxboard::api::views::{
    Comparison, Excerpt, Hit, Overview, OverviewCell, Pairing, PullRequest, TestGrid, Timeline, Timing,
};
use gfxboard::api::{MatrixCell, Page};
use gfxboard::model::{CommitId, SuiteName};
use schemars::JsonSchema;
use std::convert::identity;

use super::calls::Calls;
use super::next;
use super::runs::show;
use crate::access::Caller;
use crate::error::Result;
use crate::history::{compare, log, matrix, overview, pull_request, test, timeline};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, InRun, Path, Query};
use crate::insight::{grid, search};

pub fn calls() -> Calls {
    Calls::default()
        .get("/v1/projects/{project}/overview", overview, "The matrix with trends, and what newly broke")
        .get("/v1/projects/{project}/timeline", timeline, "Commits by suite and variant")
        .get("/v1/projects/{project}/suites/{suite}/grid", grid, "Tests by variant")
        .get("/v1/projects/{project}/compare", compare, "Compare two runs, commits or archs")
        .get("/v1/projects/{project}/pulls/{number}", pull_request, "A pull request's runs")
        .get("/v1/runs/{run}/timings", timings, "A test's recent durations")
        .get("/v1/runs/{run}/log", log, "A stretch of a log")
        .get("/v1/search", search, "Find tests by a part of their names")
}

async fn overview(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Query<matrix::Query>,
    here: Here,
) -> Result<Json<Overview>> {
    let overview::Overview { branch, cells, breakages } = overview::of(&app.store, &project, &query).await?;
    let items = cells.into_iter().map(|(matrix::Cell { run, stale }, trend)| OverviewCell {
        cell: MatrixCell { run: show(&here, &project, run), stale },
        trend,
    });
    Ok(Json(Overview { branch, items: items.collect(), breakages }))
}

async fn timeline(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Query<timeline::Query>,
    here: Here,
) -> Result<Json<Timeline>> {
    let timeline::Timeline { branch, lanes, rows } = timeline::of(&app.store, &project, &query).await?;
    Ok(Json(Timeline { branch, lanes, items: rows.items, next: next(&here, rows.next) }))
}

async fn grid(
    State(app): AppState,
    InProject(project): InProject,
    Path((_, suite)): Path<(String, SuiteName)>,
    Query(query): Query<grid::Query>,
    here: Here,
) -> Result<Json<TestGrid>> {
    let grid::Grid { columns, rows } = grid::of(&app.store, &project, &suite, &query).await?;
    Ok(Json(TestGrid { columns, items: rows.items, next: next(&here, rows.next) }))
}

async fn compare(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Query<compare::Query>,
    here: Here,
) -> Result<Json<Comparison>> {
    let found = compare::of(&app.store, &project, &query).await?;
    let side = |run: Option<_>| run.map(|run| show(&here, &project, run));
    let pair = |Pairing { old, new, changes }| Pairing { old: side(old), new: side(new), changes };
    let pairs = found.pairs.into_iter().map(pair).collect();
    Ok(Json(Comparison { pairs, items: found.tests, next: next(&here, found.next) }))
}

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PullRequestQuery {
    head: Option<CommitId>,
}

async fn pull_request(
    State(app): AppState,
    InProject(project): InProject,
    Path((_, number)): Path<(String, u32)>,
    Query(query): Query<PullRequestQuery>,
    here: Here,
) -> Result<Json<PullRequest>> {
    let found = pull_request::of(&app.store, &project, number, query.head).await?;
    let items = found.runs.into_iter().map(|run| show(&here, &project, run)).collect();
    Ok(Json(PullRequest { number, heads: found.heads, head: found.head, items, untested: found.untested }))
}

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TimingsQuery {
    test: String,
}

async fn timings(
    State(app): AppState,
    InRun(project, run): InRun,
    Query(query): Query<TimingsQuery>,
) -> Result<Json<Page<Timing>>> {
    Ok(super::whole(test::timings(&app.store, &project, &run, &query.test).await?))
}

async fn log(State(app): AppState, InRun(_, run): InRun, Query(query): Query<log::Query>) -> Result<Json<Excerpt>> {
    Ok(Json(log::window(&app.store, &run, &query).await?.excerpt))
}

async fn search(
    State(app): AppState,
    caller: Caller,
    Query(query): Query<search::Query>,
    here: Here,
) -> Result<Json<Page<Hit>>> {
    Ok(super::page(&here, search::list(&app.store, &caller.projects(&app.store).await?, &query).await?, identity))
}
