//! `inspect`: what the server would make of some reports, with no server.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use gfxboard::model::{Report, Scope};
use gfxboard::report::Merge;
use gfxboard::suite::Definition;

use super::local::Suites;
use crate::outgoing::{self, Found};
use crate::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// The reports and logs of one run: files, folders or globs; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The exit status of the command that ran the tests
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_code: Option<i32>,
    #[command(flatten)]
    suite: Suite,
    /// Print the run and every result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct Suite {
    /// Apply this suite's `must_run` and name rewrites
    #[arg(long, value_name = "SUITE|FILE.toml")]
    suite: Option<PathBuf>,
    #[command(flatten)]
    suites: Suites,
}

impl Suite {
    pub fn find(&self) -> anyhow::Result<Option<Definition>> {
        let Some(suite) = &self.suite else { return Ok(None) };
        let definition = self.suites.look_up(suite)?;
        if definition.is_none() {
            eprintln!("note: the suite {} has no definition here, so no rules apply", suite.display());
        }
        Ok(definition)
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let definition = arguments.suite.find()?;
    let report = read(&arguments.files, arguments.exit_code, definition.as_ref())?;
    if arguments.json { summary::print_json(&report, ()) } else { summary::print(&report) }?;
    Ok(summary::exit_code(report.state()))
}

/// Reads the files of one run.
pub(super) fn read(files: &[PathBuf], exit_code: Option<i32>, suite: Option<&Definition>) -> anyhow::Result<Report> {
    let (dashes, paths): (Vec<_>, Vec<_>) = files.iter().cloned().partition(|path| path == Path::new("-"));
    let Found { files, barren } = outgoing::find(&paths, |_| true)?;
    if let Some(path) = barren.first() {
        bail!("there is no report at {}; check the path", summary::inert(&path.to_string_lossy()));
    }
    let mut merge = Merge::default();
    if !dashes.is_empty() {
        merge.add("standard input", io::stdin().lock())?;
    }
    for path in &files {
        let name = path.to_string_lossy();
        merge.add(&name, File::open(path).with_context(|| format!("cannot open {}", summary::inert(&name)))?)?;
    }
    let mut report = merge.finish(exit_code);
    if let Some(rules) = suite.map(Definition::rules) {
        rules.rename(&mut report);
        rules.check_must_run(&mut report, Scope::Full);
    }
    Ok(report)
}
