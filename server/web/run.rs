//! One run's page.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::{Finding, ResultItem, Verdict};

use super::{Frame, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::{results, runs};
use crate::http::AppState;
use crate::http::extract::{Here, InRun, Query};
use crate::links;
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::store::uploads::File;
use crate::verdict::{self, FindingsQuery};

const FINDINGS_SHOWN: u32 = 30;

#[derive(Template, WebTemplate)]
#[template(path = "run.html")]
pub struct RunPage {
    frame: Frame,
    project: Project,
    run: Run,
    query: results::Query,
    results: Vec<ResultItem>,
    next: Option<String>,
    files: Vec<File>,
    verdict: Verdict,
    findings: Vec<Finding>,
}

impl RunPage {
    fn test_link(&self, test: &str) -> String {
        links::test(&self.project.name, &self.run.context.suite, test, self.run.id)
    }
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    Query(query): Query<results::Query>,
    here: Here,
) -> Result<RunPage> {
    let slice = results::list(&app.store, &run, &query).await?;
    let files = runs::files(&app.store, &run).await?;
    let db = &mut app.store.read().await?;
    let judgement = verdict::judge(&app, db, &project, run).await?;
    let first = FindingsQuery { limit: Some(FINDINGS_SHOWN), ..FindingsQuery::default() };
    Ok(RunPage {
        findings: judgement.findings(&app.store, db, &first).await?.items,
        verdict: judgement.summary(),
        run: judgement.run,
        frame: Frame::about(caller, &project),
        files,
        results: slice.items,
        next: slice.next.map(|cursor| here.at_cursor(cursor)),
        project,
        query,
    })
}
