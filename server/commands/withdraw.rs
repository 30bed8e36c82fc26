//! `gfxboard-server withdraw`.

use anyhow::{Context, Result};
use gfxboard::model::RunId;

use crate::access::Requester;
use crate::operations::removal;
use crate::store::{Location, Store, projects, runs};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's number.
    run: i64,
    #[command(flatten)]
    location: Location,
}

pub async fn run(Arguments { run, location }: Arguments) -> Result<()> {
    let store = Store::open_with_objects(&location).await?;
    let run =
        runs::get(&mut store.read().await?, RunId(run)).await?.with_context(|| format!("there is no run {run}"))?;
    let project = projects::get(&mut store.read().await?, run.filing.project).await?;
    removal::withdraw(&store, Requester { project: &project, name: &super::user() }, run.id).await?;
    eprintln!("Withdrew run {} of `{}`: {} on {}.", run.id, project.name, run.context.suite, run.context.variant);
    Ok(())
}
