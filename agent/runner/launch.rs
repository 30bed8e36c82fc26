//! One start of a framework: its command, what it reported, and who is to blame if it was cut short.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gfxboard::model::{FailureKind, Fault, Report, Results, Status, TestResult};
use gfxboard::report::{Cause, Merge, ReadError, gpu_fault};
use gfxboard::suite::{Script, TestStep};

use super::drivers::{self, Context, Driver, LaunchDir, Request, Schedule, Setup, Traits, Unit};
use super::job::Job;
use super::log::Log;
use super::process::Ending;
use super::shell::{Answer, Command, Exit, Shell, Stop, infra_error};
use super::variables;
use super::watch::{Limits, Overrun, Seen, Watch};

/// Starts one step's framework, as often as it takes.
pub struct Launcher<'a> {
    pub step: &'a TestStep,
    pub shell: Shell,
    pub traits: Traits,
    driver: Box<dyn Driver>,
    emulator: Option<&'a Script>,
    limits: Limits,
}

/// What came of a launch.
pub struct Launch {
    pub report: Report,
    /// The units that need no further launch.
    pub settled: HashSet<String>,
    pub end: End,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    /// The framework came to its own end.
    Complete,
    /// A unit crashed or hung, and has its failure.
    UnitBlamed,
    /// This fixture crashed or hung between its tests.
    FixtureBlamed(String),
    /// It crashed or hung with nothing to blame.
    Unexplained,
    /// The job is over.
    Interrupted,
}

impl<'a> Launcher<'a> {
    pub fn new(job: &'a Job<'_>, step: &'a TestStep, shell: &Shell) -> Self {
        let (driver, mut shell) = (drivers::for_framework(step.framework), shell.clone());
        let traits = driver.traits();
        traits.unwanted.iter().for_each(|name| shell.disinherit(name));
        step.env.iter().for_each(|(name, value)| shell.set(name.as_str(), value));
        let emulator = job.emulator().and_then(|emulator| emulator.launcher.as_ref());
        Self { step, shell, traits, driver, emulator, limits: Limits::of(step, job.emulator()) }
    }

    /// The command for a request, and the files that it needs.
    pub fn command(&self, request: Request<'_>, folder: &LaunchDir) -> (Shell, Command, Vec<(PathBuf, String)>) {
        let context = Context { request, folder, case_limit: self.limits.case, shell: &self.shell };
        let Setup { arguments, variables, files } = self.driver.set_up(&context);
        let mut shell = self.shell.clone();
        shell.set(variables::RESULTS_DIR, folder.results());
        for (name, value) in variables {
            shell.set(name, value);
        }
        let command = Command::with_arguments(&self.step.run, arguments);
        (shell, self.emulator.iter().fold(command, |command, launcher| command.under(launcher)), files)
    }

    /// What a step's `list` prints, or why it fails.
    pub async fn list_by(&self, script: &Script) -> Result<Vec<String>, String> {
        let answer = self.shell.ask(script).await.and_then(Answer::value);
        let lines = answer.map_err(|how| format!("the test step's `list` {how}"))?;
        Ok(lines.lines().filter(|line| !line.is_empty()).map(|line| line.trim_start_matches("./").to_owned()).collect())
    }

    /// The framework's own list of its units, unless it fails to give one.
    pub async fn list(&mut self, log: &mut Log<'_>) -> io::Result<Option<Vec<String>>> {
        let (exit, mut seen, report) = self.execute(Request::List, log).await?;
        if exit.stopped.is_none() && !seen.listed.is_empty() && exit.ending == Ending::SUCCESS {
            return Ok(Some(seen.listed));
        }
        if exit.stopped.is_none() && !report.results.is_empty() {
            return Ok(Some(report.results.iter().map(|test| self.traits.unit.of(test).to_owned()).collect()));
        }
        log.write(seen.output.take().as_bytes())?;
        log.note(&format!("No tests were listed; the command {}", exit.ending)).map(|()| None)
    }

    pub async fn run(&mut self, request: Request<'_>, log: &mut Log<'_>) -> io::Result<Launch> {
        let (exit, mut seen, mut report) = self.execute(request, log).await?;
        let output = seen.output.take();
        if report.results.is_empty() {
            let lack = self.driver.lack(&output).or(exit.lacks_program().then_some("a program or library is missing"));
            report.facts.aborted = lack.map(|lack| infra_error(format!("{lack}\n{}", output.trim_end())));
        }

        // A line that only looked like a start leaves a unit running that the report shows to have ended.
        let Traits { unit, schedule, .. } = self.traits;
        let has_ended = |name: &str| report.results.get(name).is_some_and(|result| !is_cut_off(result));
        let mut running: Vec<_> =
            seen.running.into_iter().map(|(name, _)| name).filter(|name| !has_ended(name)).collect();
        if let (Schedule::Unannounced, Request::Only([alone])) = (schedule, request)
            && was_cut_short(exit)
            && !has_ended(alone)
        {
            running.push(alone.clone());
        }

        let how = Mishap::of(exit, seen.overrun, output);
        let end = match (exit.stopped, running.first(), seen.fixture) {
            (Some(Stop::Cancelled | Stop::JobLimit), ..) => End::Interrupted,
            // When a framework dies with several tests in flight, any of them may be the cause.
            (stopped, Some(_), _) if stopped.is_some() || running.len() == 1 || schedule == Schedule::OneAtATime => {
                End::UnitBlamed
            }
            (_, None, Some(fixture)) => End::FixtureBlamed(fixture),
            _ if was_cut_short(exit) || !running.is_empty() => End::Unexplained,
            _ => End::Complete,
        };
        if end != End::Complete {
            // The units that it did not get through are left to another launch.
            let culprit = running.first().filter(|_| end == End::UnitBlamed);
            retain(&mut report.results, |name, result| {
                result.status != Status::NotRun && !running.iter().skip(culprit.iter().len()).any(|other| other == name)
            });
            how.record(&end, culprit, unit, &mut report);
            log.note(&format!("{} {}", culprit.map_or("The command", String::as_str), how.description))?;
        }

        let mut settled = seen.finished;
        settled.extend(report.results.iter().map(|test| unit.of(test).to_owned()));
        Ok(Launch { report, settled, end })
    }

    async fn execute(&mut self, request: Request<'_>, log: &mut Log<'_>) -> io::Result<(Exit, Seen, Report)> {
        let folder = LaunchDir(log.next_launch_dir());
        fs::create_dir_all(folder.results())?;
        let (shell, command, files) = self.command(request, &folder);
        files.into_iter().try_for_each(|(path, content)| fs::write(path, content))?;
        log.note(&command.to_string())?;

        let mut watch = Watch::new(&mut *self.driver, log, request, self.limits, File::create(folder.console())?);
        let exit = shell.execute(&command, &mut watch).await?;
        let seen = watch.finish()?;
        let reports = self.driver.reports(&folder);
        let report = tokio::task::spawn_blocking(move || read(&reports, &folder.console(), exit.ending)).await??;
        Ok((exit, seen, report))
    }
}

fn read(reports: &[PathBuf], console: &Path, ending: Ending) -> io::Result<Report> {
    let mut merge = Merge::default();
    let mut refusals = Vec::new();
    for path in reports {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match merge.add(&name, File::open(path)?) {
            // A harness may leave other files beside its reports. One that leaves no report at all is a gap anyway.
            Ok(()) | Err(ReadError { cause: Cause::NoReport, .. }) => {}
            Err(refusal) => refusals.push(refusal),
        }
    }
    refusals.extend(merge.add_log("The console", File::open(console)?).err());
    let mut report = merge.finish(Some(ending.code()));
    report.facts.gaps.extend(refusals.iter().map(|refusal| format!("{refusal}.")));
    Ok(report)
}

/// Whether a result is a reader's guess about a test that has a start and no end.
fn is_cut_off(result: &TestResult) -> bool {
    matches!(result.status, Status::NotRun | Status::Fail(FailureKind::Crash))
}

fn was_cut_short(exit: Exit) -> bool {
    exit.stopped.is_some() || exit.ending.signal().is_some()
}

fn retain(results: &mut Results, keep: impl Fn(&str, &TestResult) -> bool) {
    std::mem::take(results).drain(|name, group, result| {
        if keep(name, &result) {
            results.add(name, group, result);
        }
    });
}

/// What cut a launch short.
struct Mishap {
    kind: FailureKind,
    /// The rest of a sentence about whatever was running.
    description: String,
    output: String,
}

impl Mishap {
    fn of(exit: Exit, overrun: Option<Overrun>, output: String) -> Self {
        let kind = if exit.stopped.is_some() { FailureKind::Timeout } else { FailureKind::Crash };
        let description = match (exit.stopped, overrun) {
            (Some(Stop::Overdue), Some(Overrun::Case(limit))) => format!("was stopped at its limit of {limit}"),
            (Some(Stop::Overdue), Some(Overrun::Silence(limit))) => format!("was stopped after {limit} of silence"),
            (Some(_), _) => "was stopped with the job".to_owned(),
            (None, _) => format!("{} before it finished", exit.ending),
        };
        Self { kind, description, output }
    }

    fn record(&self, end: &End, culprit: Option<&String>, unit: Unit, report: &mut Report) {
        let Self { kind, description, output } = self;
        let message = gpu_fault(output).map_or_else(|| format!("It {description}."), str::to_owned);
        let gaps = &mut report.facts.gaps;
        match (culprit, end) {
            (Some(culprit), _) => {
                let mut result = TestResult::new(Status::Fail(*kind)).with_message(message);
                output.trim().clone_into(&mut result.detail_mut().output);
                match report.results.get_mut(culprit) {
                    Some(guess) => *guess = result,
                    None => report.results.add(culprit, if unit == Unit::Script { culprit } else { "" }, result),
                }
                // The readers' complaints are explained now, and the caller accounts for the units that are left.
                gaps.clear();
                gaps.extend(
                    (unit == Unit::Script).then(|| format!("{culprit} {description}; its later checks are missing.")),
                );
            }
            (None, End::FixtureBlamed(fixture)) => {
                let name = format!("{fixture}: SetUpTestSuite or TearDownTestSuite");
                report.facts.faults.push(Fault { name, message: format!("{message}\n{}", output.trim()) });
                gaps.clear();
            }
            (None, End::Interrupted) => gaps.clear(),
            (None, _) => gaps.insert(0, format!("The command {description}.")),
        }
    }
}
