//! Bisections. Change one only under its project's lock.

use anyhow::Result;
use gfxboard::api::{BisectId, BisectState};
use gfxboard::judge::bisect::Progress;
use gfxboard::model::{JobId, RunId};
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Json, Row, column, text_columns};
use super::projects::ProjectId;
use super::runs::Run;
use super::sql::sql;
use super::suites::VariantId;

column!(BisectId as i64, |id| id.0, |id| Ok(Self(id)));
text_columns!(BisectState);

pub struct Bisect {
    pub id: BisectId,
    pub project: ProjectId,
    pub variant: VariantId,
    pub test: String,
    pub first_bad: RunId,
    /// `None` if it started by itself.
    pub requested_by: Option<String>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub progress: Progress,
}

impl FromRow for Bisect {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            project: row.get("project_id")?,
            variant: row.get("variant_id")?,
            test: row.get("test")?,
            first_bad: row.get("first_bad")?,
            requested_by: row.optional("requested_by")?,
            started_at: row.get("started_at")?,
            ended_at: row.optional("ended_at")?,
            progress: row.get::<Json<_>>("progress")?.0,
        })
    }
}

pub async fn insert(
    db: &mut Connection,
    first_bad: &Run,
    test: &str,
    requested_by: Option<&str>,
    progress: &Progress,
    now: Timestamp,
) -> Result<Bisect> {
    sql("INSERT INTO bisects (project_id, variant_id, test, first_bad, requested_by, started_at, state, progress)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *")
    .bind(first_bad.filing.project)
    .bind(first_bad.filing.variant)
    .bind(test)
    .bind(first_bad.id)
    .bind(requested_by)
    .bind(now)
    .bind(progress.state())
    .bind(Json(progress))
    .one(db)
    .await
}

pub async fn save(db: &mut Connection, bisect: &Bisect) -> Result<()> {
    sql("UPDATE bisects SET state = $2, progress = $3, ended_at = $4 WHERE id = $1")
        .bind(bisect.id)
        .bind(bisect.progress.state())
        .bind(Json(&bisect.progress))
        .bind(bisect.ended_at)
        .execute(db)
        .await?;
    sql("DELETE FROM bisect_jobs WHERE bisect_id = $1").bind(bisect.id).execute(db).await?;
    for job in bisect.progress.awaited() {
        await_job(db, bisect.id, job).await?;
    }
    Ok(())
}

async fn await_job(db: &mut Connection, bisect: BisectId, job: JobId) -> Result<()> {
    sql("INSERT INTO bisect_jobs (bisect_id, job_id) VALUES ($1, $2) ON CONFLICT DO NOTHING")
        .bind(bisect)
        .bind(job)
        .execute(db)
        .await
}

pub async fn get(db: &mut Connection, id: BisectId) -> Result<Option<Bisect>> {
    sql("SELECT * FROM bisects WHERE id = $1").bind(id).optional(db).await
}

/// Takes the lock of the bisection's project, and returns the bisection as it is under that lock.
pub async fn lock(db: &mut Connection, id: BisectId) -> Result<Bisect> {
    let project = sql("SELECT project_id FROM bisects WHERE id = $1").bind(id).one(db).await?;
    super::projects::lock(db, project).await?;
    sql("SELECT * FROM bisects WHERE id = $1").bind(id).one(db).await
}

/// One of the same failure that is running, or has found its culprit.
pub async fn standing(db: &mut Connection, first_bad: &Run, test: &str) -> Result<Option<Bisect>> {
    sql("SELECT * FROM bisects WHERE project_id = $1 AND first_bad = $2 AND test = $3 AND state IN ('running', 'found')")
        .bind(first_bad.filing.project)
        .bind(first_bad.id)
        .bind(test)
        .optional(db)
        .await
}

/// Those that have a result to take in.
pub async fn ready(db: &mut Connection) -> Result<Vec<BisectId>> {
    sql("SELECT DISTINCT bisect_id FROM bisect_jobs
         WHERE (SELECT ended_at FROM jobs WHERE jobs.id = job_id) IS NOT NULL")
    .all(db)
    .await
}

pub async fn count_automatic(db: &mut Connection, project: ProjectId, since: Timestamp) -> Result<u32> {
    sql("SELECT COUNT(*) AS started FROM bisects WHERE project_id = $1 AND requested_by IS NULL AND started_at > $2")
        .bind(project)
        .bind(since)
        .one(db)
        .await
}

/// Newest first.
pub async fn list(
    db: &mut Connection,
    project: ProjectId,
    before: Option<BisectId>,
    limit: u32,
) -> Result<Vec<Bisect>> {
    sql("SELECT * FROM bisects")
        .push("WHERE project_id = $_", project)
        .push_some("AND id < $_", before)
        .push_text("ORDER BY id DESC")
        .limit(limit)
        .all(db)
        .await
}
