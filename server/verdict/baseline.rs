//! Chooses the branch run that a run is judged against. It is always of the same suite and variant.

use gfxboard::model::{Branch, CommitId, Purpose, RunId, RunState};

use crate::error::Result;
use crate::store::lineage::{self, Fit, Search, Stop};
use crate::store::projects::Project;
use crate::store::runs::{self, Run};
use crate::store::{Connection, commits};

pub struct Baseline {
    pub run: Run,
    /// How many commits it is behind the base, or `None` if time chose it for want of ancestry.
    pub behind: Option<u32>,
}

/// What a run is judged against. A branch run's is from an earlier commit if there is one, or to rerun the commit
/// that broke a test would excuse it.
pub async fn for_verdict(db: &mut Connection, project: &Project, run: &Run) -> Result<Option<Baseline>> {
    let previous = previous(db, project, run).await?;
    let is_rerun = run.position.is_some() && previous.as_ref().is_some_and(|found| found.behind == Some(0));
    let earlier = if is_rerun { telling(db, project, run, RunId(0)).await? } else { None };
    Ok(earlier.or(previous))
}

/// The complete branch run that comes before a run, even on its own commit.
pub async fn previous(db: &mut Connection, project: &Project, run: &Run) -> Result<Option<Baseline>> {
    telling(db, project, run, run.id).await
}

/// A night on which nothing ran is passed over, or every old failure would be new again after it.
async fn telling(db: &mut Connection, project: &Project, run: &Run, before: RunId) -> Result<Option<Baseline>> {
    let nearest = search(db, project, run, Fit::Baseline, before).await?;
    let is_empty = |run: &Run| run.summary.state == RunState::Empty;
    if is_empty(run) || !nearest.as_ref().is_some_and(|nearest| is_empty(&nearest.run)) {
        return Ok(nearest);
    }
    Ok(search(db, project, run, Fit::Telling, before).await?.or(nearest))
}

/// The nearest fit branch run before a run.
pub async fn find(db: &mut Connection, project: &Project, run: &Run, fit: Fit) -> Result<Option<Baseline>> {
    search(db, project, run, fit, run.id).await
}

/// On a branch run's own commit, only runs that arrived `before` count.
async fn search(
    db: &mut Connection,
    project: &Project,
    run: &Run,
    fit: Fit,
    before: RunId,
) -> Result<Option<Baseline>> {
    let found = match (run.context.purpose, &run.context.branch) {
        (Purpose::Branch, Some(branch)) => before_branch_run(db, run, branch, fit, before).await?,
        _ => at_base(db, project, run, fit).await?,
    };
    let Some((id, behind)) = found else { return Ok(None) };
    Ok(runs::get(db, id).await?.map(|run| Baseline { run, behind }))
}

type Found = Option<(RunId, Option<u32>)>;

/// The branch's own run comes first, or a failure that a topic branch saw first would never be new to the main one.
async fn before_branch_run(db: &mut Connection, run: &Run, branch: &Branch, fit: Fit, before: RunId) -> Result<Found> {
    let search = Search { filing: run.filing, fit, start: &run.context.commit, before: Some(before) };
    let mut stop = lineage::nearest(db, &search, Some(branch)).await?;
    if stop.as_ref().is_some_and(|stop| stop.run.is_none()) {
        stop = lineage::nearest(db, &search, None).await?;
    }
    match stop {
        Some(stop) => conclude(db, run, branch, fit, &stop, 0).await,
        None => Ok(None),
    }
}

async fn at_base(db: &mut Connection, project: &Project, run: &Run, fit: Fit) -> Result<Found> {
    let Some(main) = project.main_branch() else { return Ok(None) };
    let Some((skipped, start)) = first_known(db, run).await? else {
        let position =
            run.committed_at.map_or(run.context.ran_at, |time| time.min(run.context.ran_at)).as_microsecond();
        return Ok(lineage::last_before(db, run.filing.variant, main, fit, position).await?.map(|id| (id, None)));
    };
    let search = Search { filing: run.filing, fit, start, before: None };
    let mut stops = vec![lineage::nearest(db, &search, Some(main)).await?];
    // With no base given, the nearest tested commit on another branch may well be one of the change's own.
    let is_base_sure = run.context.base.is_some() || run.context.purpose == Purpose::Probe;
    if is_base_sure {
        stops.push(lineage::nearest(db, &search, None).await?);
    }
    // Of two as near, the main branch's run is the one with history behind it.
    let Some(stop) = stops.into_iter().flatten().min_by_key(|stop| (stop.run.is_none(), stop.distance)) else {
        return Ok(None);
    };
    let branch = if is_base_sure && stop.run.is_none() { commits::branch(db, project.id, start).await? } else { None };
    conclude(db, run, branch.as_ref().unwrap_or(main), fit, &stop, skipped).await
}

/// The nearest of a run's bases that a branch run has named, and how many come before it.
pub async fn first_known<'a>(db: &mut Connection, run: &'a Run) -> Result<Option<(u32, &'a CommitId)>> {
    let known = commits::with_ids(db, run.filing.project, &Vec::from_iter(&run.bases)).await?;
    Ok((0..).zip(&run.bases).find(|(_, base)| known.contains_key(base)))
}

/// Time is asked only about what lies beyond known ancestry, so a commit that was force-pushed away is never chosen.
async fn conclude(
    db: &mut Connection,
    run: &Run,
    branch: &Branch,
    fit: Fit,
    stop: &Stop,
    skipped: u32,
) -> Result<Found> {
    Ok(match stop.run {
        Some(id) => Some((id, Some(skipped + stop.distance))),
        None => lineage::last_before(db, run.filing.variant, branch, fit, stop.position).await?.map(|id| (id, None)),
    })
}
