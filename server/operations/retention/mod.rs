//! Expires raw reports, logs and runs. Rows go before their objects, so nothing is ever listed that is not there.

mod options;

use std::collections::HashSet;
use std::pin::pin;
use std::time::{Duration, SystemTime};

use futures_util::TryStreamExt;
use gfxboard::api::Action;
use gfxboard::model::RunId;
use jiff::Timestamp;
pub use options::Options;
use tokio::task::block_in_place;

use super::removal;
use crate::error::Result;
use crate::store::expiry::{self, Bounds};
use crate::store::{Connection, Store, audit, installation, projects, runs, uploads};

/// Small enough that an upload never waits long for the database.
const BATCH: usize = 256;
/// Far longer than any upload takes from storing its files to committing its rows.
const ORPHANED_AFTER: Duration = Duration::from_hours(24);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

/// How long to wait between steps.
pub fn pause(options: &Options) -> Duration {
    options.expiry_interval.duration().min(LONGEST_PAUSE)
}

/// Applies the limits, unless a server has done so within the interval.
pub async fn step(store: &Store, options: &Options, now: Timestamp) -> Result<()> {
    let mut db = store.write().await?;
    if !installation::take_turn_to_expire(&mut db, now - options.expiry_interval.duration(), now).await? {
        return Ok(());
    }
    db.commit().await?;

    let proposed = expire_proposals(store, options.pull_requests(now)).await?;
    let of_branches = expire_branch_runs(store, options.keep_branch_runs.since(now)).await?;
    let files = expire_files(store, options.files(now)).await?;
    if proposed + of_branches + files > 0 {
        let detail = format!("files: {files}, branch runs: {of_branches}, other runs: {proposed}");
        let mut db = store.write().await?;
        audit::record(&mut db, "the server", None, Action::ExpireData, &detail).await?;
        db.commit().await?;
    }
    delete_orphans(store, SystemTime::now() - ORPHANED_AFTER).await
}

async fn expire_files(store: &Store, bounds: Bounds) -> Result<usize> {
    let (expired, mut count) = (expiry::uploads(&mut store.read().await?, bounds).await?, 0);
    for batch in expired.chunks(BATCH) {
        let mut db = store.write().await?;
        let objects = uploads::forget_files(&mut db, batch).await?;
        db.commit().await?;
        store.objects.delete(&objects).await?;
        count += objects.len();
    }
    Ok(count)
}

async fn expire_proposals(store: &Store, bounds: Bounds) -> Result<usize> {
    let (expired, mut count) = (expiry::proposals(&mut store.read().await?, bounds).await?, 0);
    for proposal in expired {
        let mut db = store.write().await?;
        projects::lock(&mut db, proposal.project).await?;
        let runs = expiry::runs_of(&mut db, &proposal).await?;
        // A run that has come meanwhile keeps the others.
        if runs.last() == Some(&proposal.last_run) {
            count += remove_all(store, db, &runs).await?;
        }
    }
    Ok(count)
}

async fn expire_branch_runs(store: &Store, before: Timestamp) -> Result<usize> {
    let (expired, mut count) = (expiry::branch_runs(&mut store.read().await?, before).await?, 0);
    for run in expired {
        count += remove_all(store, store.write().await?, &[run]).await?;
    }
    Ok(count)
}

/// Removes runs of one project, commits, and returns how many there still were.
async fn remove_all(store: &Store, mut db: Connection, ids: &[RunId]) -> Result<usize> {
    let (runs, mut objects) = (runs::many(&mut db, ids).await?, Vec::new());
    for run in runs.values() {
        let mut project = projects::lock(&mut db, run.filing.project).await?;
        objects.extend(removal::remove(store, &mut db, &mut project, run).await?);
    }
    db.commit().await?;
    store.objects.delete(&objects).await?;
    Ok(runs.len())
}

/// Deletes the objects that a crash left with no row.
async fn delete_orphans(store: &Store, before: SystemTime) -> Result<()> {
    let mut batches = pin!(store.own_objects_written_before(before).try_chunks(BATCH).map_err(|error| error.1));
    while let Some(batch) = batches.try_next().await? {
        let in_use: HashSet<_> = uploads::in_use(&mut store.read().await?, &batch).await?.into_iter().collect();
        let orphans: Vec<_> = batch.into_iter().filter(|key| !in_use.contains(key)).collect();
        store.objects.delete(&orphans).await?;
    }
    Ok(block_in_place(|| store.objects.delete_unfinished_before(before))?)
}
