//! What the server keeps about GitHub.

pub mod checks;
pub mod evidence;
pub mod heads;
pub mod pulls;

use anyhow::Result;
use gfxboard::model::ProjectName;
use jiff::Timestamp;

use super::Connection;
use super::projects::ProjectId;
use super::sql::sql;

/// Returns whether this is the first time that the delivery is seen. Those before `forget_before` are forgotten.
pub async fn note_press(db: &mut Connection, delivery: &str, now: Timestamp, forget_before: Timestamp) -> Result<bool> {
    sql("DELETE FROM github_presses WHERE received_at < $1").bind(forget_before).execute(db).await?;
    let insert = sql("INSERT INTO github_presses (delivery, received_at) VALUES ($1, $2)
                      ON CONFLICT (delivery) DO NOTHING RETURNING delivery");
    Ok(insert.bind(delivery).bind(now).optional::<String>(db).await?.is_some())
}

/// Sets or clears the repository whose workflows may upload to the project.
pub async fn trust_workflows(db: &mut Connection, project: ProjectId, repository: Option<i64>) -> Result<()> {
    sql("DELETE FROM github_oidc WHERE project_id = $1").bind(project).execute(db).await?;
    let Some(repository) = repository else { return Ok(()) };
    sql("INSERT INTO github_oidc (project_id, repository_id) VALUES ($1, $2)")
        .bind(project)
        .bind(repository)
        .execute(db)
        .await
}

pub async fn trusted_repository(db: &mut Connection, project: &ProjectName) -> Result<Option<i64>> {
    sql("SELECT repository_id FROM github_oidc JOIN projects ON projects.id = project_id WHERE name = $1")
        .bind(project)
        .optional(db)
        .await
}
