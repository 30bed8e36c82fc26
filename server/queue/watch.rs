//! Starts the runs that a project's plan wants for new commits and for nights.

use futures_util::future::join_all;
use gfxboard::model::{Branch, CommitId, JobSpec, Priority, Purpose, Trust};
use gfxboard::schedule::{Occasion, Plan};
use jiff::Timestamp;

use super::options::signed;
use super::remote::{self, Branches};
use super::{NewJob, enqueue, storable, submit};
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::Connection;
use crate::store::plans::{self, Watch};
use crate::store::projects::{self, Project};

const MAX_WATCHED_BRANCHES: usize = 100;
const PROJECTS_AT_ONCE: usize = 16;

/// Polls the projects whose turn has come. Each turn goes to one server.
pub(super) async fn step(app: &App, now: Timestamp) -> Result<()> {
    let due = now - signed(app.fleet.options.watch_interval.duration());
    let mut turns = Vec::new();
    while turns.len() < PROJECTS_AT_ONCE {
        let mut db = app.store.write().await?;
        let Some(watch) = plans::take_turn(&mut db, due, now).await? else { break };
        let project = projects::get(&mut db, watch.project).await?;
        db.commit().await?;
        if [Occasion::Push, Occasion::Nightly].into_iter().any(|occasion| watch.plan.runs_on(occasion).next().is_some())
        {
            turns.push(poll(app, project, now));
        }
    }
    join_all(turns).await.into_iter().collect()
}

async fn poll(app: &App, project: Project, now: Timestamp) -> Result<()> {
    let answer = async { remote::branches(&submit::repository(app, &project)?).await }.await;
    let mut db = app.store.write().await?;
    projects::lock(&mut db, project.id).await?;
    // A slow answer must not undo a later one.
    let Some(mut watch) = plans::get(&mut db, project.id).await?.filter(|watch| watch.answered_at < now) else {
        return Ok(());
    };
    let refusals = match answer {
        Ok(branches) => follow(app, &mut db, &project, &mut watch, branches, now).await?,
        Err(cause) => vec![format!("{cause:#}")],
    };
    let trouble = refusals.first().map(|refusal| storable(refusal));
    if let Some(trouble) = trouble.as_ref().filter(|trouble| watch.trouble.as_ref() != Some(trouble)) {
        tracing::warn!(project = %project.name, "cannot follow the plan: {trouble}");
    }
    plans::note_answer(&mut db, &Watch { answered_at: now, trouble, ..watch }).await?;
    db.commit().await?;
    app.fleet.nudge.notify_one();
    Ok(())
}

/// Returns what could not be done.
async fn follow(
    app: &App,
    db: &mut Connection,
    project: &Project,
    watch: &mut Watch,
    Branches { default, mut tips }: Branches,
    now: Timestamp,
) -> Result<Vec<String>> {
    let default = project.settings.default_branch.clone().or(default);
    tips.retain(|branch, _| watch.plan.watches(branch, default.as_ref()));
    if !(1..=MAX_WATCHED_BRANCHES).contains(&tips.len()) {
        let count = tips.len();
        return Ok(vec![format!(
            "the plan watches {count} branches; make its `branches` match 1 to {MAX_WATCHED_BRANCHES}"
        )]);
    }
    let is_night = watch.plan.is_night_due(watch.night_at, now);
    let mut refusals = Vec::new();
    for (branch, commit) in &tips {
        let tip = Tip { project, branch, commit };
        if plans::tip(db, project.id, branch).await?.as_ref() != Some(commit) {
            plans::set_tip(db, project.id, branch, commit).await?;
            refusals.extend(tip.queue(app, db, &watch.plan, Occasion::Push).await?);
        }
        if is_night {
            refusals.extend(tip.queue(app, db, &watch.plan, Occasion::Nightly).await?);
        }
    }
    if is_night {
        watch.night_at = now;
    }
    // A plan that names a suite which has since been removed stays in trouble between pushes too.
    refusals.extend(super::settings::check(&app.suites, &watch.plan).err().map(|refusal| refusal.to_string()));
    Ok(refusals)
}

struct Tip<'a> {
    project: &'a Project,
    branch: &'a Branch,
    commit: &'a CommitId,
}

impl Tip<'_> {
    /// One entry that is refused does not hold up the others.
    async fn queue(&self, app: &App, db: &mut Connection, plan: &Plan, occasion: Occasion) -> Result<Vec<String>> {
        let (priority, requested_by) =
            if occasion == Occasion::Nightly { (Priority::Nightly, "nightly") } else { (Priority::Branch, "push") };
        let mut refusals = Vec::new();
        for run in plan.runs_on(occasion) {
            for variant in submit::variants(&app.suites, &run.suite, &run.archs, &run.tags).unwrap_or_default() {
                let spec = JobSpec {
                    purpose: Purpose::Branch,
                    branch: Some(self.branch.clone()),
                    labels: run.labels.clone(),
                    ..JobSpec::new(run.suite.clone(), variant, self.commit.clone(), Trust::Trusted)
                };
                match enqueue(app, db, NewJob { project: self.project, spec, priority, requested_by }).await {
                    Ok(_) => {}
                    Err(error @ Error::Internal(_)) => return Err(error),
                    Err(refusal) => refusals.push(refusal.to_string()),
                }
            }
        }
        Ok(refusals)
    }
}
