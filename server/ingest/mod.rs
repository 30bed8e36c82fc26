//! Turns uploaded files into a stored run: all of it, or nothing.

mod ancestry;
mod capacity;
mod record;
pub mod reread;
mod shards;
mod spool;

use std::sync::Arc;

use anyhow::Context;
pub use capacity::Capacity;
use gfxboard::api::fleet::LeaseId;
use gfxboard::api::{FileRole, UploadQuery};
use gfxboard::model::{Report, RunContext};
use gfxboard::report::{Cause, Merge, ReadError};
use gfxboard::suite::{Definition, Rules};
pub use record::record_without_files;
use sha2::{Digest, Sha256};
pub use spool::{Spool, SpooledFile};
use tokio::task::{block_in_place, spawn_blocking};
use tracing::Instrument;

use crate::app::App;
use crate::error::{Error, Result};
use crate::store::Outage;
use crate::store::objects::Objects;
use crate::store::projects::ProjectId;
use crate::store::runs::Run;
use crate::store::uploads::Idempotency;
use crate::verdict::missing_baseline;

pub struct Upload {
    pub project: ProjectId,
    pub query: UploadQuery,
    pub context: RunContext,
    pub idempotency_key: Option<String>,
    /// Present when it is a job's result.
    pub lease: Option<LeaseId>,
    pub files: Vec<SpooledFile>,
}

/// What keeping an upload's files has shown.
#[derive(Default)]
struct Archived {
    bytes: Option<i64>,
    idempotency: Option<Idempotency>,
}

pub enum Accepted {
    Stored(Run),
    /// An earlier upload with the same idempotency key or lease made this run.
    Repeated(Run),
}

pub async fn ingest(app: Arc<App>, upload: Upload) -> Result<Accepted> {
    let work = async move {
        let storing = store(Arc::clone(&app), Arc::new(upload)).in_current_span();
        let accepted = capacity::READERS.spawn(storing).await.context("storing an upload panicked")?;
        // Not on the readers' threads, whose low priority any connection that this opens would inherit.
        if let Ok(Accepted::Stored(run)) = &accepted {
            app.metrics.count_run(&run.summary);
            if let Err(error) = missing_baseline::request(&app, run).await {
                tracing::warn!(run = %run.id, ?error, "cannot queue a baseline");
            }
        }
        accepted
    };
    // In a task of its own, so that a client that hangs up cannot stop it between the files and the rows.
    tokio::spawn(work.in_current_span()).await.context("taking an upload panicked")?
}

async fn store(app: Arc<App>, upload: Arc<Upload>) -> Result<Accepted> {
    let _turn = app.capacity.turn().await?;
    // Keeping the raw files takes about as long as reading them, so the two run side by side.
    let (objects, shared) = (app.store.objects.clone(), Arc::clone(&upload));
    let archiving = spawn_blocking(move || shared.archive(&objects));
    let rules = app.suites.get(&upload.context.suite).map_or_default(Definition::rules);
    let renaming = (!upload.query.rewritten).then_some(rules);
    let report = block_in_place(|| read(&upload.files, upload.query.exit_code, renaming));
    let archived = archiving.await.context("archiving panicked")?;

    let (accepted, in_doubt) = match report.and_then(|report| Ok((report, archived?))) {
        Ok((report, archived)) => {
            let accepted = record::record(&app.store, &upload, report, rules, &archived).await;
            // A lost connection may hide a commit that went through, and its run would need the files.
            let in_doubt =
                matches!(&accepted, Err(Error::Internal(cause)) if Outage::behind(cause) != Some(Outage::DiskFull));
            (accepted, in_doubt)
        }
        Err(error) => (Err(error), false),
    };
    if !in_doubt
        && !matches!(accepted, Ok(Accepted::Stored(_)))
        && let Err(error) = app.store.objects.delete(upload.files.iter().map(|file| &file.object)).await
    {
        tracing::warn!("the files of an upload that was not stored are left to expire: {error:#}");
    }
    accepted
}

/// Reads one upload's files as a report, with any rewrites that its names still need.
fn read(files: &[SpooledFile], exit_code: Option<i32>, renaming: Option<Rules<'_>>) -> Result<Report> {
    if files.iter().all(|file| file.role == FileRole::Attachment) {
        return Err(Error::invalid(
            "the upload has no report; send one as the body, or as a form field named `report`",
        ));
    }
    let mut merge = Merge::default();
    for file in files {
        match file.role {
            FileRole::Report => merge.add(&file.name, file.content())?,
            FileRole::Log => merge.add_log(&file.name, file.content())?,
            FileRole::Attachment => {}
        }
    }
    let mut report = merge.finish(exit_code);
    if let Some(rules) = renaming {
        rules.rename(&mut report);
    }
    Ok(report)
}

impl Upload {
    fn archive(&self, objects: &Objects) -> anyhow::Result<Archived> {
        let sizes = self.files.iter().map(|file| objects.put(&file.object, file.content()));
        let bytes = sizes.sum::<anyhow::Result<u64>>()?.try_into()?;
        Ok(Archived { bytes: Some(bytes), idempotency: self.idempotency()? })
    }

    fn idempotency(&self) -> anyhow::Result<Option<Idempotency>> {
        let Some(key) = self.idempotency_key.clone() else { return Ok(None) };
        let mut digest = Sha256::new_with_prefix(serde_html_form::to_string(&self.query)?);
        for file in &self.files {
            digest.update(gfxboard::digest::sha256(file.content())?);
        }
        Ok(Some(Idempotency { key, fingerprint: digest.finalize().to_vec() }))
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error.cause {
            Cause::Limit(_) => Self::TooLarge(error.to_string()),
            Cause::Io(_) => Self::Internal(error.into()),
            _ => Self::Unprocessable(error.to_string()),
        }
    }
}
