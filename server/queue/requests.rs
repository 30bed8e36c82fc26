//! What people ask of the queue, from the API or a page.

use std::slice;

use gfxboard::api::{Action, JobRequest, RerunRequest};
use gfxboard::model::{Branch, CommitId, JobId, JobSpec, Priority, Purpose, Trust};

use super::{NewJob, end, enqueue, remote, submit};
use crate::access::Requester;
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::jobs::{self, Job};
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::store::{Connection, audit};

/// Queues a job for each arch, or none. A pull request's new head cancels the jobs of its older ones.
pub async fn run_suite(app: &App, by: Requester<'_>, request: JobRequest) -> Result<Vec<Job>> {
    let JobRequest { suite, archs, tags, commit, branch, reference, pr, head, base, purpose, trust, .. } = request;
    let variants = submit::variants(&app.suites, &suite, &archs, &tags)?;
    let (commit, branch) = match commit {
        Some(commit) => (commit, branch),
        None if pr.is_some() || reference.is_some() => return Err(Error::invalid("give the `commit` to test as well")),
        None => tip(app, by.project, branch).await.map(|(commit, branch)| (commit, Some(branch)))?,
    };
    let trust = trust.unwrap_or(if pr.is_some() || reference.is_some() { Trust::Untrusted } else { Trust::Trusted });
    let purpose = purpose.unwrap_or(match (pr, &branch) {
        (Some(_), _) => Purpose::PullRequest,
        (None, Some(_)) => Purpose::Branch,
        (None, None) => Purpose::Probe,
    });

    let mut db = app.store.write().await?;
    let mut queued = Vec::new();
    for variant in variants {
        let spec = JobSpec {
            reference: reference.clone(),
            purpose,
            branch: branch.clone(),
            pr,
            head: head.clone(),
            base: base.clone(),
            tests: request.tests.clone(),
            repeat: request.repeat.unwrap_or(1),
            labels: request.labels.clone(),
            ..JobSpec::new(suite.clone(), variant, commit.clone(), trust)
        };
        let priority = request.priority.unwrap_or(purpose.into());
        queued
            .push(enqueue(app, &mut db, NewJob { project: by.project, spec, priority, requested_by: by.name }).await?);
    }
    if let Some(pr) = pr {
        let newest = head.as_ref().unwrap_or(&commit);
        let is_current = |spec: &JobSpec| spec.checked_commit() == newest;
        let reason = format!("the pull request has moved on to {}", newest.short());
        submit::cancel_pull_request(app, &mut db, by.project, pr, is_current, &reason).await?;
    }
    commit_jobs(app, db, by, &queued).await?;
    Ok(queued)
}

async fn tip(app: &App, project: &Project, branch: Option<Branch>) -> Result<(CommitId, Branch)> {
    let found = remote::branches(&submit::repository(app, project)?).await;
    let mut found = found.map_err(|cause| Error::Unprocessable(format!("{cause:#}; mend that, or give a `commit`")))?;
    let branch = branch.or_else(|| project.settings.default_branch.clone()).or(found.default);
    let tip = branch.and_then(|branch| Some((found.tips.remove(&branch)?, branch)));
    tip.ok_or_else(|| {
        Error::Unprocessable("the repository has no such branch; check its name, or give a `commit`".to_owned())
    })
}

/// Runs one test again, as a probe. It is refused at once if no node could, since someone is waiting for it.
pub async fn rerun_test(app: &App, by: Requester<'_>, run: &Run, request: RerunRequest) -> Result<Job> {
    let mut db = app.store.write().await?;
    let mut spec = probe_of(&mut db, run).await?;
    spec.variant.arch = request.arch.unwrap_or(spec.variant.arch);
    spec.tests = vec![request.test];
    spec.repeat = request.repeat.unwrap_or(1);
    submit::feasibility(app, &mut db, by.project, &spec).await?.map_err(Error::Unprocessable)?;
    let job = NewJob { project: by.project, spec, priority: Priority::PullRequest, requested_by: by.name };
    let job = enqueue(app, &mut db, job).await?;
    commit_jobs(app, db, by, slice::from_ref(&job)).await?;
    Ok(job)
}

/// A probe of a run's commit and variant. It is trusted as the run's job was or, for an upload, only on a branch.
pub async fn probe_of(db: &mut Connection, Run { id, context, .. }: &Run) -> Result<JobSpec> {
    let trust = if context.purpose == Purpose::Branch { Trust::Trusted } else { Trust::Untrusted };
    let probe = JobSpec::new(context.suite.clone(), context.variant.clone(), context.commit.clone(), trust);
    Ok(match jobs::that_made(db, *id).await? {
        Some(Job { spec, .. }) => {
            JobSpec { reference: spec.reference, trust: spec.trust, labels: spec.labels, pins: spec.pins, ..probe }
        }
        None => probe,
    })
}

/// Its node hears at its next heartbeat.
pub async fn cancel(app: &App, by: Requester<'_>, job: JobId) -> Result<()> {
    let mut db = app.store.write().await?;
    let job = jobs::lock(&mut db, job).await?;
    if job.state.is_live() {
        end::cancel(app, &mut db, &job, &format!("cancelled by {}", by.name)).await?;
        audit::record(&mut db, by.name, Some(job.project), Action::CancelJob, &describe(&job)).await?;
    } else if job.state != gfxboard::model::JobState::Cancelled {
        return Err(Error::Conflict(format!("job {} has ended, so there is nothing to cancel", job.id)));
    }
    Ok(db.commit().await?)
}

/// Queues an equal job. The earlier one and its run stay as they are.
pub async fn retry(app: &App, by: Requester<'_>, job: Job) -> Result<Job> {
    if job.state.is_live() {
        return Err(Error::Conflict(format!("job {} is still {}; wait for it, or cancel it first", job.id, job.state)));
    }
    let mut db = app.store.write().await?;
    let again = NewJob { project: by.project, spec: job.spec, priority: job.place.priority, requested_by: by.name };
    let again = enqueue(app, &mut db, again).await?;
    commit_jobs(app, db, by, slice::from_ref(&again)).await?;
    Ok(again)
}

async fn commit_jobs(app: &App, mut db: Connection, by: Requester<'_>, jobs: &[Job]) -> Result<()> {
    let detail = jobs.iter().map(describe).collect::<Vec<_>>().join("; ");
    audit::record(&mut db, by.name, Some(by.project.id), Action::QueueJobs, &detail).await?;
    db.commit().await?;
    app.fleet.nudge.notify_one();
    Ok(())
}

fn describe(Job { id, spec, .. }: &Job) -> String {
    format!("job {id}, {} on {} at {}", spec.suite, spec.variant, spec.commit.short())
}
