//! The live log of each lease, in chunks.

use anyhow::Result;
use gfxboard::api::fleet::LeaseId;
use gfxboard::model::RunId;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row};
use super::sql::sql;

#[derive(Debug, Default)]
pub struct Chunk {
    /// How many bytes of the log come before it.
    pub start: u64,
    pub content: Vec<u8>,
}

impl Chunk {
    pub fn end(&self) -> u64 {
        self.start + self.content.len() as u64
    }
}

impl FromRow for Chunk {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { start: row.get::<i64>("start")?.try_into()?, content: row.get("content")? })
    }
}

pub async fn length(db: &mut Connection, lease: LeaseId) -> Result<u64> {
    let last =
        sql("SELECT start + LENGTH(content) AS bytes FROM log_chunks WHERE lease_id = $1 ORDER BY start DESC LIMIT 1");
    Ok(last.bind(lease).optional::<i64>(db).await?.unwrap_or(0).try_into()?)
}

/// Of two chunks that start at one place, the first stays.
pub async fn append(db: &mut Connection, lease: LeaseId, chunk: &Chunk, now: Timestamp) -> Result<()> {
    sql("INSERT INTO log_chunks (lease_id, start, content, written_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
        .bind(lease)
        .bind(i64::try_from(chunk.start)?)
        .bind(&chunk.content)
        .bind(now)
        .execute(db)
        .await
}

pub async fn all(db: &mut Connection, lease: LeaseId) -> Result<Vec<Chunk>> {
    sql("SELECT start, content FROM log_chunks WHERE lease_id = $1 ORDER BY start").bind(lease).all(db).await
}

/// Deletes the chunks that lie wholly before an offset.
pub async fn trim(db: &mut Connection, lease: LeaseId, offset: u64) -> Result<()> {
    sql("DELETE FROM log_chunks WHERE lease_id = $1 AND start < $2 AND start + LENGTH(content) <= $2")
        .bind(lease)
        .bind(i64::try_from(offset)?)
        .execute(db)
        .await
}

pub async fn delete_of_run(db: &mut Connection, run: RunId) -> Result<()> {
    sql("DELETE FROM log_chunks WHERE lease_id IN (SELECT leases.id FROM leases JOIN jobs ON jobs.id = job_id WHERE run_id = $1)")
        .bind(run)
        .execute(db)
        .await
}

pub async fn delete_older(db: &mut Connection, time: Timestamp) -> Result<()> {
    sql("DELETE FROM log_chunks WHERE written_at < $1").bind(time).execute(db).await
}
