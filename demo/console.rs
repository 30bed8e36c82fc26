//! What a made-up run printed.

use std::fmt::{self, Write};

use gfxboard::model::{Outcome, Report};

const RED: &str = "\x1b[1;31m";
const GREEN: &str = "\x1b[32m";
const YELLOW: &str = "\x1b[33m";
const PLAIN: &str = "\x1b[m";

/// In the manner of GoogleTest, colours included.
pub fn of(report: &Report) -> Result<String, fmt::Error> {
    let mut log = format!("{YELLOW}This log is simulated: no GPU ran these tests.{PLAIN}\n");
    if let Some(abort) = &report.facts.aborted {
        writeln!(log, "{RED}{}{PLAIN}", abort.message)?;
    }
    for test in report.results.iter() {
        writeln!(log, "{GREEN}[ RUN      ]{PLAIN} {}", test.name)?;
        for line in test.result.message().lines() {
            writeln!(log, "{line}")?;
        }
        let (colour, word) = match test.result.status.outcome() {
            Outcome::Fail | Outcome::NotRun => (RED, " FAILED "),
            Outcome::Skip => (YELLOW, " SKIPPED"),
            Outcome::Pass | Outcome::Flaky | Outcome::Xfail => (GREEN, "      OK"),
        };
        writeln!(log, "{colour}[ {word} ]{PLAIN} {} ({} ms)", test.name, test.result.duration_ms.unwrap_or(0))?;
    }
    Ok(log)
}
