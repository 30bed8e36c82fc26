//! Takes runs out of history.

use gfxboard::api::Action;
use gfxboard::model::{Purpose, RunId};

use crate::access::Requester;
use crate::error::{Error, Result};
use crate::store::objects::ObjectKey;
use crate::store::projects::{self, Project};
use crate::store::runs::{self, Run};
use crate::store::{Connection, Store, audit, logs, uploads};
use crate::verdict::index;
use crate::{github, notify};

/// Deletes a run that was uploaded by mistake, with its files. Verdicts and checks then go on without it.
pub async fn withdraw(store: &Store, by: Requester<'_>, id: RunId) -> Result<()> {
    let mut db = store.write().await?;
    let mut project = projects::lock(&mut db, by.project.id).await?;
    let run = runs::get(&mut db, id).await?.ok_or_else(|| Error::NotFound(format!("run {id} has gone already")))?;
    logs::delete_of_run(&mut db, id).await?;
    let objects = remove(store, &mut db, &mut project, &run).await?;
    if run.context.purpose == Purpose::Branch {
        notify::run_arrived(&mut db, &project, &run).await?;
    }
    github::run_changed(&mut db, &project, &run.context).await?;
    let Run { context, summary, .. } = &run;
    let detail =
        format!("run {id} of {} on {} at {}: {}", context.suite, context.variant, context.commit, summary.state);
    audit::record(&mut db, by.name, Some(project.id), Action::WithdrawRun, &detail).await?;
    db.commit().await?;
    Ok(store.objects.delete(&objects).await?)
}

/// Returns the run's objects, which are to be deleted after the commit. The caller holds the project's lock.
pub(super) async fn remove(
    store: &Store,
    db: &mut Connection,
    project: &mut Project,
    run: &Run,
) -> Result<Vec<ObjectKey>> {
    let files = uploads::files(db, run.id, u32::MAX).await?;
    runs::delete(db, project, run).await?;
    if run.context.purpose == Purpose::Branch {
        index::close_gap(store, db, project, run).await?;
    }
    Ok(files.into_iter().map(|file| file.object).collect())
}
