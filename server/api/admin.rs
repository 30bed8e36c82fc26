//! What only the operator may do: add projects, and issue and revoke tokens.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gfxboard::api::views::{IssuedToken, Token};
use gfxboard::api::{Page, Project};

use crate::access::projects::{self, NewProject};
use crate::access::{Caller, tokens};
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Body, Here, Path};
use crate::store::tokens::Grant;

pub async fn add_project(
    State(app): AppState,
    caller: Caller,
    here: Here,
    Body(new): Body<NewProject>,
) -> Result<(StatusCode, Json<Project>)> {
    let project = projects::add(&app.store, caller.operator()?, &new.name, &new.settings()).await?;
    Ok((StatusCode::CREATED, Json(super::projects::show(&here, project))))
}

pub async fn tokens(State(app): AppState, caller: Caller) -> Result<Json<Page<Token>>> {
    caller.operator()?;
    Ok(super::whole(tokens::list(&app.store).await?))
}

pub async fn create_token(
    State(app): AppState,
    caller: Caller,
    Body(grant): Body<Grant>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    let token = tokens::create(&app.store, caller.operator()?, &grant).await?.reveal().to_owned();
    Ok((StatusCode::CREATED, Json(IssuedToken { token })))
}

pub async fn revoke_token(State(app): AppState, caller: Caller, Path(id): Path<String>) -> Result<StatusCode> {
    tokens::revoke(&app.store, caller.operator()?, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
