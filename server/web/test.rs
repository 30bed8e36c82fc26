//! One test's page: its result in one run, and its history on every variant.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::ancestry::OrderedBy;
use gfxboard::api::{CurrentFailure, Declared, FlakyTest, HistoryItem, ResultItem};
use gfxboard::judge::KnownIssue;
use gfxboard::model::{Branch, Outcome, Purpose, RunId, Status, SuiteName, Variant};

use super::chart::Chart;
use super::{Frame, look, words};
use crate::access::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::history::test::{self, Cursor, Strip};
use crate::history::{matrix, results};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::insight::{self, failures, flaky};
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::verdict::signatures;
use crate::{links, triage};

const STRIP_LENGTH: u32 = 40;
const TABLE_LENGTH: u32 = 20;
const MOST_ISSUES: usize = 20;

#[derive(serde::Deserialize)]
pub struct PageQuery {
    suite: SuiteName,
    test: String,
    branch: Option<Branch>,
    run: Option<RunId>,
    cursor: Option<Cursor>,
}

/// What history says of the test on one variant.
#[derive(Default)]
struct Standing {
    failure: Option<CurrentFailure>,
    flaky: Option<FlakyTest>,
    /// The chart of its durations, and the longest.
    durations: Option<(Chart, u32)>,
}

#[derive(Template, WebTemplate)]
#[template(path = "test.html")]
pub struct TestPage {
    frame: Frame,
    project: Project,
    query: test::Query,
    /// The run that the reader came from, or else the most pressing of the variants' latest.
    shown: Option<(Run, ResultItem)>,
    standing: Standing,
    issues: Vec<Declared<KnownIssue>>,
    strips: Vec<(Variant, Strip)>,
    history: Vec<HistoryItem>,
    next: Option<String>,
}

impl TestPage {
    fn is_shown(&self, id: RunId) -> bool {
        self.shown.as_ref().is_some_and(|(run, _)| run.id == id)
    }

    /// The address of a call about this test, under the project's API.
    fn api(&self, path: &str) -> String {
        let branch = self.query.branch.iter().map(|branch| ("branch", branch.as_str()));
        let pairs = [("suite", self.query.suite.as_str()), ("test", &self.query.test)].into_iter().chain(branch);
        links::with_query(&format!("/api/v1/projects/{}/{path}", self.project.name), pairs)
    }

    /// The form for a known issue, filled in for this very failure.
    fn draft_issue(&self, run: &Run, result: &ResultItem) -> String {
        let Variant { arch, tags } = &run.context.variant;
        let signature = signatures::signature(result.status, &result.group, Some(&result.detail));
        let pairs =
            [("suite", run.context.suite.to_string()), ("test", result.test.clone()), ("archs", arch.to_string())]
                .into_iter()
                .chain(tags.iter().map(|(key, value)| ("tag", format!("{key}:{value}"))))
                .chain(signature.filter(|signature| signature.telling).map(|signature| ("signature", signature.text)));
        links::with_query(&format!("{}/known-issues", links::project(&self.project.name)), pairs) + "#file"
    }
}

/// Whether even the newest of a variant's runs is too old to speak for the present.
fn is_stale(strip: &Strip) -> bool {
    strip.iter().all(|(entry, _)| matrix::is_stale(entry.ran_at))
}

/// Such as `failed in 3 of 40`.
fn record(strip: &Strip) -> String {
    let executed: Vec<_> = strip
        .iter()
        .filter_map(|(_, status)| status.map(Status::outcome))
        .filter(|outcome| outcome.executed())
        .collect();
    match (executed.iter().filter(|outcome| outcome.has_failed()).count(), executed.len()) {
        (_, 0) => "did not execute".to_owned(),
        (failed, executed) => format!("failed in {failed} of {executed}"),
    }
}

async fn standing(app: &App, project: &Project, query: &test::Query, run: &Run) -> Result<Standing> {
    let variant = &run.context.variant;
    let here = insight::Query {
        suite: Some(query.suite.clone()),
        arch: Some(variant.arch.clone()),
        branch: query.branch.clone(),
        test: Some(query.test.clone()),
        ..insight::Query::default()
    };
    let timings = test::timings(&app.store, project, run, &query.test).await?;
    let durations: Vec<_> = timings.iter().map(|timing| timing.duration_ms.unwrap_or(0)).collect();
    let longest = durations.iter().copied().max().filter(|&longest| longest > 0);
    Ok(Standing {
        failure: failures::list(app, project, &here)
            .await?
            .items
            .into_iter()
            .find(|item| item.site.variant == *variant),
        flaky: flaky::list(&app.store, project, &here)
            .await?
            .items
            .into_iter()
            .find(|item| item.site.variant == *variant),
        durations: longest.map(|longest| (Chart::new(&durations, longest), longest)),
    })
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
    let (branch, limit) = (branch.or(own_branch), Some(TABLE_LENGTH));
    let query = test::Query { suite: suite.clone(), test, branch, arch: None, cursor, limit };

    let history = test::list(&app.store, &project, &query).await?;
    let mut strips = Vec::from_iter(test::strips(&app.store, &project, &query, STRIP_LENGTH).await?);
    strips.sort_by_cached_key(|(variant, _)| variant.display_order());
    let latest = strips.iter().filter_map(|(_, strip)| Some((strip.first()?.1?.outcome(), strip[0].0.revision.id)));
    let most_pressing = latest.min_by_key(|&(outcome, _)| (outcome != Outcome::Fail, !outcome.executed()));
    if let (None, Some(id)) = (&run, most_pressing.map(|(_, id)| id).or(history.items.first().map(|item| item.run))) {
        run = Some(open(id).await?);
    }
    let (shown, standing) = match run {
        Some(run) => {
            let standing = standing(&app, &project, &query, &run).await?;
            (results::one(&app.store, &run, &query.test).await?.map(|result| (run, result)), standing)
        }
        None => (None, Standing::default()),
    };
    let mut issues = triage::declared::<KnownIssue>(&app.store, &project).await?;
    issues.retain(|issue| issue.body.suite == suite && issue.body.test.matches(&query.test));
    issues.truncate(MOST_ISSUES);
    Ok(TestPage {
        frame: Frame::about(caller, &project),
        next: history.next.map(|cursor| format!("{}#history", here.at_cursor(cursor))),
        history: history.items,
        project,
        query,
        shown,
        standing,
        issues,
        strips,
    })
}
