//! `run`: builds a suite from a checkout and runs it on this node.

use std::env;
use std::num::NonZeroU8;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use gfxboard::api;
use gfxboard::interrupt;
use gfxboard::model::{Arch, Environment, Pair, RunId, RunState, Scope, SuiteName, Variant};
use gfxboard::suite::{Emulator, Pattern, Script, Variable};
use serde::Serialize;

use super::local::{self, Suites, WorkDir};
use super::publish;
use crate::gpu::Node;
use crate::live::Live;
use crate::runner::{self, DryRun, Finished, Job, Options};
use crate::summary::{self, inert};

#[derive(clap::Args)]
pub struct Arguments {
    /// A suite's name, or the path of its definition
    #[arg(value_name = "SUITE|FILE.toml")]
    suite: PathBuf,
    /// The checkout to build and test
    #[arg(long, value_name = "DIR", default_value = ".")]
    source: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Print the commands, and run none
    #[arg(long)]
    dry_run: bool,
    /// Print the run as JSON
    #[arg(long)]
    json: bool,
    /// Show the whole log as it is written, on standard error
    #[arg(long, short)]
    verbose: bool,
    /// Take the node's GPUs from this copy of a KFD topology
    #[arg(long, value_name = "DIR", hide_short_help = true, conflicts_with = "project")]
    kfd_topology: Option<PathBuf>,
    #[command(flatten)]
    suites: Suites,
    #[command(flatten)]
    work_dir: WorkDir,
    #[command(flatten)]
    publish: publish::Arguments,
}

#[derive(clap::Args)]
struct Choices {
    /// Run only the tests that match; `*` stands for any text. Can be repeated
    #[arg(long = "test", value_name = "PATTERN", allow_hyphen_values = true)]
    tests: Vec<Pattern>,
    /// Set one of the suite's parameters. Can be repeated
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_param)]
    params: Vec<(Variable, String)>,
    /// Add a variant tag, which gives the run a history of its own. Can be repeated
    #[arg(long = "tag", value_name = "KEY:VALUE")]
    tags: Vec<Pair>,
    /// Which of the node's archs to run on, or which to emulate
    #[arg(long)]
    arch: Option<Arch>,
    /// Run on an emulator in place of a GPU, and tag the run with this name
    #[arg(long, value_name = "NAME", requires = "launcher", requires = "arch")]
    emulator: Option<String>,
    /// What starts a command under the emulator, such as 'rocjitsu --config gfx950.json --'
    #[arg(long, value_name = "COMMAND", requires = "emulator")]
    launcher: Option<Script>,
    /// Multiply the limits per case and on silence by this under the emulator
    #[arg(long, value_name = "FACTOR", requires = "emulator")]
    slowdown: Option<NonZeroU8>,
}

fn parse_param(text: &str) -> anyhow::Result<(Variable, String)> {
    let (name, value) = text.split_once('=').context("write it like NAME=VALUE")?;
    Ok((name.parse().map_err(anyhow::Error::msg)?, value.to_owned()))
}

impl From<Choices> for Options {
    fn from(Choices { tests, params, tags, arch, emulator, launcher, slowdown }: Choices) -> Self {
        Self {
            emulator: emulator.zip(arch.clone()).map(|(name, arch)| Emulator { name, arch, launcher, slowdown }),
            arch,
            params: params.into_iter().collect(),
            tags: tags.into_iter().map(Into::into).collect(),
            tests,
            ..Self::default()
        }
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let job = Job {
        definition: &arguments.suites.find(&arguments.suite)?,
        source: local::source_dir(&arguments.source)?,
        node: &Node::discover(arguments.kfd_topology.as_deref()).await,
        workspace: &arguments.work_dir.workspace()?,
        inherited: env::vars_os().collect(),
        options: arguments.choices.into(),
        cancel: interrupt::token()?,
    };
    if arguments.dry_run {
        return print_dry_run(&runner::dry_run(&job).await?, arguments.json);
    }

    let publisher = arguments.publish.prepare(&job.source).await?;
    let live = Live::new(arguments.verbose);
    let finished = runner::run(&job, &|progress| live.show(progress)).await?;
    drop(live);
    let stored = match &publisher {
        Some(publisher) => publisher.publish(&job.definition.name, &finished).await.map(Some),
        None => Ok(None),
    };
    // The results are shown even if the upload failed.
    print(&job, &finished, stored.as_ref().ok().and_then(Option::as_ref), arguments.json)?;
    stored?;
    Ok(summary::exit_code(finished.report.state()))
}

fn print(job: &Job<'_>, finished: &Finished, stored: Option<&api::Run>, json: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Extra<'a> {
        suite: &'a SuiteName,
        #[serde(flatten)]
        variant: &'a Variant,
        scope: Scope,
        environment: &'a Environment,
        #[serde(skip_serializing_if = "Option::is_none")]
        expected_empty: Option<&'a str>,
        log: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<RunId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        url: Option<&'a str>,
    }

    let Finished { report, variant, scope, environment, files } = finished;
    let expected_empty = job.definition.expects_empty(variant).filter(|_| report.state() == RunState::Empty);
    let log = &files.log_path().display().to_string();
    if json {
        let suite = &job.definition.name;
        let (id, url) = stored.map(|run| (run.id, run.url.as_str())).unzip();
        return Ok(summary::print_json(
            report,
            Extra { suite, variant, scope: *scope, environment, expected_empty, log, id, url },
        )?);
    }
    summary::print(report)?;
    Ok(summary::to_stdout(|output| {
        if let Some(reason) = expected_empty {
            writeln!(output, "    That is expected on {}: {}", variant.arch, inert(reason))?;
        }
        writeln!(output, "The log is in {}", inert(log))?;
        stored.map_or(Ok(()), |run| summary::write_stored(run, output))
    })?)
}

fn print_dry_run(dry_run: &DryRun, json: bool) -> anyhow::Result<ExitCode> {
    let DryRun { variant, gpus, missing, commands } = dry_run;
    if json {
        summary::print_value(dry_run)?;
    } else {
        summary::to_stdout(|output| {
            writeln!(output, "# On {variant}; GPUs to lease: {gpus}")?;
            missing.iter().try_for_each(|obstacle| writeln!(output, "# Cannot run here: {}", inert(obstacle)))?;
            commands.iter().flat_map(|command| command.lines()).try_for_each(|line| writeln!(output, "{}", inert(line)))
        })?;
    }
    Ok(ExitCode::from(u8::from(!missing.is_empty())))
}
