//! The log viewer.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::views::Excerpt;

use super::{Frame, look};
use crate::access::Caller;
use crate::error::Result;
use crate::history::log::{self, Window};
use crate::http::AppState;
use crate::http::extract::{Here, InRun, Query};
use crate::links;
use crate::store::runs::Run;
use crate::store::uploads::{File, FileId};

#[derive(Template, WebTemplate)]
#[template(path = "log.html")]
pub struct LogPage {
    frame: Frame,
    run: Run,
    query: log::Query,
    files: Vec<File>,
    file: FileId,
    excerpt: Excerpt,
    here: Here,
}

impl LogPage {
    fn earlier(&self) -> Option<u64> {
        self.excerpt.lines.first().map(|line| line.number).filter(|&first| first > 1)
    }

    /// Whether it looked for something, and not for a place.
    fn searched(&self) -> bool {
        self.query.line.or(self.query.before).is_none() && !self.query.end
    }
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    Query(query): Query<log::Query>,
    here: Here,
) -> Result<LogPage> {
    let Window { files, shown, excerpt } = log::window(&app.store, &run, &query).await?;
    Ok(LogPage { frame: Frame::about(caller, &project), file: files[shown].id, run, query, files, excerpt, here })
}
