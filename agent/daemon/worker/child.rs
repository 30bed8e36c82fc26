//! The worker's side.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use gfxboard::model::{Abort, AbortKind, Variant};
use gfxboard::report::native;
use gfxboard::suite::{Definition, Emulator};
use tokio_util::sync::CancellationToken;

use super::{GO_ON, Mishap, ORDER, OUTCOME, Order, Outcome, REPORT};
use crate::daemon::cache::remove_tree;
use crate::daemon::git;
use crate::gpu::Node;
use crate::runner::{self, Finished, Job, Options, Progress, Workspace};

pub async fn run(exchange: &Path) -> Result<ExitCode> {
    let order = serde_json::from_slice(&fs::read(exchange.join(ORDER))?)?;
    let outcome = carry_out(&order, exchange).await.unwrap_or_else(|error| Outcome::Unable(format!("{error:#}")));
    fs::write(exchange.join(OUTCOME), serde_json::to_vec(&outcome)?)?;
    Ok(ExitCode::SUCCESS)
}

async fn carry_out(order: &Order, exchange: &Path) -> Result<Outcome> {
    let definition: &Definition = &order.assignment.suite.definition.parse()?;
    let (source, home) = (order.workspace.join("source"), order.workspace.join("home"));
    eprintln!("==> Checking out {}", order.assignment.source.commit);
    git::check_out(&source, &order.trees, &definition.checkout.sparse).await.context("cannot check out the commit")?;
    fs::create_dir_all(&home)?;

    let own = [("HOME", home), (runner::SUITE_DIR, order.helpers.clone())];
    let job = Job {
        definition,
        source,
        // Only the leased GPUs are visible here.
        node: &Node::discover(None).await,
        workspace: &Workspace::new(order.workspace.clone()),
        inherited: std::env::vars_os().chain(own.map(|(name, path)| (name.into(), path.into()))).collect(),
        options: options(order, definition)?,
        cancel: CancellationToken::new(),
    };
    let go_on = File::open(exchange.join(GO_ON))?;
    let observer = |progress: Progress<'_>| {
        if relay(progress, &go_on).is_err() {
            job.cancel.cancel();
        }
    };
    let Finished { report, variant, environment, files, .. } = runner::run(&job, &observer).await?;
    // The daemon has the log, and this copy still holds any secrets.
    files.log_path().parent().map_or(Ok(()), remove_tree).ok();

    if let Some(Abort { kind: AbortKind::InfraError | AbortKind::Cancelled, message }) = &report.facts.aborted {
        bail!("{message}");
    }
    native::write(&report, File::create(exchange.join(REPORT))?)?;
    Ok(Outcome::Ran { variant, environment, state: report.state(), any_flaky: report.results.counts().flaky > 0 })
}

fn relay(progress: Progress<'_>, mut go_on: &File) -> io::Result<()> {
    match progress {
        Progress::Output(bytes) => io::stderr().write_all(bytes),
        Progress::Mishap(suspect) => {
            writeln!(io::stdout(), "{}", serde_json::to_string(&Mishap { suspect: suspect.map(str::to_owned) })?)?;
            go_on.read_exact(&mut [0])
        }
        Progress::Stage(_) | Progress::Started(_) | Progress::Finished(..) => Ok(()),
    }
}

fn options(Order { assignment, emulator, slowdown, .. }: &Order, definition: &Definition) -> Result<Options> {
    let mut options = Options {
        arch: Some(assignment.variant.arch.clone()),
        tags: assignment.variant.tags.clone(),
        tests: assignment.tests.clone(),
        repeats: assignment.repeat.saturating_sub(1),
        leave_out: assignment.leave_out.clone(),
        ..Options::default()
    };
    // These tags must come from what really ran.
    options.tags.retain(|key, _| {
        let is_param = assignment.params.keys().any(|name| name.eq_ignore_ascii_case(key));
        !is_param && key != Variant::EMULATOR_TAG && !definition.tags.contains_key(key)
    });
    for (name, value) in &assignment.params {
        options.params.insert(name.parse().map_err(anyhow::Error::msg)?, value.clone());
    }
    if let Some(emulator) = emulator.as_ref().filter(|_| definition.emulator.is_none()) {
        let (name, arch) = (emulator.offer.name.clone(), emulator.offer.arch.clone());
        let launcher = Some(emulator.launcher.parse().map_err(anyhow::Error::msg)?);
        options.emulator = Some(Emulator { name, arch, launcher, slowdown: *slowdown });
    }
    Ok(options)
}
