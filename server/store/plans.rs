//! Each project's plan, and how far the watching of its repository has got.

use anyhow::Result;
use gfxboard::model::{Branch, CommitId};
use gfxboard::schedule::Plan;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Json, Row};
use super::projects::ProjectId;
use super::sql::sql;

pub struct Watch {
    pub project: ProjectId,
    pub plan: Plan,
    /// The turn whose answer was last acted on.
    pub answered_at: Timestamp,
    /// When nightly runs were last queued.
    pub night_at: Timestamp,
    pub trouble: Option<String>,
}

impl FromRow for Watch {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            project: row.get("project_id")?,
            plan: row.get::<Json<_>>("plan")?.0,
            answered_at: row.get("answered_at")?,
            night_at: row.get("night_at")?,
            trouble: row.optional("trouble")?,
        })
    }
}

/// The project's plan, which is the default one until it is given another.
pub async fn of(db: &mut Connection, project: ProjectId) -> Result<Plan> {
    Ok(get(db, project).await?.map_or_default(|watch| watch.plan))
}

/// The project is polled at the next chance, and the answer to a poll in progress is ignored.
pub async fn save(db: &mut Connection, project: ProjectId, plan: &Plan, now: Timestamp) -> Result<()> {
    sql("INSERT INTO plans (project_id, plan, polled_at, answered_at, night_at) VALUES ($1, $2, 0, $3, $3)
         ON CONFLICT (project_id) DO UPDATE SET plan = $2, polled_at = 0, answered_at = $3, trouble = NULL")
    .bind(project)
    .bind(Json(plan))
    .bind(now)
    .execute(db)
    .await
}

pub async fn get(db: &mut Connection, project: ProjectId) -> Result<Option<Watch>> {
    sql("SELECT * FROM plans WHERE project_id = $1").bind(project).optional(db).await
}

/// Takes the turn of the project that has waited longest, if it was last polled before `due`.
pub async fn take_turn(db: &mut Connection, due: Timestamp, now: Timestamp) -> Result<Option<Watch>> {
    sql("UPDATE plans SET polled_at = $2
         WHERE polled_at < $1 AND project_id = (SELECT project_id FROM plans ORDER BY polled_at LIMIT 1) RETURNING *")
    .bind(due)
    .bind(now)
    .optional(db)
    .await
}

pub async fn poll_soon(db: &mut Connection, project: ProjectId) -> Result<()> {
    sql("UPDATE plans SET polled_at = 0 WHERE project_id = $1").bind(project).execute(db).await
}

pub async fn note_answer(db: &mut Connection, watch: &Watch) -> Result<()> {
    sql("UPDATE plans SET answered_at = $2, night_at = $3, trouble = $4 WHERE project_id = $1")
        .bind(watch.project)
        .bind(watch.answered_at)
        .bind(watch.night_at)
        .bind(&watch.trouble)
        .execute(db)
        .await
}

pub async fn tip(db: &mut Connection, project: ProjectId, branch: &Branch) -> Result<Option<CommitId>> {
    sql("SELECT commit_id FROM branch_tips WHERE project_id = $1 AND branch = $2")
        .bind(project)
        .bind(branch)
        .optional(db)
        .await
}

pub async fn set_tip(db: &mut Connection, project: ProjectId, branch: &Branch, commit: &CommitId) -> Result<()> {
    sql("INSERT INTO branch_tips (project_id, branch, commit_id) VALUES ($1, $2, $3)
         ON CONFLICT (project_id, branch) DO UPDATE SET commit_id = $3")
    .bind(project)
    .bind(branch)
    .bind(commit)
    .execute(db)
    .await
}
