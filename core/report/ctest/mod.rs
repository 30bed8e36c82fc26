//! CTest's JUnit XML, `Test.xml` and console output.

pub mod console;
pub mod test_xml;

use super::budget::Budget;
use super::junit::Case;
use super::part::Part;
use super::result::Draft;
use super::{Limit, hollow};
use crate::model::{FailureKind, Status};

/// The status of a test that CTest did not run. Unless it was skipped on purpose, CTest counts it as failed.
fn unrun(reason: &str) -> Status {
    if reason.starts_with("SKIP_") || reason == "Disabled" { Status::Skip } else { Status::Fail(FailureKind::Error) }
}

/// The status of a test that failed in the way that CTest calls `reason`.
fn failed(reason: &str) -> Status {
    Status::Fail(match reason {
        "Timeout" => FailureKind::Timeout,
        "BAD_COMMAND" => FailureKind::Error,
        _ if reason.is_empty() || reason.starts_with("Failed") || reason.contains("regular expression") => {
            FailureKind::Assertion
        }
        _ => FailureKind::Crash,
    })
}

/// CTest's own word for a skip says less than the last thing that the test printed.
fn message<'a>(status: Status, reason: &'a str, output: &'a str) -> &'a str {
    output.trim_end().lines().next_back().filter(|_| status == Status::Skip).unwrap_or(reason)
}

pub fn record_junit(case: &Case, part: &mut Part, budget: &mut Budget) -> Result<(), Limit> {
    let reason = case.failure.as_ref().or(case.skip.as_ref()).map_or("", |note| &note.message);
    let status = match case.status.as_str() {
        "disabled" => Status::Skip,
        _ if case.failure.is_some() => failed(reason),
        "run" if case.skip.is_none() => Status::Pass,
        "fail" => failed(reason),
        _ => unrun(reason),
    };
    let message = message(status, reason, &case.output);
    let draft = Draft { duration_ms: case.duration_ms(), message, output: &case.output, location: None };
    part.note_mentions(&case.output, "");
    budget.add(&mut part.results, &case.name, "", hollow::mark(draft.finish_process(status), &case.output))
}
