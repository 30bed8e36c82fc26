//! `daemon`: takes jobs from a server until it is stopped.

use std::process::ExitCode;

use gfxboard::logging;

use crate::client::{Client, Connection};
use crate::daemon::{self, Settings};

#[derive(clap::Args)]
#[command(mut_arg("upload_retries", |option| option.hide(true)))]
pub struct Arguments {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    log: logging::Options,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(Arguments { connection, log, settings }: Arguments) -> anyhow::Result<ExitCode> {
    log.start();
    daemon::run(settings, Client::new(&connection)?).await.map(|()| ExitCode::SUCCESS)
}
