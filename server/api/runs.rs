//! Runs, their results and their files.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use gfxboard::api::{self, Page, ResultItem};
use tokio_util::io::ReaderStream;

use crate::access::Caller;
use crate::error::Result;
use crate::history::{results, runs};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, InRun, Path, Query};
use crate::links;
use crate::operations::removal;
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::store::uploads::FileId;

pub(super) fn show(here: &Here, project: &Project, run: Run) -> api::Run {
    api::Run {
        id: run.id,
        url: here.absolute(&links::run(run.id)),
        project: project.name.clone(),
        simulated: project.settings.simulated,
        revision: run.revision,
        context: run.context,
        summary: run.summary,
    }
}

pub async fn list(
    State(app): AppState,
    InProject(project): InProject,
    Query(filter): Query<runs::Filter>,
    here: Here,
) -> Result<Json<Page<api::Run>>> {
    Ok(super::page(&here, runs::list(&app.store, &project, &filter).await?, |run| show(&here, &project, run)))
}

pub async fn one(InRun(project, run): InRun, here: Here) -> Json<api::Run> {
    Json(show(&here, &project, run))
}

pub async fn withdraw(State(app): AppState, caller: Caller, InRun(project, run): InRun) -> Result<StatusCode> {
    removal::withdraw(&app.store, caller.requester(&project)?, run.id).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn results(
    State(app): AppState,
    InRun(_, run): InRun,
    Query(query): Query<results::Query>,
    here: Here,
) -> Result<Json<Page<ResultItem>>> {
    Ok(super::page(&here, results::list(&app.store, &run, &query).await?, |item| item))
}

pub async fn files(State(app): AppState, InRun(_, run): InRun, here: Here) -> Result<Json<Page<api::File>>> {
    let files = runs::files(&app.store, &run).await?.into_iter();
    let items = files.map(|file| api::File {
        url: here.absolute(&links::file(run.id, file.id)),
        name: file.name,
        shard: file.shard,
    });
    Ok(super::whole(items))
}

pub async fn file(
    State(app): AppState,
    InRun(_, run): InRun,
    Path((_, file)): Path<(i64, FileId)>,
) -> Result<Response> {
    let content = runs::open_file(&app.store, &run, file).await?;
    // Always plain text, whatever it holds: an uploaded file must never act as one of this site's pages.
    Ok((
        [(header::CONTENT_TYPE, "text/plain; charset=utf-8")],
        Body::from_stream(ReaderStream::with_capacity(content, 64 << 10)),
    )
        .into_response())
}
