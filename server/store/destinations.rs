//! Where notifications go, and what each destination has been told.

use anyhow::Result;
use gfxboard::api::{Format, Route};
use jiff::Timestamp;
use url::Url;

use super::Connection;
use super::column::{FromRow, Json, Row, text_columns};
use super::projects::ProjectId;
use super::sql::sql;

text_columns!(Format, Url);

/// It has no `Debug`, so that its secrets cannot slip into a log.
pub struct Settings {
    pub format: Format,
    pub url: Url,
    pub signing_key: String,
    pub route: Route,
    /// The address by which its maker reached the server.
    pub origin: String,
    pub made_by: String,
    pub made_at: Timestamp,
}

pub struct Destination {
    pub id: i64,
    pub settings: Settings,
}

impl FromRow for Destination {
    fn from_row(row: &Row) -> Result<Self> {
        let settings = Settings {
            format: row.get("format")?,
            url: row.get("url")?,
            signing_key: row.get("signing_key")?,
            route: row.get::<Json<_>>("route")?.0,
            origin: row.get("origin")?,
            made_by: row.get("made_by")?,
            made_at: row.get("made_at")?,
        };
        Ok(Self { id: row.get("id")?, settings })
    }
}

pub async fn insert(db: &mut Connection, project: ProjectId, settings: &Settings) -> Result<Destination> {
    sql("INSERT INTO destinations (project_id, format, url, signing_key, route, origin, made_by, made_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *")
    .bind(project)
    .bind(settings.format)
    .bind(&settings.url)
    .bind(&settings.signing_key)
    .bind(Json(&settings.route))
    .bind(&settings.origin)
    .bind(&settings.made_by)
    .bind(settings.made_at)
    .one(db)
    .await
}

pub async fn of(db: &mut Connection, project: ProjectId) -> Result<Vec<Destination>> {
    sql("SELECT * FROM destinations WHERE project_id = $1 ORDER BY id").bind(project).all(db).await
}

pub async fn get(db: &mut Connection, project: ProjectId, id: i64) -> Result<Option<Destination>> {
    sql("SELECT * FROM destinations WHERE project_id = $1 AND id = $2").bind(project).bind(id).optional(db).await
}

pub async fn delete(db: &mut Connection, id: i64) -> Result<()> {
    sql("DELETE FROM destinations WHERE id = $1").bind(id).execute(db).await
}

pub async fn projects_with_any(db: &mut Connection) -> Result<Vec<ProjectId>> {
    sql("SELECT DISTINCT project_id FROM destinations").all(db).await
}

/// Notes that a destination is to hear of a topic. Returns whether that is the first time.
pub async fn note(db: &mut Connection, id: i64, topic: &str, incident: Option<i64>, now: Timestamp) -> Result<bool> {
    let noted = sql("INSERT INTO notices (destination_id, topic, incident_id, is_written, queued_at)
                     VALUES ($1, $2, $3, FALSE, $4) ON CONFLICT DO NOTHING RETURNING topic");
    Ok(noted.bind(id).bind(topic).bind(incident).bind(now).optional::<String>(db).await?.is_some())
}

/// Whether a notice's text has been composed, or `None` if there is no such notice.
pub async fn is_written(db: &mut Connection, id: i64, topic: &str) -> Result<Option<bool>> {
    sql("SELECT is_written FROM notices WHERE destination_id = $1 AND topic = $2")
        .bind(id)
        .bind(topic)
        .optional(db)
        .await
}

pub async fn mark_written(db: &mut Connection, id: i64, topic: &str) -> Result<()> {
    sql("UPDATE notices SET is_written = TRUE WHERE destination_id = $1 AND topic = $2")
        .bind(id)
        .bind(topic)
        .execute(db)
        .await
}

/// An incident's notices go when it does.
pub async fn forget_notices(db: &mut Connection, before: Timestamp) -> Result<()> {
    sql("DELETE FROM notices WHERE incident_id IS NULL AND queued_at < $1").bind(before).execute(db).await
}
