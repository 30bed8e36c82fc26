//! The page of messages that could not be delivered.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Redirect;

use super::{Frame, Tab, words};
use crate::access::Caller;
use crate::error::Result;
use crate::http::extract::Path;
use crate::http::{AppState, Routes};
use crate::links;
use crate::outbox::trouble::{self, Overview};
use crate::store::outbox::MessageId;

const PAGE: &str = "/deliveries";

pub fn routes() -> Routes {
    Routes::default().get(PAGE, page).post("/deliveries/{id}/retry", retry).post("/deliveries/{id}/discard", discard)
}

#[derive(Template, WebTemplate)]
#[template(path = "deliveries.html")]
struct DeliveriesPage {
    frame: Frame,
    overview: Overview,
}

async fn page(State(app): AppState, caller: Caller) -> Result<DeliveriesPage> {
    caller.operator()?;
    Ok(DeliveriesPage { overview: trouble::overview(&app.store).await?, frame: Frame::new(caller).at(Tab::Deliveries) })
}

async fn retry(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<Redirect> {
    trouble::retry(&app.store, caller.operator()?, id).await.map(|()| Redirect::to(PAGE))
}

async fn discard(State(app): AppState, caller: Caller, Path(id): Path<MessageId>) -> Result<Redirect> {
    trouble::discard(&app.store, caller.operator()?, id).await.map(|()| Redirect::to(PAGE))
}
