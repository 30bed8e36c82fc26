//! One verdict for a whole commit, by the rules of a pull request's check, whether or not GitHub knows of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt};
use gfxboard::gate::{Case, Judged, LiveJob, Patience, Target, Touched};
use gfxboard::judge::FindingKind;
use gfxboard::model::{CommitId, JobState, Purpose, Scope, Variant};
use jiff::Timestamp;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::FindingsQuery;
use crate::app::App;
use crate::error::Result;
use crate::github;
use crate::store::github::{evidence, heads};
use crate::store::projects::Project;
use crate::store::runs::{self, Run};
use crate::store::{Connection, commits, jobs};

const MOST_RUNS: u32 = 2000;
/// As many as one check can have annotations.
const FINDINGS_SHOWN: u32 = 50;
/// Each holds a connection, of which other requests need some.
const JUDGED_AT_ONCE: usize = 3;
/// How many earlier commits show what usually runs.
const PRECEDENTS: u32 = 3;

/// Takes a branch's commit or a pull request's head, which may be abbreviated if a branch holds it.
pub async fn case(app: &Arc<App>, project: &Project, commit: CommitId) -> Result<Case> {
    let (mut db, now) = (app.store.read().await?, Timestamp::now());
    let commit = commits::expand(&mut db, project.id, commit).await?;
    let on_commit = runs::Filter { commit: Some(commit.clone()), ..runs::Filter::default() };
    let live = jobs::Filter { commit: Some(commit.clone()), ended: Some(false), ..jobs::Filter::default() };
    // Jobs are read before runs, so one that ends in between is still waited for, and never overlooked.
    let mut live = jobs::list(&mut db, &[project.id], &live, MOST_RUNS).await?;
    live.retain(|job| job.spec.purpose != Purpose::Probe && job.spec.scope() == Scope::Full);
    let mut own = runs::list(&mut db, project.id, &on_commit, MOST_RUNS).await?;
    own.retain(|run| run.context.purpose == Purpose::Branch);
    own.reverse();
    if own.is_empty() {
        if let Some(head) = heads::get(&mut db, project.id, &commit).await? {
            drop(db);
            return Ok(github::gather(app, project, &head, now).await?.case);
        }
        own = evidence::runs(&mut db, project.id, &commit, MOST_RUNS).await?;
    }

    let is_waiting =
        own.iter().map(|run| run.context.ran_at).max().is_none_or(|latest| now < latest + app.github.deadline);
    let expected = usual(&mut db, project, own.first(), &commit).await?;
    drop(db);
    let judge = |run| judged_apart(Arc::clone(app), project.clone(), run);
    let runs = futures_util::stream::iter(own).map(judge).buffered(JUDGED_AT_ONCE).try_collect().await?;
    let jobs = live
        .into_iter()
        .map(|job| LiveJob { is_running: job.state == JobState::Running, target: Target::from(&job.spec) });
    Ok(Case {
        expected,
        unapproved: BTreeSet::new(),
        untouched: BTreeSet::new(),
        touched: Touched::Unknown,
        runs,
        jobs: jobs.collect(),
        patience: if is_waiting { Patience::Waiting } else { Patience::Overdue },
        notice: None,
    })
}

/// In a task of its own, which another core can take.
async fn judged_apart(app: Arc<App>, project: Project, run: Run) -> Result<Judged> {
    let work = async move { judged(&app, &mut app.store.read().await?, &project, run, None, Findings::Blocking).await };
    AbortOnDropHandle::new(tokio::spawn(work.in_current_span())).await.context("judging a run panicked")?
}

/// What ran on most of the branch's last few other commits, which leaves out what runs only nightly.
async fn usual(
    db: &mut Connection,
    project: &Project,
    like: Option<&Run>,
    commit: &CommitId,
) -> Result<BTreeSet<Target>> {
    let own_branch =
        like.filter(|run| run.context.purpose == Purpose::Branch).and_then(|run| run.context.branch.as_ref());
    let Some(branch) = own_branch.or(project.main_branch()) else { return Ok(BTreeSet::new()) };
    Ok(evidence::ran_on_most_commits(db, project.id, branch, commit, like.map(|run| run.id), PRECEDENTS).await?)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Findings {
    Blocking,
    /// Finding out since when old failures have failed can take longer than the verdict.
    ExcusedToo,
}

/// A run with its verdict and its first findings of each sort.
pub async fn judged(
    app: &App,
    db: &mut Connection,
    project: &Project,
    run: Run,
    asked: Option<Variant>,
    wanted: Findings,
) -> Result<Judged> {
    let lacks_shards = !run.summary.complete && evidence::lacks_shards(db, run.id).await?;
    let judgement = super::judge(app, db, project, run).await?;
    let verdict = judgement.summary();
    // Findings come in the order of their kinds, so these are where failures, losses and excuses begin.
    let [failures, losses] = [FindingKind::NewFailure, FindingKind::LostCoverage].map(|kind| verdict.counts[&kind]);
    let total = if wanted == Findings::Blocking { failures + losses } else { verdict.counts.values().sum() };
    let mut findings = Vec::new();
    for (start, end) in [(0, failures), (failures, failures + losses), (failures + losses, total)] {
        if start < end {
            let limit = Some(FINDINGS_SHOWN.min(end - start));
            let query = FindingsQuery { kind: None, cursor: Some(start as usize), limit };
            findings.extend(judgement.findings(&app.store, db, &query).await?.items);
        }
    }
    let Run { id, revision, context, summary, .. } = judgement.run;
    let (target, scope) = (Target { suite: context.suite, variant: context.variant }, context.scope);
    // Host-only passes must not make a pass of a run whose required tests were excused from running.
    let executed = if summary.facts.unmet.is_empty() { summary.counts.executed() } else { 0 };
    Ok(Judged { id, revision, target, asked, scope, executed, lacks_shards, verdict, findings })
}
