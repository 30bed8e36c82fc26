//! `gfxboard-server token`.

use anyhow::Result;
use gfxboard::model::ProjectName;

use crate::access;
use crate::store::tokens::{self, Grant, Role, Token};
use crate::store::{Location, Store};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token. Only its hash is kept, so it cannot be shown again.
    Create {
        #[command(flatten)]
        location: Location,
        #[arg(long)]
        role: Role,
        /// Who or what will hold it.
        #[arg(long)]
        name: String,
        /// Limit it to one project.
        #[arg(long, value_name = "NAME")]
        project: Option<ProjectName>,
        /// Let it upload only pull-request runs, which never enter a branch's history.
        #[arg(long)]
        pull_requests_only: bool,
    },
    /// List the tokens, without their secrets.
    List(Location),
    /// Revoke a token at once, and end the browser sessions that it started.
    Revoke {
        #[arg(value_name = "ID|NAME")]
        token: String,
        #[command(flatten)]
        location: Location,
    },
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Create { location, role, name, project, pull_requests_only } => {
                let grant = Grant { name, role, project, pull_requests_only, workflow: None, token: None };
                println!(
                    "{}",
                    access::tokens::create(&Store::open(&location).await?, &super::user(), &grant).await?.reveal()
                );
            }
            Self::List(location) => {
                let tokens = tokens::all(&mut Store::open(&location).await?.read().await?).await?;
                super::print_table("ID\tNAME\tROLE\tPROJECT\tCREATED\tREVOKED", tokens.iter().map(row))?;
            }
            Self::Revoke { token, location } => {
                let grant = access::tokens::revoke(&Store::open(&location).await?, &super::user(), &token).await?;
                eprintln!("Revoked the token `{}`.", grant.name);
            }
        }
        Ok(())
    }
}

fn row(Token { id, grant, created_at, revoked_at }: &Token) -> String {
    let Grant { name, role, project, pull_requests_only, .. } = grant;
    let limit = if *pull_requests_only { " (pull requests)" } else { "" };
    let project = project.as_ref().map_or("(all)", ProjectName::as_str);
    let revoked = revoked_at.map_or_else(|| "-".to_owned(), |time| format!("{time:.0}"));
    format!("{id}\t{name}\t{role}{limit}\t{project}\t{created_at:.0}\t{revoked}")
}
