//! One pull request: what ran for it, and whether the red is its own.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::views::{Lane, Trend};
use gfxboard::model::{CommitId, RunState};

use super::grid::Grid;
use super::{Frame, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::{Slice, pull_request};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Path, Query};
use crate::insight::digest::{self, Digest};
use crate::links;
use crate::store::projects::Project;
use crate::store::runs::Run;

/// A verdict takes some milliseconds.
const VERDICTS: u32 = 6;
const FINDINGS: u32 = 5;

#[derive(serde::Deserialize)]
pub struct PageQuery {
    head: Option<CommitId>,
    cursor: Option<usize>,
}

#[derive(Template, WebTemplate)]
#[template(path = "pull_request.html")]
pub struct PullRequestPage {
    frame: Frame,
    project: Project,
    number: u32,
    head: CommitId,
    heads: Vec<CommitId>,
    grid: Grid,
    untested: Vec<Lane>,
    verdicts: Vec<(Run, Digest)>,
    /// How many runs there are to judge.
    runs: usize,
    next: Option<String>,
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, number)): Path<(String, u32)>,
    Query(query): Query<PageQuery>,
    here: Here,
) -> Result<PullRequestPage> {
    let found = pull_request::of(&app.store, &project, number, query.head).await?;
    let mut by_trouble = Vec::from_iter(&found.runs);
    by_trouble.sort_by_key(|run| {
        let state = run.summary.state;
        (!matches!(state, RunState::BuildFailed | RunState::Failed), state, std::cmp::Reverse(run.summary.counts.fail))
    });
    let judged = Slice::of(by_trouble, query.cursor, VERDICTS);
    let mut verdicts = Vec::new();
    for run in judged.items {
        let first = digest::Query { limit: FINDINGS, ..digest::Query::default() };
        verdicts.push((run.clone(), digest::of(&app, &project, run, &first).await?));
    }
    verdicts.sort_by_key(|(_, digest)| digest.verdict.conclusion != gfxboard::judge::Conclusion::Failure);
    Ok(PullRequestPage {
        frame: Frame::about(caller, &project),
        next: judged.next.map(|cursor| format!("{}#verdicts", here.at_cursor(cursor))),
        runs: found.runs.len(),
        grid: found.runs.into_iter().map(|run| (run.into(), Trend::default())).collect(),
        head: found.head,
        heads: found.heads,
        untested: found.untested,
        project,
        number,
        verdicts,
    })
}
