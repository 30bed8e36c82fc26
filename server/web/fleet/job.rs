//! One job's page, with its live log, and the buttons that lead to it.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Redirect;
use gfxboard::api::RerunRequest;
use gfxboard::api::views::LogLine;

use super::looks;
use crate::access::Caller;
use crate::error::Result;
use crate::history::log;
use crate::http::AppState;
use crate::http::body::FormBody;
use crate::http::extract::{InJob, InRun, Query};
use crate::links;
use crate::queue::requests;
use crate::queue::view::{self, JobView};
use crate::web::{Frame, Tab, words};

const RELOAD_SECONDS: u32 = 2;
/// Few enough that a page which reloads shows the newest without scrolling.
const LIVE_LINES: usize = 25;
const LINES: usize = 400;

#[derive(serde::Deserialize)]
pub struct PageQuery {
    #[serde(default)]
    paused: bool,
}

#[derive(Template, WebTemplate)]
#[template(path = "job.html")]
pub struct JobPage {
    frame: Frame,
    view: JobView,
    log: Vec<LogLine>,
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InJob(project, job): InJob,
    Query(query): Query<PageQuery>,
) -> Result<JobPage> {
    let reloads = job.state.is_live() && !query.paused;
    let log = view::log(&app, &job, None, 0).await?.content;
    Ok(JobPage {
        frame: Frame::about(caller, &project).at(Tab::Queue).live(reloads.then_some(RELOAD_SECONDS)),
        view: view::one(&app, &project, job).await?,
        log: log::tail(&log, if reloads { LIVE_LINES } else { LINES }),
    })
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
