//! One run's page.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::ResultItem;

use super::{Frame, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::{results, runs};
use crate::http::extract::{Here, InRun, Query};
use crate::http::{AppState, links};
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::store::uploads::File;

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
    Ok(RunPage {
        frame: Frame::about(caller, &project),
        files: runs::files(&app.store, &run).await?,
        results: slice.items,
        next: slice.next.map(|cursor| here.at_cursor(cursor)),
        project,
        run,
        query,
    })
}
