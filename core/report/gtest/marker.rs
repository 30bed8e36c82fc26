//! The lines by which GoogleTest's console shows its progress.

use crate::model::{FailureKind, Status};

const TAG_LENGTH: usize = "[ RUN      ] ".len();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker<'a> {
    /// The launch begins, with this many tests.
    Running(usize),
    /// A suite begins or, if the name is empty, what follows belongs to the global environment.
    Suite(&'a str),
    Run(&'a str),
    End {
        name: &'a str,
        status: Status,
        duration_ms: Option<u32>,
    },
    Disabled(&'a str),
    /// The summary begins, with the number of tests that it claims ran.
    Ran(usize),
    /// The last line that every summary has.
    Passed,
    /// The summary says that the launch failed although no test did.
    FailedOutsideTests,
    SuiteFailed(&'a str),
}

/// Returns the line's marker and what precedes it, since a test's output need not end in a newline.
pub fn find(line: &str) -> Option<(&str, Marker<'_>)> {
    memchr::memchr_iter(b'[', line.as_bytes()).find_map(|start| {
        let (tag, rest) = line[start..].split_at_checked(TAG_LENGTH)?;
        Some((&line[..start], parse(tag, rest)?))
    })
}

fn parse<'a>(tag: &str, rest: &'a str) -> Option<Marker<'a>> {
    match tag {
        "[ RUN      ] " => test(rest.trim_end()).map(Marker::Run),
        "[       OK ] " => end(rest, Status::Pass),
        "[  SKIPPED ] " => end(rest, Status::Skip),
        "[  FAILED  ] " => match rest.trim_end().strip_suffix(": SetUpTestSuite or TearDownTestSuite") {
            Some(suite) => Some(Marker::SuiteFailed(suite)),
            None if rest.starts_with("0 tests") => Some(Marker::FailedOutsideTests),
            None => end(rest, Status::Fail(FailureKind::Assertion)),
        },
        "[ DISABLED ] " => test(rest.trim_end()).map(Marker::Disabled),
        "[  PASSED  ] " => count(rest).filter(|(_, rest)| rest.starts_with('.')).map(|_| Marker::Passed),
        "[==========] " => match rest.strip_prefix("Running ") {
            Some(rest) => count(rest).map(|(tests, _)| Marker::Running(tests)),
            None => count(rest).map(|(tests, _)| Marker::Ran(tests)),
        },
        "[----------] " => {
            let suite = count(rest).and_then(|(_, rest)| rest.trim_end().strip_prefix(" from "));
            Some(Marker::Suite(suite.filter(|suite| !suite.ends_with(" ms total)")).map_or("", without_parameter)))
        }
        _ => None,
    }
}

fn end(text: &str, status: Status) -> Option<Marker<'_>> {
    let text = text.trim_end();
    let timed = text.strip_suffix(" ms)").and_then(|text| text.rsplit_once(" ("));
    let (name, duration_ms) = timed.map_or((text, None), |(name, time)| (name, time.parse().ok()));
    Some(Marker::End { name: test(without_parameter(name))?, status, duration_ms })
}

fn test(name: &str) -> Option<&str> {
    (name.contains('.') && count(name).is_none()).then_some(name)
}

/// A parameter's printed value can hold addresses.
fn without_parameter(name: &str) -> &str {
    name.split_once(", where ").map_or(name, |(name, _)| name)
}

/// Reads `1 test` or `2 tests`, and returns what follows.
fn count(text: &str) -> Option<(usize, &str)> {
    let (number, rest) = text.split_once(" test")?;
    Some((number.parse().ok()?, rest.trim_prefix('s')))
}
