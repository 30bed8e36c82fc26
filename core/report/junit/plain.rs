//! JUnit XML from a writer with no dialect of its own here.

use super::{Case, Note};
use crate::model::{FailureKind, Status, TestResult};
use crate::report::Limit;
use crate::report::budget::Budget;
use crate::report::part::Part;
use crate::report::result::Draft;

pub fn record(suite: &str, case: &Case, part: &mut Part, budget: &mut Budget) -> Result<(), Limit> {
    let mut result = result(case, status(case));
    let mut reruns = case
        .reruns
        .iter()
        .map(|note| Draft { message: note.gist(), output: &note.text, ..Draft::default() }.finish(failure(note)));
    if let Some(mut first) = reruns.next() {
        reruns.chain([result]).for_each(|attempt| first.add_retry(attempt));
        result = first;
    }
    let group = if case.class.is_empty() { suite } else { &case.class };
    budget.add(&mut part.results, &case.full_name(), group, result)
}

pub fn failure(note: &Note) -> Status {
    Status::Fail(if note.is_error { FailureKind::Error } else { FailureKind::Assertion })
}

/// pytest writes an expected failure as a skip.
pub fn skip(note: &Note) -> Status {
    if note.kind == "pytest.xfail" { Status::Xfail } else { Status::Skip }
}

fn status(case: &Case) -> Status {
    match (&case.failure, &case.skip, &*case.status.to_ascii_lowercase()) {
        (Some(note), ..) => failure(note),
        (_, _, "fail" | "failed" | "failure") => Status::Fail(FailureKind::Assertion),
        (_, _, "error" | "errored") => Status::Fail(FailureKind::Error),
        (_, Some(note), _) => skip(note),
        (_, _, "skip" | "skipped" | "disabled" | "notrun" | "ignored" | "pending") => Status::Skip,
        _ => Status::Pass,
    }
}

pub fn result(case: &Case, status: Status) -> TestResult {
    if status == Status::Pass {
        return TestResult { duration_ms: case.duration_ms(), ..TestResult::new(status) };
    }
    let message = case.failure.as_ref().or(case.skip.as_ref()).map_or("", Note::gist);
    let (output, location) = (case.transcript(), case.location.clone());
    Draft { duration_ms: case.duration_ms(), message, output: &output, location }.finish_process(status)
}
