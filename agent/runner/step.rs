//! One test step: launches its framework until every unit has had its turn, and then retries the failures.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use gfxboard::model::{Counts, Outcome, Report, Scope, Status, TestResult, test_name};
use gfxboard::report::limits;
use gfxboard::suite::{Pattern, TestStep};
use tokio::time::Instant;

use super::drivers::{Listing, Request, Schedule, Unit};
use super::job::Job;
use super::launch::{End, Launch, Launcher};
use super::log::Log;
use super::shell::{Shell, cancelled, infra_error};

/// How long listing may take past the job's limit, to name the tests that the limit left out.
const LISTING_GRACE: Duration = Duration::from_secs(30);
/// So few failures are retried even if they are most of a step.
const FEW_FAILURES: u32 = 3;

pub struct Step<'a, 'log> {
    job: &'a Job<'a>,
    launcher: Launcher<'a>,
    log: &'a mut Log<'log>,
    report: Report,
}

impl<'a, 'log> Step<'a, 'log> {
    pub fn new(job: &'a Job<'a>, step: &'a TestStep, shell: &Shell, log: &'a mut Log<'log>) -> Self {
        Self { job, launcher: Launcher::new(job, step, shell), log, report: Report::default() }
    }

    /// What the step has found, even if it ended in an error.
    pub fn into_report(self) -> Report {
        self.launcher.step.scope.iter().fold(self.report, |report, scope| report.scoped(scope))
    }

    pub async fn run(&mut self) -> io::Result<()> {
        let step = self.launcher.step;
        let title = step.name.clone().unwrap_or_else(|| format!("the {} tests", step.framework));
        self.log.stage(&format!("Running {title}"))?;
        self.first_attempts().await?;

        let retries = if self.launcher.traits.unit == Unit::Command {
            0
        } else {
            step.retries.unwrap_or(self.job.definition.retries)
        };
        for _ in 0..retries {
            let failed = self.report.results.iter().filter(|test| test.result.status.outcome() == Outcome::Fail);
            let failed = distinct(failed.map(|test| self.launcher.traits.unit.of(test).to_owned()));
            if failed.is_empty() || self.is_over() {
                break;
            }
            if mostly_failed(self.report.results.counts()) {
                return self.log.note("Most tests failed, so none is retried");
            }
            self.log.stage(&format!("Retrying {} of {title}", failed.len()))?;
            self.work_through(failed).await?;
        }
        Ok(())
    }

    async fn first_attempts(&mut self) -> io::Result<()> {
        let (step, listing) = (self.launcher.step, self.launcher.traits.listing);
        let is_selection = self.job.scope() == Scope::Selection;
        let lists_first = step.list.is_some() || listing == Listing::First || is_selection;
        let listed = if lists_first { self.list().await? } else { None };

        let left = match listed {
            Some(units) if step.list.is_some() || is_selection => {
                let units = self.select(units);
                self.work_through(units).await?
            }
            // Unless something goes wrong, the command runs once, as its author wrote it.
            listed => self.run_whole(listed, lists_first).await?,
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
        for unit in left {
            let group = if self.launcher.traits.unit == Unit::Script { &unit } else { "" };
            self.report.results.add(&unit, group, TestResult::new(Status::NotRun).with_message(&reason));
        }
        Ok(())
    }

    /// Runs the command with no selection, and returns the units that never got a result.
    async fn run_whole(&mut self, mut listed: Option<Vec<String>>, has_listed: bool) -> io::Result<Vec<String>> {
        let (settled, end) = self.launch(Request::All).await?;
        if end != End::Complete && !has_listed {
            listed = self.list().await?;
        }
        let Some(mut units) = listed else {
            return self.go_on_unlisted(settled, end).await.map(|()| Vec::new());
        };
        units.retain(|unit| !settled.contains(unit));
        match end {
            End::Complete => Ok(units),
            end => self.resume(units, end).await,
        }
    }

    /// Without a list, only `runtest` can be told to pass over what it has done.
    async fn go_on_unlisted(&mut self, mut done: HashSet<String>, mut end: End) -> io::Result<()> {
        while end == End::UnitBlamed && self.launcher.traits.unit == Unit::Script {
            let (settled, next_end) = self.launch(Request::Except(&done.iter().cloned().collect::<Vec<_>>())).await?;
            end = if settled.is_subset(&done) { End::Complete } else { next_end };
            done.extend(settled);
        }
        if matches!(end, End::UnitBlamed | End::FixtureBlamed(_)) {
            self.report
                .facts
                .gaps
                .push("The command was cut short, and could not list the tests that were left.".into());
        }
        Ok(())
    }

    async fn work_through(&mut self, units: Vec<String>) -> io::Result<Vec<String>> {
        self.resume(units, End::Complete).await
    }

    /// Gives each unit a turn, after a launch that ended in `end`. Returns those that never got a result.
    async fn resume(&mut self, mut pending: Vec<String>, mut end: End) -> io::Result<Vec<String>> {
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
                End::Complete | End::Interrupted => false,
                _ if batch.len() < asked => true,
                End::FixtureBlamed(fixture) => batch.iter().any(|test| test.starts_with(&format!("{fixture}."))),
                End::Unexplained => asked > 1 && self.launcher.traits.schedule != Schedule::OneAtATime,
                End::UnitBlamed => false,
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
        let Launch { report: Report { results, facts }, settled, end } = self.launcher.run(request, self.log).await?;
        let known = &mut self.report;
        if known.results.is_empty() {
            known.results = results;
        } else {
            results.drain(|name, group, result| known.results.add_attempt(name, group, result));
        }
        known.facts.aborted = facts.aborted;
        extend_distinct(&mut known.facts.gaps, facts.gaps);
        extend_distinct(&mut known.facts.faults, facts.faults);
        Ok((settled, end))
    }

    async fn list(&mut self) -> io::Result<Option<Vec<String>>> {
        if self.job.cancel.is_cancelled() || self.report.facts.aborted.is_some() {
            return Ok(None);
        }
        let deadline = self.launcher.shell.deadline;
        self.launcher.shell.deadline = deadline.max(Instant::now() + LISTING_GRACE);
        let units = match (&self.launcher.step.list, self.launcher.traits.listing) {
            (Some(script), _) => {
                let listed = self.launcher.list_by(script).await;
                listed.map_err(|obstacle| self.report.facts.aborted = Some(infra_error(obstacle))).ok()
            }
            (None, Listing::Impossible) => None,
            (None, _) => self.launcher.list(self.log).await?,
        };
        self.launcher.shell.deadline = deadline;
        Ok(units.map(distinct))
    }

    /// The units that hold a test that the job selects, by the name that the run will give it.
    fn select(&self, units: Vec<String>) -> Vec<String> {
        let unit = self.launcher.traits.unit;
        let patterns: Vec<_> = self.job.options.tests.iter().map(|pattern| unit_pattern(pattern, unit)).collect();
        let mut named = Report::default();
        for unit in &units {
            named.results.add(unit, "", TestResult::new(Status::NotRun));
        }
        let mut named = self.launcher.step.scope.iter().fold(named, |named, scope| named.scoped(scope));
        self.job.definition.rules().rename(&mut named);

        let is_selected = |name| patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name));
        units
            .into_iter()
            .zip(named.results.iter())
            .filter(|(_, test)| is_selected(test.name))
            .map(|(unit, _)| unit)
            .collect()
    }

    fn is_over(&self) -> bool {
        self.job.cancel.is_cancelled()
            || Instant::now() >= self.launcher.shell.deadline
            || self.report.facts.aborted.is_some()
    }
}

/// Widens a pattern for tests to one for the units that hold them.
fn unit_pattern(pattern: &Pattern, unit: Unit) -> Pattern {
    let text = pattern.to_string();
    let name = test_name::without_ordinal(&text);
    let Ok(widened) = match unit {
        // A check is named after its script by convention only.
        Unit::Script => name.find(".exp").map_or("*", |end| &name[..end + ".exp".len()]),
        Unit::Test | Unit::Command => name,
    }
    .parse();
    widened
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
