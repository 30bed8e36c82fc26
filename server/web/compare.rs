//! Two runs, commits or archs side by side.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::views::{ChangedTest, Pairing};
use strum::VariantArray;

use super::{Frame, Tab, look, words};
use crate::access::Caller;
use crate::error::{Error, Result};
use crate::history::compare::{self, By};
use crate::history::matrix;
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::store::projects::Project;
use crate::store::runs::Run;

const ROWS: u32 = 100;

#[derive(Template, WebTemplate)]
#[template(path = "compare.html")]
pub struct ComparePage {
    frame: Frame,
    project: Project,
    query: compare::Query,
    /// Why the two cannot be compared, shown beside the form so that it can be mended.
    refusal: Option<String>,
    pairs: Vec<Pairing<Run>>,
    tests: Vec<ChangedTest>,
    next: Option<String>,
    here: Here,
}

impl ComparePage {
    fn example(&self) -> &'static str {
        match self.query.by {
            By::Run => "Such as 17",
            By::Commit => "Such as 9fceb02",
            By::Arch => "Such as gfx942",
        }
    }

    /// Only an arch's run stands for the present. A run or a commit was chosen for its own time.
    fn is_stale(&self, run: &Run) -> bool {
        self.query.by == By::Arch && matrix::is_stale(run.context.ran_at)
    }

    fn test_link(&self, test: &ChangedTest) -> String {
        let run = self.pairs.first().and_then(|pair| if test.new.is_some() { &pair.new } else { &pair.old }.as_ref());
        run.map_or_default(|run| links::test(&self.project.name, &run.context.suite, &test.test, run.id))
    }
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Query<compare::Query>,
    here: Here,
) -> Result<ComparePage> {
    let (frame, query) =
        (Frame::about(caller, &project).at(Tab::Compare), compare::Query { limit: Some(ROWS), ..query });
    let (pairs, tests) = (Vec::new(), Vec::new());
    let mut page = ComparePage { frame, project, query, refusal: None, pairs, tests, next: None, here };
    if page.query.old.is_some() && page.query.new.is_some() {
        match compare::of(&app.store, &page.project, &page.query).await {
            Ok(found) => {
                (page.pairs, page.tests) = (found.pairs, found.tests);
                page.next = found.next.map(|cursor| page.here.at_cursor(cursor));
            }
            Err(Error::Invalid(cause) | Error::NotFound(cause)) => page.refusal = Some(cause),
            Err(other) => return Err(other),
        }
    }
    Ok(page)
}
