//! One test step: launches its framework until every unit has had its turn, and then retries the failures.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use gfxboard::model::{Counts, FailureKind, Outcome, Report, Scope, Status, TestResult};
use gfxboard::report::limits;
use gfxboard::suite::TestStep;
use tokio::time::Instant;

use super::blame::{End, Launch};
use super::drivers::{Listing, Request, Schedule, Unit};
use super::job::Job;
use super::launch::{Launcher, Listed};
use super::log::Log;
use super::shell::{Shell, cancelled, infra_error};
use super::{checks, selection};

/// How long listing may take past the job's limit, to name the tests that the limit left out.
const LISTING_GRACE: Duration = Duration::from_secs(30);
/// So few failures are retried even if they are most of a step.
const FEW_FAILURES: u32 = 3;
const LEFT_OUT: &str = "It wedged a GPU in each of two earlier tries, so it was not run again.";

pub struct Step<'a, 'log> {
    job: &'a Job<'a>,
    launcher: Launcher<'a>,
    log: &'a mut Log<'log>,
    report: Report,
    /// Whether the command can be told which units to run.
    takes_arguments: bool,
}

impl<'a, 'log> Step<'a, 'log> {
    pub fn new(job: &'a Job<'a>, step: &'a TestStep, shell: &Shell, log: &'a mut Log<'log>) -> Self {
        let launcher = Launcher::new(job, step, shell);
        let takes_arguments = launcher.traits.unit != Unit::Command;
        Self { job, launcher, log, report: Report::default(), takes_arguments }
    }

    /// What the step has found, even if it ended in an error.
    pub fn into_report(self) -> Report {
        self.launcher.step.scope.iter().fold(self.report, |report, scope| report.scoped(scope))
    }

    pub async fn run(&mut self) -> io::Result<()> {
        let (step, title) = (self.launcher.step, self.title());
        self.log.stage(&format!("Running {title}"))?;
        self.first_attempts().await?;

        let retries = if self.takes_arguments { step.retries.unwrap_or(self.job.definition.retries) } else { 0 };
        for _ in 0..retries {
            let failed = self.report.results.iter().filter(|test| test.result.status.outcome() == Outcome::Fail);
            let mut failed = distinct(failed.map(|test| self.launcher.traits.unit.of(test).to_owned()));
            failed.retain(|unit| !self.is_left_out(unit));
            if failed.is_empty() || self.is_over() {
                break;
            }
            if mostly_failed(self.report.results.counts()) {
                return self.log.note("Most tests failed, so none is retried");
            }
            self.log.stage(&format!("Retrying what failed in {title}"))?;
            self.work_through(failed, End::Complete).await?;
        }
        Ok(())
    }

    async fn first_attempts(&mut self) -> io::Result<()> {
        let (step, listing) = (self.launcher.step, self.launcher.traits.listing);
        let is_selection = self.job.scope() == Scope::Selection;
        let is_narrowed = step.list.is_some() || is_selection || !self.job.options.leave_out.is_empty();
        let lists_first = is_narrowed || listing == Listing::First;
        let listed = if lists_first { self.list().await? } else { Listed::Nothing };

        let left = match listed {
            Listed::Units(mut units) if is_narrowed => {
                selection::narrow(&mut units, self.job, step, self.launcher.traits.unit);
                for unit in units.extract_if(.., |unit| self.is_left_out(unit)).collect::<Vec<_>>() {
                    let result = TestResult::new(Status::Fail(FailureKind::Crash)).with_message(LEFT_OUT);
                    self.report.results.add(&unit, self.launcher.traits.unit.group_of(&unit), result);
                }
                self.work_through(units, End::Complete).await?
            }
            // Unless something goes wrong, the command runs once, as its author wrote it.
            Listed::Units(_) | Listed::Nothing => {
                let (settled, end) = self.launch(Request::All).await?;
                let listed = if lists_first || end == End::Complete { listed } else { self.list().await? };
                self.go_on(listed, settled, end).await?
            }
            Listed::Ran(launch) => {
                self.takes_arguments = false;
                let (settled, end) = self.take_in(*launch);
                self.go_on(Listed::Nothing, settled, end).await?
            }
        };

        let out_of_time = Instant::now() >= self.launcher.shell.deadline;
        let reason = if self.job.cancel.is_cancelled() {
            self.report.facts.aborted = Some(cancelled());
            "The job was cancelled.".to_owned()
        } else if out_of_time {
            let reason = format!("The job reached its limit of {}.", self.launcher.shell.job_limit);
            self.report.facts.gaps.push(reason.clone());
            reason
        } else {
            "It was listed, and the command gave no result for it.".to_owned()
        };
        let is_one_of_several = !is_selection && self.job.definition.test_steps.len() > 1;
        if is_one_of_several && left.is_empty() && self.report.results.is_empty() && !self.is_over() {
            // Another step's passes must not hide that this one found nothing to run.
            self.report.facts.unmet.push(self.title());
        }
        for unit in left {
            let group = self.launcher.traits.unit.group_of(&unit);
            self.report.results.add(&unit, group, TestResult::new(Status::NotRun).with_message(&reason));
        }
        Ok(())
    }

    /// Runs what a launch of everything has left, and returns the units that never got a result.
    async fn go_on(&mut self, listed: Listed, mut done: HashSet<String>, mut end: End) -> io::Result<Vec<String>> {
        if let Listed::Units(mut units) = listed {
            units.retain(|unit| !done.contains(unit));
            return match end {
                End::Complete | End::GaveUp => Ok(units),
                _ => self.work_through(units, end).await,
            };
        }
        // Without a list, only `runtest` can be told to pass over what it has done.
        while matches!(end, End::UnitBlamed(_)) && self.launcher.traits.unit == Unit::Script {
            let (settled, next_end) = self.launch(Request::Except(&done.iter().cloned().collect::<Vec<_>>())).await?;
            end = if settled.is_subset(&done) { End::Complete } else { next_end };
            done.extend(settled);
        }
        if matches!(end, End::GaveUp | End::UnitBlamed(_) | End::FixtureBlamed(_)) {
            let gap = "The command was cut short and does not list its tests, so the rest could not be run.";
            self.report.facts.gaps.push(gap.to_owned());
        }
        Ok(Vec::new())
    }

    /// Gives each unit a turn, after a launch that ended in `end`. Returns those that never got a result.
    async fn work_through(&mut self, mut pending: Vec<String>, mut end: End) -> io::Result<Vec<String>> {
        let mut left = Vec::new();
        loop {
            if let End::FixtureBlamed(fixture) = &end {
                left.extend(pending.extract_if(.., |test| test.split_once('.').is_some_and(|(own, _)| own == fixture)));
            }
            if pending.is_empty() || self.is_over() {
                break;
            }
            // Where nothing says which test hung, running one alone does.
            let isolating = end == End::Unexplained && self.launcher.traits.schedule != Schedule::OneAtATime;
            let mut batch: Vec<_> = pending.drain(..if isolating { 1 } else { self.batch_length(&pending) }).collect();
            let (asked, settled);
            (asked, (settled, end)) = (batch.len(), self.launch(Request::Only(&batch)).await?);
            batch.retain(|unit| !settled.contains(unit));

            let can_get_further = match &end {
                End::Complete | End::GaveUp | End::Interrupted => false,
                _ if batch.len() < asked => true,
                End::FixtureBlamed(fixture) => batch.iter().any(|test| test.starts_with(&format!("{fixture}."))),
                End::Unexplained => asked > 1 && self.launcher.traits.schedule != Schedule::OneAtATime,
                End::UnitBlamed(_) => false,
            };
            if can_get_further { drop(pending.splice(..0, batch)) } else { left.extend(batch) }
        }
        left.extend(pending);
        Ok(left)
    }

    fn batch_length(&self, units: &[String]) -> usize {
        let mut room = self.launcher.traits.batch_bytes;
        let fits = |unit: &&String| room.checked_sub(unit.len() + 1).map(|rest| room = rest).is_some();
        units.iter().take_while(fits).count().max(1)
    }

    /// Launches the framework, takes in its results, and returns which units are settled and how it ended.
    async fn launch(&mut self, request: Request<'_>) -> io::Result<(HashSet<String>, End)> {
        if self.is_over() {
            return Ok((HashSet::new(), End::Interrupted));
        }
        let launch = self.launcher.run(request, self.log).await?;
        Ok(self.take_in(launch))
    }

    fn take_in(
        &mut self,
        Launch { report: Report { results, facts }, settled, end }: Launch,
    ) -> (HashSet<String>, End) {
        let known = &mut self.report;
        if known.results.is_empty() {
            known.results = results;
        } else if self.launcher.traits.unit == Unit::Script {
            checks::add_attempts(&mut known.results, results, self.job, self.launcher.step);
        } else {
            results.drain(|name, group, result| known.results.add_attempt(name, group, result));
        }
        known.facts.aborted = facts.aborted;
        extend_distinct(&mut known.facts.gaps, facts.gaps);
        extend_distinct(&mut known.facts.faults, facts.faults);
        // One launch of many cannot speak for the step, but a whole command's report does.
        if self.launcher.traits.unit == Unit::Command {
            extend_distinct(&mut known.facts.unmet, facts.unmet);
        }
        (settled, end)
    }

    async fn list(&mut self) -> io::Result<Listed> {
        if self.job.cancel.is_cancelled() || self.report.facts.aborted.is_some() {
            return Ok(Listed::Nothing);
        }
        let deadline = self.launcher.shell.deadline;
        if Instant::now() >= deadline {
            self.launcher.shell.deadline = Instant::now() + LISTING_GRACE;
        }
        let listed = match (&self.launcher.step.list, self.launcher.traits.listing) {
            (Some(script), _) => self.launcher.list_by(script).await.map_or_else(
                |obstacle| {
                    self.report.facts.aborted = Some(infra_error(obstacle));
                    Listed::Nothing
                },
                Listed::Units,
            ),
            (None, Listing::Impossible) => Listed::Nothing,
            (None, _) => self.launcher.list(self.log).await?,
        };
        self.launcher.shell.deadline = deadline;
        Ok(if let Listed::Units(units) = listed { Listed::Units(distinct(units)) } else { listed })
    }

    fn is_left_out(&self, unit: &str) -> bool {
        self.job.options.leave_out.contains(&self.launcher.scoped(unit))
    }

    fn title(&self) -> String {
        let TestStep { name, framework, .. } = self.launcher.step;
        name.as_ref().map_or_else(|| format!("the {framework} tests"), |name| format!("the test step `{name}`"))
    }

    fn is_over(&self) -> bool {
        self.job.cancel.is_cancelled()
            || Instant::now() >= self.launcher.shell.deadline
            || self.report.facts.aborted.is_some()
    }
}

/// Failures on that scale have a common cause, which a retry would only meet again at the cost of a GPU's time.
fn mostly_failed(counts: Counts) -> bool {
    counts.fail > FEW_FAILURES && counts.fail > counts.executed() / 2
}

fn distinct(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.into_iter().filter(|name| seen.insert(name.clone())).collect()
}

fn extend_distinct<T: PartialEq>(known: &mut Vec<T>, further: Vec<T>) {
    for item in further {
        if known.len() < limits::FACTS && !known.contains(&item) {
            known.push(item);
        }
    }
}
