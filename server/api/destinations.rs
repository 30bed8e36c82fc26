//! Where a project's notifications go.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gfxboard::api::{Destination, NewDestination, Page};

use super::calls::Calls;
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Body, Here, InProject, Path};
use crate::notify::destinations;

pub fn calls() -> Calls {
    Calls::default()
        .get("/v1/projects/{project}/destinations", list, "List where notifications go")
        .post("/v1/projects/{project}/destinations", add, "Add a destination")
        .delete("/v1/projects/{project}/destinations/{id}", remove, "Remove a destination")
        .post("/v1/projects/{project}/destinations/{id}/trial", try_out, "Send a trial message")
}

async fn list(State(app): AppState, caller: Caller, InProject(project): InProject) -> Result<Json<Page<Destination>>> {
    Ok(super::whole(destinations::list(&app.store, &caller, &project).await?))
}

async fn add(
    State(app): AppState,
    caller: Caller,
    here: Here,
    InProject(project): InProject,
    Body(new): Body<NewDestination>,
) -> Result<(StatusCode, Json<Destination>)> {
    Ok((StatusCode::CREATED, Json(destinations::add(&app.store, &caller, &project, new, here.absolute("")).await?)))
}

async fn remove(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, id)): Path<(String, i64)>,
) -> Result<StatusCode> {
    destinations::remove(&app.store, &caller, &project, id).await.map(|()| StatusCode::NO_CONTENT)
}

async fn try_out(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, id)): Path<(String, i64)>,
) -> Result<StatusCode> {
    destinations::try_out(&app.store, &caller, &project, id).await.map(|()| StatusCode::ACCEPTED)
}
