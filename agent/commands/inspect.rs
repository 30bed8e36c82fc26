//! `inspect`: what the server would make of some reports, with no server.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use gfxboard::model::{Report, Scope};
use gfxboard::report::Merge;
use gfxboard::suite::Definition;

use super::local::Suites;
use crate::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// The reports and logs of one run, plain or compressed; `-` is standard input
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
        self.suite.as_deref().map(|suite| self.suites.find(suite)).transpose()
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
    let mut merge = Merge::default();
    for path in files {
        if path == Path::new("-") {
            merge.add("standard input", io::stdin().lock())?;
        } else {
            let name = path.to_string_lossy();
            merge.add(&name, File::open(path).with_context(|| format!("cannot open {}", summary::inert(&name)))?)?;
        }
    }
    let mut report = merge.finish(exit_code);
    if let Some(rules) = suite.map(Definition::rules) {
        rules.rename(&mut report);
        rules.check_must_run(&mut report, Scope::Full);
    }
    Ok(report)
}
