//! Jobs. Change one only under its project's lock.

use anyhow::Result;
use gfxboard::model::{CommitId, JobId, JobSpec, JobState, NodeName, Priority, RunId, SuiteName};
use gfxboard::schedule::{Needs, Reservation, Shun, Waiting};
use jiff::Timestamp;
use schemars::JsonSchema;
use sha2::{Digest, Sha256};

use super::Connection;
use super::column::{FromRow, Json, Row, column, text_columns};
use super::projects::ProjectId;
use super::sql::sql;

column!(JobId as i64, |id| id.0, |id| Ok(Self(id)));
text_columns!(JobState, Priority);

#[derive(Debug, Clone)]
pub struct Job {
    pub id: JobId,
    pub project: ProjectId,
    pub spec: JobSpec,
    pub place: Waiting,
    pub requested_by: String,
    pub state: JobState,
    /// When it last entered the queue.
    pub waiting_since: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// Why it ended with no agent's result.
    pub reason: Option<String>,
    pub run: Option<RunId>,
}

impl FromRow for Job {
    fn from_row(row: &Row) -> Result<Self> {
        let reservation = row.optional("reserved_by")?.zip(row.optional("reserved_until")?);
        let place = Waiting {
            id: row.get("id")?,
            needs: row.get::<Json<_>>("needs")?.0,
            priority: row.get("priority")?,
            queued_at: row.get("queued_at")?,
            shun: row.optional::<Json<_>>("shun")?.map(|shun| shun.0),
            reservation: reservation.map(|(node, until)| Reservation { node, until }),
        };
        Ok(Self {
            id: place.id,
            project: row.get("project_id")?,
            spec: row.get::<Json<_>>("spec")?.0,
            place,
            requested_by: row.get("requested_by")?,
            state: row.get("state")?,
            waiting_since: row.get("waiting_since")?,
            ended_at: row.optional("ended_at")?,
            reason: row.optional("reason")?,
            run: row.optional("run_id")?,
        })
    }
}

pub struct NewJob<'a> {
    pub project: ProjectId,
    pub spec: &'a JobSpec,
    pub needs: &'a Needs,
    pub priority: Priority,
    pub requested_by: &'a str,
}

fn digest(spec: &JobSpec) -> Result<Vec<u8>> {
    Ok(Sha256::digest(serde_json::to_vec(spec)?).to_vec())
}

pub async fn insert(db: &mut Connection, job: NewJob<'_>, now: Timestamp) -> Result<Job> {
    sql("INSERT INTO jobs (project_id, spec, digest, suite, commit_id, pr, needs, priority, requested_by, queued_at,
                           waiting_since, state, revision)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, 'waiting', 1) RETURNING *")
    .bind(job.project)
    .bind(Json(job.spec))
    .bind(digest(job.spec)?)
    .bind(&job.spec.suite)
    .bind(&job.spec.commit)
    .bind(job.spec.pr)
    .bind(Json(job.needs))
    .bind(job.priority)
    .bind(job.requested_by)
    .bind(now)
    .one(db)
    .await
}

pub async fn get(db: &mut Connection, id: JobId) -> Result<Option<Job>> {
    sql("SELECT * FROM jobs WHERE id = $1").bind(id).optional(db).await
}

/// Takes the lock of the job's project, and returns the job as it is under that lock.
pub async fn lock(db: &mut Connection, id: JobId) -> Result<Job> {
    let project = sql("SELECT project_id FROM jobs WHERE id = $1").bind(id).one(db).await?;
    super::projects::lock(db, project).await?;
    sql("SELECT * FROM jobs WHERE id = $1").bind(id).one(db).await
}

pub async fn that_made(db: &mut Connection, run: RunId) -> Result<Option<Job>> {
    sql("SELECT * FROM jobs WHERE run_id = $1").bind(run).optional(db).await
}

pub async fn live_equal(db: &mut Connection, project: ProjectId, spec: &JobSpec) -> Result<Option<Job>> {
    sql("SELECT * FROM jobs WHERE ended_at IS NULL AND project_id = $1 AND digest = $2")
        .bind(project)
        .bind(digest(spec)?)
        .optional(db)
        .await
}

pub async fn live_of_pull_request(db: &mut Connection, project: ProjectId, pr: u32) -> Result<Vec<Job>> {
    sql("SELECT * FROM jobs WHERE ended_at IS NULL AND project_id = $1 AND pr = $2")
        .bind(project)
        .bind(pr)
        .all(db)
        .await
}

pub async fn live(db: &mut Connection, projects: &[ProjectId]) -> Result<Vec<Job>> {
    // Given the projects, SQLite would choose the index that holds all the jobs that they ever had.
    let mut live: Vec<Job> = sql("SELECT * FROM jobs WHERE ended_at IS NULL").all(db).await?;
    live.retain(|job| projects.contains(&job.project));
    Ok(live)
}

pub async fn waiting(db: &mut Connection) -> Result<Vec<Job>> {
    sql("SELECT * FROM jobs WHERE state = 'waiting'").all(db).await
}

pub async fn waiting_since_before(db: &mut Connection, time: Timestamp) -> Result<Vec<Job>> {
    sql("SELECT * FROM jobs WHERE state = 'waiting' AND waiting_since < $1").bind(time).all(db).await
}

pub async fn count_waiting(db: &mut Connection, project: ProjectId) -> Result<u32> {
    sql("SELECT COUNT(*) AS jobs FROM jobs WHERE state = 'waiting' AND project_id = $1").bind(project).one(db).await
}

/// Differs, but for a rare coincidence, whenever [`waiting`] would.
pub async fn queue_version(db: &mut Connection) -> Result<String> {
    sql("SELECT COUNT(*) || ' ' || COALESCE(SUM(id), 0) || ' ' || COALESCE(SUM(revision), 0) AS version
         FROM jobs WHERE state = 'waiting'")
    .one(db)
    .await
}

#[derive(Debug, Default, serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    pub state: Option<JobState>,
    pub ended: Option<bool>,
    pub suite: Option<SuiteName>,
    pub commit: Option<CommitId>,
    pub pr: Option<u32>,
    /// Only jobs that were queued before this one.
    pub cursor: Option<JobId>,
    pub limit: Option<u32>,
}

/// Newest first.
pub async fn list(db: &mut Connection, projects: &[ProjectId], filter: &Filter, limit: u32) -> Result<Vec<Job>> {
    let only_live = filter.ended == Some(false) || filter.state.is_some_and(JobState::is_live);
    sql("SELECT * FROM jobs WHERE")
        // These few have an index, which spares a walk through all that have ended.
        .push_text(if only_live { "id IN (SELECT id FROM jobs WHERE ended_at IS NULL) AND" } else { "" })
        // The sign keeps SQLite from the projects' index, with which it would have to sort all their jobs.
        .push_text(if projects.len() == 1 { "project_id IN" } else { "+project_id IN" })
        .push_list(projects)
        .push_some("AND state = $_", filter.state)
        .push_some("AND (ended_at IS NOT NULL) = $_", filter.ended)
        .push_some("AND suite = $_", filter.suite.as_ref())
        .push_some("AND commit_id = $_", filter.commit.as_ref())
        .push_some("AND pr = $_", filter.pr)
        .push_some("AND id < $_", filter.cursor)
        .push_text("ORDER BY id DESC")
        .limit(limit)
        .all(db)
        .await
}

const UPDATE: &str = "UPDATE jobs SET revision = revision + 1,";

pub async fn set_priority(db: &mut Connection, id: JobId, priority: Priority) -> Result<()> {
    sql(UPDATE).push("priority = $_", priority).push("WHERE id = $_", id).execute(db).await
}

/// Does nothing if another node's reservation stands. It needs no lock.
pub async fn reserve(db: &mut Connection, id: JobId, node: &NodeName, now: Timestamp, until: Timestamp) -> Result<()> {
    sql(UPDATE)
        .push("reserved_by = $_,", node)
        .push("reserved_until = $_", until)
        .push("WHERE state = 'waiting' AND id = $_", id)
        .push("AND (reserved_by IS NULL OR reserved_by = $1 OR reserved_until <= $_)", now)
        .execute(db)
        .await
}

pub async fn start(db: &mut Connection, id: JobId) -> Result<()> {
    sql(UPDATE).push("state = 'running', reserved_by = NULL WHERE id = $_", id).execute(db).await
}

pub async fn requeue(db: &mut Connection, id: JobId, shun: &Shun, now: Timestamp) -> Result<()> {
    sql(UPDATE)
        .push("state = 'waiting', shun = $_,", Json(shun))
        .push("waiting_since = $_", now)
        .push("WHERE id = $_", id)
        .execute(db)
        .await
}

pub async fn end(
    db: &mut Connection,
    id: JobId,
    state: JobState,
    reason: Option<&str>,
    run: RunId,
    now: Timestamp,
) -> Result<()> {
    sql(UPDATE)
        .push("state = $_,", state)
        .push("reason = $_,", reason)
        .push("run_id = $_,", run)
        .push("ended_at = $_", now)
        .push("WHERE id = $_", id)
        .execute(db)
        .await
}
