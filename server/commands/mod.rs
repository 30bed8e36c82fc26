//! One module for each subcommand.

mod backup;
mod github;
mod project;
mod reindex;
mod serve;
mod sign_in_link;
mod token;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the dashboard and the API.
    Serve(serve::Arguments),
    /// Add, change and list projects.
    #[command(subcommand)]
    Project(project::Command),
    /// Create, list and revoke tokens.
    #[command(subcommand)]
    Token(token::Command),
    /// Check and change how the server works with GitHub.
    #[command(subcommand)]
    Github(github::Command),
    /// Print a link that signs a browser in as the operator, once.
    SignInLink(sign_in_link::Arguments),
    /// Rebuild the index that tells since when tests have failed or not executed.
    Reindex(crate::store::Location),
    /// Copy an installation on SQLite to a new folder, even while it is being served.
    Backup(backup::Arguments),
    /// Copy a backup to a data folder that is new or empty.
    Restore(backup::Arguments),
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Reindex(location) => reindex::run(&location).await,
            Self::Backup(arguments) => backup::backup(arguments).await,
            Self::Restore(arguments) => backup::restore(arguments).await,
            Self::Serve(arguments) => serve::run(arguments).await,
            Self::Project(command) => command.run().await,
            Self::Token(command) => command.run().await,
            Self::Github(command) => command.run().await,
            Self::SignInLink(arguments) => sign_in_link::run(arguments).await,
        }
    }
}

/// Prints tab-separated lines as aligned columns.
fn print_table(heading: &str, rows: impl Iterator<Item = String>) -> Result<()> {
    use std::io::Write;

    let mut table = tabwriter::TabWriter::new(std::io::stdout());
    std::iter::once(heading.to_owned()).chain(rows).try_for_each(|row| writeln!(table, "{row}"))?;
    Ok(table.flush()?)
}
