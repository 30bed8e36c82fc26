//! `history`: one test's outcomes along a branch, on every variant.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use gfxboard::api::{HistoryItem, Page};
use gfxboard::model::{Arch, Branch, ProjectName, SuiteName};
use serde::Serialize;

use crate::client::{Client, Connection};
use crate::summary::{self, inert};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    question: Question,
    #[arg(long, env = "GFXBOARD_PROJECT")]
    project: ProjectName,
    /// Print the history as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args, Serialize)]
struct Question {
    /// The test's whole name
    test: String,
    #[arg(long)]
    suite: SuiteName,
    /// By default the project's main branch
    #[arg(long)]
    branch: Option<Branch>,
    #[arg(long)]
    arch: Option<Arch>,
    /// How many results to show, newest commit first
    #[arg(long, value_name = "N", default_value_t = 30)]
    limit: u32,
}

pub async fn run(Arguments { question, project, json, connection }: Arguments) -> Result<ExitCode> {
    let path = format!("history?{}", serde_html_form::to_string(&question)?);
    let history: Page<HistoryItem> = Client::for_reading(&connection)?.ask(&project, &path).await?;
    if json {
        summary::print_value(&history)?;
    } else {
        summary::to_stdout(|output| write(&history.items, output))?;
    }
    if history.items.is_empty() {
        eprintln!("No run on this branch holds a test of that name; the dashboard's search finds names by a part.");
    }
    Ok(ExitCode::from(u8::from(history.items.is_empty())))
}

fn write(items: &[HistoryItem], output: &mut dyn Write) -> std::io::Result<()> {
    items.iter().try_for_each(|HistoryItem { run, variant, commit, ran_at, status, .. }| {
        let outcome =
            status.failure_kind().map_or_else(|| status.outcome().to_string(), |kind| format!("fail ({kind})"));
        let (commit, date, variant) = (commit.short(), ran_at.strftime("%F"), variant.to_string());
        writeln!(output, "{commit:10}  {date}  run {run:<7} {outcome:22}  {}", inert(&variant))
    })
}
