//! `daemon`: takes jobs from a server until it is stopped.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

use crate::client::{Client, Connection};
use crate::daemon::{self, Settings};

#[derive(clap::Args)]
#[command(mut_arg("upload_retries", |option| option.hide(true)))]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(Arguments { connection, settings }: Arguments) -> anyhow::Result<ExitCode> {
    let filter = EnvFilter::try_from_env("GFXBOARD_LOG").unwrap_or_else(|_| EnvFilter::new("warn,gfxboard=info"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    log.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).init();
    daemon::run(settings, Client::new(&connection)?).await.map(|()| ExitCode::SUCCESS)
}
