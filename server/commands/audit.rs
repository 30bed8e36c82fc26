//! `gfxboard-server audit`.

use anyhow::Result;
use gfxboard::api::AuditEntry;
use gfxboard::model::ProjectName;

use crate::store::{Location, Store, audit};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    location: Location,
    /// Only the changes to this project.
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// How many to print.
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u32,
}

pub async fn run(Arguments { location, project, limit }: Arguments) -> Result<()> {
    let store = Store::open(&location).await?;
    let project = match &project {
        Some(name) => Some(super::project::find(&store, name).await?),
        None => None,
    };
    let entries = audit::list(&mut store.read().await?, project, None, limit).await?;
    let row = |AuditEntry { made_at, made_by, project, action, detail, .. }: &AuditEntry| {
        format!("{made_at:.0}\t{made_by}\t{}\t{action}\t{detail}", project.as_ref().map_or("-", ProjectName::as_str))
    };
    super::print_table("WHEN\tWHO\tPROJECT\tACTION\tDETAIL", entries.iter().map(row))
}
