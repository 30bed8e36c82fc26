//! What maintainers have declared about a project. A withdrawn declaration stays on record.

use anyhow::Result;
use gfxboard::api::{Declared, ExpectEmpty};
use gfxboard::judge::KnownIssue;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Connection;
use super::column::{FromRow, Json, Row};
use super::projects::ProjectId;
use super::sql::sql;

pub trait Declaration: Serialize + DeserializeOwned + Send + Sync {
    const KIND: &str;
}

impl Declaration for KnownIssue {
    const KIND: &str = "known_issue";
}

impl Declaration for ExpectEmpty {
    const KIND: &str = "expect_empty";
}

impl<T: Declaration> FromRow for Declared<T> {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            made_by: row.get("made_by")?,
            made_at: row.get("made_at")?,
            body: row.get::<Json<T>>("body")?.0,
        })
    }
}

pub async fn insert<T: Declaration>(
    db: &mut Connection,
    project: ProjectId,
    body: &T,
    by: &str,
    now: Timestamp,
) -> Result<Declared<T>> {
    sql("INSERT INTO declarations (project_id, kind, body, made_by, made_at) VALUES ($1, $2, $3, $4, $5) RETURNING *")
        .bind(project)
        .bind(T::KIND)
        .bind(Json(body))
        .bind(by)
        .bind(now)
        .one(db)
        .await
}

pub async fn standing<T: Declaration>(db: &mut Connection, project: ProjectId) -> Result<Vec<Declared<T>>> {
    sql("SELECT * FROM declarations WHERE project_id = $1 AND kind = $2 AND withdrawn_at IS NULL ORDER BY id")
        .bind(project)
        .bind(T::KIND)
        .all(db)
        .await
}

/// Returns `None` if the project has no such declaration standing.
pub async fn withdraw<T: Declaration>(
    db: &mut Connection,
    project: ProjectId,
    id: i64,
    by: &str,
    now: Timestamp,
) -> Result<Option<Declared<T>>> {
    sql("UPDATE declarations SET withdrawn_by = $4, withdrawn_at = $5
         WHERE project_id = $1 AND kind = $2 AND id = $3 AND withdrawn_at IS NULL RETURNING *")
    .bind(project)
    .bind(T::KIND)
    .bind(id)
    .bind(by)
    .bind(now)
    .optional(db)
    .await
}
