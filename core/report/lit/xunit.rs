//! lit's XML, from `--xunit-xml-output`.

use super::is_shard;
use crate::model::{FailureKind, Status, TestResult};
use crate::report::Limit;
use crate::report::budget::Budget;
use crate::report::junit::Case;
use crate::report::part::Part;

const INTERRUPTED: &str = "lit was interrupted, or reached its limit of failures or of time, before this test.";

/// The directory in a class name, which is `suite.directory`, or `suite.suite` at the top.
pub fn directory<'a>(suite: &str, class: &'a str) -> Option<&'a str> {
    class.strip_prefix(suite)?.strip_prefix('.').filter(|directory| !directory.contains('.'))
}

pub fn record(suite: &str, case: &Case, part: &mut Part, budget: &mut Budget) -> Result<(), Limit> {
    let name = match directory(suite, &case.class).filter(|&directory| directory != suite) {
        Some(directory) => {
            // lit writes each dot in a directory as `_`. Only for the directory `.` is that certain enough to undo.
            let steps: Vec<_> = directory.split('/').map(|step| if step == "_" { "." } else { step }).collect();
            format!("{suite} :: {}/{}", steps.join("/"), case.name)
        }
        None => format!("{suite} :: {}", case.name),
    };
    let result = match (&case.failure, case.skip.as_ref().map(|skip| &*skip.message)) {
        (Some(failure), _) => super::result(Status::Fail(FailureKind::Assertion), case.duration_ms(), &failure.text),
        (None, Some(reason)) if reason.starts_with("Test not selected") => return Ok(()),
        // lit says the same of a case that called GTEST_SKIP, which unlike a file has no extension.
        (None, Some("User interrupt")) if !case.name.contains('.') && !is_shard(&name) => TestResult::new(Status::Skip),
        (None, Some("User interrupt")) => TestResult::new(Status::NotRun).with_message(INTERRUPTED),
        (None, Some(reason)) => super::result(Status::Skip, case.duration_ms(), reason),
        (None, None) => super::result(Status::Pass, case.duration_ms(), ""),
    };
    budget.add(&mut part.results, &name, super::group(&name), result)
}
