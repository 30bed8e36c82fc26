//! Finds tests by name. The box on every page shows this page's list as one types.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::views::Hit;

use super::{Frame, words};
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Here, Query};
use crate::insight::search;
use crate::links;

#[derive(Template, WebTemplate)]
#[template(path = "search.html")]
pub struct SearchPage {
    frame: Frame,
    text: String,
    hits: Vec<Hit>,
    next: Option<String>,
    here: Here,
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    Query(query): Query<search::Query>,
    here: Here,
) -> Result<SearchPage> {
    let found = search::list(&app.store, &caller.projects(&app.store).await?, &query).await?;
    // A list that was cut short for the box goes on as a whole page.
    let next =
        found.next.map(|cursor| if query.limit.is_some() { here.with("limit", "") } else { here.at_cursor(cursor) });
    Ok(SearchPage { frame: Frame::new(caller), text: query.q, hits: found.items, next, here })
}
