//! The overview, a project's dashboard and its list of runs.

use std::cmp::Reverse;

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::views::Breakage;
use gfxboard::model::Branch;

use super::filter::{self, Select};
use super::grid::Grid;
use super::{Frame, Tab, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::{matrix, overview, runs};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::store::projects::Project;
use crate::store::runs::Run;

const RECENT_RUNS: u32 = 10;
const LISTED_RUNS: u32 = 100;
const BREAKAGES: usize = 6;
/// Once the overview has this many cells, further projects go on its next page.
const OVERVIEW_CELLS: usize = 150;
const REFRESH_SECONDS: u32 = 30;

struct Board {
    project: Project,
    branch: Option<Branch>,
    grid: Grid,
}

/// The newest of some projects' breakages.
struct News {
    breakages: Vec<(Project, Breakage)>,
    left_out: usize,
}

impl From<Vec<(Project, Breakage)>> for News {
    fn from(mut breakages: Vec<(Project, Breakage)>) -> Self {
        breakages.sort_by_key(|(_, breakage)| Reverse(breakage.began.ran_at));
        let left_out = breakages.len().saturating_sub(BREAKAGES);
        breakages.truncate(BREAKAGES);
        Self { breakages, left_out }
    }
}

#[derive(serde::Deserialize)]
pub struct OverviewQuery {
    #[serde(default)]
    cursor: usize,
}

#[derive(Template, WebTemplate)]
#[template(path = "overview.html")]
pub struct Overview {
    frame: Frame,
    news: News,
    boards: Vec<Board>,
    next: Option<String>,
}

pub async fn overview(
    State(app): AppState,
    caller: Caller,
    Query(query): Query<OverviewQuery>,
    here: Here,
) -> Result<Overview> {
    let (mut boards, mut breakages, mut cells, mut next) = (Vec::new(), Vec::new(), 0, None);
    for (index, project) in caller.projects(&app.store).await?.into_iter().enumerate().skip(query.cursor) {
        if cells >= OVERVIEW_CELLS {
            next = Some(here.at_cursor(index));
            break;
        }
        let found = overview::of(&app.store, &project, &matrix::Query::default()).await?;
        cells += found.cells.len().max(1);
        breakages.extend(found.breakages.into_iter().map(|breakage| (project.clone(), breakage)));
        boards.push(Board { project, branch: found.branch, grid: found.cells.into_iter().collect() });
    }
    let frame = Frame::new(caller).at(Tab::Overview).live(REFRESH_SECONDS);
    Ok(Overview { frame, news: breakages.into(), boards, next })
}

#[derive(Template, WebTemplate)]
#[template(path = "project.html")]
pub struct Dashboard {
    frame: Frame,
    project: Project,
    branch: Option<Branch>,
    selects: Vec<Select>,
    news: News,
    grid: Grid,
    runs: Vec<Run>,
    here: Here,
}

pub async fn dashboard(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Query<matrix::Query>,
    here: Here,
) -> Result<Dashboard> {
    let recent = runs::Filter { limit: Some(RECENT_RUNS), ..runs::Filter::default() };
    let found = overview::of(&app.store, &project, &query).await?;
    Ok(Dashboard {
        frame: Frame::about(caller, &project).at(Tab::Status).live(REFRESH_SECONDS),
        branch: found.branch,
        selects: Vec::from_iter(filter::branch(&app.store, &project, query.branch.as_ref()).await?),
        news: found.breakages.into_iter().map(|breakage| (project.clone(), breakage)).collect::<Vec<_>>().into(),
        grid: found.cells.into_iter().collect(),
        runs: runs::list(&app.store, &project, &recent).await?.items,
        project,
        here,
    })
}

#[derive(Template, WebTemplate)]
#[template(path = "runs.html")]
pub struct RunList {
    frame: Frame,
    project: Project,
    filter: runs::Filter,
    selects: Vec<Select>,
    runs: Vec<Run>,
    next: Option<String>,
    here: Here,
}

pub async fn run_list(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(mut filter): Query<runs::Filter>,
    here: Here,
) -> Result<RunList> {
    filter.limit = Some(filter.limit.unwrap_or(LISTED_RUNS).min(LISTED_RUNS));
    let slice = runs::list(&app.store, &project, &filter).await?;
    let chosen = (filter.suite.as_ref(), filter.arch.as_ref(), filter.branch.as_ref());
    let mut selects = filter::all(&app.store, &project, chosen).await?;
    if let Some(branches) = selects.iter_mut().find(|select| select.name == "branch") {
        branches.unset = "All branches";
    }
    Ok(RunList {
        frame: Frame::about(caller, &project).at(Tab::Runs),
        next: slice.next.map(|cursor| here.at_cursor(cursor)),
        runs: slice.items,
        project,
        filter,
        selects,
        here,
    })
}
