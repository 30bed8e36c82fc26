//! pytest, with a plugin of ours. Alone, it would neither say when a test starts nor leave a report after a crash.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxboard::api::ResultItem;

use super::{Context, Driver, LaunchDir, Listing, Request, Schedule, Setup, Sign, Traits, Unit};

const PLUGIN: &str = "gfxboard_pytest";
const NO_PLUGIN: &str = "Error importing plugin \"gfxboard_pytest\"";
/// The plugin has pytest write this.
const REPORT: &str = "pytest.xml";

pub struct Pytest;

impl Driver for Pytest {
    fn traits(&self) -> Traits {
        Traits {
            unit: Unit::Test,
            listing: Listing::WhenNeeded,
            schedule: Schedule::Parallel,
            times_cases: false,
            batch_bytes: usize::MAX,
            unwanted: &["PYTEST_ADDOPTS"],
        }
    }

    fn set_up(&self, Context { request, folder, shell, .. }: &Context<'_>) -> Setup {
        let prepend = |name, mut first: OsString, separator: &str| {
            if let Some(rest) = shell.get(name).filter(|rest| !rest.is_empty()) {
                first.extend([separator.as_ref(), rest]);
            }
            (name, first)
        };
        let mut setup = Setup {
            arguments: Vec::new(),
            variables: vec![
                prepend("PYTHONPATH", folder.0.clone().into(), ":"),
                // This reaches a command that gets no arguments, and `-p` the workers of pytest-xdist.
                prepend("PYTEST_PLUGINS", PLUGIN.into(), ","),
                ("PYTHONUNBUFFERED", "1".into()),
            ],
            files: vec![(folder.0.join(PLUGIN).with_extension("py"), include_str!("gfxboard_pytest.py").to_owned())],
        };
        setup.add_pair("-p", PLUGIN);
        if let Request::List = request {
            setup.add("--collect-only");
            return setup;
        }
        // What pytest captures from native code, such as a GPU fault's message, dies with it in a crash.
        setup.add("--capture=tee-sys");
        setup.add_pair("-o", "junit_logging=all");
        setup.add_pair("-o", "junit_log_passing_tests=false");
        if let Request::Only(tests) = request {
            setup.files.push((folder.0.join("wanted.txt"), tests.join("\n")));
        }
        setup
    }

    fn read(&mut self, line: &str) -> Option<Sign> {
        if line.contains(NO_PLUGIN) {
            return Some(Sign::Began);
        }
        match line.strip_prefix("gfxboard: ")?.split_once(' ')? {
            ("session", "began") => Some(Sign::Began),
            ("session", "gave up") => Some(Sign::GaveUp),
            ("started", name) => Some(Sign::Started(name.to_owned())),
            ("finished", item) => {
                serde_json::from_str(item).ok().map(|ResultItem { test, status, .. }| Sign::Finished(test, status))
            }
            _ => None,
        }
    }

    fn read_listed(&mut self, line: &str) -> Option<String> {
        line.strip_prefix("gfxboard: listed ").map(str::to_owned)
    }

    fn reports(&self, folder: &LaunchDir) -> Vec<PathBuf> {
        let mut reports = folder.results_ending_in(&["xml", "json"], usize::MAX);
        let journal = folder.0.join("journal.json");
        if !reports.contains(&folder.results().join(REPORT)) && journal.exists() {
            reports.push(journal);
        }
        reports
    }

    fn lack(&self, output: &str) -> Option<&'static str> {
        if output.contains(NO_PLUGIN) {
            Some("pytest cannot find the agent's plugin: let the command add to $PYTHONPATH, and not replace it")
        } else {
            output.contains("No module named pytest").then_some("pytest is missing")
        }
    }
}
