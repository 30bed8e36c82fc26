//! A bisection's progress, a project's bisections, and the button that starts one.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Redirect;
use gfxboard::api::{Bisect, BisectId, BisectProbe, BisectRequest, BisectState};
use gfxboard::judge::bisect::Observation;

use super::look::{Look, Tone, look};
use super::{Frame, Tab, words};
use crate::access::Caller;
use crate::bisect::{self, view};
use crate::error::Result;
use crate::http::body::FormBody;
use crate::http::extract::{Here, InProject, InRun, Path, Query};
use crate::http::{AppState, Routes};
use crate::links;
use crate::store::projects::Project;

const RELOAD_SECONDS: u32 = 5;

pub fn routes() -> Routes {
    Routes::default()
        .post("/runs/{run}/bisect", start)
        .get("/p/{project}/bisects", list)
        .get("/bisects/{bisect}", page)
        .post("/bisects/{bisect}/cancel", cancel)
}

#[derive(Template, WebTemplate)]
#[template(path = "bisect.html")]
struct BisectPage {
    frame: Frame,
    project: Project,
    bisect: Bisect,
}

#[derive(Template, WebTemplate)]
#[template(path = "bisects.html")]
struct ListPage {
    frame: Frame,
    bisects: Vec<Bisect>,
    next: Option<String>,
}

fn state_look(bisect: &Bisect) -> Look {
    match bisect.state {
        BisectState::Running => look(Tone::Expected, "▶", "running"),
        BisectState::Found => look(Tone::Bad, "◎", "culprit found"),
        BisectState::Narrowed => look(Tone::Doubt, "◎", "narrowed down"),
        BisectState::EnvironmentChanged => look(Tone::Doubt, "!", "environment changed"),
        BisectState::NotReproduced => look(Tone::Flaky, "≈", "not reproduced"),
        BisectState::Inconclusive => look(Tone::Doubt, "?", "inconclusive"),
        BisectState::Cancelled => look(Tone::Idle, "⊘", "cancelled"),
    }
}

impl BisectPage {
    fn probe_look(&self, probe: &BisectProbe) -> Look {
        match probe.result {
            None if self.bisect.ended_at.is_none() => look(Tone::Idle, "◷", "awaited"),
            None => look(Tone::Idle, "⊘", "dropped"),
            Some(Observation::Untestable) => look(Tone::Doubt, "–", "untestable"),
            Some(Observation::Ran { failed: 0, .. }) => look(Tone::Good, "✓", "passes").on(&self.bisect.variant),
            Some(Observation::Ran { .. }) => look(Tone::Bad, "✕", "fails"),
        }
    }
}

async fn page(State(app): AppState, caller: Caller, Path(id): Path<BisectId>) -> Result<BisectPage> {
    let (project, bisect) = caller.bisect(&app.store, id).await?;
    let frame =
        Frame::about(caller, &project).at(Tab::Bisections).live(bisect.ended_at.is_none().then_some(RELOAD_SECONDS));
    Ok(BisectPage { frame, bisect: view::describe(&project, bisect), project })
}

async fn list(
    State(app): AppState,
    caller: Caller,
    here: Here,
    InProject(project): InProject,
    Query(query): Query<view::Query>,
) -> Result<ListPage> {
    let slice = view::list(&app.store, &project, &query).await?;
    let next = slice.next.map(|cursor| here.at_cursor(cursor));
    Ok(ListPage { frame: Frame::about(caller, &project).at(Tab::Bisections), bisects: slice.items, next })
}

async fn start(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    FormBody(BisectRequest { test }): FormBody<BisectRequest>,
) -> Result<Redirect> {
    let started = bisect::on_request(&app, caller.requester(&project)?, run, &test).await?;
    Ok(Redirect::to(&links::bisect(started.id())))
}

async fn cancel(State(app): AppState, caller: Caller, Path(id): Path<BisectId>) -> Result<Redirect> {
    let (project, _) = caller.bisect(&app.store, id).await?;
    bisect::cancel(&app, caller.requester(&project)?, id).await?;
    Ok(Redirect::to(&links::bisect(id)))
}
