//! `upload`: sends reports to a server, after running the command that writes them if one is given.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use gfxboard::api::{self, FileRole, Shard, UploadQuery};
use gfxboard::model::{Arch, Facts, Pair, ProjectName, Report, Scope, SuiteName};
use tempfile::NamedTempFile;

use crate::client::{Client, Connection};
use crate::gpu::Node;
use crate::outgoing::{self, Found, Parcel, Placement};
use crate::provenance::{self, Provenance};
use crate::summary;

const CONSOLE: &str = "console.log";

#[derive(clap::Args)]
pub struct Arguments {
    /// The reports of one run: files, folders or globs
    #[arg(value_name = "FILE", required_unless_present = "command")]
    files: Vec<PathBuf>,
    #[arg(long, env = "GFXBOARD_PROJECT")]
    project: ProjectName,
    #[arg(long)]
    suite: SuiteName,
    /// The exact target that ran the tests. By default that of this node's GPUs
    #[arg(long)]
    arch: Option<Arch>,
    /// Another machine made the results, so this one's GPUs say nothing about them
    #[arg(long, requires = "arch")]
    from_elsewhere: bool,
    /// Something that changes what is expected, and so gets a history of its own, such as `compiler:clang`
    #[arg(long, value_name = "KEY:VALUE")]
    tag: Vec<Pair>,
    /// A fact to record about the environment
    #[arg(long, value_name = "KEY:VALUE")]
    env: Vec<Pair>,
    /// The exit status of the command that ran the tests
    #[arg(long, value_name = "N", allow_negative_numbers = true, conflicts_with = "command")]
    exit_code: Option<i32>,
    /// Which part of the run this is, such as 2/4. The run is incomplete until all have arrived
    #[arg(long, value_name = "INDEX/TOTAL")]
    shard: Option<Shard>,
    /// What tells these shards from others for the same commit. By default the GitHub Actions run
    #[arg(long, requires = "shard")]
    batch: Option<String>,
    /// Only some of the suite's tests were selected, so the run does not stand for the suite
    #[arg(long)]
    selection: bool,
    /// Print the stored run as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    provenance: provenance::Options,
    /// A command to run first. Its console and exit status go with the reports that it writes
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let client = Client::new(&arguments.connection)?;
    let query = describe(&arguments).await?;
    match arguments.command.split_first() {
        Some((program, rest)) => run_and_send(&arguments, &client, query, program, rest).await,
        None => send_files(&arguments, &client, &query).await.map(|()| ExitCode::SUCCESS),
    }
}

async fn describe(arguments: &Arguments) -> Result<UploadQuery> {
    let provenance = Provenance::find(&arguments.provenance, Path::new(".")).await?;
    let node = if arguments.from_elsewhere { None } else { Some(Node::discover(None).await) };
    let tags = arguments.tag.iter().cloned().map(Into::into).collect();
    let Placement { variant, mut environment } = outgoing::place(arguments.arch.clone(), tags, node.as_ref())?;
    environment.extend(arguments.env.iter().cloned().map(Into::into));
    let mut query = UploadQuery {
        scope: if arguments.selection { Scope::Selection } else { Scope::Full },
        exit_code: arguments.exit_code,
        shard: arguments.shard,
        batch: arguments.batch.clone(),
        ..UploadQuery::new(arguments.suite.clone(), variant, environment, provenance.commit().clone())
    };
    provenance.fill(&mut query);
    Ok(query)
}

async fn send_files(arguments: &Arguments, client: &Client, query: &UploadQuery) -> Result<()> {
    let Found { files, barren } = outgoing::find(&arguments.files, |_| true)?;
    if let Some(argument) = barren.first() {
        bail!(
            "there is no report at {}; check the path, or run the tests as `upload -- COMMAND`, \
             which records a run even if they crash",
            argument.display()
        );
    }
    let mut parcel = Parcel::new()?;
    for file in &files {
        parcel.add_file(&file.to_string_lossy(), FileRole::Report, file)?;
    }
    announce(arguments, &client.upload(&arguments.project, query, &parcel.content_key(query)?, &parcel).await?)
}

async fn run_and_send(
    arguments: &Arguments,
    client: &Client,
    mut query: UploadQuery,
    program: &OsString,
    rest: &[OsString],
) -> Result<ExitCode> {
    client.check_access(&arguments.project).await?;
    let earlier: Vec<_> = outgoing::find(&arguments.files, |_| true)?.files.into_iter().map(stamped).collect();
    let mut console = NamedTempFile::with_suffix("-console.log")?;
    let status = outgoing::capture(program, rest, &mut console).await?.code();
    console.flush()?;
    query.exit_code = Some(status);

    let sent = async {
        // A report that an earlier command left would pass for that of one that crashed.
        let found = outgoing::find(&arguments.files, |file| !earlier.contains(&stamped(file.to_owned())))?;
        let parcel = pack_command(&found, console.path())?;
        client.upload(&arguments.project, &query, &uuid::Uuid::new_v4().to_string(), &parcel).await
    };
    let run = match sent.await {
        Ok(run) => run,
        Err(error) => {
            let (_, kept) = console.keep()?;
            let kept = kept.display();
            return Err(error)
                .with_context(|| format!("not uploaded; send {kept} and the reports with --exit-code {status}"));
        }
    };
    announce(arguments, &run)?;
    Ok(match u8::try_from(status) {
        // One shard cannot answer for the others.
        Ok(0) if query.shard.is_some() => ExitCode::SUCCESS,
        Ok(0) => summary::exit_code(run.summary.state),
        status => ExitCode::from(status.unwrap_or(1)),
    })
}

fn stamped(file: PathBuf) -> (PathBuf, Option<SystemTime>) {
    let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
    (file, modified)
}

/// Whatever the command left or failed to leave, the result is a parcel that the server takes.
fn pack_command(found: &Found, console: &Path) -> Result<Parcel> {
    let mut parcel = Parcel::new()?;
    parcel.add_file(CONSOLE, FileRole::Log, console)?;
    let mut gaps: Vec<_> =
        found.barren.iter().map(|path| format!("The command wrote no report at {}.", path.display())).collect();
    for file in &found.files {
        let name = file.to_string_lossy();
        let readable = gfxboard::report::Merge::default().add(&name, std::fs::File::open(file)?);
        parcel.add_file(&name, if readable.is_ok() { FileRole::Report } else { FileRole::Attachment }, file)?;
        gaps.extend(readable.err().map(|error| format!("{error}.")));
    }
    if !gaps.is_empty() {
        parcel.add_report(
            "missing-reports.json",
            &Report { facts: Facts { gaps, ..Facts::default() }, ..Report::default() },
        )?;
    }
    Ok(parcel)
}

fn announce(arguments: &Arguments, run: &api::Run) -> Result<()> {
    Ok(if arguments.json {
        summary::print_value(run)
    } else {
        summary::to_stdout(|output| summary::write_stored(run, output))
    }?)
}
