//! Decides what a launch that was cut short costs: one unit, one fixture, or the run's completeness.

use std::collections::HashSet;
use std::fmt;

use gfxboard::model::{FailureKind, Fault, Report, Status, TestResult};
use gfxboard::report::gpu_fault;

use super::drivers::{Request, Schedule, Traits, Unit};
use super::shell::{Exit, Stop};
use super::watch::{Overrun, Seen};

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
    /// The framework chose to leave tests out, as under `pytest -x`.
    GaveUp,
    /// This unit crashed or hung, and has its failure.
    UnitBlamed(String),
    /// This fixture crashed or hung between its tests.
    FixtureBlamed(String),
    /// It crashed or hung with nothing to blame.
    Unexplained,
    /// The job is over.
    Interrupted,
}

/// How a launch ended. It displays as the rest of a sentence about whatever was running then.
pub struct Mishap {
    exit: Exit,
    overrun: Option<Overrun>,
    output: String,
}

impl fmt::Display for Mishap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.exit.stopped, self.overrun) {
            (Some(Stop::Overdue), Some(Overrun::Case(limit))) => {
                write!(formatter, "was stopped at its limit of {limit}")
            }
            (Some(Stop::Overdue), Some(Overrun::Silence(limit))) => {
                write!(formatter, "was stopped after {limit} of silence")
            }
            (Some(_), _) => write!(formatter, "was stopped with the job"),
            (None, _) => write!(formatter, "{} before it finished", self.exit.ending),
        }
    }
}

impl Mishap {
    pub fn of(exit: Exit, overrun: Option<Overrun>, output: String) -> Self {
        Self { exit, overrun, output }
    }

    pub fn blame(
        &self,
        Traits { unit, schedule, .. }: Traits,
        request: Request<'_>,
        seen: Seen,
        mut report: Report,
    ) -> Launch {
        let stopped = self.exit.stopped;
        let cut_short = stopped.is_some() || self.exit.ending.signal().is_some();
        let mut running: Vec<_> = seen.running.into_iter().map(|(name, _)| name).collect();
        if let (Schedule::Unannounced, Request::Only([alone]), true) = (schedule, request, cut_short) {
            running.push(alone.clone());
        }
        // A line that only looked like a start leaves a unit running that the report shows to have ended.
        running.retain(|name| report.results.get(name).is_none_or(is_cut_off));

        let end = match (stopped, running.as_slice(), seen.fixture) {
            (Some(Stop::Cancelled | Stop::JobLimit), ..) => End::Interrupted,
            // When a framework dies with several tests in flight, any of them may be the cause.
            (None, [_, _, ..], _) if schedule == Schedule::Parallel => End::Unexplained,
            (_, [oldest, ..], _) => End::UnitBlamed(oldest.clone()),
            (_, [], Some(fixture)) => End::FixtureBlamed(fixture),
            (_, [], None) if cut_short => End::Unexplained,
            (_, [], None) if seen.gave_up => End::GaveUp,
            (_, [], None) => End::Complete,
        };
        if end != End::Complete {
            // The units that it did not get through are left to another launch.
            std::mem::take(&mut report.results).drain(|name, group, result| {
                let is_culprit = matches!(&end, End::UnitBlamed(culprit) if culprit == name);
                if is_culprit || (result.status != Status::NotRun && running.iter().all(|other| other != name)) {
                    report.results.add(name, group, result);
                }
            });
        }
        self.record(&end, unit, &mut report);

        let mut settled = seen.finished;
        settled.extend(report.results.iter().map(|test| unit.of(test).to_owned()));
        Launch { report, settled, end }
    }

    /// Where the cause is known, the readers' complaints are dropped: the caller accounts for the units that are left.
    fn record(&self, end: &End, unit: Unit, Report { results, facts }: &mut Report) {
        let output = self.output.trim();
        let message = gpu_fault(output).map_or_else(|| format!("It {self}."), str::to_owned);
        match end {
            End::Complete | End::GaveUp => {}
            End::UnitBlamed(culprit) => {
                let kind = if self.exit.stopped.is_some() { FailureKind::Timeout } else { FailureKind::Crash };
                let mut result = TestResult::new(Status::Fail(kind)).with_message(message);
                output.clone_into(&mut result.detail_mut().output);
                match results.get_mut(culprit) {
                    Some(guess) => *guess = result,
                    None => results.add(culprit, unit.group_of(culprit), result),
                }
                facts.gaps.clear();
                if unit == Unit::Script {
                    facts.gaps.push(format!("{culprit} {self}; its later checks are missing."));
                }
            }
            End::FixtureBlamed(fixture) => {
                let name = format!("{fixture}: SetUpTestSuite or TearDownTestSuite");
                facts.faults.push(Fault { name, message: format!("{message}\n{output}") });
                facts.gaps.clear();
            }
            End::Interrupted => facts.gaps.clear(),
            End::Unexplained => facts.gaps.insert(0, format!("The command {self}.")),
        }
    }
}

/// Whether a result is a reader's guess about a test that has a start and no end.
fn is_cut_off(result: &TestResult) -> bool {
    matches!(result.status, Status::NotRun | Status::Fail(FailureKind::Crash))
}
