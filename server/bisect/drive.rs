//! Takes in the results of probes, and queues the next ones.

use anyhow::Context;
use gfxboard::api::{Action, BisectId, BisectProbe};
use gfxboard::judge::bisect::{Ending, Progress};
use gfxboard::judge::{self, Shift};
use gfxboard::model::{JobId, JobState, Priority, RunId};
use jiff::Timestamp;

use super::evidence;
use crate::access::Requester;
use crate::app::App;
use crate::error::{Error, Result};
use crate::notify;
use crate::queue::{self, NewJob};
use crate::store::bisects::{self, Bisect};
use crate::store::jobs::{self, Job};
use crate::store::projects::{self, Project};
use crate::store::{Connection, audit, runs};

/// Each further probe at once saves less time than the last, for a whole build.
const MOST_AT_ONCE: usize = 7;

/// Moves on each bisection that has a new result. One that cannot be moved holds up no other.
pub async fn step(app: &App) -> Result<()> {
    let ready = bisects::ready(&mut app.store.read().await?).await?;
    let mut outcome = Ok(());
    for id in ready {
        outcome = outcome.and(take_step(app, id).await);
    }
    outcome
}

async fn take_step(app: &App, id: BisectId) -> Result<()> {
    let mut transaction = app.store.write().await?;
    let db = &mut transaction;
    let mut bisect = bisects::lock(db, id).await?;
    if bisect.ended_at.is_some() {
        return Ok(());
    }
    for job in bisect.progress.awaited() {
        let job = jobs::get(db, job).await?.context("a probe has no job")?;
        if !job.state.is_live() {
            take_in(app, db, &mut bisect, job).await?;
        }
    }
    let project = projects::get(db, bisect.project).await?;
    go_on(app, db, &project, &mut bisect).await?;
    Ok(transaction.commit().await?)
}

pub async fn cancel(app: &App, by: Requester<'_>, id: BisectId) -> Result<()> {
    let mut db = app.store.write().await?;
    let mut bisect = bisects::lock(&mut db, id).await?;
    if bisect.ended_at.is_some() {
        return Err(Error::Conflict(format!("bisection {id} has ended, so there is nothing to cancel")));
    }
    bisect.progress.stop(Ending::Cancelled(by.name.to_owned()));
    go_on(app, &mut db, by.project, &mut bisect).await?;
    audit::record(&mut db, by.name, Some(by.project.id), Action::CancelBisection, &format!("bisection {id}")).await?;
    Ok(db.commit().await?)
}

async fn take_in(app: &App, db: &mut Connection, bisect: &mut Bisect, job: Job) -> Result<()> {
    let stuck = |why: &str| Some(Ending::Stuck(format!("job {}: {why}", job.id)));
    let Some(run) = runs::get_some(db, job.run).await? else {
        bisect.progress.stop(Ending::Stuck(format!("job {}: its run was withdrawn", job.id)));
        return Ok(());
    };
    let obstacle = match job.state {
        JobState::Cancelled => Some(Ending::Cancelled(format!("the cancelling of job {}", job.id))),
        JobState::Expired => stuck(job.reason.as_deref().unwrap_or_default()),
        _ if run.context.variant.tests_installed_product() => {
            stuck("it tested an installed product, and not the commit")
        }
        _ => None,
    };
    if let Some(ending) = obstacle {
        bisect.progress.stop(ending);
        return Ok(());
    }

    if job.spec.survey_since.is_some()
        && let Some(survey) = evidence::survey(app, db, &run, bisect.progress.leg().bad()).await?
    {
        if job.spec.pins.is_empty() {
            let reused = evidence::existing(app, db, bisect, &survey).await?;
            bisect.progress.leg_mut().probes.splice(..0, reused);
        }
        bisect.progress.leg_mut().survey = Some(survey);
    }
    let result = evidence::in_probe(app, db, &run, &bisect.test).await?;
    if let Some(probe) = bisect.progress.leg_mut().probes.iter_mut().find(|probe| probe.job == Some(job.id)) {
        (probe.run, probe.result) = (Some(run.id), Some(result));
    }
    Ok(())
}

/// Queues what comes next or concludes, and stores the bisection. The caller holds the project's lock.
pub(super) async fn go_on(app: &App, db: &mut Connection, project: &Project, bisect: &mut Bisect) -> Result<()> {
    let under_way: Vec<JobId> = bisect.progress.leg().awaited().map(|(job, _)| job).collect();
    bisect.progress.advance();
    let still_wanted = bisect.progress.awaited();
    for job in under_way.into_iter().filter(|job| !still_wanted.contains(job)) {
        queue::withdraw(app, db, job, &format!("bisection {} no longer needs it", bisect.id)).await?;
    }
    if bisect.progress.ending.is_none() {
        match queue_probes(app, db, project, bisect).await {
            Ok(()) => {}
            Err(error @ Error::Internal(_)) => return Err(error),
            Err(refusal) => bisect.progress.stop(Ending::Stuck(refusal.to_string())),
        }
    }
    if bisect.progress.ending.is_some() {
        bisect.ended_at = Some(Timestamp::now());
        bisect.progress.shifts = shifts(db, &bisect.progress, bisect.first_bad).await?;
        notify::bisected(app, db, project, bisect).await?;
    }
    Ok(bisects::save(db, bisect).await?)
}

async fn queue_probes(app: &App, db: &mut Connection, project: &Project, bisect: &mut Bisect) -> Result<()> {
    let requested_by = format!("bisection {}", bisect.id);
    let own = bisect.progress.awaited();
    let leg = bisect.progress.leg_mut();
    let width = queue::nodes_with_room(app, db, project, leg.spec(), &own).await?.min(MOST_AT_ONCE);
    for (commit, spec) in leg.next(width) {
        let job = NewJob { project, spec, priority: Priority::Background, requested_by: &requested_by };
        let job = queue::enqueue(app, db, job).await?;
        leg.probes.push(BisectProbe { commit, job: Some(job.id), run: None, result: None });
    }
    Ok(())
}

/// Compares the old run of the end that has changed its result with that end's probe.
async fn shifts(db: &mut Connection, progress: &Progress, first_bad: RunId) -> Result<Vec<Shift>> {
    let leg = progress.leg();
    let (old, end) = match progress.ending {
        Some(Ending::EnvironmentChanged | Ending::FlakyAllAlong) => (progress.good.run, leg.good()),
        Some(Ending::NotReproduced) => (first_bad, leg.bad()),
        _ => return Ok(Vec::new()),
    };
    let probe = leg.probes.iter().rfind(|probe| probe.commit == *end).and_then(|probe| probe.run);
    let pair = runs::get(db, old).await?.zip(runs::get_some(db, probe).await?);
    Ok(pair.map_or_default(|(old, new)| judge::shifts(&old.context.environment, &new.context.environment)))
}
