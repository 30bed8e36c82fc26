//! GitHub's webhooks, and the approval of a fork's commit.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::handler::Handler;
use axum::http::{HeaderMap, StatusCode};
use gfxboard::model::CommitId;

use crate::access::Caller;
use crate::error::{Error, Result};
use crate::github::{self, webhook};
use crate::http::extract::{InProject, Path};
use crate::http::{AppState, Routes};

pub fn webhooks() -> Routes {
    Routes::default().post("/webhooks/github", receive.layer(DefaultBodyLimit::max(webhook::MAX_BYTES)))
}

async fn receive(State(app): AppState, headers: HeaderMap, body: Result<Bytes, BytesRejection>) -> Result<StatusCode> {
    let body = body.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => Error::TooLarge("GitHub sends no webhook of over 25 MiB".to_owned()),
        _ => Error::Invalid(rejection.body_text()),
    })?;
    let [event, delivery, signature] = ["x-github-event", "x-github-delivery", "x-hub-signature-256"]
        .map(|name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default());
    webhook::receive(&app, webhook::Webhook { event, delivery, signature, body: &body }).await?;
    Ok(StatusCode::ACCEPTED)
}

pub async fn approve(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, commit)): Path<(String, CommitId)>,
) -> Result<StatusCode> {
    github::approve(&app, caller.requester(&project)?, &commit).await.map(|()| StatusCode::NO_CONTENT)
}
