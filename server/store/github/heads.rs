//! The commits that get checks. Change one only under its project's lock.

use std::collections::BTreeSet;

use anyhow::Result;
use gfxboard::gate::{Target, Touched};
use gfxboard::model::{Branch, CommitId, GitRef, Trust};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::Connection;
use crate::store::column::{FromRow, Json, Row, row_id};
use crate::store::projects::ProjectId;
use crate::store::sql::sql;

row_id!(HeadId);

#[derive(Debug, Clone)]
pub struct Head {
    pub id: HeadId,
    pub commit: CommitId,
    /// `None` in a merge queue.
    pub pr: Option<u32>,
    /// `None` until GitHub has been asked.
    pub proposal: Option<Proposal>,
    pub touched: Touched,
    pub inferred: Option<BTreeSet<Target>>,
    pub approved_by: Option<String>,
    pub notice: Option<String>,
    /// A newer commit has replaced it, or it was merged or given up.
    pub retired: bool,
    pub active_at: Timestamp,
}

/// How to test a head.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub reference: GitRef,
    pub base: CommitId,
    pub base_branch: Branch,
    pub trust: Trust,
}

impl Head {
    pub fn needs_approval(&self) -> bool {
        self.approved_by.is_none() && self.proposal.as_ref().is_some_and(|proposal| proposal.trust == Trust::Untrusted)
    }
}

impl FromRow for Head {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            commit: row.get("commit_id")?,
            pr: row.optional("pr")?,
            proposal: row.optional::<Json<_>>("proposal")?.map(|json| json.0),
            touched: row.get::<Json<_>>("touched")?.0,
            inferred: row.optional::<Json<_>>("inferred")?.map(|json| json.0),
            approved_by: row.optional("approved_by")?,
            notice: row.optional("notice")?,
            retired: row.get("retired")?,
            active_at: row.get("active_at")?,
        })
    }
}

/// Notes that something happened to a head, which it adds if need be.
pub async fn touch(
    db: &mut Connection,
    project: ProjectId,
    commit: &CommitId,
    pr: Option<u32>,
    now: Timestamp,
) -> Result<Head> {
    sql("INSERT INTO github_heads (project_id, commit_id, pr, touched, retired, active_at) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (project_id, commit_id) DO UPDATE SET active_at = $6 RETURNING *")
    .bind(project)
    .bind(commit)
    .bind(pr)
    .bind(Json(Touched::Unknown))
    .bind(false)
    .bind(now)
    .one(db)
    .await
}

pub async fn save(db: &mut Connection, head: &Head) -> Result<()> {
    sql("UPDATE github_heads SET pr = $2, proposal = $3, touched = $4, inferred = $5, approved_by = $6, notice = $7,
                                 retired = $8, active_at = $9 WHERE id = $1")
    .bind(head.id)
    .bind(head.pr)
    .bind(head.proposal.as_ref().map(Json))
    .bind(Json(&head.touched))
    .bind(head.inferred.as_ref().map(Json))
    .bind(&head.approved_by)
    .bind(&head.notice)
    .bind(head.retired)
    .bind(head.active_at)
    .execute(db)
    .await
}

pub async fn get(db: &mut Connection, project: ProjectId, commit: &CommitId) -> Result<Option<Head>> {
    sql("SELECT * FROM github_heads WHERE project_id = $1 AND commit_id = $2")
        .bind(project)
        .bind(commit)
        .optional(db)
        .await
}

/// Those that may yet be merged: of an open pull request, or lately active. The most recently active come first.
pub async fn current(db: &mut Connection, project: ProjectId, since: Timestamp, limit: u32) -> Result<Vec<CommitId>> {
    sql("SELECT commit_id FROM github_heads WHERE project_id = $1 AND NOT retired
             AND (active_at > $2 OR commit_id IN (SELECT head FROM github_pulls WHERE project_id = $1))
         ORDER BY active_at DESC")
    .bind(project)
    .bind(since)
    .limit(limit)
    .all(db)
    .await
}

/// The heads that GitHub has said are in a merge queue.
pub async fn in_merge_queue(db: &mut Connection, project: ProjectId) -> Result<Vec<Head>> {
    sql("SELECT * FROM github_heads WHERE project_id = $1 AND pr IS NULL AND proposal IS NOT NULL AND NOT retired")
        .bind(project)
        .all(db)
        .await
}
