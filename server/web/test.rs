//! One test's page: its result in one run, and its history on every variant.

use std::collections::BTreeMap;

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::ancestry::OrderedBy;
use gfxboard::api::{HistoryItem, ResultItem};
use gfxboard::model::{Branch, Purpose, RunId, SuiteName, Variant};

use super::{Frame, look, words};
use crate::access::Caller;
use crate::error::{Error, Result};
use crate::history::results;
use crate::history::test::{self, Cursor, Strip};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::store::projects::Project;
use crate::store::runs::Run;

const STRIP_LENGTH: u32 = 40;
const TABLE_LENGTH: u32 = 50;

#[derive(serde::Deserialize)]
pub struct PageQuery {
    suite: SuiteName,
    test: String,
    branch: Option<Branch>,
    run: Option<RunId>,
    cursor: Option<Cursor>,
}

#[derive(Template, WebTemplate)]
#[template(path = "test.html")]
pub struct TestPage {
    frame: Frame,
    project: Project,
    query: test::Query,
    /// The run that the reader came from, or else the newest.
    shown: Option<(Run, ResultItem)>,
    strips: BTreeMap<Variant, Strip>,
    history: Vec<HistoryItem>,
    next: Option<String>,
}

impl TestPage {
    fn result_link(&self, run: RunId) -> String {
        links::test(&self.project.name, &self.query.suite, &self.query.test, run)
    }

    fn is_shown(&self, id: RunId) -> bool {
        self.shown.as_ref().is_some_and(|(run, _)| run.id == id)
    }
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(PageQuery { suite, test, branch, run, cursor }): Query<PageQuery>,
    here: Here,
) -> Result<TestPage> {
    let open = async |id| {
        let (_, run) = caller.run(&app.store, id).await?;
        if run.filing.project != project.id || run.context.suite != suite {
            return Err(Error::NotFound(format!("run {id} is not one of `{suite}` in `{}`", project.name)));
        }
        Ok(run)
    };
    let mut run = futures_util::future::OptionFuture::from(run.map(open)).await.transpose()?;
    let own_branch =
        run.as_ref().filter(|run| run.context.purpose == Purpose::Branch).and_then(|run| run.context.branch.clone());
    let query = test::Query {
        suite: suite.clone(),
        test,
        branch: branch.or(own_branch),
        arch: None,
        cursor,
        limit: Some(TABLE_LENGTH),
    };

    let history = test::list(&app.store, &project, &query).await?;
    if let (None, Some(newest)) = (&run, history.items.first()) {
        run = Some(open(newest.run).await?);
    }
    let shown = match run {
        Some(run) => results::one(&app.store, &run, &query.test).await?.map(|result| (run, result)),
        None => None,
    };
    Ok(TestPage {
        strips: test::strips(&app.store, &project, &query, STRIP_LENGTH).await?,
        frame: Frame::about(caller, &project),
        next: history.next.map(|cursor| here.at_cursor(cursor)),
        history: history.items,
        project,
        query,
        shown,
    })
}
