//! The runs and jobs that bear on a head's checks.

use std::collections::BTreeSet;

use anyhow::Result;
use gfxboard::api::Shard;
use gfxboard::gate::Target;
use gfxboard::model::{Branch, CommitId, RunId, Variant};
use jiff::Timestamp;

use super::heads::Head;
use crate::store::Connection;
use crate::store::column::{FromRow, Row};
use crate::store::jobs::Job;
use crate::store::lineage::Fit;
use crate::store::projects::ProjectId;
use crate::store::runs::{self, Run};
use crate::store::sql::{Statement, sql};

const MOST_PRECEDING_RUNS: u32 = 500;

/// The newest `limit`, in their order of arrival.
pub async fn runs(db: &mut Connection, project: ProjectId, head: &CommitId, limit: u32) -> Result<Vec<Run>> {
    let ids = sql("SELECT id FROM runs WHERE project_id = $1 AND COALESCE(head, commit_id) = $2
                   AND purpose <> 'branch' AND purpose <> 'probe' ORDER BY id DESC");
    let ids = ids.bind(project).bind(head).limit(limit).all(db).await?;
    Ok(runs::many(db, &ids).await?.into_values().collect())
}

/// The newest `limit`, the newest first.
pub async fn jobs(db: &mut Connection, project: ProjectId, head: &Head, limit: u32) -> Result<Vec<Job>> {
    let select = sql("SELECT * FROM jobs WHERE (project_id = $1 AND commit_id = $2) OR (project_id = $1 AND pr = $3)
                      ORDER BY id DESC");
    let mut jobs: Vec<Job> = select.bind(project).bind(&head.commit).bind(head.pr).limit(limit).all(db).await?;
    jobs.retain(|Job { spec, .. }| spec.purpose.is_change() && *spec.checked_commit() == head.commit);
    Ok(jobs)
}

pub async fn lacks_shards(db: &mut Connection, run: RunId) -> Result<bool> {
    let select = sql("SELECT DISTINCT shard FROM uploads WHERE run_id = $1 AND shard IS NOT NULL");
    let arrived: Vec<Shard> = select.bind(run).all(db).await?;
    Ok(arrived.first().is_some_and(|shard| arrived.len() < shard.total as usize))
}

impl FromRow for Target {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { suite: row.get("name")?, variant: Variant::from_row(row)? })
    }
}

/// The suites and variants of whole runs that a node took on. The caller adds conditions.
fn targets(project: ProjectId, since: Timestamp) -> Statement {
    sql("SELECT DISTINCT suites.name, arch, tags
         FROM runs JOIN suites ON suites.id = runs.suite_id JOIN variants ON variants.id = variant_id
         WHERE runs.project_id = $1 AND ran_at > $2 AND scope = 'full' AND state NOT IN ('cancelled', 'infra_error')")
    .bind(project)
    .bind(since)
}

/// What ran on the last `count` pull requests, other than `except`.
pub async fn ran_on_pull_requests(
    db: &mut Connection,
    project: ProjectId,
    except: Option<u32>,
    since: Timestamp,
    count: u32,
) -> Result<BTreeSet<Target>> {
    let select = targets(project, since)
        .push_text("AND purpose = 'pull_request' AND pr IN (SELECT pr FROM runs")
        .push_text("WHERE project_id = $1 AND ran_at > $2 AND purpose = 'pull_request' AND scope = 'full'")
        .push_some("AND pr <> $_", except)
        .push_text("GROUP BY pr ORDER BY MAX(id) DESC")
        .limit(count)
        .push_text(")");
    Ok(select.all(db).await?.into_iter().collect())
}

/// What ran on the branch in the `window` before its last run, however long ago that was.
pub async fn ran_on_branch(
    db: &mut Connection,
    project: ProjectId,
    branch: &Branch,
    window: jiff::SignedDuration,
) -> Result<BTreeSet<Target>> {
    let last = sql("SELECT ran_at FROM runs WHERE project_id = $1 AND purpose = 'branch' AND branch = $2
                    ORDER BY id DESC LIMIT 1");
    let Some(last) = last.bind(project).bind(branch).optional::<Timestamp>(db).await? else {
        return Ok(BTreeSet::new());
    };
    let select = targets(project, last.checked_sub(window)?).push("AND purpose = 'branch' AND branch = $_", branch);
    Ok(select.all(db).await?.into_iter().collect())
}

/// What had a full run on more than half of the branch's last `count` commits, other than `except`. If the run
/// `before` is given, only those that arrived earlier count.
pub async fn ran_on_most_commits(
    db: &mut Connection,
    project: ProjectId,
    branch: &Branch,
    except: &CommitId,
    before: Option<RunId>,
    count: u32,
) -> Result<BTreeSet<Target>> {
    let select = sql("WITH recent AS (SELECT id, commit_id, variant_id FROM runs
                      WHERE project_id = $1 AND branch = $2 AND commit_id <> $3 AND")
    .push_text(Fit::Full.condition())
    .bind(project)
    .bind(branch)
    .bind(except)
    .push_some("AND id < $_", before)
    .push_text("ORDER BY id DESC")
    .limit(MOST_PRECEDING_RUNS)
    .push_text("),")
    .push_text("latest AS (SELECT commit_id FROM recent GROUP BY commit_id ORDER BY MAX(id) DESC")
    .limit(count)
    .push_text(")")
    .push_text(
        "SELECT name, arch, tags FROM variants JOIN suites ON suites.id = suite_id WHERE variants.id IN (
             SELECT variant_id FROM recent JOIN latest USING (commit_id)
             GROUP BY variant_id HAVING 2 * COUNT(DISTINCT commit_id) > (SELECT COUNT(*) FROM latest))",
    );
    Ok(select.all(db).await?.into_iter().collect())
}
