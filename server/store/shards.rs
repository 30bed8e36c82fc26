//! The parts of a sharded run, each kept whole so that a resent one can replace itself.

use anyhow::Result;
use gfxboard::model::{Report, RunId};
use gfxboard::report::{Merge, native};

use super::Connection;
use super::column::{FromRow, Row};
use super::packed::{pack_bytes, unpack_bytes};
use super::sql::sql;

/// One attempt at one shard.
pub struct Part {
    pub shard: u32,
    pub attempt: u32,
    body: Vec<u8>,
}

impl Part {
    pub fn new(shard: u32, attempt: Option<u32>, report: &Report) -> Result<Self> {
        let mut json = Vec::new();
        native::write(report, &mut json)?;
        Ok(Self { shard, attempt: attempt.unwrap_or(1), body: pack_bytes(&json)? })
    }

    pub fn bytes(&self) -> usize {
        self.body.len()
    }

    pub fn report(&self) -> Result<Report> {
        let mut merge = Merge::default();
        merge.add("a stored shard", unpack_bytes(&self.body)?.as_slice())?;
        Ok(merge.finish(None))
    }
}

impl FromRow for Part {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { shard: row.get("shard")?, attempt: row.get("attempt")?, body: row.get("body")? })
    }
}

pub async fn of_run(db: &mut Connection, run: RunId) -> Result<Vec<Part>> {
    sql("SELECT shard, attempt, body FROM run_shards WHERE run_id = $1").bind(run).all(db).await
}

pub async fn save(db: &mut Connection, run: RunId, part: &Part) -> Result<()> {
    sql("INSERT INTO run_shards (run_id, shard, attempt, body) VALUES ($1, $2, $3, $4)
         ON CONFLICT (run_id, shard, attempt) DO UPDATE SET body = excluded.body")
    .bind(run)
    .bind(part.shard)
    .bind(part.attempt)
    .bind(&part.body)
    .execute(db)
    .await
}
