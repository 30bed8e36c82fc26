//! `gfxboard-server github`.

use anyhow::{Context, Result, ensure};
use gfxboard::api::Action;
use gfxboard::model::{ProjectName, WebLink};

use crate::github::{GitHub, Options, diagnosis};
use crate::store::{Location, Store, audit, github, projects};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Try the server's GitHub settings, and say what is missing.
    Check(Settings),
    /// Let a repository's workflows upload to a project with no stored secret.
    Oidc {
        project: ProjectName,
        /// The repository's number. By default GitHub is asked for that of the project's.
        #[arg(long, value_name = "N")]
        repository_id: Option<i64>,
        /// Stop letting them.
        #[arg(long, conflicts_with = "repository_id")]
        off: bool,
        #[command(flatten)]
        settings: Settings,
    },
}

#[derive(clap::Args)]
#[group(id = "github-settings")]
pub struct Settings {
    #[command(flatten)]
    location: Location,
    /// The address by which users and GitHub reach the server.
    #[arg(long, env = "GFXBOARD_PUBLIC_URL", value_name = "URL", default_value = "http://127.0.0.1:8470")]
    public_url: WebLink,
    #[command(flatten)]
    options: Options,
}

impl Settings {
    async fn open(self) -> Result<(GitHub, Store)> {
        Ok((GitHub::new(self.options, self.public_url.prefix())?, Store::open(&self.location).await?))
    }
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Check(settings) => {
                let (settings, store) = settings.open().await?;
                let findings = diagnosis::diagnose(&settings, &store).await?;
                for finding in &findings {
                    match finding {
                        Ok(right) => println!("ok     {right}"),
                        Err(wrong) => println!("wrong  {wrong:#}"),
                    }
                }
                ensure!(findings.iter().all(Result::is_ok), "mend what is wrong above; docs/github.md has each step");
            }
            Self::Oidc { project: name, repository_id, off, settings } => {
                let (settings, store) = settings.open().await?;
                let project = projects::named(&mut store.read().await?, &name).await?;
                let project = project.with_context(|| format!("there is no project `{name}`; add it first"))?;
                let repository = if off || repository_id.is_some() {
                    repository_id
                } else {
                    let id = diagnosis::repository_id(&settings, &project).await;
                    Some(id.context("cannot ask GitHub for the repository's id; give it with --repository-id")?)
                };
                let mut db = store.write().await?;
                github::trust_workflows(&mut db, project.id, repository).await?;
                let detail = repository.map_or_else(|| "off".to_owned(), |id| format!("repository {id}"));
                audit::record(&mut db, &super::user(), Some(project.id), Action::TrustWorkflows, &detail).await?;
                db.commit().await?;
                match repository {
                    Some(id) => eprintln!("The workflows of repository {id} may now upload to `{name}`, and read it."),
                    None => eprintln!("Workflows now need a token to upload to `{name}`."),
                }
            }
        }
        Ok(())
    }
}
