//! Reads the audit log. Each use case writes its own entries.

use gfxboard::api::AuditEntry;
use schemars::JsonSchema;

use crate::error::Result;
use crate::history::{self, Slice};
use crate::store::projects::ProjectId;
use crate::store::{Store, audit};

const MOST_ENTRIES: u32 = 1000;

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub cursor: Option<i64>,
    pub limit: Option<u32>,
}

/// One project's entries, or all. The newest comes first.
pub async fn list(store: &Store, project: Option<ProjectId>, query: &Query) -> Result<Slice<AuditEntry, i64>> {
    let limit = history::limit(query.limit, MOST_ENTRIES);
    let entries = audit::list(&mut store.read().await?, project, query.cursor, limit + 1).await?;
    Ok(Slice::cut(entries, limit, |last| last.id))
}
