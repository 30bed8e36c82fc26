//! What is known of each project's commits.

use std::ops::RangeInclusive;

use anyhow::Result;
use gfxboard::ancestry::{Commit, Commits};
use gfxboard::model::{Branch, CommitId};

use super::Connection;
use super::column::{FromRow, Row};
use super::projects::ProjectId;
use super::sql::sql;

/// How many commits one look-up walks or loads.
const REACH: u32 = 2000;

impl FromRow for Commit {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            parent: row.optional("parent")?,
            committed_at: row.optional("committed_at")?,
            position: row.get("position")?,
        })
    }
}

fn by_id(commits: Vec<Commit>) -> Commits {
    commits.into_iter().map(|commit| (commit.id.clone(), commit)).collect()
}

pub async fn with_ids(db: &mut Connection, project: ProjectId, ids: &[&CommitId]) -> Result<Commits> {
    sql("SELECT * FROM commits WHERE project_id = $1 AND id IN").bind(project).push_list(ids).all(db).await.map(by_id)
}

/// The newest commits within the positions, on whichever branch.
pub async fn within(db: &mut Connection, project: ProjectId, positions: RangeInclusive<i64>) -> Result<Commits> {
    sql("SELECT * FROM commits WHERE project_id = $1 AND position BETWEEN $2 AND $3 ORDER BY position DESC")
        .bind(project)
        .bind(positions.start())
        .bind(positions.end())
        .limit(REACH)
        .all(db)
        .await
        .map(by_id)
}

/// A commit and its ancestors, newest first, as far as the first that has a date.
pub async fn back_to_dated(db: &mut Connection, project: ProjectId, start: &CommitId) -> Result<Vec<Commit>> {
    sql("WITH RECURSIVE line AS (
             SELECT commits.*, 0 AS depth FROM commits WHERE project_id = $1 AND id = $2
             UNION ALL
             SELECT commits.*, depth + 1 FROM line JOIN commits ON commits.project_id = $1 AND commits.id = line.parent
             WHERE line.committed_at IS NULL AND depth < $3
         )
         SELECT * FROM line ORDER BY depth")
    .bind(project)
    .bind(start)
    .bind(REACH)
    .all(db)
    .await
}

/// The children of a commit that fail to come after it.
pub async fn overtaken_children(db: &mut Connection, project: ProjectId, parent: &Commit) -> Result<Vec<Commit>> {
    sql("SELECT * FROM commits WHERE project_id = $1 AND parent = $2")
        .bind(project)
        .bind(&parent.id)
        .all::<Commit>(db)
        .await
        .map(|children| children.into_iter().filter(|child| child.position <= parent.position).collect())
}

/// The whole id that an abbreviated one stands for, if just one commit's starts so.
pub async fn expand(db: &mut Connection, project: ProjectId, id: CommitId) -> Result<CommitId> {
    if !id.is_abbreviated() {
        return Ok(id);
    }
    let select = sql("SELECT id FROM commits WHERE project_id = $1 AND id >= $2 AND id < $3 LIMIT 2");
    let mut found: Vec<CommitId> = select.bind(project).bind(&id).bind(format!("{id}g")).all(db).await?;
    Ok(found.pop().filter(|_| found.is_empty()).unwrap_or(id))
}

/// The first branch that was known to hold the commit.
pub async fn branch(db: &mut Connection, project: ProjectId, id: &CommitId) -> Result<Option<Branch>> {
    sql("SELECT branch FROM commits WHERE project_id = $1 AND id = $2").bind(project).bind(id).optional(db).await
}

/// The branch counts only if the commit is new.
pub async fn save(db: &mut Connection, project: ProjectId, commit: &Commit, branch: &Branch) -> Result<()> {
    sql("INSERT INTO commits (project_id, id, parent, committed_at, position, branch) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (project_id, id) DO UPDATE
         SET parent = excluded.parent, committed_at = excluded.committed_at, position = excluded.position")
    .bind(project)
    .bind(&commit.id)
    .bind(&commit.parent)
    .bind(commit.committed_at)
    .bind(commit.position)
    .bind(branch)
    .execute(db)
    .await
}

/// Forgets a commit that has neither a branch run nor a child, and with it any wrong parent that it was given.
pub(super) async fn delete_if_unused(db: &mut Connection, project: ProjectId, id: &CommitId) -> Result<()> {
    sql("DELETE FROM commits WHERE project_id = $1 AND id = $2
         AND NOT EXISTS (SELECT 1 FROM runs WHERE project_id = $1 AND commit_id = $2 AND purpose = 'branch')
         AND NOT EXISTS (SELECT 1 FROM commits WHERE project_id = $1 AND parent = $2)")
    .bind(project)
    .bind(id)
    .execute(db)
    .await
}
