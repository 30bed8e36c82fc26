//! `verdict`: what a commit's runs add up to, at once or when they have all arrived.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use gfxboard::api::{CommitVerdict, SlotVerdict};
use gfxboard::gate::CheckState;
use gfxboard::model::ProjectName;
use gfxboard::suite::Limit;
use tokio::time::{Instant, sleep_until};

use crate::client::{Client, Connection};
use crate::provenance;
use crate::summary::{self, inert};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const MOST_FINDINGS: usize = 10;

#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 if nothing blocks, 1 for a failure or anything else that does, and 3 while runs are awaited."
)]
pub struct Arguments {
    /// A branch's commit or a pull request's head, as anything that git can resolve
    #[arg(default_value = "HEAD")]
    commit: String,
    #[arg(long, env = "GFXBOARD_PROJECT")]
    project: ProjectName,
    /// Wait for every expected run, for an hour or for `--wait=TIME`
    #[arg(long, value_name = "TIME", num_args = 0..=1, require_equals = true, default_missing_value = "1h")]
    wait: Option<Limit>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Arguments { commit, project, wait, json, connection }: Arguments) -> Result<ExitCode> {
    let client = Client::for_reading(&connection)?;
    let path = format!("commits/{}/verdict", provenance::resolve(&commit, Path::new(".")).await?);
    let deadline = Instant::now() + wait.map_or(Duration::ZERO, Limit::duration);
    let (mut pause, mut said) = (FIRST_PAUSE, String::new());
    let verdict = loop {
        let verdict: CommitVerdict = client.ask(&project, &path).await?;
        if verdict.state.is_final() || Instant::now() >= deadline {
            break verdict;
        }
        if verdict.title != said {
            eprintln!("{}", inert(&verdict.title));
            said = verdict.title;
        }
        sleep_until(deadline.min(Instant::now() + pause)).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    };
    if json { summary::print_value(&verdict) } else { summary::to_stdout(|output| write(&verdict, output)) }?;
    Ok(ExitCode::from(match verdict.state {
        CheckState::Success | CheckState::Neutral => 0,
        CheckState::Failure | CheckState::ActionRequired => 1,
        CheckState::Queued | CheckState::InProgress => 3,
    }))
}

fn write(verdict: &CommitVerdict, output: &mut dyn Write) -> io::Result<()> {
    for SlotVerdict { suite, variant, url, headline, blocking, .. } in &verdict.items {
        let headline = headline.as_deref().unwrap_or("No run has arrived.");
        writeln!(
            output,
            "{suite} on {}: {} {}",
            inert(&variant.to_string()),
            inert(headline),
            inert(url.as_deref().unwrap_or_default())
        )?;
        for finding in blocking.iter().take(MOST_FINDINGS) {
            writeln!(output, "    {}: {}", inert(&finding.test), inert(&finding.evidence))?;
        }
    }
    writeln!(output, "{}", inert(&verdict.title))
}
