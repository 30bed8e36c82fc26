//! Leases: each is one node's try at one job. Change one only under the lock of the job's project.

use anyhow::Result;
use gfxboard::api::fleet::LeaseId;
use gfxboard::model::{JobId, NodeName, TryEnd};
use gfxboard::schedule::Needs;
use gfxboard::schedule::Try;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Json, Row, text_columns};
use super::nodes::Node;
use super::sql::sql;
use super::tokens::TokenId;

text_columns!(LeaseId, TryEnd);

#[derive(Debug, Clone)]
pub struct Lease {
    pub id: LeaseId,
    pub job: JobId,
    pub node: NodeName,
    pub token: TokenId,
    pub granted_at: Timestamp,
    /// `None` while it is open.
    pub end: Option<TryEnd>,
    pub message: String,
    pub suspects: Vec<String>,
}

impl Lease {
    pub fn as_try(&self) -> Option<Try<'_>> {
        self.end.map(|end| Try { end, suspects: &self.suspects })
    }
}

impl FromRow for Lease {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            job: row.get("job_id")?,
            node: row.get("node")?,
            token: row.get("token_id")?,
            granted_at: row.get("granted_at")?,
            end: row.optional("ending")?,
            message: row.get("message")?,
            suspects: row.get::<Json<_>>("suspects")?.0,
        })
    }
}

/// Returns `None` if the id is taken.
pub async fn insert(
    db: &mut Connection,
    id: LeaseId,
    job: JobId,
    node: &Node,
    now: Timestamp,
) -> Result<Option<Lease>> {
    sql("INSERT INTO leases (id, job_id, number, node, token_id, granted_at, message, suspects)
         VALUES ($1, $2, (SELECT COUNT(*) + 1 FROM leases WHERE job_id = $2), $3, $4, $5, '', '[]')
         ON CONFLICT (id) DO NOTHING RETURNING *")
    .bind(id)
    .bind(job)
    .bind(&node.name)
    .bind(node.token)
    .bind(now)
    .optional(db)
    .await
}

pub async fn get(db: &mut Connection, id: LeaseId) -> Result<Option<Lease>> {
    sql("SELECT * FROM leases WHERE id = $1").bind(id).optional(db).await
}

pub async fn with_ids(db: &mut Connection, ids: &[LeaseId]) -> Result<Vec<Lease>> {
    sql("SELECT * FROM leases WHERE id IN").push_list(ids).all(db).await
}

/// Each job's, from its first try to its last.
pub async fn of_jobs(db: &mut Connection, jobs: &[JobId]) -> Result<Vec<Lease>> {
    sql("SELECT * FROM leases WHERE job_id IN").push_list(jobs).push_text("ORDER BY job_id, number").all(db).await
}

pub async fn open(db: &mut Connection, node: Option<&NodeName>) -> Result<Vec<Lease>> {
    sql("SELECT * FROM leases WHERE ending IS NULL").push_some("AND node = $_", node).all(db).await
}

pub async fn close(db: &mut Connection, id: LeaseId, end: TryEnd, message: &str, suspects: &[String]) -> Result<()> {
    sql("UPDATE leases SET ending = $2, message = $3, suspects = $4 WHERE id = $1")
        .bind(id)
        .bind(end)
        .bind(message)
        .bind(Json(suspects))
        .execute(db)
        .await
}

pub async fn stop_open(db: &mut Connection, job: JobId) -> Result<()> {
    sql("UPDATE leases SET ending = $2 WHERE ending IS NULL AND job_id = $1")
        .bind(job)
        .bind(TryEnd::Stopped)
        .execute(db)
        .await
}

pub async fn reopen(db: &mut Connection, id: LeaseId) -> Result<()> {
    sql("UPDATE leases SET ending = NULL, message = '' WHERE id = $1").bind(id).execute(db).await
}

/// What the jobs that a node has taken since a time asked of it.
pub async fn needs_met_by(db: &mut Connection, node: &NodeName, since: Timestamp) -> Result<Vec<Needs>> {
    let needs =
        sql("SELECT DISTINCT needs FROM leases JOIN jobs ON jobs.id = job_id WHERE node = $1 AND granted_at > $2");
    Ok(needs.bind(node).bind(since).all::<Json<_>>(db).await?.into_iter().map(|needs| needs.0).collect())
}
