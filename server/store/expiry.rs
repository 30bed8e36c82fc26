//! Finds what is past the age or the size to which it is kept.

use anyhow::Result;
use gfxboard::model::{CommitId, RunId};
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row};
use super::lineage::Fit;
use super::projects::ProjectId;
use super::sql::sql;
use super::uploads::UploadId;

/// What arrived before `since` goes, and so does the oldest of the rest until it fits in `bytes`.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub since: Timestamp,
    pub bytes: i64,
}

/// Oldest first.
pub async fn uploads(db: &mut Connection, bounds: Bounds) -> Result<Vec<UploadId>> {
    sql("SELECT id FROM (SELECT id, received_at, SUM(kept_bytes) OVER (ORDER BY id DESC) AS with_newer
                         FROM uploads WHERE kept_bytes IS NOT NULL) AS kept
         WHERE received_at < $1 OR with_newer > $2 ORDER BY id")
    .bind(bounds.since)
    .bind(bounds.bytes)
    .all(db)
    .await
}

/// All the runs of one commit that are not a branch's. They go together, or a pass could outlive a failure.
pub struct Proposal {
    pub project: ProjectId,
    pub head: CommitId,
    pub last_run: RunId,
}

impl FromRow for Proposal {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { project: row.get("project_id")?, head: row.get("tip")?, last_run: row.get("last_run")? })
    }
}

/// Oldest first.
pub async fn proposals(db: &mut Connection, bounds: Bounds) -> Result<Vec<Proposal>> {
    sql("SELECT * FROM (SELECT project_id, COALESCE(head, commit_id) AS tip, MAX(id) AS last_run,
                               MAX(stored_at) AS stored_at, SUM(SUM(bytes)) OVER (ORDER BY MAX(id) DESC) AS with_newer
                        FROM runs WHERE purpose <> 'branch' GROUP BY project_id, COALESCE(head, commit_id)) AS kept
         WHERE stored_at < $1 OR with_newer > $2 ORDER BY last_run")
    .bind(bounds.since)
    .bind(bounds.bytes)
    .all(db)
    .await
}

/// In the order of their arrival.
pub async fn runs_of(db: &mut Connection, proposal: &Proposal) -> Result<Vec<RunId>> {
    sql("SELECT id FROM runs WHERE project_id = $1 AND purpose <> 'branch' AND COALESCE(head, commit_id) = $2 ORDER BY id")
        .bind(proposal.project)
        .bind(&proposal.head)
        .all(db)
        .await
}

/// Oldest first. It spares the baseline of the oldest commit that stays, or a rerun there could excuse its own failures.
pub async fn branch_runs(db: &mut Connection, before: Timestamp) -> Result<Vec<RunId>> {
    sql("WITH kept AS (SELECT variant_id, branch, MIN(position) AS position FROM runs
                       WHERE purpose = 'branch' AND stored_at >= $1 GROUP BY variant_id, branch)
         SELECT id FROM runs WHERE purpose = 'branch' AND stored_at < $1
         EXCEPT SELECT (SELECT id FROM runs WHERE variant_id = kept.variant_id AND branch = kept.branch
                        AND position < kept.position AND")
    .push_text(Fit::Telling.condition())
    .push_text("ORDER BY position DESC, id DESC LIMIT 1) FROM kept ORDER BY id")
    .bind(before)
    .all(db)
    .await
}
