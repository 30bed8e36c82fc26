//! The pages that look across archs: failures, flaky tests, gaps, slowdowns and causes.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::{
    Affected, Cause, CurrentFailure, Declared, Disagreement, ExpectEmpty, FlakyTest, Gap, Nature, SlowTest,
};
use gfxboard::judge::Spread;

use super::filter::{self, Select};
use super::{Frame, Tab, look, words};
use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::history::Slice;
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::insight::{self, causes, failures, flaky, gaps, slowdowns};
use crate::store::projects::Project;
use crate::{links, triage};

const ROWS: u32 = 60;
const CAUSES: u32 = 15;
const DISAGREEMENTS: u32 = 20;
const SPREADS: [Spread; 5] =
    [Spread::ThisArchAlone, Spread::ThisWaveSize, Spread::SomeArchs, Spread::EveryArch, Spread::EmulatorAlone];

type Asked = Query<insight::Query>;

/// What these pages of a project have in common.
struct View<T> {
    project: Project,
    selects: Vec<Select>,
    items: Vec<T>,
    next: Option<String>,
    here: Here,
}

impl<T> View<T> {
    async fn new(
        app: &App,
        project: Project,
        query: &insight::Query,
        here: Here,
        found: Slice<T, usize>,
    ) -> Result<Self> {
        let chosen = (query.suite.as_ref(), query.arch.as_ref(), query.branch.as_ref());
        let selects = filter::all(&app.store, &project, chosen).await?;
        Ok(Self { project, selects, items: found.items, next: found.next.map(|cursor| here.at_cursor(cursor)), here })
    }
}

fn limited(query: insight::Query, limit: u32) -> insight::Query {
    insight::Query { limit: Some(limit), ..query }
}

#[derive(Template, WebTemplate)]
#[template(path = "failures.html")]
pub struct FailuresPage {
    frame: Frame,
    view: View<CurrentFailure>,
    spread: Option<Spread>,
    disagreements: Slice<Disagreement, usize>,
}

pub async fn failures(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Result<FailuresPage> {
    let query = limited(query, ROWS);
    let found = failures::list(&app, &project, &query).await?;
    let view = View::new(&app, project, &query, here, found).await?;
    let (frame, spread) = (Frame::about(caller, &view.project).at(Tab::Failures), query.spread);
    let first = insight::Query { cursor: None, ..limited(query, DISAGREEMENTS) };
    let disagreements = failures::disagreements(&app.store, &view.project, &first).await?;
    Ok(FailuresPage { frame, view, spread, disagreements })
}

#[derive(Template, WebTemplate)]
#[template(path = "flaky.html")]
pub struct FlakyPage {
    frame: Frame,
    view: View<FlakyTest>,
}

pub async fn flaky(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Result<FlakyPage> {
    let (frame, query) = (Frame::about(caller, &project).at(Tab::Flaky), limited(query, ROWS));
    let found = flaky::list(&app.store, &project, &query).await?;
    Ok(FlakyPage { frame, view: View::new(&app, project, &query, here, found).await? })
}

#[derive(Template, WebTemplate)]
#[template(path = "gaps.html")]
pub struct GapsPage {
    frame: Frame,
    view: View<Gap>,
    /// How many of this page's variants leave nothing untested, and so are not listed.
    whole: usize,
    expected: Vec<Declared<ExpectEmpty>>,
}

pub async fn gaps(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Result<GapsPage> {
    let (frame, query) = (Frame::about(caller, &project).at(Tab::Gaps), limited(query, ROWS));
    let mut found = gaps::list(&app, &project, &query).await?;
    let is_whole = |gap: &mut Gap| !gap.idle && gap.never_executed.count + gap.lost.count == 0;
    let whole = found.items.extract_if(.., is_whole).count();
    found.items.sort_by_key(|gap| (gap.expected_empty.is_some(), gap.lost.count == 0, !gap.idle));
    let expected = triage::declared(&app.store, &project).await?;
    Ok(GapsPage { frame, view: View::new(&app, project, &query, here, found).await?, whole, expected })
}

#[derive(Template, WebTemplate)]
#[template(path = "slowdowns.html")]
pub struct SlowdownsPage {
    frame: Frame,
    view: View<SlowTest>,
}

pub async fn slowdowns(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Asked,
    here: Here,
) -> Result<SlowdownsPage> {
    let (frame, query) = (Frame::about(caller, &project).at(Tab::Slowdowns), limited(query, ROWS));
    let found = slowdowns::list(&app.store, &project, &query).await?;
    Ok(SlowdownsPage { frame, view: View::new(&app, project, &query, here, found).await? })
}

#[derive(Template, WebTemplate)]
#[template(path = "causes.html")]
pub struct CausesPage {
    frame: Frame,
    causes: Vec<Cause>,
    next: Option<String>,
    here: Here,
}

fn by_suite(cause: &Cause) -> Vec<&[Affected]> {
    cause
        .affected
        .chunk_by(|first, second| first.project == second.project && first.site.suite == second.site.suite)
        .collect()
}

pub async fn causes(State(app): AppState, caller: Caller, Query(query): Asked, here: Here) -> Result<CausesPage> {
    let found = causes::list(&app, &caller.projects(&app.store).await?, &limited(query, CAUSES)).await?;
    let next = found.next.map(|cursor| here.at_cursor(cursor));
    Ok(CausesPage { frame: Frame::new(caller).at(Tab::Causes), causes: found.items, next, here })
}
