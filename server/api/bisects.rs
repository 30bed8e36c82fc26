//! Bisections.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gfxboard::api::{Bisect, BisectId, BisectRequest, Page};

use super::calls::Calls;
use crate::access::Caller;
use crate::bisect::{self, Started, view};
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Body, Here, InProject, InRun, Path, Query};

pub fn calls() -> Calls {
    Calls::default()
        .post("/v1/runs/{run}/bisect", start, "Bisect a failing test")
        .get("/v1/projects/{project}/bisects", list, "List bisections")
        .get("/v1/bisects/{bisect}", show, "Show a bisection")
        .post("/v1/bisects/{bisect}/cancel", cancel, "Cancel a bisection")
}

fn located(here: &Here, bisect: Bisect) -> Bisect {
    Bisect { url: here.absolute(&bisect.url), ..bisect }
}

async fn start(
    State(app): AppState,
    caller: Caller,
    here: Here,
    InRun(project, run): InRun,
    Body(BisectRequest { test }): Body<BisectRequest>,
) -> Result<(StatusCode, Json<Bisect>)> {
    let (status, bisect) = match bisect::on_request(&app, caller.requester(&project)?, run, &test).await? {
        Started::Now(bisect) => (StatusCode::CREATED, bisect),
        Started::Earlier(bisect) => (StatusCode::OK, bisect),
    };
    Ok((status, Json(located(&here, view::describe(&project, bisect)))))
}

async fn list(
    State(app): AppState,
    here: Here,
    InProject(project): InProject,
    Query(query): Query<view::Query>,
) -> Result<Json<Page<Bisect>>> {
    Ok(super::page(&here, view::list(&app.store, &project, &query).await?, |bisect| located(&here, bisect)))
}

async fn show(State(app): AppState, caller: Caller, here: Here, Path(id): Path<BisectId>) -> Result<Json<Bisect>> {
    let (project, bisect) = caller.bisect(&app.store, id).await?;
    Ok(Json(located(&here, view::describe(&project, bisect))))
}

async fn cancel(State(app): AppState, caller: Caller, here: Here, Path(id): Path<BisectId>) -> Result<Json<Bisect>> {
    let (project, _) = caller.bisect(&app.store, id).await?;
    bisect::cancel(&app, caller.requester(&project)?, id).await?;
    show(State(app), caller, here, Path(id)).await
}
