//! Runs, without their tests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gfxboard::ancestry::Commit;
use gfxboard::api::{RunRef, Summary};
use gfxboard::judge::flakiness;
use gfxboard::model::{Arch, Branch, CommitId, Environment, RunContext, RunId, SuiteName, Variant};
use jiff::Timestamp;
use schemars::JsonSchema;

use super::column::{FromRow, Json, Row};
use super::lineage::Fit;
use super::projects::{self, Project, ProjectId};
use super::sql::sql;
use super::suites::{self, Edition, SuiteId, VariantId};
use super::{Connection, commits, keyframes, pages};

/// A run as it was at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Revision {
    pub id: RunId,
    pub number: u32,
}

impl FromRow for Revision {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { id: row.get("id")?, number: row.get("revision")? })
    }
}

/// Where a run is filed.
#[derive(Debug, Clone, Copy)]
pub struct Filing {
    pub project: ProjectId,
    pub suite: SuiteId,
    pub variant: VariantId,
}

#[derive(Debug, Clone)]
pub struct Run {
    pub id: RunId,
    pub revision: u32,
    pub filing: Filing,
    /// Its variant's, when it was read.
    pub edition: Edition,
    /// Its commit's position, for a branch run.
    pub position: Option<i64>,
    /// For any other run, the commits at which its baseline may be, nearest first.
    pub bases: Vec<CommitId>,
    pub committed_at: Option<Timestamp>,
    pub context: RunContext,
    pub summary: Summary,
}

impl Run {
    pub fn at_revision(&self) -> Revision {
        Revision { id: self.id, number: self.revision }
    }

    pub fn place(&self) -> Option<Place> {
        self.position.map(|position| Place { position, run: self.id })
    }

    pub fn reference(&self) -> RunRef {
        RunRef { id: self.id, commit: self.context.commit.clone(), ran_at: self.context.ran_at }
    }
}

const SELECT: &str = "SELECT runs.*, suites.name AS suite, arch, tags, edition
                      FROM runs JOIN suites ON suites.id = runs.suite_id JOIN variants ON variants.id = variant_id";

impl FromRow for Run {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            revision: row.get("revision")?,
            filing: Filing {
                project: row.get("project_id")?,
                suite: row.get("suite_id")?,
                variant: row.get("variant_id")?,
            },
            edition: row.get("edition")?,
            position: row.optional("position")?,
            bases: row.get::<Json<_>>("bases")?.0,
            committed_at: row.optional("committed_at")?,
            context: RunContext {
                suite: row.get("suite")?,
                variant: Variant::from_row(row)?,
                commit: row.get("commit_id")?,
                purpose: row.get("purpose")?,
                scope: row.get("scope")?,
                branch: row.optional("branch")?,
                pr: row.optional("pr")?,
                head: row.optional("head")?,
                base: row.optional("base")?,
                link: row.optional("link")?,
                environment: row.get::<Json<_>>("environment")?.0,
                ran_at: row.get("ran_at")?,
            },
            summary: row.get::<Json<_>>("summary")?.0,
        })
    }
}

pub struct NewRun<'a> {
    pub filing: Filing,
    pub context: &'a RunContext,
    /// Its commit's position, for a branch run.
    pub position: Option<i64>,
    pub bases: &'a [CommitId],
    pub committed_at: Option<Timestamp>,
    pub shard_key: Option<&'a str>,
    pub summary: &'a Summary,
    /// What its results take.
    pub bytes: usize,
}

pub async fn insert(db: &mut Connection, run: NewRun<'_>) -> Result<RunId> {
    let NewRun { filing, context, position, bases, committed_at, shard_key, summary, bytes } = run;
    sql("INSERT INTO runs (project_id, suite_id, variant_id, commit_id, position, purpose, scope, branch, pr, head, base,
                           shard_key, ran_at, state, link, environment, summary, complete, executed, conditions, bases,
                           committed_at, bytes, stored_at, revision)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
                 $23, $24, 1)
         RETURNING id")
    .bind(filing.project)
    .bind(filing.suite)
    .bind(filing.variant)
    .bind(&context.commit)
    .bind(position)
    .bind(context.purpose)
    .bind(context.scope)
    .bind(&context.branch)
    .bind(context.pr)
    .bind(&context.head)
    .bind(&context.base)
    .bind(shard_key)
    .bind(context.ran_at)
    .bind(summary.state)
    .bind(&context.link)
    .bind(Json(&context.environment))
    .bind(Json(summary))
    .bind(summary.complete)
    .bind(summary.counts.executed())
    .bind(flakiness::conditions(&context.commit, &context.environment))
    .bind(Json(bases))
    .bind(committed_at)
    .bind(i64::try_from(bytes)?)
    .bind(Timestamp::now())
    .one(db)
    .await
}

pub async fn revise(db: &mut Connection, id: RunId, summary: &Summary, bytes: usize) -> Result<()> {
    sql("UPDATE runs SET revision = revision + 1, state = $2, summary = $3, complete = $4, executed = $5, bytes = $6
         WHERE id = $1")
    .bind(id)
    .bind(summary.state)
    .bind(Json(summary))
    .bind(summary.complete)
    .bind(summary.counts.executed())
    .bind(i64::try_from(bytes)?)
    .execute(db)
    .await
}

pub async fn note_shard(db: &mut Connection, id: RunId, environment: &Environment, ran_at: Timestamp) -> Result<()> {
    sql("UPDATE runs SET environment = $2, ran_at = $3, stored_at = $4 WHERE id = $1")
        .bind(id)
        .bind(Json(environment))
        .bind(ran_at)
        .bind(Timestamp::now())
        .execute(db)
        .await
}

/// Deletes a run with its results and uploads, and whatever only it needed, from its keyframe to its suite.
pub async fn delete(db: &mut Connection, project: &mut Project, run: &Run) -> Result<()> {
    pages::delete(db, run.id).await?;
    sql("DELETE FROM runs WHERE id = $1").bind(run.id).execute(db).await?;
    keyframes::delete_unused(db, run.filing.variant).await?;
    if let (Some(branch), Some(_)) = (&run.context.branch, run.position) {
        commits::delete_if_unused(db, run.filing.project, &run.context.commit).await?;
        projects::delete_branch_if_unused(db, project, branch).await?;
    }
    suites::delete_if_unused(db, run.filing.suite, run.filing.variant).await
}

/// Moves a commit's branch runs to its new position, and returns them.
pub async fn follow_commit(db: &mut Connection, project: ProjectId, commit: &Commit) -> Result<Vec<RunId>> {
    sql("UPDATE runs SET position = $3 WHERE project_id = $1 AND commit_id = $2 AND position <> $3 RETURNING id")
        .bind(project)
        .bind(&commit.id)
        .bind(commit.position)
        .all(db)
        .await
}

pub async fn get(db: &mut Connection, id: RunId) -> Result<Option<Run>> {
    sql(SELECT).push("WHERE runs.id = $_", id).optional(db).await
}

pub async fn get_some(db: &mut Connection, id: Option<RunId>) -> Result<Option<Run>> {
    Ok(many(db, id.as_slice()).await?.into_values().next())
}

pub async fn many(db: &mut Connection, ids: &[RunId]) -> Result<BTreeMap<RunId, Run>> {
    let mut found = BTreeMap::new();
    for batch in Vec::from_iter(BTreeSet::from_iter(ids)).chunks(512) {
        let runs = sql(SELECT).push_text("WHERE runs.id IN").push_list(batch).all::<Run>(db).await?;
        found.extend(runs.into_iter().map(|run| (run.id, run)));
    }
    Ok(found)
}

pub async fn with_shard_key(
    db: &mut Connection,
    variant: VariantId,
    commit: &CommitId,
    key: &str,
) -> Result<Option<Run>> {
    sql(SELECT)
        .push("WHERE variant_id = $_", variant)
        .push("AND commit_id = $_", commit)
        .push("AND shard_key = $_", key)
        .optional(db)
        .await
}

/// Which of a project's runs to list.
#[derive(Debug, Default, serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    pub suite: Option<SuiteName>,
    pub arch: Option<Arch>,
    pub branch: Option<Branch>,
    pub commit: Option<CommitId>,
    pub pr: Option<u32>,
    /// Only runs that arrived before this one.
    pub cursor: Option<RunId>,
    pub limit: Option<u32>,
}

/// The last to arrive comes first.
pub async fn list(db: &mut Connection, project: ProjectId, filter: &Filter, limit: u32) -> Result<Vec<Run>> {
    sql(SELECT)
        .push("WHERE runs.project_id = $_", project)
        .push_some("AND suites.name = $_", filter.suite.as_ref())
        .push_some("AND arch = $_", filter.arch.as_ref())
        .push_some("AND branch = $_", filter.branch.as_ref())
        .push_some("AND commit_id = $_", filter.commit.as_ref())
        .push_some("AND pr = $_", filter.pr)
        .push_some("AND runs.id < $_", filter.cursor)
        .push_text("ORDER BY runs.id DESC")
        .limit(limit)
        .all(db)
        .await
}

/// The runs all of whose uploads still have their files, in the order of their arrival.
pub async fn with_files(
    db: &mut Connection,
    project: Option<ProjectId>,
    suite: Option<&SuiteName>,
) -> Result<Vec<RunId>> {
    sql("SELECT runs.id FROM runs JOIN suites ON suites.id = suite_id
         WHERE NOT EXISTS (SELECT 1 FROM uploads WHERE run_id = runs.id AND kept_bytes IS NULL)")
    .push_some("AND runs.project_id = $_", project)
    .push_some("AND suites.name = $_", suite)
    .push_text("ORDER BY runs.id")
    .all(db)
    .await
}

/// The first two of the tested commits whose ids start so.
pub async fn commits_starting(db: &mut Connection, project: ProjectId, start: &CommitId) -> Result<Vec<CommitId>> {
    sql("SELECT DISTINCT commit_id FROM runs WHERE project_id = $1 AND commit_id >= $2 AND commit_id < $3
         ORDER BY commit_id LIMIT 2")
    .bind(project)
    .bind(start)
    .bind(format!("{start}g"))
    .all(db)
    .await
}

/// For each suite and variant, in that order, the last fit run of the branch's newest commit that has one.
pub async fn latest(db: &mut Connection, project: ProjectId, branch: &Branch, fit: Fit) -> Result<Vec<Run>> {
    let latest = sql(SELECT)
        .push_text("WHERE runs.id IN (SELECT (SELECT id FROM runs WHERE variant_id = variants.id AND branch = $2 AND")
        .push_text(fit.condition())
        .push_text("ORDER BY position DESC, id DESC LIMIT 1)")
        .push_text("FROM suites JOIN variants ON variants.suite_id = suites.id WHERE suites.project_id = $1)")
        .bind(project)
        .bind(branch);
    let mut runs = latest.all::<Run>(db).await?;
    runs.sort_by(|a, b| (&a.context.suite, &a.context.variant).cmp(&(&b.context.suite, &b.context.variant)));
    Ok(runs)
}

/// A branch run's place in history, which is its commit's and then its order of arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub position: i64,
    pub run: RunId,
}

impl FromRow for Place {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { position: row.get("position")?, run: row.get("id")? })
    }
}
