//! Results that their tool counts as executed although nothing was: CTest's pass for a GoogleTest binary that skipped
//! every case, and pytest's `xfail(run=False)`.
//!
//! Readers keep the tool's own count, and such a result is known by its message.

use crate::model::{Results, Status, TestResult};

const MESSAGE: &str = "GoogleTest executed no case: all were skipped, or its filter matched none.";

/// Marks a pass if its output shows that GoogleTest executed nothing.
pub(super) fn mark(result: TestResult, output: &str) -> TestResult {
    if result.status == Status::Pass && shows_no_case(output) { result.with_message(MESSAGE) } else { result }
}

fn shows_no_case(output: &str) -> bool {
    let mut summaries = output.split("[  PASSED  ] ").skip(1).peekable();
    // After a global skip, GoogleTest counts as passed the cases that it never started.
    let started_none = || output.contains("[==========] Running ") && !output.contains("[ RUN      ] ");
    summaries.peek().is_some()
        && !output.contains("[  FAILED  ] ")
        && (summaries.all(|summary| summary.starts_with("0 tests")) || started_none())
}

pub(crate) fn is_hollow(result: &TestResult) -> bool {
    match result.status {
        Status::Pass => result.message() == MESSAGE,
        Status::Xfail => result.message().starts_with("[NOTRUN]"),
        _ => false,
    }
}

/// Whether such results are all that seems to have executed.
pub(super) fn are_all(results: &Results) -> bool {
    let mut executed = results.iter().filter(|test| test.result.status.outcome().executed()).peekable();
    executed.peek().is_some() && executed.all(|test| is_hollow(test.result))
}

pub fn count_as_skips(results: &mut Results) {
    for row in 0..results.len() {
        if let Some((_, result)) = results.row_mut(row).filter(|(_, result)| is_hollow(result)) {
            result.status = Status::Skip;
        }
    }
}
