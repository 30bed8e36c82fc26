//! Receives an upload's body, as one report or as a multipart form.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Multipart, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use futures_util::TryStreamExt;
use gfxboard::api::{self, FileRole, UploadQuery};
use jiff::Timestamp;
use tokio::sync::SemaphorePermit;

use super::openapi::{Describe, Operation};
use super::runs;
use crate::access::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::AppState;
use crate::http::body::drain;
use crate::http::extract::{Here, InProject, Query};
use crate::ingest::{self, Accepted, Spool, SpooledFile, Upload};
use crate::store::projects::Project;

const MAX_KEY_BYTES: usize = 255;

pub async fn upload(State(app): AppState, here: Here, mut request: Request) -> Result<(StatusCode, Json<api::Run>)> {
    // The spool has its own limit, which counts bytes after any `Content-Encoding` is undone.
    DefaultBodyLimit::disable().apply(&mut request);
    let (mut parts, body) = request.into_parts();
    let admitted = admit(&app, &mut parts).await;
    take(&app, &here, parts, body, admitted).await
}

/// Only an upload takes a request whole.
impl Describe for Request {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_query::<UploadQuery>();
        operation.takes_reports();
    }
}

/// Stores the body of an upload that was admitted, or answers with why it was not.
pub(super) async fn take(
    app: &Arc<App>,
    here: &Here,
    parts: Parts,
    body: Body,
    admitted: Result<(Project, Upload)>,
) -> Result<(StatusCode, Json<api::Run>)> {
    let ((project, mut upload), _place) = match admitted.and_then(|admitted| Ok((admitted, find_room(app, &parts)?))) {
        Ok(admitted) => admitted,
        Err(refusal) => {
            drain(&parts.headers, body).await;
            return Err(refusal);
        }
    };
    upload.files = receive(app, Request::from_parts(parts, body)).await?;
    let (status, run) = match ingest::ingest(Arc::clone(app), upload).await? {
        Accepted::Stored(run) => (StatusCode::CREATED, run),
        Accepted::Repeated(run) => (StatusCode::OK, run),
    };
    Ok((status, Json(runs::show(here, &project, run))))
}

/// Everything that can be decided before the body is read.
async fn admit(app: &Arc<App>, parts: &mut Parts) -> Result<(Project, Upload)> {
    let InProject(project) = InProject::from_request_parts(parts, app).await?;
    let caller = Caller::from_request_parts(parts, app).await?;
    let grant = caller.uploader(&project)?;
    let Query::<UploadQuery>(query) = Query::from_request_parts(parts, app).await?;
    let context = query.context(Timestamp::now()).map_err(Error::invalid)?;
    grant.check_run(&context)?;
    let idempotency_key = idempotency_key(&parts.headers)?;
    let upload = Upload { project: project.id, query, context, idempotency_key, lease: None, files: Vec::new() };
    Ok((project, upload))
}

fn find_room<'a>(app: &'a App, parts: &Parts) -> Result<SemaphorePermit<'a>> {
    announced_length(&parts.headers).map_or(Ok(()), Spool::check_length)?;
    app.capacity.admit()
}

/// Undoing a `Content-Encoding` takes the header away, so the body is never longer than this.
fn announced_length(headers: &HeaderMap) -> Option<usize> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    let Some(key) = headers.get("idempotency-key").filter(|key| !key.is_empty()) else { return Ok(None) };
    match key.to_str() {
        Ok(key) if key.len() <= MAX_KEY_BYTES => Ok(Some(key.to_owned())),
        _ => Err(Error::Invalid(format!("an Idempotency-Key is at most {MAX_KEY_BYTES} ASCII characters; try a UUID"))),
    }
}

async fn receive(app: &App, request: Request) -> Result<Vec<SpooledFile>> {
    let memory = announced_length(request.headers()).and_then(|length| app.capacity.memory(length));
    let mut spool = Spool::new(&app.store, memory)?;
    let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if content_type.is_some_and(|value| value.to_ascii_lowercase().starts_with("multipart/")) {
        let mut form = Multipart::from_request(request, &()).await.map_err(Error::invalid)?;
        while let Some(field) = form.next_field().await.map_err(|error| broken(error.body_text()))? {
            let role = field.name().and_then(|name| name.parse().ok()).unwrap_or(FileRole::Report);
            let name = field.file_name().or(field.name()).unwrap_or("report").to_owned();
            spool.add(&name, role, field.map_err(|error| broken(error.body_text()))).await?;
        }
    } else {
        spool.add("report", FileRole::Report, request.into_body().into_data_stream().map_err(broken)).await?;
    }
    spool.finish()
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("the body did not arrive whole ({cause}); nothing was stored, so send it again"))
}
