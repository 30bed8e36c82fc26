//! Nodes, and what has happened to their GPUs.

use anyhow::Result;
use gfxboard::api::GpuEvent;
use gfxboard::api::fleet::{Abilities, Gpu, Heartbeat, LeaseId, Registration, SessionId};
use gfxboard::model::{Environment, NodeName, ProjectName};
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Json, Row, text_columns};
use super::sql::sql;
use super::tokens::TokenId;

const EVENTS_KEPT: u32 = 200;

text_columns!(NodeName);

#[derive(Debug, Clone)]
pub struct Node {
    pub name: NodeName,
    pub token: TokenId,
    /// The one project that its token is good for, or `None` for all.
    pub project: Option<ProjectName>,
    pub is_revoked: bool,
    pub session: SessionId,
    pub version: String,
    pub abilities: Abilities,
    pub environment: Environment,
    pub gpus: Vec<Gpu>,
    /// The leases that were renewed when it was last seen.
    pub holding: Vec<LeaseId>,
    pub drained: bool,
    pub stopping: bool,
    pub seen_at: Timestamp,
}

const SELECT: &str = "SELECT nodes.*, projects.name AS project, revoked_at
                      FROM nodes JOIN tokens ON tokens.id = token_id LEFT JOIN projects ON projects.id = project_id";

impl FromRow for Node {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            name: row.get("name")?,
            token: row.get("token_id")?,
            project: row.optional("project")?,
            is_revoked: row.optional::<Timestamp>("revoked_at")?.is_some(),
            session: SessionId(row.get("session")?),
            version: row.get("version")?,
            abilities: row.get::<Json<_>>("abilities")?.0,
            environment: row.get::<Json<_>>("environment")?.0,
            gpus: row.get::<Json<_>>("gpus")?.0,
            holding: row.get::<Json<_>>("holding")?.0,
            drained: row.get("drained")?,
            stopping: row.get("stopping")?,
            seen_at: row.get("seen_at")?,
        })
    }
}

impl FromRow for GpuEvent {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { gpu: row.get("gpu")?, at: row.get("happened_at")?, health: row.get::<Json<_>>("health")?.0 })
    }
}

/// A node that was drained stays so.
pub async fn register(
    db: &mut Connection,
    registration: &Registration,
    token: TokenId,
    session: &SessionId,
    now: Timestamp,
) -> Result<()> {
    sql("INSERT INTO nodes (name, token_id, session, version, abilities, environment, gpus, holding, seen_at, drained, stopping)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, FALSE, FALSE)
         ON CONFLICT (name) DO UPDATE SET token_id = $2, session = $3, version = $4, abilities = $5, environment = $6,
                                          gpus = $7, holding = $8, seen_at = $9, stopping = FALSE")
    .bind(&registration.name)
    .bind(token)
    .bind(&session.0)
    .bind(&registration.version)
    .bind(Json(&registration.abilities))
    .bind(Json(&registration.environment))
    .bind(Json(&registration.gpus))
    .bind(Json(&registration.holding))
    .bind(now)
    .execute(db)
    .await
}

pub async fn note_heartbeat(db: &mut Connection, name: &NodeName, heartbeat: &Heartbeat, now: Timestamp) -> Result<()> {
    sql("UPDATE nodes SET gpus = $2, holding = $3, stopping = $4, seen_at = $5 WHERE name = $1")
        .bind(name)
        .bind(Json(&heartbeat.gpus))
        .bind(Json(&heartbeat.holding))
        .bind(heartbeat.stopping)
        .bind(now)
        .execute(db)
        .await
}

/// Makes other writers to the node wait for this transaction.
pub async fn lock(db: &mut Connection, name: &NodeName) -> Result<()> {
    sql("SELECT name FROM nodes WHERE name = $1").bind(name).locking().execute(db).await
}

pub async fn named(db: &mut Connection, name: &NodeName) -> Result<Option<Node>> {
    sql(SELECT).push("WHERE nodes.name = $_", name).optional(db).await
}

pub async fn all(db: &mut Connection) -> Result<Vec<Node>> {
    sql(SELECT).push_text("ORDER BY nodes.name").all(db).await
}

pub async fn set_drained(db: &mut Connection, name: &NodeName, drained: bool) -> Result<()> {
    sql("UPDATE nodes SET drained = $2 WHERE name = $1").bind(name).bind(drained).execute(db).await
}

pub async fn delete(db: &mut Connection, name: &NodeName) -> Result<()> {
    sql("DELETE FROM nodes WHERE name = $1").bind(name).execute(db).await
}

pub async fn add_event(db: &mut Connection, node: &NodeName, gpu: &Gpu, now: Timestamp) -> Result<()> {
    sql("INSERT INTO gpu_events (node, gpu, health, happened_at) VALUES ($1, $2, $3, $4)")
        .bind(node)
        .bind(&gpu.id)
        .bind(Json(&gpu.health))
        .bind(now)
        .execute(db)
        .await?;
    sql("DELETE FROM gpu_events
         WHERE node = $1 AND id <= (SELECT id FROM gpu_events WHERE node = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)")
    .bind(node)
    .bind(EVENTS_KEPT)
    .execute(db)
    .await
}

/// Newest first.
pub async fn events(db: &mut Connection, node: &NodeName) -> Result<Vec<GpuEvent>> {
    sql("SELECT * FROM gpu_events WHERE node = $1 ORDER BY id DESC").bind(node).all(db).await
}
