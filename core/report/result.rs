//! Builds results from the pieces of text that tools give.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::lines::without_colour;
use crate::model::{Detail, FailureKind, Location, Status, TestResult};

static GPU_FAULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("Memory access fault by GPU|HW Exception by GPU|[Qq]ueue [^\n]{0,40}aborting with error")
        .expect("the pattern is valid")
});

/// The line in which the ROCm runtime says why it is about to abort a process.
pub fn gpu_fault(output: &str) -> Option<&str> {
    output[GPU_FAULT.find(output)?.start()..].lines().next().map(str::trim_end)
}

/// A result in the making.
#[derive(Debug, Default)]
pub(super) struct Draft<'a> {
    pub duration_ms: Option<u32>,
    pub message: &'a str,
    pub output: &'a str,
    pub location: Option<Location>,
}

impl Draft<'_> {
    /// A pass keeps no text, so that memory follows the number of tests and not what they print.
    pub fn finish(self, status: Status) -> TestResult {
        let Self { duration_ms, message, output, location } = self;
        let detail = (status != Status::Pass).then(|| {
            let (message, output) = (tidy(message), tidy(output));
            let output = if output == message { String::new() } else { output };
            Box::new(Detail { message, output, location, ..Detail::default() })
        });
        TestResult { status, duration_ms, detail }
    }

    /// Like [`finish`](Self::finish), for a test that had a process to itself or took its process down.
    pub fn finish_process(mut self, status: Status) -> TestResult {
        match status.failure_kind().and_then(|_| gpu_fault(self.output)) {
            Some(fault) => {
                self.message = fault;
                self.finish(Status::Fail(FailureKind::Crash))
            }
            None => self.finish(status),
        }
    }
}

/// Text without colours, carriage returns or surrounding blank space.
pub(super) fn tidy(text: &str) -> String {
    let text = text.trim();
    if memchr::memchr2(b'\r', 0x1b, text.as_bytes()).is_none() {
        return text.to_owned();
    }
    text.lines().map(without_colour).collect::<Vec<_>>().join("\n")
}

/// Reads `file:line`.
pub(super) fn location(text: &str) -> Option<Location> {
    let (file, line) = text.rsplit_once(':')?;
    Some(Location { file: file.to_owned(), line: Some(line.parse().ok()?) })
}

pub(super) fn milliseconds(seconds: f64) -> Option<u32> {
    u32::try_from((Duration::try_from_secs_f64(seconds).ok()?.as_micros() + 500) / 1000).ok()
}

/// Reads a number of seconds as milliseconds.
pub(super) fn parse_seconds(text: &str) -> Option<u32> {
    milliseconds(text.trim().trim_end_matches('s').parse().ok()?)
}
