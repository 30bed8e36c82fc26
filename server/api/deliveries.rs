//! Messages that could not be delivered.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Json, Router};

use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::Path;
use crate::outbox::trouble::{self, Overview};
use crate::store::outbox::MessageId;

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/deliveries", get(list))
        .route("/v1/deliveries/{id}", delete(discard))
        .route("/v1/deliveries/{id}/retry", post(retry))
}

async fn list(State(app): AppState, caller: Caller) -> Result<Json<Overview>> {
    caller.check_operator()?;
    Ok(Json(trouble::overview(&app.store).await?))
}

async fn retry(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<StatusCode> {
    caller.check_operator()?;
    trouble::retry(&app.store, id).await.map(|()| StatusCode::NO_CONTENT)
}

async fn discard(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<StatusCode> {
    caller.check_operator()?;
    trouble::discard(&app.store, id).await.map(|()| StatusCode::NO_CONTENT)
}
