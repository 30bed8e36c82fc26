//! One try at a job, from its first probe to its ending.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gfxboard::api::fleet::{Assignment, Release, ResultQuery, SURVEY_FILE, Setback};
use gfxboard::model::{Environment, Pair, RunState, Trust, Variant};
use gfxboard::suite::Definition;
use jiff::Timestamp;
use tokio::time::{Instant, interval};
use tokio_util::sync::CancellationToken;

use super::cache::Key;
use super::redact::{self, Redactor, Secrets};
use super::spool::{self, Docket, Ending};
use super::worker::{Heard, Order, Outcome, Worker};
use super::{Daemon, git, helpers};
use crate::gpu::Lease;
use crate::provenance::git::Commit;
use crate::runner::process;

/// The worker keeps the suite's own limit. This much later it has failed to.
const OVERTIME: Duration = Duration::from_hours(1);
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// A little more than the runner writes, for a job that goes round it.
const MAX_LOG_BYTES: usize = 257 << 20;

pub struct Try<'a> {
    pub daemon: &'a Daemon,
    pub assignment: &'a Assignment,
    pub lease: &'a Lease,
    pub docket: &'a Docket,
    pub scratch: &'a Path,
    pub stop: &'a CancellationToken,
}

struct Log<'a> {
    secrets: &'a Secrets,
    file: Redactor<'a, File>,
    room: usize,
}

impl Log<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.room = self.room.saturating_sub(bytes.len());
        if self.room > 0 { self.file.write_all(bytes).context("cannot spool the log") } else { Ok(()) }
    }

    fn note(&mut self, note: &str) -> Result<()> {
        self.write(format!("==> {note}\n").as_bytes())
    }
}

impl Try<'_> {
    /// Leaves the log, and any report, in the docket. Neither they nor the ending hold a known secret.
    pub async fn run(&self) -> Result<Ending> {
        let own = redact::credentials_in(&self.assignment.source.repository);
        let secrets = &Secrets::new(self.daemon.secrets.iter().cloned().chain(own))?;
        let mut log =
            Log { secrets, file: Redactor::new(secrets, self.docket.create(spool::LOG)?), room: MAX_LOG_BYTES };

        let ending = self.carry_out(&mut log).await;
        let mut ending = ending.unwrap_or_else(|error| Ending::release(Setback::InfraError, format!("{error:#}")));
        if let Ending::Release(Release { message, suspects, .. }) = &mut ending {
            for text in suspects.iter_mut().chain([&mut *message]) {
                *text = secrets.hide_in(text);
            }
            // The release says it even if the log cannot.
            log.note(&format!("The job is handed back: {message}")).ok();
        }
        log.file.finish().ok();
        Ok(ending)
    }

    async fn carry_out(&self, log: &mut Log<'_>) -> Result<Ending> {
        let Self { daemon, assignment, lease, scratch, stop, .. } = *self;
        let Assignment { trust, source, suite, variant, .. } = assignment;
        daemon.settings.work.admit(assignment)?;
        ensure!(*trust == Trust::Trusted || daemon.abilities.untrusted, "this node takes no untrusted work");
        let definition: Definition =
            suite.definition.parse().context("this agent cannot read the suite's definition; upgrade it")?;

        log.note(&format!(
            "Job {} is on {}, with isolation: {}",
            assignment.job, daemon.name, daemon.abilities.isolation
        ))?;
        if let Some(evidence) = self.probe("before a job", log).await? {
            return Ok(Ending::release(Setback::Returned, evidence));
        }
        log.note(&format!("Fetching {}", source.commit))?;
        let fetching = git::fetch(&daemon.cache, source, &assignment.pins, &definition.checkout, *trust);
        let Some(fetched) = stop.run_until_cancelled(fetching).await.transpose()? else { return Ok(stopped()) };
        if stop.run_until_cancelled(self.survey(&fetched, &definition, log)).await.transpose()?.is_none() {
            return Ok(stopped());
        }

        // One fork's job could spoil a folder for the next, so untrusted work reuses only its own commit's.
        let commit = (*trust == Trust::Untrusted).then_some(&source.commit);
        let kind = (&assignment.project, variant, &assignment.params, &definition.checkout, commit);
        let workspace = daemon.cache.take(&Key::new(*trust, suite.name.as_str(), &kind)?)?;
        let helper_entry = daemon.cache.share(&Key::new(*trust, "helpers", &suite.helpers)?)?;
        let emulator = daemon.settings.work.emulators.iter().find(|emulator| {
            emulator.offer.arch == variant.arch && variant.tags.get(Variant::EMULATOR_TAG) == Some(&emulator.offer.name)
        });
        let mut order = Order {
            assignment: assignment.clone(),
            trees: fetched.trees.clone(),
            emulator: emulator.cloned(),
            slowdown: daemon.settings.work.slowdown,
            workspace: workspace.path.clone(),
            helpers: helpers::unpack(&suite.helpers, &helper_entry).await?,
        };
        order.assignment.source.repository.clear();

        let mut worker = Worker::start(daemon, &order, lease, scratch).await?;
        let deadline = Instant::now() + definition.timeout.duration() + OVERTIME;
        let following = self.follow(&mut worker, deadline, log).await;
        if let Some(cut_short) = following.transpose() {
            // The GPUs and the folders go to no other job while this one's processes live.
            worker.stop().await;
            return cut_short;
        }
        self.conclude(&worker, &fetched.commit, log).await
    }

    /// Leaves in the docket the survey that a bisection has asked for. Without one the probe's result still stands.
    async fn survey(&self, fetched: &git::Fetched, definition: &Definition, log: &mut Log<'_>) -> Result<()> {
        let Some(since) = &self.assignment.survey_since else { return Ok(()) };
        log.note(&format!("Listing the commits since {since}"))?;
        match git::survey(&self.daemon.cache, self.assignment, fetched, &definition.checkout, since).await {
            Ok(survey) => Ok(self.docket.create(SURVEY_FILE)?.write_all(&serde_json::to_vec(&survey)?)?),
            Err(error) => log.note(&format!("They cannot be listed: {error:#}")),
        }
    }

    /// Follows the worker to its end, unless it returns a reason to stop it.
    async fn follow(&self, worker: &mut Worker, deadline: Instant, log: &mut Log<'_>) -> Result<Option<Ending>> {
        let mut watch = interval(WATCH_INTERVAL);
        loop {
            let heard = tokio::select! {
                heard = worker.next() => heard,
                () = self.stop.cancelled() => return Ok(Some(stopped())),
                now = watch.tick() => {
                    ensure!(now < deadline, "the job went on far past its time limit");
                    ensure!(!self.daemon.cache.is_running_out(), "the node's disk is nearly full");
                    continue;
                }
            };
            match heard {
                Heard::Log(bytes) => log.write(&bytes)?,
                Heard::Mishap(mishap) => match self.probe("after a crash or a timeout", log).await? {
                    Some(evidence) => return Ok(Some(wedged(evidence, mishap.suspect))),
                    None => worker.go_on()?,
                },
                Heard::Ended(Ok(process::Ending::SUCCESS)) => return Ok(None),
                Heard::Ended(Ok(ending)) => return log.note(&format!("The worker {ending}")).map(|()| None),
                Heard::Ended(Err(error)) => return log.note(&format!("The worker broke down: {error}")).map(|()| None),
            }
        }
    }

    async fn conclude(&self, worker: &Worker, commit: &Commit, log: &mut Log<'_>) -> Result<Ending> {
        let outcome = worker.outcome(log.secrets);
        // A broken GPU can also show as wrong answers or as skipped tests, and those must not count against a commit.
        if !matches!(
            outcome,
            Ok(Outcome::Ran { state: RunState::Passed | RunState::BuildFailed, any_flaky: false, .. })
        ) && let Some(evidence) = self.probe("after a job that did not pass", log).await?
        {
            return Ok(wedged(evidence, None));
        }
        let (variant, mut environment) = match outcome? {
            Outcome::Ran { variant, environment, .. } => (variant, environment),
            Outcome::Unable(reason) => bail!(reason),
        };
        worker.copy_report(log.secrets, self.docket.create(spool::REPORT)?).await?;

        environment.extend(self.lease.environment.clone());
        let pairs = |map: Environment| map.into_iter().map(|(key, value)| Pair { key, value }).collect();
        Ok(Ending::Result(ResultQuery {
            arch: variant.arch,
            tag: pairs(variant.tags),
            env: pairs(environment),
            committed_at: commit.time,
            parent: commit.ancestors.clone(),
            ran_at: Some(Timestamp::now()),
        }))
    }

    /// Returns the evidence if a leased GPU fails.
    async fn probe(&self, occasion: &str, log: &mut Log<'_>) -> Result<Option<String>> {
        if self.lease.gpus.is_empty() {
            return Ok(None);
        }
        log.note(&format!("Probing the GPUs {occasion}"))?;
        let checkup = self.daemon.gpus.check(self.lease, occasion).await;
        checkup.doubts.iter().try_for_each(|doubt| log.note(doubt))?;
        Ok((!checkup.failures.is_empty()).then(|| checkup.failures.join("\n")))
    }
}

fn stopped() -> Ending {
    Ending::release(Setback::Returned, "the daemon stopped it")
}

fn wedged(message: String, suspect: Option<String>) -> Ending {
    Ending::Release(Release { setback: Setback::Wedged, message, suspects: suspect.into_iter().collect() })
}
