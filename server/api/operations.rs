//! What an operator's tools ask: health, metrics and the audit log.

use std::convert::identity;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use gfxboard::api::{AuditEntry, Page};

use super::calls::Calls;
use crate::access::Caller;
use crate::error::Result;
use crate::http::extract::{Here, InProject, Query};
use crate::http::{AppState, Routes};
use crate::operations::{audit, health, metrics};

/// These need no token and have no rate limit, so that a busy server is never taken for a dead one.
pub fn probes() -> Routes {
    Routes::default()
        .get("/livez", async || "ok\n")
        .get("/healthz", async |State(app): AppState| health::check_ready(&app).await.map(|()| "ok\n"))
}

pub fn calls() -> Calls {
    Calls::default().get("/v1/audit", site_audit, "Who changed what, newest first").get(
        "/v1/projects/{project}/audit",
        project_audit,
        "The same for one project",
    )
}

pub async fn metrics(State(app): AppState, caller: Caller) -> Result<impl IntoResponse> {
    caller.check_reads_everything()?;
    let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, content_type)], metrics::scrape(&app).await?))
}

async fn site_audit(
    State(app): AppState,
    caller: Caller,
    Query(query): Query<audit::Query>,
    here: Here,
) -> Result<Json<Page<AuditEntry>>> {
    caller.operator()?;
    Ok(super::page(&here, audit::list(&app.store, None, &query).await?, identity))
}

async fn project_audit(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Query<audit::Query>,
    here: Here,
) -> Result<Json<Page<AuditEntry>>> {
    caller.maintainer(&project)?;
    Ok(super::page(&here, audit::list(&app.store, Some(project.id), &query).await?, identity))
}
