//! Incidents. Change one only under its project's lock.

use anyhow::Result;
use gfxboard::judge::incident::Trouble;
use gfxboard::model::Branch;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Json, Row};
use super::projects::ProjectId;
use super::sql::sql;

pub struct Incident {
    pub id: i64,
    pub branch: Branch,
    pub trouble: Trouble,
}

impl FromRow for Incident {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { id: row.get("id")?, branch: row.get("branch")?, trouble: row.get::<Json<_>>("body")?.0 })
    }
}

pub async fn insert(db: &mut Connection, project: ProjectId, branch: &Branch, trouble: &Trouble) -> Result<Incident> {
    sql("INSERT INTO incidents (project_id, branch, body) VALUES ($1, $2, $3) RETURNING *")
        .bind(project)
        .bind(branch)
        .bind(Json(trouble))
        .one(db)
        .await
}

pub async fn save(db: &mut Connection, incident: &Incident, now: Timestamp) -> Result<()> {
    let closed_position = incident.trouble.closed_position();
    sql("UPDATE incidents SET body = $2, closed_position = $3, closed_at = $4 WHERE id = $1")
        .bind(incident.id)
        .bind(Json(&incident.trouble))
        .bind(closed_position)
        .bind(closed_position.map(|_| now))
        .execute(db)
        .await
}

pub async fn get(db: &mut Connection, id: i64) -> Result<Option<Incident>> {
    sql("SELECT * FROM incidents WHERE id = $1").bind(id).optional(db).await
}

/// Those that are open, or that ended only after a position. The newest comes first.
pub async fn open_at(db: &mut Connection, project: ProjectId, branch: &Branch, position: i64) -> Result<Vec<Incident>> {
    sql("SELECT * FROM incidents WHERE project_id = $1 AND branch = $2 AND (closed_position IS NULL OR closed_position > $3)
         ORDER BY id DESC")
    .bind(project)
    .bind(branch)
    .bind(position)
    .all(db)
    .await
}

pub async fn forget_closed(db: &mut Connection, before: Timestamp) -> Result<()> {
    sql("DELETE FROM incidents WHERE closed_at < $1").bind(before).execute(db).await
}
