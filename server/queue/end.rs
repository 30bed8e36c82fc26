//! How tries and jobs end. The caller holds the project's lock, and read the job under it.

use anyhow::Context;
use gfxboard::api::fleet::LeaseId;
use gfxboard::model::{AbortKind, JobState, Report, RunId, TryEnd, Variant};
use gfxboard::schedule::{self, Shun};
use jiff::Timestamp;

use super::options::signed;
use super::submit;
use crate::app::App;
use crate::error::{Error, Result};
use crate::ingest;
use crate::store::jobs::{self, Job};
use crate::store::leases::{self, Lease};
use crate::store::runs::Run;
use crate::store::{Connection, nodes, suites};

/// Every job's end passes through here, in the transaction that stores its run.
///
/// A job that expired or was abandoned ends a second time if a lost node turns up with its result.
async fn conclude(db: &mut Connection, job: &Job, state: JobState, reason: Option<&str>, run: &Run) -> Result<()> {
    leases::stop_open(db, job.id).await?;
    Ok(jobs::end(db, job.id, state, reason, run.id, Timestamp::now()).await?)
}

/// The fence: refuses a result that the job no longer wants. Returns the run, if this lease has made one already.
pub async fn admit_result(db: &mut Connection, lease: LeaseId) -> Result<Option<RunId>> {
    let (lease, job) = with_job(db, lease).await?;
    let why = match (lease.end, job.state) {
        (Some(TryEnd::Finished), _) if job.run.is_some() => return Ok(job.run),
        (_, JobState::Finished) => "has its result already",
        (_, JobState::Cancelled) => "was cancelled",
        (None | Some(TryEnd::Lost), _) => return Ok(None),
        (Some(_), _) => "was given back under this lease",
    };
    Err(Error::Gone(format!("job {} {why}; drop this result", job.id)))
}

/// Ends a job with the run that [`admit_result`] let in.
pub async fn finish(db: &mut Connection, lease: LeaseId, run: &Run) -> Result<()> {
    let (lease, job) = with_job(db, lease).await?;
    leases::close(db, lease.id, TryEnd::Finished, "", &[]).await?;
    conclude(db, &job, JobState::Finished, None, run).await
}

pub(super) async fn with_job(db: &mut Connection, lease: LeaseId) -> Result<(Lease, Job)> {
    let lease = leases::get(db, lease).await?.context("a lease vanished")?;
    let job = jobs::get(db, lease.job).await?.context("a lease has no job")?;
    Ok((lease, job))
}

pub async fn cancel(app: &App, db: &mut Connection, job: &Job, reason: &str) -> Result<()> {
    abort(app, db, job, JobState::Cancelled, reason).await
}

/// Ends a job with no agent's result. It gets a run that says so, which keeps an older pass from speaking for it.
pub(super) async fn abort(app: &App, db: &mut Connection, job: &Job, state: JobState, reason: &str) -> Result<()> {
    let kind = if state == JobState::Cancelled { AbortKind::Cancelled } else { AbortKind::InfraError };
    let report = Report::aborted(kind, format!("job {}: {reason}", job.id));
    let spec = gfxboard::model::JobSpec { variant: likeliest_variant(app, db, job).await?, ..job.spec.clone() };
    let run = ingest::record_without_files(&app.store, db, job.project, submit::run_query(&spec), report).await?;
    conclude(db, job, state, Some(reason), &run).await
}

/// A suite's probes add tags on the node. Without them the run would start a history that no later one joins.
async fn likeliest_variant(app: &App, db: &mut Connection, job: &Job) -> Result<Variant> {
    let wanted = &job.spec.variant;
    let (Some(definition), Some(suite)) =
        (app.suites.get(&job.spec.suite), suites::named(db, job.project, &job.spec.suite).await?)
    else {
        return Ok(wanted.clone());
    };
    let is_explained = |key: &String| wanted.tags.contains_key(key) || definition.probes_tag(key);
    let known = suite.variants.into_values();
    let fitting = known.filter(|known| known.fulfils(wanted) && known.tags.keys().all(is_explained));
    Ok(fitting.min_by_key(|known| (known.tags.len(), known.tags.clone())).unwrap_or_else(|| wanted.clone()))
}

/// Why an open lease gave no result.
pub(super) struct Failure<'a> {
    pub end: TryEnd,
    pub message: &'a str,
    pub suspects: &'a [String],
}

/// Closes a lease, if it is still open, and queues its job again or abandons it. It has a transaction of its own.
pub(super) async fn fail(app: &App, lease: &Lease, failure: Failure<'_>, now: Timestamp) -> Result<()> {
    let mut db = app.store.write().await?;
    let job = jobs::lock(&mut db, lease.job).await?;
    if leases::get(&mut db, lease.id).await?.is_none_or(|lease| lease.end.is_some()) {
        return Ok(());
    }
    leases::close(&mut db, lease.id, failure.end, failure.message, failure.suspects).await?;
    let history = leases::of_jobs(&mut db, &[job.id]).await?;
    let tries: Vec<_> = history.iter().filter_map(Lease::as_try).collect();
    if schedule::deserves_another(&tries, app.fleet.options.max_tries) {
        let shun = shun(app, &mut db, &job, lease, &history, now).await?;
        jobs::requeue(&mut db, job.id, &shun, now).await?;
        crate::github::job_changed(&mut db, job.project, &job.spec).await?;
    } else {
        let reason = format!("no try gave a result; the last, on {}: {}", lease.node, failure.message);
        abort(app, &mut db, &job, JobState::Abandoned, &reason).await?;
    }
    Ok(db.commit().await?)
}

/// Nodes that failed at a job leave it to one that has not. Failing that, a pause keeps the job from spinning.
async fn shun(app: &App, db: &mut Connection, job: &Job, last: &Lease, all: &[Lease], now: Timestamp) -> Result<Shun> {
    let at_fault = all.iter().filter(|lease| matches!(lease.end, Some(TryEnd::InfraError | TryEnd::Wedged)));
    let mut failed: Vec<_> = at_fault.map(|lease| lease.node.clone()).collect();
    let mut others = if failed.is_empty() { Vec::new() } else { nodes::all(db).await? };
    others.retain(|node| !failed.contains(&node.name) && node.name != last.node);
    let options = &app.fleet.options;
    let has_other = app.fleet.obstacle(&job.place.needs, &others, now).is_none();
    failed.push(last.node.clone());
    Ok(Shun { nodes: failed, until: now + if has_other { options.patience() } else { signed(options.heartbeat()) } })
}
