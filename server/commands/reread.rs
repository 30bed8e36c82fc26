//! `gfxboard-server reread`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gfxboard::api::Summary;
use gfxboard::model::{ProjectName, RunId, SuiteName};
use gfxboard::suite::Catalog;

use crate::error::Error;
use crate::ingest::reread::{Mode, Reread, reread};
use crate::store::{Location, Store, installation, runs};

#[derive(clap::Args)]
pub struct Arguments {
    /// The runs' numbers. By default, all that have their reports.
    #[arg(value_name = "RUN", conflicts_with_all = ["project", "suite"])]
    runs: Vec<i64>,
    #[command(flatten)]
    location: Location,
    /// Only this project's runs.
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// Only this suite's runs.
    #[arg(long, value_name = "NAME")]
    suite: Option<SuiteName>,
    /// The server's folder of suite definitions. By default, the last that it served with.
    #[arg(long, env = "GFXBOARD_SUITES", value_name = "DIR")]
    suites: Option<PathBuf>,
    /// Print what would change, and change nothing.
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(Arguments { runs, location, project, suite, suites, dry_run }: Arguments) -> Result<()> {
    let store = Store::open_with_objects(&location).await?;
    // Read without its definition, a run that `must_run` had made empty would pass.
    let suites = Catalog::load(suites.or(installation::suites_folder(&mut store.read().await?).await?).as_deref())?;
    let project = match &project {
        Some(name) => Some(super::project::find(&store, name).await?),
        None => None,
    };
    let ids = if runs.is_empty() {
        runs::with_files(&mut store.read().await?, project, suite.as_ref()).await?
    } else {
        runs.into_iter().map(RunId).collect()
    };

    let user = super::user();
    let mode = if dry_run { Mode::DryRun } else { Mode::Apply(&user) };
    let (mut changed, mut unread) = (0, 0);
    for &id in &ids {
        match reread(&store, &suites, id, mode).await {
            Ok(Reread::Same) => {}
            Ok(Reread::Changed(summaries)) => {
                println!("run {id}: {}", summaries.each_ref().map(describe).join(" -> "));
                changed += 1;
            }
            Err(Error::Internal(cause)) => return Err(cause),
            Err(refusal) => {
                eprintln!("run {id} stays as it was: {refusal}");
                unread += 1;
            }
        }
    }
    eprintln!("Of {} runs, {changed} {}.", ids.len(), if dry_run { "would change" } else { "changed" });
    ensure!(unread == 0, "{unread} could not be read again");
    Ok(())
}

fn describe(Summary { state, counts, .. }: &Summary) -> String {
    let counts: Vec<_> = counts.occurring().map(|(outcome, count)| format!("{count} {outcome}")).collect();
    format!("{state} ({})", counts.join(", "))
}
