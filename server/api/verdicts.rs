//! Verdicts, and what maintainers say about them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gfxboard::api::{Accept, CommitVerdict, Declared, Finding, KnownIssueItem, Page, SlotVerdict, Verdict};
use gfxboard::gate::Slot;
use gfxboard::model::CommitId;

use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Body, Here, InProject, InRun, Path, Query};
use crate::links;
use crate::store::declarations::Declaration;
use crate::triage::{self, Checked, known_issues};
use crate::verdict::{self, FindingsQuery};

pub async fn verdict(State(app): AppState, InRun(project, run): InRun) -> Result<Json<Verdict>> {
    Ok(Json(verdict::judge(&app, &mut app.store.read().await?, &project, run).await?.summary()))
}

pub async fn findings(
    State(app): AppState,
    InRun(project, run): InRun,
    Query(query): Query<FindingsQuery>,
    here: Here,
) -> Result<Json<Page<Finding>>> {
    let db = &mut app.store.read().await?;
    let findings = verdict::judge(&app, db, &project, run).await?.findings(&app.store, db, &query).await?;
    Ok(super::page(&here, findings, |finding| with_absolute_links(&here, finding)))
}

fn with_absolute_links(here: &Here, mut finding: Finding) -> Finding {
    for link in finding.links.iter_mut().filter(|link| link.url.starts_with('/')) {
        link.url = here.absolute(&link.url);
    }
    finding
}

pub async fn of_commit(
    State(app): AppState,
    InProject(project): InProject,
    Path((_, commit)): Path<(String, CommitId)>,
    here: Here,
) -> Result<Json<CommitVerdict>> {
    let case = verdict::commit::case(&app, &project, commit).await?;
    let slots = case.slots();
    let (state, title) = case.verdict(&slots);
    let item = |Slot { target, run, .. }: Slot<'_>| {
        let blocking = run.iter().flat_map(|run| &run.findings).filter(|finding| finding.kind.blocks());
        SlotVerdict {
            suite: target.suite,
            variant: target.variant,
            run: run.map(|run| run.id),
            url: run.map(|run| here.absolute(&links::run(run.id))),
            headline: run.map(|run| run.verdict.headline.clone()),
            blocking: blocking.map(|finding| with_absolute_links(&here, finding.clone())).collect(),
        }
    };
    Ok(Json(CommitVerdict { state, title, items: slots.into_iter().map(item).collect() }))
}

pub async fn accept(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    Body(request): Body<Accept>,
) -> Result<(StatusCode, Json<Verdict>)> {
    let by = &caller.maintainer(&project)?.name;
    Ok((StatusCode::CREATED, Json(triage::accept(&app, &project, run, by, request).await?.summary())))
}

pub async fn known_issues(State(app): AppState, InProject(project): InProject) -> Result<Json<Page<KnownIssueItem>>> {
    Ok(super::whole(known_issues::list(&app, &project).await?))
}

pub async fn declared<T: Declaration>(
    State(app): AppState,
    InProject(project): InProject,
) -> Result<Json<Page<Declared<T>>>> {
    Ok(super::whole(triage::declared(&app.store, &project).await?))
}

pub async fn declare<T: Checked>(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Body(body): Body<T>,
) -> Result<(StatusCode, Json<Declared<T>>)> {
    Ok((StatusCode::CREATED, Json(triage::declare(&app.store, &project, caller.maintainer(&project)?, &body).await?)))
}

pub async fn withdraw<T: Declaration>(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, id)): Path<(String, i64)>,
) -> Result<Json<Declared<T>>> {
    Ok(Json(triage::withdraw(&app.store, &project, caller.maintainer(&project)?, id).await?))
}
