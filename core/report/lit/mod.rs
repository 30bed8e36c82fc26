//! lit's JSON, xunit XML and console output.

pub mod console;
pub mod json;
pub mod xunit;

use super::result::Draft;
use crate::model::{FailureKind, Status, TestResult};

/// What a result code means. `EXCLUDED` has no status, since the test was not selected.
fn status(code: &str) -> Option<Status> {
    Some(match code {
        "PASS" | "FIXED" => Status::Pass,
        "FLAKYPASS" => Status::Flaky,
        "XFAIL" => Status::Xfail,
        "UNSUPPORTED" => Status::Skip,
        "SKIPPED" => Status::NotRun,
        "XPASS" => Status::Fail(FailureKind::UnexpectedPass),
        "FAIL" => Status::Fail(FailureKind::Assertion),
        "TIMEOUT" => Status::Fail(FailureKind::Timeout),
        "EXCLUDED" => return None,
        // `UNRESOLVED`, or a suite's own code such as `NOEXE`.
        _ => Status::Fail(FailureKind::Error),
    })
}

/// The GoogleTest format runs a binary in shards named `binary/index/total`, and names its tests only at the end.
fn is_shard(name: &str) -> bool {
    let mut numbers = name.rsplit('/').map(str::parse::<u32>);
    matches!((numbers.next(), numbers.next()), (Some(Ok(total)), Some(Ok(index))) if index < total)
}

/// A test's directory, with its suite.
fn group(name: &str) -> &str {
    name.rsplit_once('/').or_else(|| name.rsplit_once(" :: ")).map_or("", |(group, _)| group)
}

/// lit gives one text for each test: a reason, or the transcript of its commands.
fn result(status: Status, duration_ms: Option<u32>, output: &str) -> TestResult {
    let draft = Draft { duration_ms, ..Draft::default() };
    let Status::Fail(kind) = status else {
        let message = if status == Status::Skip { output } else { "" };
        return Draft { message, ..draft }.finish(status);
    };
    let field = |label| output.lines().take(8).find_map(|line| line.strip_prefix(label));
    let signalled = field("Exit Code: ").is_some_and(|code| code.starts_with('-'));
    let (kind, message) = match (kind, field("Timeout: ")) {
        (FailureKind::UnexpectedPass, _) => (kind, "It passed, and is marked XFAIL."),
        (_, Some(timeout)) => (FailureKind::Timeout, timeout),
        (FailureKind::Assertion, None) if signalled => (FailureKind::Crash, gist(output)),
        (_, None) => (kind, gist(output)),
    };
    Draft { message, output, ..draft }.finish_process(Status::Fail(kind))
}

/// The line of a transcript that best says what went wrong.
fn gist(output: &str) -> &str {
    // A transcript of the GoogleTest format has the command between two rules, and then the messages.
    if let Some(script) = output.strip_prefix("Script:\n--\n").filter(|script| !script.contains("\nExit Code: "))
        && let Some((_, messages)) = script.split_once("\n--\n")
    {
        return messages;
    }
    let lines = || output.lines().map(|line| line.trim_start_matches(['#', '|', ' ']));
    let telling = |line: &&str| line.contains("error: ") || line.contains("Assertion");
    lines().find(telling).or_else(|| lines().find(|line| !line.is_empty())).unwrap_or_default()
}
