//! A job from start to end: plan, build, lease, test.

use std::io;

use gfxboard::model::{Abort, Environment, Outcome, Report, Results};
use tempfile::TempDir;
use tokio::time::Instant;

use super::job::{Finished, Job, JobError, Observer};
use super::log::Log;
use super::plan::{Checkout, Plan};
use super::shell::{cancelled, infra_error};
use super::step::Step;
use super::workspace::BuildDir;
use super::{build, variables};
use crate::gpu;

/// Runs the job. Whatever goes wrong once it has begun is in the run's report.
pub async fn run(job: &Job<'_>, observer: Observer<'_>) -> Result<Finished, JobError> {
    let plan = Plan::make(job, Checkout::Present).await?;
    let files = job.workspace.job_dir(&job.definition.name)?;
    let mut session = Session {
        job,
        plan,
        log: Log::new(&files, observer),
        report: Report::default(),
        environment: job.node.environment(),
    };
    let abort = session.carry_out().await.unwrap_or_else(|error| Some(infra_error(error.to_string())));

    let Session { plan, mut log, mut report, mut environment, .. } = session;
    report.facts.aborted = if job.cancel.is_cancelled() { Some(cancelled()) } else { abort };
    if let Some(abort) = &report.facts.aborted {
        // The report holds the reason even if the log cannot.
        log.note(&abort.message).ok();
    }
    conclude(job, &plan, &mut report);
    environment.extend(plan.environment);
    Ok(Finished { report, variant: plan.variant, scope: job.scope(), environment, files })
}

struct Session<'a> {
    job: &'a Job<'a>,
    plan: Plan<'a>,
    log: Log<'a>,
    report: Report,
    environment: Environment,
}

impl Session<'_> {
    /// Returns why the tests had no fair chance, if so.
    async fn carry_out(&mut self) -> io::Result<Option<Abort>> {
        let Self { job, plan, log, .. } = self;
        log.stage(&format!("Starting {} on {}", job.definition.name, plan.variant))?;
        if !plan.obstacles.is_empty() {
            return Ok(Some(infra_error(plan.obstacles.join("\n"))));
        }

        let build_dir = BuildDir::claim(&plan.build_path(job))?;
        // This is outside the workspace because the path of a socket has to be short.
        let temp_dir = TempDir::with_prefix("gfxboard-")?;
        plan.shell.set(variables::BUILD_DIR, &build_dir.path);
        plan.shell.set(variables::TEMP_DIR, temp_dir.path());
        log.note(&format!("The build directory is {}", build_dir.path.display()))?;
        for (index, step) in plan.build_steps.iter().enumerate() {
            if let Some(abort) = build::run(index, step, &plan.shell, &build_dir.path, log).await? {
                return Ok(Some(abort));
            }
        }
        self.test().await
    }

    /// GPUs are scarce, so they are leased only once there is something to run on them.
    async fn test(&mut self) -> io::Result<Option<Abort>> {
        let Self { job, plan, log, report, environment } = self;
        if plan.gpus > 0 {
            log.stage(&format!("Leasing {} of the node's {} GPUs", plan.gpus, plan.variant.arch))?;
        }
        let patience = plan.shell.deadline.saturating_duration_since(Instant::now());
        let leasing = gpu::lease(job.node, &plan.variant.arch, plan.gpus.into(), patience);
        let lease = match job.cancel.run_until_cancelled(leasing).await {
            Some(Ok(lease)) => lease,
            Some(Err(error)) => return Ok(Some(infra_error(format!("{:#}", anyhow::Error::from(error))))),
            None => return Ok(Some(cancelled())),
        };
        environment.clone_from(&lease.environment);
        lease.clear.iter().for_each(|name| plan.shell.disinherit(name));
        for (name, value) in &lease.set {
            // An emulator's GPU is none of the node's, and an empty list would hide it too.
            if job.emulator().is_some() { plan.shell.disinherit(name) } else { plan.shell.set(name, value) }
        }

        let mut abort = run_steps(job, plan, log, report).await?;
        for repeat in 1..=job.options.repeats {
            if abort.is_some() {
                break;
            }
            if Instant::now() >= plan.shell.deadline {
                report.facts.gaps.push(format!("The job reached its limit before repeat {repeat}."));
                break;
            }
            let mut again = Report::default();
            abort = run_steps(job, plan, log, &mut again).await?;
            report.append_rerun(again);
        }
        Ok(abort)
    }
}

async fn run_steps(
    job: &Job<'_>,
    plan: &Plan<'_>,
    log: &mut Log<'_>,
    report: &mut Report,
) -> io::Result<Option<Abort>> {
    for definition in &plan.test_steps {
        let mut step = Step::new(job, definition, &plan.shell, log);
        let ending = step.run().await;
        report.append(step.into_report());
        if let Some(abort) = report.facts.aborted.take() {
            return Ok(Some(abort));
        }
        ending?;
    }
    Ok(None)
}

/// Applies the suite's rules, and says how to reproduce each failure.
fn conclude(job: &Job<'_>, plan: &Plan<'_>, report: &mut Report) {
    let rules = job.definition.rules();
    rules.rename(report);
    report.facts.gaps.dedup();

    let mut results = Results::default();
    std::mem::take(&mut report.results).drain(|name, group, mut result| {
        if matches!(result.status.outcome(), Outcome::Fail | Outcome::Flaky) {
            result.detail_mut().reproduce = job.reproduction(&plan.variant.arch, name);
        }
        // A framework that cannot run a test alone has run its neighbours too.
        if job.selects(name) || job.selects(group) {
            results.add(name, group, result);
        }
    });
    report.results = results;

    if report.facts.aborted.is_none() {
        rules.check_must_run(report, job.scope());
    }
}
