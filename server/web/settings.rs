//! Settings: the site's projects and tokens, and one project's own.

use std::collections::BTreeSet;

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use gfxboard::api::views::Token;
use gfxboard::model::Arch;

use super::{Frame, Tab, words};
use crate::access::projects::{self, NewProject};
use crate::access::{Caller, Secret, tokens};
use crate::app::App;
use crate::error::Result;
use crate::history::matrix;
use crate::http::AppState;
use crate::http::body::FormBody;
use crate::http::extract::{Here, InProject, Path};
use crate::links;
use crate::queue::settings::{self, Changes, Current};
use crate::store::projects::Project;
use crate::store::tokens::Grant;

#[derive(Template, WebTemplate)]
#[template(path = "settings.html")]
pub struct SitePage {
    frame: Frame,
    projects: Vec<Project>,
    tokens: Vec<Token>,
    /// The token that has just been made.
    issued: Option<Secret>,
}

async fn site_page(app: &App, caller: Caller) -> Result<SitePage> {
    let mut tokens = tokens::list(&app.store).await?;
    tokens.retain(|token| token.revoked_at.is_none());
    let projects = caller.projects(&app.store).await?;
    Ok(SitePage { frame: Frame::new(caller).at(Tab::Settings), projects, tokens, issued: None })
}

pub async fn of_site(State(app): AppState, caller: Caller) -> Result<SitePage> {
    caller.operator()?;
    site_page(&app, caller).await
}

pub async fn add_project(
    State(app): AppState,
    caller: Caller,
    FormBody(new): FormBody<NewProject>,
) -> Result<Redirect> {
    projects::add(&app.store, caller.operator()?, &new.name, &new.settings()).await?;
    Ok(Redirect::to(&links::project(&new.name)))
}

pub async fn create_token(
    State(app): AppState,
    caller: Caller,
    FormBody(grant): FormBody<Grant>,
) -> Result<impl IntoResponse> {
    let issued = Some(tokens::create(&app.store, caller.operator()?, &grant).await?);
    Ok(([(header::CACHE_CONTROL, "no-store")], SitePage { issued, ..site_page(&app, caller).await? }))
}

pub async fn revoke_token(State(app): AppState, caller: Caller, Path(id): Path<String>) -> Result<Redirect> {
    tokens::revoke(&app.store, caller.operator()?, &id).await?;
    Ok(Redirect::to("/settings"))
}

#[derive(Template, WebTemplate)]
#[template(path = "project_settings.html")]
pub struct ProjectPage {
    frame: Frame,
    project: Project,
    current: Current,
    plan: String,
    archs: BTreeSet<Arch>,
    /// The address of the project's page.
    address: String,
}

pub async fn of_project(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    here: Here,
) -> Result<ProjectPage> {
    caller.maintainer(&project)?;
    let current = settings::current(&app.store, project.id).await?;
    let cells = matrix::latest(&app.store, &project, &matrix::Query::default()).await?.cells;
    Ok(ProjectPage {
        frame: Frame::about(caller, &project).at(Tab::Settings),
        plan: toml::to_string(&current.plan).map_err(anyhow::Error::new)?,
        archs: cells.into_iter().map(|cell| cell.run.context.variant.arch).collect(),
        address: here.absolute(&links::project(&project.name)),
        project,
        current,
    })
}

/// A field that is left empty clears its setting.
#[derive(serde::Deserialize, Default)]
#[serde(default)]
pub struct ProjectForm {
    repo: String,
    github: String,
    default_branch: String,
    public: bool,
}

pub async fn change(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    FormBody(form): FormBody<ProjectForm>,
) -> Result<Redirect> {
    let by = &caller.maintainer(&project)?.name;
    // Nodes fetch the repository with the operator's credentials, so its fields are the operator's alone.
    let is_operator = caller.operator().is_ok();
    let changes = Changes {
        repo: is_operator.then_some(form.repo),
        github: is_operator.then_some(form.github),
        default_branch: Some(form.default_branch),
        public: Some(form.public),
        plan: None,
    };
    settings::change(&app.store, &app.suites, by, project.id, changes).await?;
    Ok(Redirect::to(&format!("{}/settings", links::project(&project.name))))
}
