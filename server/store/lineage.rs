//! Finds a variant's branch runs by ancestry and by position.

use anyhow::Result;
use gfxboard::model::{Branch, CommitId, RunId};
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row};
use super::projects::ProjectId;
use super::runs::{Filing, Place, Revision};
use super::sql::{Statement, sql};
use super::suites::{SuiteId, VariantId};

/// How many ancestors a search walks.
const REACH: u32 = 2000;

/// Which branch runs will do.
#[derive(Clone, Copy)]
pub enum Fit {
    /// Any that set out to run the whole suite.
    Full,
    /// Full and complete.
    Baseline,
    /// Full and complete, and not empty.
    Telling,
    /// Full, with a build that either failed or succeeded.
    Built,
    /// Any in which a test executed.
    Executed,
    /// Full, with a build that succeeded.
    Tested,
}

impl Fit {
    pub(super) fn condition(self) -> &'static str {
        match self {
            Self::Full => "purpose = 'branch' AND scope = 'full'",
            Self::Baseline => "purpose = 'branch' AND scope = 'full' AND complete",
            Self::Telling => "purpose = 'branch' AND scope = 'full' AND complete AND state <> 'empty'",
            Self::Built => "purpose = 'branch' AND scope = 'full' AND state NOT IN ('cancelled', 'infra_error')",
            Self::Executed => "purpose = 'branch' AND executed > 0",
            Self::Tested => {
                "purpose = 'branch' AND scope = 'full' AND state NOT IN ('cancelled', 'infra_error', 'build_failed')"
            }
        }
    }
}

pub struct Search<'a> {
    pub filing: Filing,
    pub fit: Fit,
    pub start: &'a CommitId,
    /// At `start` itself, only runs that arrived before this one count.
    pub before: Option<RunId>,
}

/// The commit at which a search stopped.
pub struct Stop {
    pub distance: u32,
    pub position: i64,
    /// Its latest fit run, or `None` if known ancestry ran out first.
    pub run: Option<RunId>,
}

impl FromRow for Stop {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { distance: row.get("distance")?, position: row.get("position")?, run: row.optional("run_id")? })
    }
}

/// Walks back from a commit to the first that has a fit run, on the branch if one is given. The commit may be unknown.
pub async fn nearest(db: &mut Connection, search: &Search<'_>, branch: Option<&Branch>) -> Result<Option<Stop>> {
    let latest_run = |statement: Statement| {
        statement
            .push_text("(SELECT max(runs.id) FROM runs WHERE runs.project_id = $1 AND commit_id = commits.id AND variant_id = $2 AND")
            .push_text(search.fit.condition())
            .push_some("AND branch = $_", branch)
    };
    let first =
        sql("WITH RECURSIVE line (parent, position, distance, run_id) AS (SELECT parent, position, CAST(0 AS BIGINT),")
            .bind(search.filing.project)
            .bind(search.filing.variant);
    let next = latest_run(first)
        .push_some("AND runs.id < $_", search.before)
        .push(") FROM commits WHERE project_id = $1 AND id = $_", search.start)
        .push_text("UNION ALL SELECT commits.parent, commits.position, distance + 1,");
    latest_run(next)
        .push_text(") FROM line JOIN commits ON commits.project_id = $1 AND commits.id = line.parent")
        .push("WHERE run_id IS NULL AND distance < $_)", REACH)
        .push_text("SELECT * FROM line ORDER BY distance DESC LIMIT 1")
        .optional(db)
        .await
}

fn on_branch(variant: VariantId, branch: &Branch, fit: Fit) -> Statement {
    sql("SELECT id FROM runs WHERE variant_id = $1 AND branch = $2 AND")
        .push_text(fit.condition())
        .bind(variant)
        .bind(branch)
}

/// The branch's last fit run before a position.
pub async fn last_before(
    db: &mut Connection,
    variant: VariantId,
    branch: &Branch,
    fit: Fit,
    position: i64,
) -> Result<Option<RunId>> {
    on_branch(variant, branch, fit)
        .push("AND position < $_ ORDER BY position DESC, id DESC LIMIT 1", position)
        .optional(db)
        .await
}

/// The branch's first fit run after a place.
pub async fn first_after(
    db: &mut Connection,
    variant: VariantId,
    branch: &Branch,
    fit: Fit,
    place: Place,
) -> Result<Option<RunId>> {
    on_branch(variant, branch, fit)
        .push("AND (position, id) > ($_,", place.position)
        .push("$_) ORDER BY position, id LIMIT 1", place.run)
        .optional(db)
        .await
}

/// Every run that can be a baseline, in any project.
pub async fn all_baselines(db: &mut Connection) -> Result<Vec<RunId>> {
    sql("SELECT id FROM runs WHERE")
        .push_text(Fit::Baseline.condition())
        .push_text("ORDER BY variant_id, position, id")
        .all(db)
        .await
}

/// A variant's branch runs at any of the commits.
pub async fn at_commits(
    db: &mut Connection,
    project: ProjectId,
    variant: VariantId,
    commits: &[&CommitId],
) -> Result<Vec<RunId>> {
    sql("SELECT id FROM runs WHERE purpose = 'branch' AND project_id = $1 AND variant_id = $2 AND commit_id IN")
        .bind(project)
        .bind(variant)
        .push_list(commits)
        .push_text("ORDER BY id DESC")
        .limit(REACH)
        .all(db)
        .await
}

/// The part of a branch run that a walk through history reads. Each column adds to the time, so it is kept small.
pub trait Columns: FromRow {
    const NAMES: &str;
}

/// What a list of runs shows.
#[derive(Clone)]
pub struct Entry {
    pub revision: Revision,
    pub place: Place,
    pub variant: VariantId,
    pub commit: CommitId,
    pub ran_at: Timestamp,
}

impl Columns for Entry {
    const NAMES: &str = "id, revision, position, variant_id, commit_id, ran_at";
}

impl FromRow for Entry {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            revision: Revision::from_row(row)?,
            place: Place::from_row(row)?,
            variant: row.get("variant_id")?,
            commit: row.get("commit_id")?,
            ran_at: row.get("ran_at")?,
        })
    }
}

/// What it takes to weigh a run as evidence, all of which the index of a variant's history holds.
#[derive(Clone, Copy)]
pub struct Witness {
    pub revision: Revision,
    pub place: Place,
    pub conditions: i64,
}

impl Columns for Witness {
    const NAMES: &str = "id, revision, position, conditions";
}

impl FromRow for Witness {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            revision: Revision::from_row(row)?,
            place: Place::from_row(row)?,
            conditions: row.get("conditions")?,
        })
    }
}

/// Whose history to walk.
#[derive(Debug, Clone, Copy)]
pub enum Line {
    Suite(SuiteId),
    Variant(VariantId),
}

/// The branch's runs in which tests had a fair chance, newest commit first.
pub async fn history<T: Columns>(
    db: &mut Connection,
    line: Line,
    branch: &Branch,
    before: Option<Place>,
    limit: u32,
) -> Result<Vec<T>> {
    let select = sql("SELECT")
        .push_text(T::NAMES)
        .push_text("FROM runs WHERE purpose = 'branch' AND state NOT IN ('cancelled', 'infra_error', 'build_failed')");
    match line {
        Line::Suite(suite) => select.push("AND suite_id = $_", suite),
        Line::Variant(variant) => select.push("AND variant_id = $_", variant),
    }
    .push("AND branch = $_", branch)
    .push_some("AND (position, id) < ($_,", before.map(|place| place.position))
    .push_some("$_)", before.map(|place| place.run))
    .push_text("ORDER BY position DESC, id DESC")
    .limit(limit)
    .all(db)
    .await
}
