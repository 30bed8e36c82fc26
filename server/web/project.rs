//! The overview, a project's dashboard and its list of runs.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::model::Branch;

use super::grid::Grid;
use super::{Frame, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::{matrix, runs};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::store::projects::Project;
use crate::store::runs::Run;

const RECENT_RUNS: u32 = 15;

#[derive(Template, WebTemplate)]
#[template(path = "overview.html")]
pub struct Overview {
    frame: Frame,
    projects: Vec<(Project, Grid)>,
}

pub async fn overview(State(app): AppState, caller: Caller) -> Result<Overview> {
    let mut projects = Vec::new();
    for project in caller.projects(&app.store).await? {
        let grid = matrix::latest(&app.store, &project, &matrix::Query::default()).await?.into();
        projects.push((project, grid));
    }
    Ok(Overview { frame: Frame::new(caller), projects })
}

#[derive(Template, WebTemplate)]
#[template(path = "project.html")]
pub struct Dashboard {
    frame: Frame,
    project: Project,
    grid: Grid,
    branches: Vec<Branch>,
    runs: Vec<Run>,
    origin: String,
}

pub async fn dashboard(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Query<matrix::Query>,
    here: Here,
) -> Result<Dashboard> {
    let recent = runs::Filter { limit: Some(RECENT_RUNS), ..runs::Filter::default() };
    Ok(Dashboard {
        frame: Frame::about(caller, &project),
        grid: matrix::latest(&app.store, &project, &query).await?.into(),
        branches: matrix::branches(&app.store, &project).await?,
        runs: runs::list(&app.store, &project, &recent).await?.items,
        origin: here.absolute(""),
        project,
    })
}

#[derive(Template, WebTemplate)]
#[template(path = "runs.html")]
pub struct RunList {
    frame: Frame,
    project: Project,
    filter: runs::Filter,
    runs: Vec<Run>,
    next: Option<String>,
}

pub async fn run_list(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(filter): Query<runs::Filter>,
    here: Here,
) -> Result<RunList> {
    let slice = runs::list(&app.store, &project, &filter).await?;
    let next = slice.next.map(|cursor| here.at_cursor(cursor));
    Ok(RunList { frame: Frame::about(caller, &project), project, filter, runs: slice.items, next })
}
