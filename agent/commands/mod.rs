//! One module for each subcommand.

mod inspect;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read reports and show the run that they make, with no server
    Inspect(inspect::Arguments),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Inspect(arguments) => inspect::run(&arguments),
        }
    }
}
