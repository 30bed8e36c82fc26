//! `diff`: what changed between two reports, with no server.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use gfxboard::api::Summary;
use gfxboard::judge::{Change, Comparison, Difference};
use gfxboard::model::{Fault, Outcome};
use serde::Serialize;

use super::inspect;
use crate::summary::{self, inert};

/// How many tests are shown for each kind of change, unless all are asked for.
const MOST_TESTS: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "Exits 1 if NEW has a new failure, lost coverage, is incomplete or executed nothing.")]
pub struct Arguments {
    /// The report to compare with
    old: PathBuf,
    /// The report to judge
    new: PathBuf,
    #[command(flatten)]
    suite: inspect::Suite,
    /// List every test that changed
    #[arg(long)]
    all: bool,
    /// Print both runs and every change as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    regressed: bool,
    old: Summary,
    new: Summary,
    counts: BTreeMap<Change, usize>,
    new_faults: &'a [&'a Fault],
    changes: &'a [Difference<'a>],
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let definition = arguments.suite.find()?;
    let read = |path| inspect::read(slice::from_ref(path), None, definition.as_ref());
    let (mut old, mut new) = (read(&arguments.old)?, read(&arguments.new)?);
    let comparison = Comparison::new(&mut old, &mut new);
    if arguments.json {
        summary::print_value(&Document {
            regressed: comparison.regressed(),
            old: comparison.old.into(),
            new: comparison.new.into(),
            counts: by_change(&comparison).map(|alike| (alike[0].change, alike.len())).collect(),
            new_faults: &comparison.new_faults,
            changes: &comparison.differences,
        })?;
    } else {
        let most = if arguments.all { usize::MAX } else { MOST_TESTS };
        summary::to_stdout(|output| write(&comparison, most, output))?;
    }
    Ok(ExitCode::from(u8::from(comparison.regressed())))
}

fn by_change<'a>(comparison: &'a Comparison<'a>) -> impl Iterator<Item = &'a [Difference<'a>]> {
    comparison.differences.chunk_by(|left, right| left.change == right.change)
}

fn write(comparison: &Comparison<'_>, most: usize, output: &mut dyn Write) -> io::Result<()> {
    for fault in &comparison.new_faults {
        writeln!(output, "New failure outside any test: {}", inert(&fault.name))?;
        writeln!(output, "    {}\n", summary::first_line(&fault.message))?;
    }
    for alike in by_change(comparison) {
        writeln!(output, "{} ({})", title(alike[0].change), alike.len())?;
        for difference in alike.iter().take(most) {
            writeln!(output, "  {}: {} -> {}", inert(&difference.test), side(difference.old), side(difference.new))?;
            if difference.change.is_regression() && !difference.message.is_empty() {
                writeln!(output, "      {}", summary::first_line(difference.message))?;
            }
        }
        if alike.len() > most {
            writeln!(output, "  ... and {} more; --all lists them", alike.len() - most)?;
        }
        writeln!(output)?;
    }
    for (label, report) in [("Old", comparison.old), ("New", comparison.new)] {
        write!(output, "{label} run ")?;
        summary::write_state(report, output)?;
    }
    let conclusion = match (comparison.regressed(), comparison.trustworthy) {
        (false, _) => "Nothing got worse.",
        (true, true) => "The new run is worse.",
        (true, false) => "The new run did not execute all that it should, so it cannot show that nothing got worse.",
    };
    writeln!(output, "{conclusion}")
}

fn title(change: Change) -> &'static str {
    match change {
        Change::NewFailure => "New failures",
        Change::LostCoverage => "Lost coverage",
        Change::AlreadyFailing => "Already failing",
        Change::BecameFlaky => "Now flaky",
        Change::BecameXfail => "Now expected to fail",
        Change::Gone => "Renamed, or not reported this time",
        Change::Fixed => "Fixed",
        Change::Added => "Newly executed",
    }
}

fn side(outcome: Option<Outcome>) -> &'static str {
    outcome.map_or("absent", Into::into)
}
