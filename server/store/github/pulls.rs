//! The open pull requests, as they were when GitHub was last asked.

use anyhow::Result;
use gfxboard::model::{Branch, CommitId};

use crate::store::Connection;
use crate::store::column::{FromRow, Row};
use crate::store::projects::ProjectId;
use crate::store::sql::sql;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpenPull {
    pub number: u32,
    pub head: CommitId,
    pub base_branch: Branch,
}

impl FromRow for OpenPull {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { number: row.get("number")?, head: row.get("head")?, base_branch: row.get("base_branch")? })
    }
}

pub async fn all(db: &mut Connection, project: ProjectId) -> Result<Vec<OpenPull>> {
    sql("SELECT * FROM github_pulls WHERE project_id = $1").bind(project).all(db).await
}

pub async fn get(db: &mut Connection, project: ProjectId, number: u32) -> Result<Option<OpenPull>> {
    sql("SELECT * FROM github_pulls WHERE project_id = $1 AND number = $2")
        .bind(project)
        .bind(number)
        .optional(db)
        .await
}

pub async fn with_head(db: &mut Connection, project: ProjectId, head: &CommitId) -> Result<Vec<OpenPull>> {
    sql("SELECT * FROM github_pulls WHERE project_id = $1 AND head = $2").bind(project).bind(head).all(db).await
}

pub async fn insert(db: &mut Connection, project: ProjectId, pull: &OpenPull) -> Result<()> {
    sql("INSERT INTO github_pulls (project_id, number, head, base_branch) VALUES ($1, $2, $3, $4)")
        .bind(project)
        .bind(pull.number)
        .bind(&pull.head)
        .bind(&pull.base_branch)
        .execute(db)
        .await
}

pub async fn delete(db: &mut Connection, project: ProjectId, number: u32) -> Result<()> {
    sql("DELETE FROM github_pulls WHERE project_id = $1 AND number = $2").bind(project).bind(number).execute(db).await
}
