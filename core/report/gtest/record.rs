//! What GoogleTest's XML and JSON mean. They hold the same records.

use super::{BLOCKED, DISABLED, fault_name};
use crate::model::{FailureKind, Location, Status};
use crate::report::budget::Budget;
use crate::report::part::Part;
use crate::report::result::{Draft, location, parse_seconds, tidy};
use crate::report::{CappedText, Limit, limits};

/// A test's messages of one kind. Each starts with a line that says where it arose.
#[derive(Debug)]
pub struct Messages {
    text: CappedText,
    location: Option<Location>,
    any: bool,
}

impl Default for Messages {
    fn default() -> Self {
        Self { text: CappedText::new(limits::MESSAGE_BYTES), location: None, any: false }
    }
}

impl Messages {
    pub fn push(&mut self, message: &str) {
        let (heading, body) = message.split_once('\n').unwrap_or((message, ""));
        let place = location(heading.trim_end());
        let body = if place.is_some() || heading.trim_end() == "unknown file" { body } else { message };
        if std::mem::replace(&mut self.any, true) {
            self.text.push("\n\n");
        } else {
            self.location = place;
        }
        self.text.push(body.trim_end());
    }
}

#[derive(Debug, Default)]
pub struct Record {
    pub suite: String,
    pub name: String,
    pub status: String,
    pub result: String,
    pub time: String,
    pub timestamp: String,
    pub location: Option<Location>,
    pub failures: Messages,
    pub skips: Messages,
}

impl Record {
    pub fn failed(&self) -> bool {
        self.failures.any
    }
}

/// Reads the records of one suite after another.
#[derive(Debug, Default)]
pub struct Recorder {
    /// The machine's clock itself reads 1970, so time stamps tell nothing.
    clockless: bool,
    /// The rows of this suite's tests that are reported as skipped without having started.
    unstarted: Vec<usize>,
    /// Whether something rules out that the suite's set-up chose to skip them.
    blocked: bool,
}

/// GoogleTest reports a test that never started as run, and stamps it with the epoch in local time.
fn at_epoch(timestamp: &str) -> bool {
    timestamp.starts_with("1970-01-01") || timestamp.starts_with("1969-12-31")
}

impl Recorder {
    pub fn begin_launch(&mut self, timestamp: &str) {
        self.clockless = at_epoch(timestamp);
    }

    pub fn begin_suite(&mut self, timestamp: &str) {
        self.blocked |= at_epoch(timestamp);
    }

    pub fn record(&mut self, mut record: Record, part: &mut Part, budget: &mut Budget) -> Result<(), Limit> {
        if record.name.is_empty() {
            if record.failures.any {
                let suite = if record.suite == "NonTestSuiteFailure" { "" } else { &record.suite };
                part.fault(budget, fault_name(suite), tidy(&record.failures.text.take()));
                self.blocked = true;
            }
            return Ok(());
        }
        let started = self.clockless || !at_epoch(&record.timestamp);
        let disabled = record.status.eq_ignore_ascii_case("notrun");
        let (status, message, place) = if record.failures.any {
            (Status::Fail(FailureKind::Assertion), record.failures.text.take(), record.failures.location)
        } else if disabled {
            (Status::Skip, DISABLED.to_owned(), None)
        } else if record.skips.any || record.result.eq_ignore_ascii_case("skipped") {
            if !started {
                self.unstarted.push(part.results.len());
                // Releases up to 1.12 leave no trace of a failed SetUpTestSuite, but nor can theirs skip. They are
                // known by writing no point in an XML time, and no reason for a skip in JSON.
                self.blocked |= record.time == "0" || !record.skips.any;
            }
            (Status::Skip, record.skips.text.take(), record.skips.location)
        } else if started {
            (Status::Pass, String::new(), None)
        } else {
            (Status::NotRun, BLOCKED.to_owned(), None)
        };
        self.blocked |= started && !disabled;
        let duration_ms = parse_seconds(&record.time).filter(|_| started && !disabled);
        let draft = Draft { duration_ms, message: &message, output: "", location: place.or(record.location) };
        budget.add(&mut part.results, &format!("{}.{}", record.suite, record.name), &record.suite, draft.finish(status))
    }

    pub fn end_suite(&mut self, part: &mut Part) {
        let blocked = std::mem::take(&mut self.blocked);
        for row in self.unstarted.drain(..) {
            let Some((_, result)) = part.results.row_mut(row) else { continue };
            if blocked {
                result.status = Status::NotRun;
                BLOCKED.clone_into(&mut result.detail_mut().message);
            }
        }
    }
}
