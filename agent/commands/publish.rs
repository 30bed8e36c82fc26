//! The part of `run` that uploads.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use gfxboard::api::{self, FileRole, UploadQuery};
use gfxboard::model::{ProjectName, SuiteName};
use gfxboard::report::native;

use crate::client::{Client, Connection};
use crate::outgoing::Parcel;
use crate::provenance::{self, Provenance};
use crate::runner::Finished;

const REPORT: &str = "run.json";

#[derive(clap::Args)]
#[command(next_help_heading = "Uploading")]
#[group(id = "publish")]
pub struct Arguments {
    /// Upload the run to this project
    #[arg(long, env = "GFXBOARD_PROJECT")]
    project: Option<ProjectName>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    provenance: provenance::Options,
}

pub struct Publisher<'a> {
    client: Client,
    project: &'a ProjectName,
    provenance: Provenance,
}

impl Arguments {
    /// Settles everything before the tests, so that a wrong option wastes no GPU time.
    pub async fn prepare(&self, source: &Path) -> Result<Option<Publisher<'_>>> {
        let Some(project) = &self.project else { return Ok(None) };
        let client = Client::new(&self.connection)?;
        client.check_access(project).await?;
        let mut provenance = Provenance::find(&self.provenance, source).await?;
        provenance.set_aside_if_edited(&self.provenance, source).await;
        Ok(Some(Publisher { client, project, provenance }))
    }
}

impl Publisher<'_> {
    pub async fn publish(&self, suite: &SuiteName, finished: &Finished) -> Result<api::Run> {
        let Finished { report, variant, scope, environment, files } = finished;
        let commit = self.provenance.commit().clone();
        let run = UploadQuery::new(suite.clone(), variant.clone(), environment.clone(), commit);
        let mut query = UploadQuery { scope: *scope, rewritten: true, ..run };
        self.provenance.fill(&mut query);

        let (log, saved) = (files.log_path(), files.log_path().with_file_name(REPORT));
        native::write(report, File::create(&saved)?)?;
        let mut parcel = Parcel::new()?;
        parcel.add_file(REPORT, FileRole::Report, &saved)?;
        parcel.add_file("job.log", FileRole::Attachment, &log)?;
        let uploaded = self.client.upload(self.project, &query, &uuid::Uuid::new_v4().to_string(), &parcel).await;
        uploaded.with_context(|| format!("not uploaded; the run is in {}, which `upload` can send", saved.display()))
    }
}
