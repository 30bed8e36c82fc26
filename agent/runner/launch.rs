//! One start of a framework: its command, and what it reported.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gfxboard::model::{FailureKind, Report, Status, Test, TestResult, test_name};
use gfxboard::report::{Cause, Merge, ReadError, hollow};
use gfxboard::suite::{Script, TestStep};

use super::blame::{End, Launch, Mishap};
use super::drivers::{self, Context, Driver, LaunchDir, Request, Setup, Traits};
use super::job::{Job, Progress};
use super::log::Log;
use super::process::Ending;
use super::shell::{Answer, Command, Exit, Shell, infra_error};
use super::variables;
use super::watch::{Limits, Seen, Watch};

const ONE_COMMAND: &str = "Give each command a test step of its own.";

/// Starts one step's framework, as often as it takes.
pub struct Launcher<'a> {
    pub step: &'a TestStep,
    pub shell: Shell,
    pub traits: Traits,
    driver: Box<dyn Driver>,
    emulator: Option<&'a Script>,
    limits: Limits,
}

/// What came of asking a framework for its list.
pub enum Listed {
    Units(Vec<String>),
    Nothing,
    /// The command ran tests, so the agent's arguments do not reach all of it.
    Ran(Box<Launch>),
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

    pub async fn list(&mut self, log: &mut Log<'_>) -> io::Result<Listed> {
        let (exit, mut seen, report) = self.execute(Request::List, log).await?;
        if !seen.is_list {
            let listed = std::mem::take(&mut seen.listed);
            let mut launch = self.judge(Request::All, (exit, seen, report), log)?;
            let reason = format!("One command of the step listed it, while another ran its tests. {ONE_COMMAND}");
            for name in listed {
                launch.report.results.add(&name, "", TestResult::new(Status::NotRun).with_message(&reason));
            }
            return Ok(Listed::Ran(Box::new(launch)));
        }
        if exit.stopped.is_none() && !seen.listed.is_empty() && exit.ending == Ending::SUCCESS {
            return Ok(Listed::Units(seen.listed));
        }
        if exit.stopped.is_none() && !report.results.is_empty() {
            return Ok(Listed::Units(report.results.iter().map(|test| test.name.to_owned()).collect()));
        }
        log.write(seen.output.take().as_bytes())?;
        log.note(&format!("No tests were listed; the command {}", exit.ending)).map(|()| Listed::Nothing)
    }

    pub async fn run(&mut self, request: Request<'_>, log: &mut Log<'_>) -> io::Result<Launch> {
        let evidence = self.execute(request, log).await?;
        self.judge(request, evidence, log)
    }

    fn judge(&self, request: Request<'_>, evidence: (Exit, Seen, Report), log: &mut Log<'_>) -> io::Result<Launch> {
        let (exit, mut seen, mut report) = evidence;
        let output = seen.output.take();
        if report.results.is_empty() {
            let lack = self.driver.lack(&output).or(exit.lacks_program().then_some("a program or library is missing"));
            report.facts.aborted = lack.map(|lack| infra_error(format!("{lack}\n{}", output.trim_end())));
        }
        let mishap = Mishap::of(exit, seen.overrun, output);
        let starts = seen.starts;
        let mut launch = mishap.blame(self.traits, request, seen, report);
        // Nothing would say what one start left out, or which of them a retry belongs to.
        if starts > 1 {
            let framework = &self.step.framework;
            launch.report.facts.gaps.push(format!("A test step starts {framework} more than once. {ONE_COMMAND}"));
        }
        match &launch.end {
            End::Complete | End::GaveUp => {}
            End::UnitBlamed(culprit) | End::FixtureBlamed(culprit) => log.note(&format!("{culprit} {mishap}"))?,
            End::Unexplained | End::Interrupted => log.note(&format!("The command {mishap}"))?,
        }
        let is_grave = |test: &Test<'_>| test.result.status.failure_kind() >= Some(FailureKind::Timeout);
        let suspect = match &launch.end {
            End::UnitBlamed(culprit) => Some(culprit.as_str()),
            _ => launch.report.results.iter().find(is_grave).map(|test| self.traits.unit.of(test)),
        };
        if suspect.is_some() || !matches!(launch.end, End::Complete | End::GaveUp | End::Interrupted) {
            log.tell(Progress::Mishap(suspect.map(|unit| self.scoped(unit)).as_deref()));
        }
        Ok(launch)
    }

    /// A name for a unit that tells it from other steps' units.
    pub fn scoped(&self, unit: &str) -> String {
        self.step.scope.as_ref().map_or_else(|| unit.to_owned(), |scope| test_name::scoped(scope, unit))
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
            Ok(()) => {}
            // A testsuite may leave logs of its own beside DejaGnu's.
            Err(ReadError { cause: Cause::NoReport, .. }) if path.extension() == Some("log".as_ref()) => {}
            Err(refusal) => refusals.push(refusal),
        }
    }
    refusals.extend(merge.add_log("The console", File::open(console)?).err());
    let mut report = merge.finish(Some(ending.code()));
    hollow::count_as_skips(&mut report.results);
    report.facts.gaps.extend(refusals.iter().map(|refusal| format!("{refusal}.")));
    Ok(report)
}
