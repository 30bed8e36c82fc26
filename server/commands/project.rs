//! `gfxboard-server project`.

use anyhow::{Result, ensure};
use gfxboard::model::ProjectName;

use crate::store::projects::{self, Project, Settings};
use crate::store::{Location, Store};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a project. It is private unless made public.
    Add {
        name: ProjectName,
        #[command(flatten)]
        location: Location,
        #[command(flatten)]
        settings: Settings,
    },
    /// List the projects.
    List(Location),
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Add { name, location, settings } => {
                let store = Store::open(&location).await?;
                let mut db = store.write().await?;
                let added = projects::insert(&mut db, &name, &settings).await?;
                ensure!(added.is_some(), "there is a project `{name}` already; choose another name");
                db.commit().await?;
                eprintln!(
                    "Added the {} project `{name}`. Next, make a token to upload with:\n  \
                     gfxboard-server token create {} --role upload --project {name} --name {name}-ci",
                    visibility(&settings),
                    location.as_argument(),
                );
                Ok(())
            }
            Self::List(location) => {
                let projects = projects::all(&mut Store::open(&location).await?.read().await?).await?;
                let row = |Project { name, settings, .. }: &Project| {
                    let repository = settings.github.as_deref().or(settings.repo.as_deref()).unwrap_or("-");
                    format!("{name}\t{}\t{repository}", visibility(settings))
                };
                super::print_table("NAME\tVISIBILITY\tREPOSITORY", projects.iter().map(row))
            }
        }
    }
}

fn visibility(settings: &Settings) -> &'static str {
    if settings.public { "public" } else { "private" }
}
