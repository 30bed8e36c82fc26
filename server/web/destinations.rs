//! The page on which an admin says where a project's notifications go.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use gfxboard::api::{Destination, Format, NewDestination};
use gfxboard::suite::Pattern;
use std::collections::BTreeSet;

use super::{Frame, Tab, words};
use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::body::FormBody;
use crate::http::extract::{Here, InProject, Path};
use crate::http::{AppState, Routes};
use crate::links;
use crate::notify::destinations;
use crate::store::projects::Project;

pub fn routes() -> Routes {
    Routes::default()
        .get("/p/{project}/destinations", page)
        .post("/p/{project}/destinations", add)
        .post("/p/{project}/destinations/{id}/remove", remove)
        .post("/p/{project}/destinations/{id}/trial", try_out)
}

#[derive(Template, WebTemplate)]
#[template(path = "destinations.html")]
struct DestinationsPage {
    frame: Frame,
    path: String,
    destinations: Vec<Destination>,
    /// The signing key of the webhook that was just added.
    secret: Option<String>,
}

#[derive(serde::Deserialize)]
struct Form {
    format: Format,
    url: String,
    #[serde(default)]
    suites: String,
    #[serde(default)]
    archs: String,
}

async fn show(app: &App, caller: Caller, project: &Project, secret: Option<String>) -> Result<DestinationsPage> {
    let destinations = destinations::list(&app.store, &caller, project).await?;
    Ok(DestinationsPage {
        frame: Frame::about(caller, project).at(Tab::Notifications),
        path: links::destinations(&project.name),
        destinations,
        secret,
    })
}

async fn page(State(app): AppState, caller: Caller, InProject(project): InProject) -> Result<DestinationsPage> {
    show(&app, caller, &project, None).await
}

async fn add(
    State(app): AppState,
    caller: Caller,
    here: Here,
    InProject(project): InProject,
    FormBody(Form { format, url, suites, archs }): FormBody<Form>,
) -> Result<impl IntoResponse> {
    let patterns = |text: &str| -> Vec<Pattern> {
        text.split([',', ' ']).filter(|word| !word.is_empty()).flat_map(str::parse).collect()
    };
    let new =
        NewDestination { format, url, suites: patterns(&suites), archs: patterns(&archs), events: BTreeSet::new() };
    let added = destinations::add(&app.store, &caller, &project, new, here.absolute("")).await?;
    Ok(([(header::CACHE_CONTROL, "no-store")], show(&app, caller, &project, added.secret).await?))
}

async fn remove(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, id)): Path<(String, i64)>,
) -> Result<Redirect> {
    destinations::remove(&app.store, &caller, &project, id).await?;
    Ok(Redirect::to(&links::destinations(&project.name)))
}

async fn try_out(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, id)): Path<(String, i64)>,
) -> Result<Redirect> {
    destinations::try_out(&app.store, &caller, &project, id).await?;
    Ok(Redirect::to(&links::destinations(&project.name)))
}
