//! One start of a GoogleTest binary, as its console shows it.

use std::mem::take;

use super::marker::Marker;
use super::transcript::{Note, Transcript};
use super::{BLOCKED, DISABLED, fault_name};
use crate::model::{FailureKind, Results, Status, TestResult};
use crate::report::budget::Budget;
use crate::report::part::{Medium, NO_SUMMARY, Part, Tool, Unnamed};
use crate::report::result::Draft;
use crate::report::{Limit, limits};

pub struct Launch {
    pub part: Part,
    pub transcript: Transcript,
    /// How many tests it set out to run.
    pub announced: Option<usize>,
    /// Whether it is a further iteration of the launch before it.
    pub repeats: bool,
    /// How many MPI ranks print into it.
    pub ranks: usize,
    summaries: usize,
    claimed: usize,
    disabled: usize,
    in_flight: Vec<String>,
    suite: String,
    /// Why the tests to come will be reported as skipped without a reason of their own.
    suite_excuse: Option<(Note, String)>,
    global_excuse: Option<(Note, String)>,
}

impl Launch {
    pub fn new(repeats: bool) -> Self {
        Self {
            part: Part::new(Tool::Gtest, Medium::Console),
            transcript: Transcript::default(),
            announced: None,
            repeats,
            ranks: 1,
            summaries: 0,
            claimed: 0,
            disabled: 0,
            in_flight: Vec::new(),
            suite: String::new(),
            suite_excuse: None,
            global_excuse: None,
        }
    }

    pub fn concluded(&self) -> bool {
        self.summaries >= self.ranks
    }

    pub fn is_busy(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.in_flight.iter().any(|running| running == name)
    }

    pub fn mark(&mut self, marker: Marker<'_>, budget: &mut Budget) -> Result<(), Limit> {
        if !self.is_busy() && !matches!(marker, Marker::End { .. }) {
            self.settle_interlude(budget);
        }
        match marker {
            Marker::Running(tests) => self.announced = Some(tests),
            Marker::Run(name) | Marker::Suite(name) if name.len() > limits::NAME_BYTES => return Err(Limit::Name),
            Marker::Suite(name) => (self.suite, self.suite_excuse) = (name.to_owned(), None),
            Marker::Run(name) if self.in_flight.len() < self.ranks => self.in_flight.push(name.to_owned()),
            Marker::End { name, status, duration_ms } => return self.end(name, status, duration_ms, budget),
            Marker::Disabled(name) if self.part.results.get(name).is_none() => {
                self.disabled += 1;
                return self.record(name, TestResult::new(Status::Skip).with_message(DISABLED), budget);
            }
            Marker::Ran(tests) => self.claimed = tests,
            Marker::Passed => self.summaries += 1,
            Marker::SuiteFailed(suite) => {
                self.part.facts.faults.retain(|fault| !fault.message.is_empty() || fault.name != fault_name(""));
                self.part.fault(budget, fault_name(suite), String::new());
            }
            Marker::FailedOutsideTests if self.part.facts.faults.is_empty() => {
                self.part.fault(budget, fault_name(""), String::new());
            }
            Marker::Run(_) | Marker::Disabled(_) | Marker::FailedOutsideTests => {}
        }
        Ok(())
    }

    /// Takes in what was printed outside any test, which comes from a set-up or a tear-down.
    fn settle_interlude(&mut self, budget: &mut Budget) {
        let transcript = take(&mut self.transcript);
        let Some(note) = transcript.gravest() else { return };
        let mut message = transcript.into_message();
        budget.fit_message(&mut message);
        if note == Note::Failure {
            self.part.fault(budget, fault_name(&self.suite), message.clone());
        }
        *if self.suite.is_empty() { &mut self.global_excuse } else { &mut self.suite_excuse } = Some((note, message));
    }

    fn end(&mut self, name: &str, status: Status, duration_ms: Option<u32>, budget: &mut Budget) -> Result<(), Limit> {
        match self.in_flight.iter().position(|running| running == name) {
            Some(index) => drop(self.in_flight.swap_remove(index)),
            // The summary repeats a result.
            None if self.part.results.get(name).is_some_and(|known| known.status.outcome() <= status.outcome()) => {
                return Ok(());
            }
            None => {}
        }
        let mut result = take(&mut self.transcript).into_result(status, duration_ms);
        if status == Status::Skip
            && result.message().is_empty()
            && let Some((note, excuse)) = self.suite_excuse.as_ref().or(self.global_excuse.as_ref())
        {
            result = match note {
                Note::Failure => TestResult { status: Status::NotRun, ..result }.with_message(BLOCKED),
                Note::Skipped => result.with_message(excuse),
            };
        }
        self.record(name, result, budget)
    }

    fn record(&mut self, name: &str, result: TestResult, budget: &mut Budget) -> Result<(), Limit> {
        let suite = name.split_once('.').map_or("", |(suite, _)| suite);
        budget.add_with(Results::add_rank, &mut self.part.results, name, suite, result)
    }

    /// Gives up waiting for more of its lines. Any test in flight took the process down.
    pub fn close(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        if self.is_busy() {
            // Its summary, if one came, was another launch's.
            self.summaries = 0;
            let output = take(&mut self.transcript).into_output();
            for name in take(&mut self.in_flight) {
                let draft =
                    Draft { message: "The process ended while this test ran.", output: &output, ..Draft::default() };
                self.record(&name, draft.finish_process(Status::Fail(FailureKind::Crash)), budget)?;
            }
        } else if !self.concluded() {
            self.settle_interlude(budget);
        }
        self.transcript = Transcript::default();
        Ok(())
    }

    /// Returns `None` if nothing shows that a binary was started.
    pub fn finish(mut self, budget: &mut Budget) -> Result<Option<Part>, Limit> {
        self.close(budget)?;
        let named = self.part.results.len() - self.disabled;
        if self.announced.is_none() && self.claimed == 0 && self.summaries == 0 && self.part.results.is_empty() {
            return Ok(None);
        }
        if !self.concluded() {
            self.part.flaw(match self.announced.filter(|&announced| announced > named) {
                Some(announced) => format!("ends early: {} of its {announced} tests never started.", announced - named),
                None => NO_SUMMARY.to_owned(),
            });
        } else if let claimed = self.claimed.max(self.announced.unwrap_or(0))
            && claimed > named
        {
            let cause = match (self.announced, &self.global_excuse) {
                (Some(_), Some((_, excuse))) => {
                    format!("The global environment gave up: {}", excuse.lines().next().unwrap_or_default())
                }
                _ => "Give the XML report too, or run without --gtest_brief.".to_owned(),
            };
            let flaw = format!("counts {claimed} tests but shows {named} running. {cause}");
            self.part.unnamed = Some(Unnamed { counted: claimed, flaw });
        }
        Ok(Some(self.part))
    }
}
