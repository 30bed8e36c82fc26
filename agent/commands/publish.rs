//! The part of `run` that uploads.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use gfxboard::api::{self, FileRole, UploadQuery};
use gfxboard::model::{ProjectName, Scope, SuiteName};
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

        let mut parcel = Parcel::new()?;
        parcel.add_report(REPORT, report)?;
        parcel.add_file("job.log", FileRole::Attachment, &files.log_path())?;
        let cause = match self.client.upload(self.project, &query, &uuid::Uuid::new_v4().to_string(), &parcel).await {
            Ok(run) => return Ok(run),
            Err(cause) => cause,
        };
        let saved = files.log_path().with_file_name(REPORT);
        native::write(report, File::create(&saved).with_context(|| format!("not uploaded ({cause:#}), nor saved"))?)?;
        Err(cause.context(format!("not uploaded; send it later with `{}`", self.resend_command(&saved, &query))))
    }

    /// The file holds only results. Without the rest, an emulated or partial run would be filed as a real, full one.
    fn resend_command(&self, saved: &Path, query: &UploadQuery) -> String {
        let mut words: Vec<_> = ["gfxboard-agent", "upload", &saved.to_string_lossy()].map(str::to_owned).into();
        words.extend([format!("--project={}", self.project), format!("--suite={}", query.suite)]);
        words.extend([format!("--arch={}", query.arch), "--from-elsewhere".to_owned()]);
        words.extend(query.tag.iter().map(|tag| format!("--tag={tag}")));
        words.extend((query.scope == Scope::Selection).then(|| "--selection".to_owned()));
        words.extend(self.provenance.as_options());
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}
