//! The verbs that these tests share.

use std::path::Path;
use std::sync::LazyLock;

use gfxboard::model::{Detail, Report};
use gfxboard::report::progress::Progress;
use gfxboard::report::{Merge, ReadError};
use proptest::test_runner::{Config, RngSeed};

use crate::scratch::Scratch;

/// The path of the binary built from `suites/cases.cpp`.
pub static CASES: LazyLock<String> = LazyLock::new(|| {
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).join("report-cases").display().to_string();
    // Renaming keeps a half-written binary from tests in other processes.
    Scratch::new().prepare(&format!(
        r#"source="$TESTS/reports/suites/cases.cpp"
        [ '{binary}' -nt "$source" ] || {{ c++ "$source" -lgtest -pthread -o '{binary}'.$$; mv '{binary}'.$$ '{binary}'; }}"#
    ));
    binary
});

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(942), failure_persistence: None, ..Config::default() }
}

pub fn read(scratch: &Scratch, files: &[&str], exit_code: Option<i32>) -> Report {
    let mut merge = Merge::default();
    for file in files {
        merge.add(file, &*scratch.read(file)).unwrap_or_else(|error| panic!("{error}"));
    }
    merge.finish(exit_code)
}

pub fn try_parse(content: impl AsRef<[u8]>) -> Result<Report, ReadError> {
    let mut merge = Merge::default();
    merge.add("report", content.as_ref())?;
    Ok(merge.finish(None))
}

pub fn parse(content: impl AsRef<[u8]>) -> Report {
    try_parse(content).unwrap_or_else(|error| panic!("{error}"))
}

/// Each test as `name: outcome`, or as `name: kind` if it failed, sorted.
pub fn outcomes(report: &Report) -> Vec<String> {
    let mut lines: Vec<_> = (report.results.iter())
        .map(|test| match test.result.status.failure_kind() {
            Some(kind) => format!("{}: {kind}", test.name),
            None => format!("{}: {}", test.name, test.result.status.outcome()),
        })
        .collect();
    lines.sort();
    lines
}

pub fn detail<'a>(report: &'a Report, name: &str) -> &'a Detail {
    let detail = report.results.get(name).and_then(|result| result.detail.as_deref());
    detail.unwrap_or_else(|| panic!("{name} has no detail in {:?}", outcomes(report)))
}

/// Checks that a live view of the console names tests as the report does, and returns how many it saw end.
pub fn follow(console: &[u8], progress: fn(&str) -> Option<Progress>, report: &Report) -> usize {
    let mut finished = 0;
    for line in String::from_utf8_lossy(console).lines() {
        if let Some(Progress::Finished(name, _)) = progress(line) {
            assert!(report.results.get(&name).is_some(), "{name} is not in {:?}", outcomes(report));
            finished += 1;
        }
    }
    finished
}
