//! Turns uploaded files into a stored run: all of it, or nothing.

mod ancestry;
mod capacity;
mod record;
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

use crate::app::App;
use crate::error::{Error, Result};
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

pub enum Accepted {
    Stored(Run),
    /// An earlier upload with the same idempotency key or lease made this run.
    Repeated(Run),
}

pub async fn ingest(app: Arc<App>, upload: Upload) -> Result<Accepted> {
    // In a task of its own, so that a client that hangs up cannot stop it between the files and the rows.
    let task = tokio::spawn(async move {
        let _turn = app.capacity.turn().await?;
        let upload = Arc::new(upload);
        let accepted = store(&app, &upload).await;
        if let Ok(Accepted::Stored(run)) = &accepted
            && let Err(error) = missing_baseline::request(&app, run).await
        {
            tracing::warn!(run = %run.id, ?error, "cannot queue a baseline");
        }
        // An internal error may hide a commit that went through, and its run would need the files.
        if !matches!(accepted, Ok(Accepted::Stored(_)) | Err(Error::Internal(_))) {
            for file in &upload.files {
                app.store.objects.delete(&file.object).await?;
            }
        }
        accepted
    });
    task.await.context("storing an upload panicked")?
}

async fn store(app: &App, upload: &Arc<Upload>) -> Result<Accepted> {
    // Keeping the raw files takes about as long as reading them, so the two run side by side.
    let (objects, archived) = (app.store.objects.clone(), Arc::clone(upload));
    let archiving = spawn_blocking(move || {
        archived.files.iter().try_for_each(|file| objects.put(&file.object, file.content()))?;
        archived.idempotency()
    });
    let rules = app.suites.get(&upload.context.suite).map(Definition::rules).unwrap_or_default();
    let report = block_in_place(|| upload.read(rules));
    let idempotency = archiving.await.context("archiving panicked")??;
    record::record(&app.store, upload, report?, rules, idempotency.as_ref()).await
}

impl Upload {
    fn read(&self, rules: Rules<'_>) -> Result<Report> {
        if self.files.iter().all(|file| file.role == FileRole::Attachment) {
            return Err(Error::invalid(
                "the upload has no report; send one as the body, or as a form field named `report`",
            ));
        }
        let mut merge = Merge::default();
        for file in &self.files {
            match file.role {
                FileRole::Report => merge.add(&file.name, file.content())?,
                FileRole::Log => merge.add_log(&file.name, file.content())?,
                FileRole::Attachment => {}
            }
        }
        let mut report = merge.finish(self.query.exit_code);
        if !self.query.rewritten {
            rules.rename(&mut report);
        }
        Ok(report)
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
