//! Messages that could not be delivered.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::calls::Calls;
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::Path;
use crate::outbox::trouble::{self, Overview};
use crate::store::outbox::MessageId;

pub fn calls() -> Calls {
    Calls::default()
        .get("/v1/deliveries", list, "List undelivered messages")
        .delete("/v1/deliveries/{id}", discard, "Discard a message")
        .post("/v1/deliveries/{id}/retry", retry, "Try a message again now")
}

async fn list(State(app): AppState, caller: Caller) -> Result<Json<Overview>> {
    caller.operator()?;
    Ok(Json(trouble::overview(&app.store).await?))
}

async fn retry(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<StatusCode> {
    trouble::retry(&app.store, caller.operator()?, id).await.map(|()| StatusCode::NO_CONTENT)
}

async fn discard(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<StatusCode> {
    trouble::discard(&app.store, caller.operator()?, id).await.map(|()| StatusCode::NO_CONTENT)
}
