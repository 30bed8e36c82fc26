//! Known issues, and the other declaration that a page can make: that nothing is expected to execute.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Redirect;
use gfxboard::api::{ExpectEmpty, KnownIssueItem};
use gfxboard::judge::KnownIssue;
use gfxboard::model::{Pair, SuiteName, WebLink};
use gfxboard::suite::Pattern;
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};

use super::{Frame, Tab, look};
use crate::access::Caller;
use crate::error::{Error, Result};
use crate::history::Slice;
use crate::http::AppState;
use crate::http::body::FormBody;
use crate::http::extract::{Here, InProject, Path, Query};
use crate::links;
use crate::store::declarations::Declaration;
use crate::store::projects::Project;
use crate::triage::{self, known_issues};

const ROWS: u32 = 100;
const USUAL_TERM: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A test's page fills the form in through these.
#[derive(serde::Deserialize, Default)]
#[serde(default)]
pub struct PageQuery {
    suite: String,
    test: String,
    archs: String,
    tag: Vec<Pair>,
    signature: String,
    cursor: Option<usize>,
}

#[derive(Template, WebTemplate)]
#[template(path = "known_issues.html")]
pub struct IssuesPage {
    frame: Frame,
    project: Project,
    issues: Vec<KnownIssueItem>,
    draft: PageQuery,
    expires_at: Timestamp,
    next: Option<String>,
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(draft): Query<PageQuery>,
    here: Here,
) -> Result<IssuesPage> {
    let shown = Slice::of(known_issues::list(&app, &project).await?, draft.cursor, ROWS);
    Ok(IssuesPage {
        frame: Frame::about(caller, &project).at(Tab::KnownIssues),
        issues: shown.items,
        next: shown.next.map(|cursor| here.at_cursor(cursor)),
        expires_at: Timestamp::now() + USUAL_TERM,
        project,
        draft,
    })
}

/// Patterns as a person types them, between commas or spaces.
fn patterns(text: &str) -> Vec<Pattern> {
    text.to_lowercase().split([',', ' ']).filter(|word| !word.is_empty()).flat_map(str::parse).collect()
}

#[derive(serde::Deserialize)]
pub struct IssueForm {
    suite: SuiteName,
    test: Pattern,
    archs: String,
    #[serde(default)]
    tag: Vec<Pair>,
    signature: Option<String>,
    owner: String,
    link: WebLink,
    expires: Date,
}

pub async fn file(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    FormBody(form): FormBody<IssueForm>,
) -> Result<Redirect> {
    let IssueForm { suite, test, archs, tag, signature, owner, link, expires } = form;
    let expires_at = jiff::tz::Offset::UTC.to_timestamp(expires.at(23, 59, 59, 0)).map_err(Error::invalid)?;
    let (archs, tags) = (patterns(&archs), tag.into_iter().map(Into::into).collect());
    let issue = KnownIssue { suite, test, archs, tags, signature, owner, link, expires_at };
    triage::declare(&app.store, &project, caller.maintainer(&project)?, &issue).await?;
    Ok(Redirect::to(&format!("{}/{}", links::project(&project.name), KnownIssue::PAGE)))
}

#[derive(serde::Deserialize)]
pub struct EmptyForm {
    suite: SuiteName,
    archs: String,
    reason: String,
}

pub async fn expect_empty(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    FormBody(EmptyForm { suite, archs, reason }): FormBody<EmptyForm>,
) -> Result<Redirect> {
    let expected = ExpectEmpty { suite, archs: patterns(&archs), tags: [].into(), reason };
    triage::declare(&app.store, &project, caller.maintainer(&project)?, &expected).await?;
    Ok(Redirect::to(&format!("{}/{}", links::project(&project.name), ExpectEmpty::PAGE)))
}

/// A declaration, and the project's page that lists it.
pub trait Listed: Declaration {
    const PAGE: &str;
}

impl Listed for KnownIssue {
    const PAGE: &str = "known-issues";
}

impl Listed for ExpectEmpty {
    const PAGE: &str = "gaps";
}

pub async fn withdraw<T: Listed>(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, id)): Path<(String, i64)>,
) -> Result<Redirect> {
    triage::withdraw::<T>(&app.store, &project, caller.maintainer(&project)?, id).await?;
    Ok(Redirect::to(&format!("{}/{}", links::project(&project.name), T::PAGE)))
}
