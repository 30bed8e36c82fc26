//! Messages that could not be delivered.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::routes::Routes;
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::Path;
use crate::outbox::trouble::{self, Overview};
use crate::store::outbox::MessageId;

pub fn routes() -> Routes {
    Routes::default()
        .get("/v1/deliveries", list, "List undelivered messages")
        .delete("/v1/deliveries/{id}", discard, "Discard a message")
        .post("/v1/deliveries/{id}/retry", retry, "Try a message again now")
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
