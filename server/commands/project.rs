//! `gfxboard-server project`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gfxboard::model::ProjectName;
use gfxboard::schedule::Plan;
use gfxboard::suite::{self, Catalog};

use crate::access;
use crate::queue::settings::{self, Changes};
use crate::store::projects::{self, Project, ProjectId, Settings};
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
    /// Change a project's settings, or its plan of what the fleet runs. Empty text clears a setting.
    Set {
        name: ProjectName,
        #[command(flatten)]
        location: Location,
        #[command(flatten)]
        changes: Changes,
        /// A TOML file that says which suites run on which archs, and when. See docs/fleet.md.
        #[arg(long = "plan", value_name = "FILE")]
        plan_file: Option<PathBuf>,
        /// The server's folder of suite definitions, if the plan names any of them.
        #[arg(long, env = "GFXBOARD_SUITES", value_name = "DIR")]
        suites: Option<PathBuf>,
    },
    /// Print a project's settings and plan, and any trouble in following it.
    Show {
        name: ProjectName,
        #[command(flatten)]
        location: Location,
    },
    /// List the projects.
    List(Location),
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Add { name, location, settings } => {
                access::projects::add(&Store::open(&location).await?, &super::user(), &name, &settings).await?;
                eprintln!(
                    "Added the {} project `{name}`. Next, make a token to upload with:\n  \
                     gfxboard-server token create {} --role upload --project {name} --name {name}-ci",
                    settings.visibility(),
                    location.as_argument(),
                );
                Ok(())
            }
            Self::Set { name, location, mut changes, plan_file, suites } => {
                changes.plan = plan_file.as_deref().map(read_plan).transpose()?;
                let (store, suites) = (Store::open(&location).await?, Catalog::load(suites.as_deref())?);
                settings::change(&store, &suites, &super::user(), find(&store, &name).await?, changes).await?;
                eprintln!("Changed the project `{name}`. A running server follows at once.");
                Ok(())
            }
            Self::Show { name, location } => {
                let store = Store::open(&location).await?;
                print!("{}", toml::to_string(&settings::current(&store, find(&store, &name).await?).await?)?);
                Ok(())
            }
            Self::List(location) => {
                let projects = projects::all(&mut Store::open(&location).await?.read().await?).await?;
                let row = |Project { name, settings, .. }: &Project| {
                    let repository = settings.github.as_deref().or(settings.repo.as_deref()).unwrap_or("-");
                    format!("{name}\t{}\t{repository}", settings.visibility())
                };
                super::print_table("NAME\tVISIBILITY\tREPOSITORY", projects.iter().map(row))
            }
        }
    }
}

pub(super) async fn find(store: &Store, name: &ProjectName) -> Result<ProjectId> {
    let project = projects::named(&mut store.read().await?, name).await?;
    Ok(project.with_context(|| format!("there is no project `{name}`; `gfxboard-server project list` shows them"))?.id)
}

fn read_plan(path: &Path) -> Result<Plan> {
    let text = suite::read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).with_context(|| format!("{} is not a valid plan", path.display()))
}
