//! Where a project's notifications go.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use gfxboard::api::{Destination, NewDestination, Page};

use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Body, Here, InProject, Path};
use crate::notify::destinations;

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/projects/{project}/destinations", get(list).post(add))
        .route("/v1/projects/{project}/destinations/{id}", delete(remove))
        .route("/v1/projects/{project}/destinations/{id}/trial", post(try_out))
}

async fn list(State(app): AppState, caller: Caller, InProject(project): InProject) -> Result<Json<Page<Destination>>> {
    Ok(Json(Page { items: destinations::list(&app.store, &caller, &project).await?, next: None }))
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
