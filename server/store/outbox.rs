//! Messages that await delivery, and the leases on their lanes.

use anyhow::Result;
use gfxboard::model::ProjectName;
use jiff::Timestamp;
use serde::Serialize;

use super::Connection;
use super::column::{FromRow, Json, Row, row_id};
use super::projects::ProjectId;
use super::sql::sql;

row_id!(MessageId);

pub struct Address {
    pub project: ProjectId,
    pub kind: String,
    pub subject: String,
    pub lane: String,
}

pub struct Envelope {
    pub id: MessageId,
    pub address: Address,
    pub project_name: ProjectName,
    /// JSON.
    pub body: String,
    revision: i64,
    /// `None` once it has been given up.
    pub due_at: Option<Timestamp>,
    /// How many tries in a row have failed.
    pub tries: u32,
    pub failing_since: Option<Timestamp>,
    pub last_error: Option<String>,
    /// Until when its lane is being rested.
    pub rest_until: Option<Timestamp>,
}

impl FromRow for Envelope {
    fn from_row(row: &Row) -> Result<Self> {
        let address = Address {
            project: row.get("project_id")?,
            kind: row.get("kind")?,
            subject: row.get("subject")?,
            lane: row.get("lane")?,
        };
        Ok(Self {
            id: row.get("id")?,
            address,
            project_name: row.get("project")?,
            body: row.get("body")?,
            revision: row.get("revision")?,
            due_at: row.optional("due_at")?,
            tries: row.get("tries")?,
            failing_since: row.optional("failing_since")?,
            last_error: row.optional("last_error")?,
            rest_until: row.optional("rest_until")?,
        })
    }
}

const SELECT: &str = "SELECT outbox.*, projects.name AS project, lanes.busy_until AS rest_until
                      FROM outbox JOIN projects ON projects.id = project_id
                      LEFT JOIN outbox_lanes AS lanes ON lanes.lane = outbox.lane AND lanes.holder IS NULL";

/// A message that it replaces gives it its place if that is earlier, and its backoff if it is still being tried.
pub async fn put(db: &mut Connection, address: &Address, body: &impl Serialize, due: Timestamp) -> Result<()> {
    sql("INSERT INTO outbox (project_id, kind, subject, lane, body, due_at, revision, tries)
         VALUES ($1, $2, $3, $4, $5, $6, 1, 0)
         ON CONFLICT (project_id, kind, subject) DO UPDATE SET lane = $4, body = $5, revision = outbox.revision + 1,
             failing_since = CASE WHEN outbox.due_at IS NOT NULL THEN outbox.failing_since END,
             tries = CASE WHEN outbox.due_at IS NULL THEN 0 ELSE outbox.tries END,
             due_at = CASE WHEN outbox.due_at < $6 OR (outbox.due_at IS NOT NULL AND outbox.tries > 0)
                           THEN outbox.due_at ELSE $6 END")
    .bind(address.project)
    .bind(&address.kind)
    .bind(&address.subject)
    .bind(&address.lane)
    .bind(Json(body))
    .bind(due)
    .execute(db)
    .await
}

/// The free lanes that have a message due, the longest overdue first.
pub async fn ready_lanes(db: &mut Connection, now: Timestamp, limit: u32) -> Result<Vec<String>> {
    sql("SELECT lane FROM outbox WHERE due_at <= $1 AND lane NOT IN (SELECT lane FROM outbox_lanes WHERE busy_until > $1)
         GROUP BY lane ORDER BY MIN(due_at)")
    .bind(now).limit(limit)
    .all(db)
    .await
}

pub async fn next_in_lane(db: &mut Connection, lane: &str, now: Timestamp) -> Result<Option<Envelope>> {
    sql(SELECT)
        .push("WHERE outbox.lane = $_", lane)
        .push("AND due_at <= $_ ORDER BY due_at, outbox.id LIMIT 1", now)
        .optional(db)
        .await
}

/// Takes or renews the lease on a lane, and returns whether the holder has it.
pub async fn hold_lane(
    db: &mut Connection,
    lane: &str,
    holder: &str,
    now: Timestamp,
    until: Timestamp,
) -> Result<bool> {
    let held = sql("INSERT INTO outbox_lanes (lane, holder, busy_until) VALUES ($1, $2, $3)
                    ON CONFLICT (lane) DO UPDATE SET holder = $2, busy_until = $3
                    WHERE outbox_lanes.holder = $2 OR outbox_lanes.busy_until <= $4 RETURNING lane")
    .bind(lane)
    .bind(holder)
    .bind(until)
    .bind(now);
    Ok(held.optional::<String>(db).await?.is_some())
}

pub async fn free_lane(db: &mut Connection, lane: &str, holder: &str) -> Result<()> {
    sql("DELETE FROM outbox_lanes WHERE lane = $1 AND holder = $2").bind(lane).bind(holder).execute(db).await
}

pub async fn rest_lane(db: &mut Connection, lane: &str, until: Timestamp) -> Result<()> {
    sql("UPDATE outbox_lanes SET holder = NULL, busy_until = $2 WHERE lane = $1")
        .bind(lane)
        .bind(until)
        .execute(db)
        .await
}

/// Deletes a delivered message, or keeps it for `again`. One that was replaced meanwhile is due now.
pub async fn delivered(db: &mut Connection, sent: &Envelope, again: Option<Timestamp>, now: Timestamp) -> Result<()> {
    if again.is_none() {
        sql("DELETE FROM outbox WHERE id = $1 AND revision = $2").bind(sent.id).bind(sent.revision).execute(db).await?;
    }
    sql("UPDATE outbox SET tries = 0, failing_since = NULL, last_error = NULL,
                           due_at = CASE WHEN revision = $2 THEN $3 ELSE $4 END WHERE id = $1")
    .bind(sent.id)
    .bind(sent.revision)
    .bind(again)
    .bind(now)
    .execute(db)
    .await
}

/// With no `due` it is given up, unless it was replaced meanwhile.
pub async fn failed(
    db: &mut Connection,
    tried: &Envelope,
    error: &str,
    due: Option<Timestamp>,
    now: Timestamp,
) -> Result<()> {
    sql("UPDATE outbox SET tries = tries + 1, failing_since = COALESCE(failing_since, $5), last_error = $3,
                           due_at = CASE WHEN revision = $2 THEN $4 ELSE COALESCE($4, $5) END WHERE id = $1")
    .bind(tried.id)
    .bind(tried.revision)
    .bind(error)
    .bind(due)
    .bind(now)
    .execute(db)
    .await
}

/// Messages whose last try failed, the latest to start failing first.
pub async fn troubled(db: &mut Connection, limit: u32) -> Result<Vec<Envelope>> {
    sql(SELECT).push_text("WHERE tries > 0 ORDER BY failing_since DESC, outbox.id").limit(limit).all(db).await
}

pub async fn count_due(db: &mut Connection, now: Timestamp) -> Result<u32> {
    sql("SELECT COUNT(*) AS messages FROM outbox WHERE due_at <= $1").bind(now).one(db).await
}

pub async fn count_troubled(db: &mut Connection) -> Result<u32> {
    sql("SELECT COUNT(*) AS messages FROM outbox WHERE tries > 0").one(db).await
}

/// Makes a message due and ends its lane's rest. Returns whether there is such a message.
pub async fn hasten(db: &mut Connection, id: MessageId, now: Timestamp) -> Result<bool> {
    let lane =
        sql("UPDATE outbox SET due_at = CASE WHEN due_at < $2 THEN due_at ELSE $2 END WHERE id = $1 RETURNING lane");
    let Some(lane) = lane.bind(id).bind(now).optional::<String>(db).await? else { return Ok(false) };
    sql("DELETE FROM outbox_lanes WHERE lane = $1 AND holder IS NULL").bind(lane).execute(db).await?;
    Ok(true)
}

/// Returns whether there was such a message.
pub async fn delete(db: &mut Connection, id: MessageId) -> Result<bool> {
    Ok(sql("DELETE FROM outbox WHERE id = $1 RETURNING id").bind(id).optional::<MessageId>(db).await?.is_some())
}

pub async fn delete_given_up(db: &mut Connection, failing_before: Timestamp) -> Result<()> {
    sql("DELETE FROM outbox WHERE due_at IS NULL AND failing_since < $1").bind(failing_before).execute(db).await
}
