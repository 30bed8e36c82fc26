//! Keeps the index of changes true as runs arrive, in whatever order.

use std::borrow::Cow;
use std::collections::BTreeSet;

use gfxboard::judge::{Change, Changes};
use gfxboard::model::{Names, OutcomeSets, RunId, Scope};
use tokio::task::block_in_place;

use super::baseline;
use crate::error::Result;
use crate::store::lineage::{self, Fit};
use crate::store::projects::{self, Project};
use crate::store::runs::{self, Run};
use crate::store::steps::{self, Step};
use crate::store::{Connection, Store, suites};

/// A run that its transaction has yet to commit, and that must therefore stay out of every cache.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub run: &'a Run,
    pub sets: &'a OutcomeSets,
    pub names: Names<'a>,
}

/// Records the arrival's own step, and mends those that it or the `moved` runs have come between or left.
pub async fn admit(
    store: &Store,
    db: &mut Connection,
    project: &Project,
    arrival: Arrival<'_>,
    moved: &[RunId],
) -> Result<()> {
    let mut affected = BTreeSet::new();
    for run in runs::many(db, moved).await?.values().chain([arrival.run]) {
        let (Some(branch), Some(place)) = (&run.context.branch, run.place()) else { continue };
        suites::renew_edition(db, run.filing.variant).await?;
        if run.context.scope == Scope::Selection {
            continue;
        }
        if run.id != arrival.run.id || run.revision > 1 {
            steps::delete(db, run.id).await?;
            affected.extend(steps::following(db, run.id).await?);
        }
        if run.summary.complete {
            affected.insert(run.id);
            if let Some(next) = lineage::first_after(db, run.filing.variant, branch, Fit::Baseline, place).await? {
                affected.insert(next);
                affected.extend(lineage::first_after(db, run.filing.variant, branch, Fit::Telling, place).await?);
            }
        }
    }
    if affected.remove(&arrival.run.id) {
        link(store, db, project, arrival.run, Some(arrival)).await?;
    }
    for run in runs::many(db, &Vec::from_iter(affected)).await?.values() {
        link(store, db, project, run, Some(arrival).filter(|arrival| arrival.run.filing.suite == run.filing.suite))
            .await?;
    }
    Ok(())
}

/// Mends the steps that started from a run that has been deleted.
pub async fn close_gap(store: &Store, db: &mut Connection, project: &Project, deleted: &Run) -> Result<()> {
    let following = steps::following(db, deleted.id).await?;
    for run in runs::many(db, &following).await?.values() {
        link(store, db, project, run, None).await?;
    }
    Ok(suites::renew_edition(db, deleted.filing.variant).await?)
}

/// Works every step out again, and returns how many there are.
pub async fn rebuild(store: &Store) -> Result<usize> {
    let ids = lineage::all_baselines(&mut store.read().await?).await?;
    for batch in ids.chunks(100) {
        let mut db = store.write().await?;
        for run in runs::many(&mut db, batch).await?.values() {
            let project = projects::get(&mut db, run.filing.project).await?;
            link(store, &mut db, &project, run, None).await?;
            suites::renew_edition(&mut db, run.filing.variant).await?;
        }
        db.commit().await?;
    }
    Ok(ids.len())
}

/// `arrival` is given if it is of the run's suite, whose dictionary it may have added to.
async fn link(
    store: &Store,
    db: &mut Connection,
    project: &Project,
    run: &Run,
    arrival: Option<Arrival<'_>>,
) -> Result<()> {
    let previous = baseline::previous(db, project, run).await?.map(|baseline| baseline.run);
    let mut sets = [Cow::default(), Cow::default()];
    for (sets, run) in sets.iter_mut().zip([run].into_iter().chain(&previous)) {
        *sets = match arrival.filter(|arrival| arrival.run.id == run.id) {
            Some(arrival) => Cow::Borrowed(arrival.sets),
            None => Cow::Owned(store.outcomes.one(db, run.at_revision()).await?.sets.clone()),
        };
    }
    let stored;
    let names = if let Some(arrival) = arrival {
        arrival.names
    } else {
        stored = store.dictionaries.current(db, run.filing.suite).await?;
        (&*stored).into()
    };

    let [new, old] = &sets;
    let mut changes = block_in_place(|| Changes::between(old, new, names));
    let (lost, gone) = (changes.take(Change::LostCoverage), changes.take(Change::Gone));
    let previous = previous.map(|previous| previous.id);
    Ok(steps::save(
        db,
        run.filing.variant,
        &Step { run: run.id, previous, broke: new.failing() - old.failing(), lost, gone },
    )
    .await?)
}
