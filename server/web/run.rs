//! One run's page.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Redirect;
use gfxboard::api::{Accept, Finding, ResultItem, SkipReason};
use gfxboard::judge::FindingKind;
use gfxboard::model::Outcome;

use super::{Frame, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::{Slice, results, runs};
use crate::http::AppState;
use crate::http::body::FormBody;
use crate::http::extract::{Here, InRun, Query};
use crate::insight::digest::{self, Digest};
use crate::insight::{self, skips};
use crate::operations::removal;
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::store::uploads::File;
use crate::{links, triage};

const FINDINGS: u32 = 30;
const RESULTS: u32 = 50;
const SKIP_REASONS: u32 = 8;

#[derive(serde::Deserialize)]
pub struct PageQuery {
    outcome: Option<Outcome>,
    search: Option<String>,
    cursor: Option<results::Cursor>,
    kind: Option<FindingKind>,
    cause: Option<String>,
    /// The cursor among findings.
    from: Option<usize>,
}

#[derive(Template, WebTemplate)]
#[template(path = "run.html")]
pub struct RunPage {
    frame: Frame,
    project: Project,
    run: Run,
    asked: digest::Query,
    digest: Digest,
    more_findings: Option<String>,
    query: results::Query,
    results: Vec<ResultItem>,
    next: Option<String>,
    skips: Slice<SkipReason, usize>,
    files: Vec<File>,
}

impl RunPage {
    fn test_link(&self, test: &str) -> String {
        links::test(&self.project.name, &self.run.context.suite, test, self.run.id)
    }

    /// The kinds that the verdict has findings of, with how many.
    fn kinds(&self) -> Vec<(FindingKind, u32)> {
        self.digest.verdict.counts.iter().map(|(&kind, &count)| (kind, count)).filter(|&(_, count)| count > 0).collect()
    }

    fn acceptable(&self) -> Vec<(FindingKind, u32)> {
        let is_build = self.run.summary.facts.aborted.is_some();
        self.kinds().into_iter().filter(|(kind, _)| kind.blocks() && !is_build && self.frame.is_maintainer()).collect()
    }
}

/// One sentence then serves both.
fn shares_evidence_with_next(findings: &[Finding], index: usize) -> bool {
    findings.get(index + 1).is_some_and(|next| next.evidence == findings[index].evidence)
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    Query(PageQuery { outcome, search, cursor, kind, cause, from }): Query<PageQuery>,
    here: Here,
) -> Result<RunPage> {
    let query = results::Query { outcome, search, cursor, limit: Some(RESULTS) };
    let results = results::list(&app.store, &run, &query).await?;
    let asked = digest::Query { kind, cause, cursor: from, limit: FINDINGS };
    let digest = digest::of(&app, &project, &run, &asked).await?;
    let commonest = insight::Query { limit: Some(SKIP_REASONS), ..insight::Query::default() };
    Ok(RunPage {
        frame: Frame::about(caller, &project),
        more_findings: digest.groups.next.map(|from| here.with("from", from)),
        next: results.next.map(|cursor| format!("{}#tests", here.at_cursor(cursor))),
        results: results.items,
        skips: skips::list(&app.store, &run, &commonest).await?,
        files: runs::files(&app.store, &run).await?,
        project,
        run,
        asked,
        digest,
        query,
    })
}

pub async fn accept(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    FormBody(request): FormBody<Accept>,
) -> Result<Redirect> {
    let judgement = triage::accept(&app, &project, run, &caller.maintainer(&project)?.name, request).await?;
    Ok(Redirect::to(&links::run(judgement.run.id)))
}

pub async fn withdraw(State(app): AppState, caller: Caller, InRun(project, run): InRun) -> Result<Redirect> {
    removal::withdraw(&app.store, caller.requester(&project)?, run.id).await?;
    Ok(Redirect::to(&format!("{}/runs", links::project(&project.name))))
}
