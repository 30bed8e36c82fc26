//! The audit log, of the site or of one project.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::AuditEntry;

use super::{Frame, Tab, words};
use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::operations::audit;

#[derive(Template, WebTemplate)]
#[template(path = "audit.html")]
pub struct AuditPage {
    frame: Frame,
    entries: Vec<AuditEntry>,
    next: Option<String>,
    json: String,
}

pub async fn of_site(
    State(app): AppState,
    caller: Caller,
    Query(query): Query<audit::Query>,
    here: Here,
) -> Result<AuditPage> {
    caller.operator()?;
    page(&app, Frame::new(caller), &query, &here).await
}

pub async fn of_project(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Query<audit::Query>,
    here: Here,
) -> Result<AuditPage> {
    caller.maintainer(&project)?;
    page(&app, Frame::about(caller, &project), &query, &here).await
}

async fn page(app: &App, frame: Frame, query: &audit::Query, here: &Here) -> Result<AuditPage> {
    let entries = audit::list(&app.store, frame.project.as_ref().map(|project| project.id), query).await?;
    let scope = frame.project.as_ref().map_or_default(|project| format!("/projects/{}", project.name));
    Ok(AuditPage {
        frame: frame.at(Tab::Settings),
        entries: entries.items,
        next: entries.next.map(|cursor| here.at_cursor(cursor)),
        json: here.as_api(format_args!("{scope}/audit")),
    })
}
