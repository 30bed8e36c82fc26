//! Projects, and their branches' history.

use axum::Json;
use axum::extract::State;
use gfxboard::api::{self, HistoryItem, Matrix, MatrixCell, Page};

use super::runs;
use crate::access::Caller;
use crate::error::Result;
use crate::history::{matrix, test};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::store::projects::Project;

pub(super) fn show(here: &Here, Project { name, settings, .. }: Project) -> api::Project {
    api::Project {
        url: here.absolute(&links::project(&name)),
        name,
        public: settings.public,
        simulated: settings.simulated,
    }
}

pub async fn list(State(app): AppState, caller: Caller, here: Here) -> Result<Json<Page<api::Project>>> {
    let items = caller.projects(&app.store).await?.into_iter().map(|project| show(&here, project)).collect();
    Ok(Json(Page { items, next: None }))
}

pub async fn one(InProject(project): InProject, here: Here) -> Json<api::Project> {
    Json(show(&here, project))
}

pub async fn matrix(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Query<matrix::Query>,
    here: Here,
) -> Result<Json<Matrix>> {
    let matrix::Matrix { branch, cells } = matrix::latest(&app.store, &project, &query).await?;
    let cells =
        cells.into_iter().map(|cell| MatrixCell { run: runs::show(&here, &project, cell.run), stale: cell.stale });
    Ok(Json(Matrix { branch, items: cells.collect() }))
}

pub async fn history(
    State(app): AppState,
    InProject(project): InProject,
    Query(query): Query<test::Query>,
    here: Here,
) -> Result<Json<Page<HistoryItem>>> {
    Ok(super::page(&here, test::list(&app.store, &project, &query).await?, |item| item))
}
