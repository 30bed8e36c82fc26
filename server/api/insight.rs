//! Views across variants and history.

use std::convert::identity;

use axum::Json;
use axum::extract::State;
use gfxboard::api::{Cause, CurrentFailure, Disagreement, FlakyTest, Gap, Page, SkipReason, SlowTest};

use super::page;
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Here, InProject, InRun, Query};
use crate::insight::{self, causes, failures, flaky, gaps, skips, slowdowns};

type Asked = Query<insight::Query>;
type Listed<T> = Result<Json<Page<T>>>;

pub async fn flaky(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Listed<FlakyTest> {
    Ok(page(&here, flaky::list(&app.store, &project, &query).await?, identity))
}

pub async fn failures(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Listed<CurrentFailure> {
    Ok(page(&here, failures::list(&app, &project, &query).await?, identity))
}

pub async fn disagreements(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Listed<Disagreement> {
    Ok(page(&here, failures::disagreements(&app.store, &project, &query).await?, identity))
}

pub async fn gaps(State(app): AppState, InProject(project): InProject, Query(query): Asked, here: Here) -> Listed<Gap> {
    Ok(page(&here, gaps::list(&app, &project, &query).await?, identity))
}

pub async fn slowdowns(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Listed<SlowTest> {
    Ok(page(&here, slowdowns::list(&app.store, &project, &query).await?, identity))
}

pub async fn skips(State(app): AppState, InRun(_, run): InRun, Query(query): Asked, here: Here) -> Listed<SkipReason> {
    Ok(page(&here, skips::list(&app.store, &run, &query).await?, identity))
}

pub async fn causes(State(app): AppState, caller: Caller, Query(query): Asked, here: Here) -> Listed<Cause> {
    Ok(page(&here, causes::list(&app, &caller.projects(&app.store).await?, &query).await?, identity))
}
