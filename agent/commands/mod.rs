//! One module for each subcommand.

mod daemon;
mod diff;
mod doctor;
mod history;
mod inspect;
mod local;
mod publish;
mod run;
mod suites;
mod upload;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::daemon::worker;
use crate::runner::keeper;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read reports and show the run that they make, with no server
    Inspect(inspect::Arguments),
    /// Compare two reports, with no server
    Diff(diff::Arguments),
    /// Send the reports of one run to a server, or run a command and send what it yields
    Upload(Box<upload::Arguments>),
    /// Build a suite from a checkout and run it on this node
    Run(Box<run::Arguments>),
    /// List, show and check suite definitions
    Suites(suites::Arguments),
    /// Show this node's GPUs, and what each suite lacks to run here
    Doctor(doctor::Arguments),
    /// Take jobs from a server and run them on this node, until stopped
    Daemon(Box<daemon::Arguments>),
    /// Print one test's history on every arch
    History(history::Arguments),
    /// Print a commit's verdict, or wait for it
    Verdict(verdict::Arguments),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    #[command(name = keeper::SUBCOMMAND, hide = true)]
    Keep,
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Work { exchange: PathBuf },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Inspect(arguments) => inspect::run(&arguments),
            Self::Diff(arguments) => diff::run(&arguments),
            Self::Upload(arguments) => upload::run(*arguments).await,
            Self::Run(arguments) => run::run(*arguments).await,
            Self::Suites(arguments) => suites::run(arguments),
            Self::Doctor(arguments) => doctor::run(arguments).await,
            Self::Daemon(arguments) => daemon::run(*arguments).await,
            Self::History(arguments) => history::run(arguments).await,
            Self::Verdict(arguments) => verdict::run(arguments).await,
            Self::Completions { shell } => {
                gfxboard::completions::print::<crate::Arguments>(shell)?;
                Ok(ExitCode::SUCCESS)
            }
            Self::Keep => keeper::run().await,
            Self::Work { exchange } => worker::run(&exchange).await,
        }
    }
}
