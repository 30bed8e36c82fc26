//! The daemon's side. A job can take its worker over, so nothing that comes from one is relied on to be well formed.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gfxboard::model::Trust;
use rustix::fs::{CWD, Mode, OFlags};
use tokio::time::timeout;

use super::{GO_ON, Mishap, ORDER, OUTCOME, Order, Outcome, REPORT, SUBCOMMAND};
use crate::daemon::redact::{Redactor, Secrets};
use crate::daemon::sandbox::{self, Allowance};
use crate::daemon::{Daemon, tool};
use crate::gpu::{self, Lease};
use crate::runner::Lines;
use crate::runner::process::{Ending, Event, Process, Streams};

/// The log that leads up to a mishap comes through another pipe, and is let in first.
const LOG_SETTLING: Duration = Duration::from_millis(20);
const MAX_OUTCOME_BYTES: u64 = 1 << 20;
const MAX_REPORT_BYTES: u64 = 1 << 30;

/// Dropping it stops the job.
pub struct Worker {
    process: Process,
    exchange: PathBuf,
    go_on: File,
    lines: Lines,
    mishap: Option<Mishap>,
}

pub enum Heard {
    Log(Vec<u8>),
    /// The worker now waits for [`Worker::go_on`].
    Mishap(Mishap),
    Ended(io::Result<Ending>),
}

impl Worker {
    /// `scratch` is a folder for this job alone.
    pub(in crate::daemon) async fn start(
        daemon: &Daemon,
        order: &Order,
        lease: &Lease,
        scratch: &Path,
    ) -> Result<Self> {
        let (exchange, temporary) = (scratch.join("exchange"), scratch.join("tmp"));
        [&exchange, &temporary].into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(exchange.join(ORDER), serde_json::to_vec(order)?)?;
        rustix::fs::mkfifoat(CWD, exchange.join(GO_ON), Mode::RUSR | Mode::WUSR)?;
        let go_on = open(&exchange.join(GO_ON), OFlags::RDWR)?;

        let trust = order.assignment.trust;
        let mut environment = daemon.inheritance.variables(trust);
        environment.retain(|name, _| !lease.clear.contains(&*name.to_string_lossy()));
        environment.extend(sandbox::visibility(lease, trust));
        // The daemon holds the node's locks for it.
        environment.insert(gpu::LOCK_FOLDER_VARIABLE.into(), exchange.clone().into());

        let command = [SUBCOMMAND.into(), exchange.clone().into()];
        let invocation = if let Ok(sandbox) = &daemon.sandbox {
            let readable = order.trees.iter().map(|tree| tree.mirror.as_path()).chain([&*order.helpers]).collect();
            let writable = vec![order.workspace.as_path(), &exchange];
            let allowed = Allowance { trust, gpus: &lease.gpus, readable, writable, temporary: &temporary };
            sandbox.confine(&command, environment, &allowed)?
        } else {
            ensure!(trust == Trust::Trusted, "untrusted work needs a sandbox");
            tool::invocation("/proc/self/exe", command, environment)
        };
        let process = Process::spawn(&invocation, Streams::Separate).await?;
        Ok(Self { process, exchange, go_on, lines: Lines::default(), mishap: None })
    }

    /// Cancelling this loses nothing.
    pub async fn next(&mut self) -> Heard {
        loop {
            let event = if self.mishap.is_some() {
                timeout(LOG_SETTLING, self.process.next()).await.ok()
            } else {
                Some(self.process.next().await)
            };
            let Some(event) = event else { return Heard::Mishap(self.mishap.take().unwrap_or_default()) };
            match event {
                Ok(Event::Stderr(bytes)) => return Heard::Log(bytes.to_vec()),
                Ok(Event::Stdout(bytes)) => {
                    let told = self.lines.feed(bytes).iter().find_map(|line| serde_json::from_str(line).ok());
                    self.mishap = self.mishap.take().or(told);
                }
                Ok(Event::Ended(ending)) => return Heard::Ended(Ok(ending)),
                Err(error) => return Heard::Ended(Err(error)),
            }
        }
    }

    pub fn go_on(&mut self) -> io::Result<()> {
        self.go_on.write_all(b"\n")
    }

    /// Returns once the job's processes are gone, or have proved unkillable.
    pub async fn stop(&mut self) {
        self.process.stop().await;
        while !matches!(self.next().await, Heard::Ended(_)) {}
    }

    pub fn outcome(&self, secrets: &Secrets) -> Result<Outcome> {
        let text = io::read_to_string(left_file(&self.exchange.join(OUTCOME), MAX_OUTCOME_BYTES)?)?;
        Ok(serde_json::from_str(&secrets.hide_in(&text))?)
    }

    pub async fn copy_report(&self, secrets: &Secrets, destination: File) -> Result<()> {
        let (mut report, secrets) = (left_file(&self.exchange.join(REPORT), MAX_REPORT_BYTES)?, secrets.clone());
        let copying = tokio::task::spawn_blocking(move || {
            let mut redactor = Redactor::new(&secrets, destination);
            io::copy(&mut report, &mut redactor)?;
            redactor.finish().map(drop)
        });
        copying.await?.context("cannot spool the report")
    }
}

fn left_file(path: &Path, max_bytes: u64) -> Result<impl Read + use<>> {
    let file = open(path, OFlags::RDONLY).context("the worker left no result")?;
    let found = file.metadata()?;
    ensure!(found.is_file() && found.len() <= max_bytes, "the worker's result is no file of at most {max_bytes} bytes");
    Ok(file.take(max_bytes))
}

/// A link is not followed, and a pipe is not waited for.
fn open(path: &Path, access: OFlags) -> io::Result<File> {
    Ok(rustix::fs::open(path, access | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK, Mode::empty())?.into())
}
