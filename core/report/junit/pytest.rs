//! pytest's JUnit XML, in which a name repeats for a rerun, an error in a tear-down, or a test collected twice.

use super::{Case, Note, plain};
use crate::model::{FailureKind, Results, Status, TestResult, test_name};
use crate::report::Limit;
use crate::report::budget::Budget;
use crate::report::part::Part;
use crate::report::result::{location, tidy};

pub fn record(case: &Case, part: &mut Part, budget: &mut Budget) -> Result<(), Limit> {
    let mut result = plain::result(case, status(case));
    if let Some(note) = case.failure.as_ref().or(case.skip.as_ref()) {
        // A traceback's last line, and the text of a skip, start with `file:line: `.
        let line =
            if case.failure.is_some() { note.text.trim_end().lines().next_back() } else { note.text.lines().next() };
        let detail = result.detail_mut();
        detail.location = line.and_then(|line| location(line.split_once(": ")?.0)).or(detail.location.take());
        if note.message.starts_with("collection ") {
            detail.message = tidy(note.text.trim_end().lines().next_back().unwrap_or(&note.message));
        }
    }
    let name = case.full_name();
    if part.results.get(&name).is_none() {
        part.note_mentions(&case.transcript(), "");
    }
    let in_teardown = case.failure.as_ref().is_some_and(|note| note.message.starts_with("failed on teardown"));
    let insert = |results: &mut Results, name: &str, group: &str, result: TestResult| {
        let last = results.row_mut(results.len().saturating_sub(1));
        let earlier = match last.filter(|(last, _)| test_name::without_ordinal(last) == name) {
            Some((_, adjacent)) => Some(adjacent),
            None => results.get_mut(name).filter(|earlier| in_teardown && matches!(earlier.status, Status::Fail(_))),
        };
        match earlier {
            Some(earlier) if in_teardown && matches!(earlier.status, Status::Fail(_)) => add_teardown(earlier, &result),
            Some(earlier) => add_rerun(earlier, result),
            None => results.add(name, group, result),
        }
    };
    budget.add_with(insert, &mut part.results, &name, &case.class, result)
}

/// Takes a session's namesakes for reruns, between which pytest-xdist wrote other workers' tests.
pub fn gather_reruns(part: &mut Part) {
    let mut new_rows = Vec::new();
    std::mem::take(&mut part.results).drain(|name, group, result| {
        new_rows.push(part.results.len());
        match part.results.get_mut(test_name::without_ordinal(name)) {
            Some(earlier) => add_rerun(earlier, result),
            None => part.results.add(name, group, result),
        }
    });
    for (row, _) in &mut part.mentions {
        *row = new_rows.get(*row).copied().unwrap_or(*row);
    }
}

fn status(case: &Case) -> Status {
    let says = |note: &Note, start| note.message.starts_with(start);
    match (&case.failure, &case.skip) {
        (Some(note), _) if says(note, "[XPASS(strict)]") => Status::Fail(FailureKind::UnexpectedPass),
        (Some(note), _) if says(note, "Failed: Timeout") => Status::Fail(FailureKind::Timeout),
        (Some(note), _) if note.message.contains("crashed while running") => Status::Fail(FailureKind::Crash),
        (Some(note), _) => plain::failure(note),
        (None, Some(note)) => plain::skip(note),
        (None, None) => Status::Pass,
    }
}

fn add_teardown(failure: &mut TestResult, teardown: &TestResult) {
    let message = &mut failure.detail_mut().message;
    if !message.contains("failed on teardown") {
        *message = format!("{message}\n{}", teardown.message());
    }
}

/// An attempt that was rerun had failed, though pytest-rerunfailures writes it exactly like a pass.
fn add_rerun(earlier: &mut TestResult, rerun: TestResult) {
    const FAILED: Status = Status::Fail(FailureKind::Assertion);
    if matches!(earlier.status, Status::Pass | Status::Flaky) {
        earlier.status = FAILED;
        if let Some(last) = earlier.detail_mut().attempts.last_mut() {
            last.status = FAILED;
        }
    }
    // Only the last attempt keeps its message.
    let telling = rerun.detail.clone().filter(|_| earlier.message().is_empty());
    earlier.add_retry(rerun);
    if let Some(mut detail) = telling {
        detail.attempts = std::mem::take(&mut earlier.detail_mut().attempts);
        earlier.detail = Some(detail);
    }
}
