//! A run's findings for people. The verdict comes last, where a terminal leaves it in sight.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use gfxboard::model::{Outcome, Report, RunState, Test};

use super::inert;

const MOST_TESTS: usize = 25;
const MOST_REASONS: usize = 10;
const MOST_LINES: usize = 12;
const MOST_COLUMNS: usize = 300;

const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();

pub fn write(report: &Report, output: &mut dyn Write) -> io::Result<()> {
    let counts = report.results.counts();
    let with = |outcome| report.results.iter().filter(move |test| test.result.status.outcome() == outcome);
    for outcome in [Outcome::Fail, Outcome::Flaky] {
        with(outcome).take(MOST_TESTS).try_for_each(|test| write_failure(test, output))?;
        if let more @ 1.. = (counts.get(outcome) as usize).saturating_sub(MOST_TESTS) {
            writeln!(output, "... and {more} more with the outcome {outcome}; --json lists them all.\n")?;
        }
    }
    for fault in report.facts.faults.iter().take(MOST_TESTS) {
        writeln!(output, "{BAD}FAIL{BAD:#} {} (outside any test)", inert(&fault.name))?;
        write_indented(fault.message.lines(), output)?;
        writeln!(output)?;
    }
    write_reasons("Not run", with(Outcome::NotRun), output)?;
    write_reasons("Skipped", with(Outcome::Skip), output)?;

    write_state(report, output)
}

/// Writes the state, the counts, and what besides the tests' outcomes led to that state.
pub fn write_state(report: &Report, output: &mut dyn Write) -> io::Result<()> {
    let counts = report.results.counts();
    let state = report.facts.state(counts);
    let style = match state {
        RunState::Passed => GOOD,
        RunState::Failed | RunState::BuildFailed => BAD,
        _ => DOUBTFUL,
    };
    writeln!(output, "{style}{state}{style:#}: {counts}")?;
    if let Some(abort) = &report.facts.aborted {
        abort.message.lines().try_for_each(|line| writeln!(output, "    {}", inert(line)))?;
    }
    report.facts.gaps.iter().take(MOST_REASONS).try_for_each(|gap| write_indented(gap.lines(), output))?;
    for pattern in &report.facts.unmet {
        writeln!(output, "    The suite requires {} to run, and it did not.", inert(pattern))?;
    }
    if state == RunState::Empty && counts.executed() == 0 {
        writeln!(output, "    No test executed.")?;
    }
    Ok(())
}

fn write_failure(Test { name, result, .. }: Test<'_>, output: &mut dyn Write) -> io::Result<()> {
    match result.status.failure_kind() {
        Some(kind) => write!(output, "{BAD}FAIL{BAD:#} {} ({kind})", inert(name))?,
        None => write!(output, "{DOUBTFUL}FLAKY{DOUBTFUL:#} {}", inert(name))?,
    }
    let Some(detail) = &result.detail else { return writeln!(output, "\n") };
    if let Some(location) = &detail.location {
        write!(output, " at {}", inert(&location.file))?;
        location.line.map_or(Ok(()), |line| write!(output, ":{line}"))?;
    }
    if !detail.attempts.is_empty() {
        let failed = detail.attempts.iter().filter(|attempt| attempt.status.outcome() == Outcome::Fail).count();
        write!(output, ", failing {failed} of {} attempts", detail.attempts.len())?;
    }
    writeln!(output)?;
    write_indented(detail.message.lines(), output)?;
    // A message of one line is often a bare word such as "Failed".
    if detail.message.lines().count() <= 1 {
        let skipped = detail.output.lines().count().saturating_sub(MOST_LINES);
        for line in detail.output.lines().skip(skipped) {
            writeln!(output, "    | {}", inert(clipped(line)))?;
        }
    }
    if !detail.reproduce.is_empty() {
        writeln!(output, "    To reproduce: {}", inert(&detail.reproduce))?;
    }
    writeln!(output)
}

fn write_reasons<'a>(title: &str, tests: impl Iterator<Item = Test<'a>>, output: &mut dyn Write) -> io::Result<()> {
    let mut by_reason: BTreeMap<&str, (usize, &str)> = BTreeMap::new();
    for test in tests {
        let reason = test.result.message().lines().next().unwrap_or("No reason was given.");
        by_reason.entry(reason).or_insert((0, test.name)).0 += 1;
    }
    if by_reason.is_empty() {
        return Ok(());
    }
    let mut reasons: Vec<_> = by_reason.into_iter().collect();
    reasons.sort_by_key(|&(_, (count, _))| Reverse(count));
    writeln!(output, "{DOUBTFUL}{title}{DOUBTFUL:#}")?;
    for &(reason, (count, first)) in reasons.iter().take(MOST_REASONS) {
        let others = if count > 1 { ", ..." } else { "" };
        writeln!(output, "{count:>6}  {} ({}{others})", inert(clipped(reason)), inert(clipped(first)))?;
    }
    if let more @ 1.. = reasons.len().saturating_sub(MOST_REASONS) {
        writeln!(output, "        ... and {more} more reasons")?;
    }
    writeln!(output)
}

fn write_indented<'a>(mut lines: impl Iterator<Item = &'a str>, output: &mut dyn Write) -> io::Result<()> {
    lines.by_ref().take(MOST_LINES).try_for_each(|line| writeln!(output, "    {}", inert(clipped(line))))?;
    lines.next().map_or(Ok(()), |_| writeln!(output, "    ..."))
}

/// As much of a message as fits beside other things.
pub fn first_line(message: &str) -> Cow<'_, str> {
    inert(clipped(message.lines().next().unwrap_or_default()))
}

fn clipped(line: &str) -> &str {
    &line[..line.floor_char_boundary(MOST_COLUMNS)]
}
