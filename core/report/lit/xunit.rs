//! lit's XML, from `--xunit-xml-output`.

use super::INTERRUPTED;
use crate::model::{FailureKind, Status};
use crate::report::Limit;
use crate::report::budget::Budget;
use crate::report::junit::Case;
use crate::report::part::Part;

/// The directory in a class name, which is `suite.directory`, or `suite.suite` at the top.
pub fn directory<'a>(suite: &str, class: &'a str) -> Option<&'a str> {
    class.strip_prefix(suite)?.strip_prefix('.').filter(|directory| !directory.contains('.'))
}

pub fn record(suite: &str, case: &Case, part: &mut Part, budget: &mut Budget) -> Result<(), Limit> {
    let result = match (&case.failure, &case.skip) {
        (Some(failure), _) => super::result(Status::Fail(FailureKind::Assertion), case.duration_ms(), &failure.text),
        (None, Some(skip)) if skip.message.starts_with("Test not selected") => return Ok(()),
        (None, Some(skip)) if skip.message == "User interrupt" => {
            super::result(Status::NotRun, None, "").with_message(INTERRUPTED)
        }
        (None, Some(skip)) => super::result(Status::Skip, case.duration_ms(), &skip.message),
        (None, None) => super::result(Status::Pass, case.duration_ms(), ""),
    };
    let name = match directory(suite, &case.class).filter(|&directory| directory != suite) {
        // lit writes each dot in a directory as `_`. Only for the directory `.` is that certain enough to undo.
        Some(directory) if let Some(below) = directory.strip_prefix("_/") => {
            format!("{suite} :: ./{below}/{}", case.name)
        }
        Some(directory) => format!("{suite} :: {directory}/{}", case.name),
        None => format!("{suite} :: {}", case.name),
    };
    budget.add(&mut part.results, &name, super::group(&name), result)
}
