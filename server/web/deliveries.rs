//! The page of messages that could not be delivered.

use std::sync::Arc;

use askama::Template;
use askama_web::WebTemplate;
use axum::Router;
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};

use super::{Frame, Tab, words};
use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::Path;
use crate::links;
use crate::outbox::trouble::{self, Overview};
use crate::store::outbox::MessageId;

const PAGE: &str = "/deliveries";

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route(PAGE, get(page))
        .route("/deliveries/{id}/retry", post(retry))
        .route("/deliveries/{id}/discard", post(discard))
}

#[derive(Template, WebTemplate)]
#[template(path = "deliveries.html")]
struct DeliveriesPage {
    frame: Frame,
    overview: Overview,
}

async fn page(State(app): AppState, caller: Caller) -> Result<DeliveriesPage> {
    caller.check_operator()?;
    Ok(DeliveriesPage { overview: trouble::overview(&app.store).await?, frame: Frame::new(caller).at(Tab::Deliveries) })
}

async fn retry(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<Redirect> {
    caller.check_operator()?;
    trouble::retry(&app.store, id).await.map(|()| Redirect::to(PAGE))
}

async fn discard(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<Redirect> {
    caller.check_operator()?;
    trouble::discard(&app.store, id).await.map(|()| Redirect::to(PAGE))
}
