//! The queue, of all projects or of one, with the form that runs a suite.

use std::collections::BTreeSet;

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Redirect;
use gfxboard::api::JobRequest;
use gfxboard::model::{Arch, JobId, SuiteName};

use super::{REFRESH_SECONDS, looks};
use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::AppState;
use crate::http::body::FormBody;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::queue::view::{self, Filter, JobView, Queue};
use crate::queue::{requests, settings};
use crate::store::projects::Project;
use crate::web::{Frame, Tab, words};

const ENDED_JOBS: u32 = 30;

#[derive(serde::Deserialize)]
pub struct PageQuery {
    cursor: Option<JobId>,
}

#[derive(Template, WebTemplate)]
#[template(path = "queue.html")]
pub struct QueuePage {
    frame: Frame,
    queue: Queue,
    ended: Vec<JobView>,
    next: Option<String>,
    controls: Option<Controls>,
}

/// What only a project's maintainers see.
struct Controls {
    suites: Vec<SuiteName>,
    archs: BTreeSet<Arch>,
    trouble: Option<String>,
}

async fn page(app: &App, frame: Frame, projects: &[Project], query: PageQuery, here: &Here) -> Result<QueuePage> {
    let filter = Filter { ended: Some(true), cursor: query.cursor, limit: Some(ENDED_JOBS), ..Filter::default() };
    let queue = view::queue(app, projects).await?;
    let ended = view::list(app, projects, &filter).await?;
    Ok(QueuePage {
        frame: frame.at(Tab::Queue).live(REFRESH_SECONDS),
        queue,
        ended: ended.items,
        next: ended.next.map(|cursor| here.at_cursor(cursor)),
        controls: None,
    })
}

pub async fn of_all(
    State(app): AppState,
    caller: Caller,
    Query(query): Query<PageQuery>,
    here: Here,
) -> Result<QueuePage> {
    let projects = caller.projects(&app.store).await?;
    page(&app, Frame::new(caller), &projects, query, &here).await
}

pub async fn of_project(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Query<PageQuery>,
    here: Here,
) -> Result<QueuePage> {
    let mut controls = None;
    if caller.maintainer(&project).is_ok() {
        let gpus = caller.nodes(&app.store).await?.into_iter().flat_map(|node| node.gpus);
        controls = Some(Controls {
            suites: app.suites.iter().map(|definition| definition.name.clone()).collect(),
            archs: gpus.map(|gpu| gpu.arch).collect(),
            trouble: settings::current(&app.store, project.id).await?.trouble,
        });
    }
    Ok(QueuePage { controls, ..page(&app, Frame::about(caller, &project), &[project], query, &here).await? })
}

pub async fn run_suite(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    FormBody(request): FormBody<JobRequest>,
) -> Result<Redirect> {
    Ok(match requests::run_suite(&app, caller.requester(&project)?, request).await?.as_slice() {
        [only] => Redirect::to(&links::job(only.id)),
        _ => Redirect::to(&format!("{}/queue", links::project(&project.name))),
    })
}
