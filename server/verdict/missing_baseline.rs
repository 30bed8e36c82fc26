//! Has the fleet run a change's base commit, when that could clear the change.

use gfxboard::model::{Branch, CommitId, JobSpec, Priority, Purpose, Scope, Trust};

use super::baseline;
use crate::app::App;
use crate::error::Result;
use crate::queue::{self, NewJob};
use crate::store::github::heads;
use crate::store::lineage::Fit;
use crate::store::runs::Run;
use crate::store::{Connection, commits, jobs, projects};

/// Queues the baseline that a committed run lacks, if any node could make it. The verdict follows when it arrives.
pub async fn request(app: &App, run: &Run) -> Result<()> {
    let is_change = run.context.purpose.is_change();
    if !is_change || run.context.scope == Scope::Selection || app.suites.get(&run.context.suite).is_none() {
        return Ok(());
    }
    let mut db = app.store.read().await?;
    let project = projects::get(&mut db, run.filing.project).await?;
    let Some((distance, commit, branch)) = vouched_base(&mut db, run).await? else { return Ok(()) };
    // A base whose build fails, or whose run is cut short, would do the same again.
    if baseline::find(&mut db, &project, run, Fit::Built).await?.is_some_and(|tried| tried.behind == Some(distance)) {
        return Ok(());
    }
    let spec = JobSpec {
        purpose: Purpose::Branch,
        branch: Some(branch),
        labels: jobs::that_made(&mut db, run.id).await?.map_or_default(|job| job.spec.labels),
        ..JobSpec::new(run.context.suite.clone(), run.context.variant.clone(), commit, Trust::Trusted)
    };
    if queue::feasibility(app, &mut db, &project, &spec).await?.is_err() {
        return Ok(());
    }
    // GPUs are scarce, so an older baseline will do for a change that it finds no fault with.
    let judgement = super::judge(app, &mut db, &project, run.clone()).await?;
    if judgement.baseline.is_some() && !judgement.verdict.could_be_excused() {
        return Ok(());
    }
    drop(db);

    let mut db = app.store.write().await?;
    let job = NewJob {
        project: &project,
        spec,
        priority: Priority::from(run.context.purpose),
        requested_by: "a missing baseline",
    };
    queue::enqueue(app, &mut db, job).await?;
    Ok(db.commit().await?)
}

/// The nearest base that GitHub or a branch run has placed on a branch. A pull request's word alone could get a fork's
/// code run as trusted.
async fn vouched_base(db: &mut Connection, run: &Run) -> Result<Option<(u32, CommitId, Branch)>> {
    let head = heads::get(db, run.filing.project, run.context.checked_commit()).await?;
    if let Some(told) = head.and_then(|head| head.proposal).filter(|told| run.bases.first() == Some(&told.base)) {
        return Ok(Some((0, told.base, told.base_branch)));
    }
    let Some((distance, commit)) = baseline::first_known(db, run).await? else { return Ok(None) };
    Ok(commits::branch(db, run.filing.project, commit).await?.map(|branch| (distance, commit.clone(), branch)))
}
