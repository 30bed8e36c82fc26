//! `gfxboard-agent`: builds and runs suites on a node, reads their reports and uploads them.

mod client;
mod commands;
mod credentials;
mod daemon;
mod gpu;
mod live;
mod outgoing;
mod provenance;
mod runner;
mod summary;

use std::process::ExitCode;

use clap::Parser;

/// Builds and runs GPU test suites, reads their reports and uploads them to a gfxboard server.
#[derive(Parser)]
#[command(name = "gfxboard-agent", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    Arguments::parse().command.run().await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        // Exit status 1 belongs to tests that did not pass.
        ExitCode::from(2)
    })
}
