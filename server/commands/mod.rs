//! One module for each subcommand.

mod audit;
mod backup;
mod github;
mod project;
mod reindex;
mod relocate;
mod reread;
mod serve;
mod sign_in_link;
mod token;
mod withdraw;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the dashboard and the API.
    Serve(Box<serve::Arguments>),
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
    /// Print who changed what, newest first.
    Audit(audit::Arguments),
    /// Delete a run that was uploaded by mistake.
    Withdraw(withdraw::Arguments),
    /// Read runs' raw reports again, after a reader or a suite's rules have been mended.
    Reread(reread::Arguments),
    /// Rebuild the index that tells since when tests have failed or not executed.
    Reindex(crate::store::Location),
    /// Copy an installation on SQLite to a new folder, even while it is being served.
    Backup(backup::Arguments),
    /// Copy a backup to a data folder that is new or empty.
    Restore(backup::Arguments),
    /// Move a stopped installation from SQLite to PostgreSQL, or its files to an object store.
    Move(relocate::Arguments),
    /// List every method and path that the server answers.
    Routes,
    /// Print a shell's completions.
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Reindex(location) => reindex::run(&location).await,
            Self::Backup(arguments) => backup::backup(arguments).await,
            Self::Restore(arguments) => backup::restore(arguments).await,
            Self::Audit(arguments) => audit::run(arguments).await,
            Self::Withdraw(arguments) => withdraw::run(arguments).await,
            Self::Reread(arguments) => reread::run(arguments).await,
            Self::Move(arguments) => relocate::run(arguments).await,
            Self::Routes => print_table(
                "METHOD\tPATH",
                crate::http::listing().iter().map(|(method, path)| format!("{method}\t{path}")),
            ),
            Self::Completions { shell } => Ok(gfxboard::completions::print::<crate::Arguments>(shell)?),
            Self::Serve(arguments) => serve::run(*arguments).await,
            Self::Project(command) => command.run().await,
            Self::Token(command) => command.run().await,
            Self::Github(command) => command.run().await,
            Self::SignInLink(arguments) => sign_in_link::run(arguments).await,
        }
    }
}

/// Whoever is running the command, for the audit log.
fn user() -> String {
    let name = ["SUDO_USER", "USER"].into_iter().find_map(|variable| std::env::var(variable).ok());
    format!("{} at the command line", name.unwrap_or_else(|| format!("user {}", rustix::process::getuid().as_raw())))
}

/// Prints tab-separated lines as aligned columns.
fn print_table(heading: &str, rows: impl Iterator<Item = String>) -> Result<()> {
    use std::io::Write;

    let mut table = tabwriter::TabWriter::new(std::io::stdout());
    std::iter::once(heading.to_owned()).chain(rows).try_for_each(|row| writeln!(table, "{row}"))?;
    Ok(table.flush()?)
}
