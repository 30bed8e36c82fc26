//! One job's page, with its live log, and the buttons that lead to it.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::header;
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use gfxboard::api::RerunRequest;

use super::looks;
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::body::FormBody;
use crate::http::extract::{InJob, InRun, Query};
use crate::links;
use crate::queue::requests;
use crate::queue::view::{self, JobView};
use crate::web::{Frame, words};

const RELOAD_SECONDS: &str = "3";
/// Few enough that a page which reloads shows the newest without scrolling.
const LIVE_LINES: usize = 25;
const LINES: usize = 500;

#[derive(serde::Deserialize)]
pub struct PageQuery {
    #[serde(default)]
    paused: bool,
}

#[derive(Template, WebTemplate)]
#[template(path = "job.html")]
struct JobPage {
    frame: Frame,
    view: JobView,
    log: String,
    reloads: bool,
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InJob(project, job): InJob,
    Query(query): Query<PageQuery>,
) -> Result<impl IntoResponse> {
    let reloads = job.state.is_live() && !query.paused;
    let log = strip_ansi_escapes::strip(view::log(&app, &job, None, 0).await?.content);
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<_> = log.lines().collect();
    let log = lines[lines.len().saturating_sub(if reloads { LIVE_LINES } else { LINES })..].join("\n");
    let page =
        JobPage { frame: Frame::about(caller, &project), view: view::one(&app, &project, job).await?, log, reloads };
    Ok((AppendHeaders(reloads.then_some((header::REFRESH, RELOAD_SECONDS))), page))
}

pub async fn cancel(State(app): AppState, caller: Caller, InJob(project, job): InJob) -> Result<Redirect> {
    requests::cancel(&app, caller.requester(&project)?, job.id).await?;
    Ok(Redirect::to(&links::job(job.id)))
}

pub async fn retry(State(app): AppState, caller: Caller, InJob(project, job): InJob) -> Result<Redirect> {
    Ok(Redirect::to(&links::job(requests::retry(&app, caller.requester(&project)?, job).await?.id)))
}

pub async fn rerun_test(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    FormBody(request): FormBody<RerunRequest>,
) -> Result<Redirect> {
    Ok(Redirect::to(&links::job(requests::rerun_test(&app, caller.requester(&project)?, &run, request).await?.id)))
}
