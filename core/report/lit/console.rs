//! lit's console.

use super::is_shard;
use crate::model::{Attempt, FailureKind, Status};
use crate::report::budget::Budget;
use crate::report::console::Console;
use crate::report::part::{Medium, NO_SUMMARY, Part, Tool, Unnamed};
use crate::report::{CappedText, Limit, limits};

const OPENING: &str = "-- Testing: ";
const RULE: &str = "********************";
/// lit allows any number of attempts, and says nothing of each but that it failed.
const MOST_ATTEMPTS: usize = 100;

pub fn opens(line: &str) -> bool {
    line.starts_with(OPENING) || line.starts_with("Total Discovered Tests: ") || Verdict::parse(line).is_some()
}

/// A line such as `PASS: suite :: a.c (3 of 16)` or `FLAKYPASS: suite :: b.c (4 of 16, 2 of 3 attempts)`.
pub struct Verdict<'a> {
    pub name: &'a str,
    pub status: Status,
    number: usize,
    total: usize,
    attempts: usize,
}

impl<'a> Verdict<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (line, progress) = line.trim_end().strip_suffix(')')?.rsplit_once(" (")?;
        let (code, name) = line.split_once(": ")?;
        if code.is_empty() || !code.bytes().all(|byte| byte.is_ascii_uppercase()) || !name.contains(" :: ") {
            return None;
        }
        let (progress, attempts) = progress.split_once(", ").unwrap_or((progress, "1"));
        let (number, total) = progress.split_once(" of ")?;
        let attempts = attempts.split(' ').next()?.parse().ok()?;
        Some(Self {
            name,
            status: super::status(code)?,
            number: number.parse().ok()?,
            total: total.parse().ok()?,
            attempts,
        })
    }
}

pub struct Reader {
    part: Part,
    /// The last result, whose output may follow: its name, status and attempts.
    last: Option<(String, Status, usize)>,
    output: CappedText,
    /// The last result's number and the total, by which a result is told from a test's output.
    progress: Option<(usize, usize)>,
    opened: bool,
    quoting: bool,
    /// The status of the tests that the summary is listing.
    listing: Option<Status>,
    summary: Option<Summary>,
    saw_shards: bool,
}

#[derive(Default)]
struct Summary {
    discovered: Option<usize>,
    counted: usize,
    excluded: usize,
    skipped: usize,
    /// Something other than a count has followed the counts.
    ended: bool,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            part: Part::new(Tool::Lit, Medium::Console),
            last: None,
            output: CappedText::new(limits::OUTPUT_BYTES),
            progress: None,
            opened: false,
            quoting: false,
            listing: None,
            summary: None,
            saw_shards: false,
        }
    }
}

impl Console for Reader {
    fn line(&mut self, line: &str, budget: &mut Budget) -> Result<(), Limit> {
        if let Some(verdict) = Verdict::parse(line).filter(|verdict| self.expects(verdict)) {
            self.flush(budget)?;
            self.last = Some((verdict.name.to_owned(), verdict.status, verdict.attempts));
            (self.progress, self.quoting) = (Some((verdict.number, verdict.total)), false);
            self.saw_shards |= is_shard(verdict.name);
        } else if line.starts_with(RULE) {
            self.quoting = line.contains(" TEST '");
            if line == RULE {
                let output = self.output.take();
                self.record(&output, budget)?;
            }
        } else if line.starts_with(OPENING) && !self.quoting {
            self.flush(budget)?;
            // lit was killed, and started again.
            if std::mem::replace(&mut self.opened, true) {
                self.part.flaw(NO_SUMMARY);
            }
            self.progress = None;
        } else if self.quoting || !self.summarise(line, budget)? {
            self.output.push_line(line);
        }
        Ok(())
    }

    fn concluded(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.counted > 0)
    }

    fn finish(mut self: Box<Self>, budget: &mut Budget) -> Result<Vec<Part>, Limit> {
        self.flush(budget)?;
        let whole = |summary: &Summary| summary.counted >= summary.discovered.unwrap_or(1);
        match self.summary.filter(whole) {
            None => self.part.flaw(NO_SUMMARY),
            Some(Summary { counted, excluded, skipped, .. }) => {
                // In the GoogleTest format, a skipped test is one that called GTEST_SKIP.
                if skipped > 0 && !self.saw_shards {
                    self.part.flaw(format!("shows that lit stopped early, leaving {skipped} tests unrun."));
                }
                let (ran, named) = (counted - excluded - skipped, self.part.results.len());
                if ran > named {
                    let flaw = format!("counts {ran} tests but names {named}. Give lit's --output file too.");
                    self.part.unnamed = Some(Unnamed { counted: ran, flaw });
                }
            }
        }
        Ok(vec![self.part])
    }
}

impl Reader {
    fn expects(&self, verdict: &Verdict<'_>) -> bool {
        self.progress.is_none_or(|(number, total)| verdict.total == total && verdict.number > number)
    }

    /// Records the last result without output. lit ends a test's own with a rule, so this was someone else's.
    fn flush(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        self.output.clear();
        self.record("", budget)
    }

    fn record(&mut self, output: &str, budget: &mut Budget) -> Result<(), Limit> {
        let Some((name, status, attempts)) = self.last.take() else { return Ok(()) };
        if is_shard(&name) && status.failure_kind().is_none_or(|kind| kind == FailureKind::Assertion) {
            return Ok(());
        }
        let mut result = super::result(status, None, output);
        if attempts > 1 {
            let attempt = |status| Attempt { status, duration_ms: None, message: String::new(), output: String::new() };
            let mut history = vec![attempt(Status::Fail(FailureKind::Assertion)); attempts.min(MOST_ATTEMPTS) - 1];
            history.push(attempt(if status == Status::Flaky { Status::Pass } else { result.status }));
            result.detail_mut().attempts = history;
        }
        budget.add(&mut self.part.results, &name, super::group(&name), result)
    }

    /// Takes in a line if it belongs to the summary.
    fn summarise(&mut self, line: &str, budget: &mut Budget) -> Result<bool, Limit> {
        if let Some((label, _)) = line.strip_suffix("):").and_then(|line| line.split_once(" Tests (")) {
            self.flush(budget)?;
            self.listing = listed_status(label);
        } else if let (Some(status), Some(name)) =
            (self.listing, line.strip_prefix("  ").filter(|name| name.contains(" :: ")))
        {
            if self.part.results.get(name).is_none() {
                budget.add(&mut self.part.results, name, super::group(name), super::result(status, None, ""))?;
            }
        } else if line.starts_with("Testing Time: ") || line.starts_with("Total Discovered Tests: ") {
            self.flush(budget)?;
            let discovered = line.strip_prefix("Total Discovered Tests: ").and_then(|count| count.trim().parse().ok());
            (self.summary, self.listing) = (Some(Summary { discovered, ..Summary::default() }), None);
        } else if let (Some(summary), Some((label, count))) =
            (self.summary.as_mut().filter(|summary| !summary.ended), tally(line))
        {
            summary.counted += count;
            match label {
                "Excluded" => summary.excluded += count,
                "Skipped" => summary.skipped += count,
                _ => {}
            }
        } else {
            if let Some(summary) = &mut self.summary {
                summary.ended = summary.counted > 0;
            }
            return Ok(false);
        }
        Ok(true)
    }
}

fn listed_status(label: &str) -> Option<Status> {
    super::status(match label {
        "Failed" => "FAIL",
        "Timed Out" => "TIMEOUT",
        "Unresolved" => "UNRESOLVED",
        "Unexpectedly Passed" => "XPASS",
        "Expectedly Failed" => "XFAIL",
        "Passed With Retry" => "FLAKYPASS",
        "Passed" => "PASS",
        "Unsupported" => "UNSUPPORTED",
        _ => return None,
    })
}

/// Reads a line such as `  Passed : 4 (25.00%)`.
fn tally(line: &str) -> Option<(&str, usize)> {
    let (label, count) = line.strip_prefix("  ")?.split_once(": ")?;
    let count: u32 = count.split_whitespace().next()?.parse().ok()?;
    Some((label.trim_end(), count as usize))
}
