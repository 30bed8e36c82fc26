//! The audit log.

use anyhow::Result;
use gfxboard::api::{Action, AuditEntry};
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row, text_columns};
use super::projects::ProjectId;
use super::sql::sql;

const MOST_DETAIL_CHARACTERS: usize = 2000;

text_columns!(Action);

impl FromRow for AuditEntry {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            made_at: row.get("made_at")?,
            made_by: row.get("made_by")?,
            project: row.optional("project")?,
            action: row.get("action")?,
            detail: row.get("detail")?,
        })
    }
}

/// Call it in the transaction that makes the change, and with no secret in `detail`.
pub async fn record(
    db: &mut Connection,
    by: &str,
    project: Option<ProjectId>,
    action: Action,
    detail: &str,
) -> Result<()> {
    // As one line, so that it can neither pass for several entries nor steer a terminal.
    let detail: String = detail.replace(char::is_control, " ").chars().take(MOST_DETAIL_CHARACTERS).collect();
    sql("INSERT INTO audit_log (made_at, made_by, project_id, action, detail) VALUES ($1, $2, $3, $4, $5)")
        .bind(Timestamp::now())
        .bind(by)
        .bind(project)
        .bind(action)
        .bind(detail)
        .execute(db)
        .await
}

/// Newest first.
pub async fn list(
    db: &mut Connection,
    project: Option<ProjectId>,
    before: Option<i64>,
    limit: u32,
) -> Result<Vec<AuditEntry>> {
    sql("SELECT audit_log.*, projects.name AS project FROM audit_log LEFT JOIN projects ON projects.id = project_id")
        .push("WHERE audit_log.id < $_", before.unwrap_or(i64::MAX))
        .push_some("AND project_id = $_", project)
        .push_text("ORDER BY audit_log.id DESC")
        .limit(limit)
        .all(db)
        .await
}
