//! pytest, with a plugin of ours. Alone, it would neither say when a test starts nor leave a report after a crash.

use std::ffi::OsString;
use std::path::PathBuf;

use gfxboard::api::ResultItem;

use super::{Context, Driver, LaunchDir, Listing, Request, Schedule, Setup, Sign, Traits, Unit};

const PLUGIN: &str = "gfxboard_pytest";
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
        let mut path = OsString::from(&folder.0);
        if let Some(rest) = shell.get("PYTHONPATH").filter(|rest| !rest.is_empty()) {
            path.extend([":".as_ref(), rest]);
        }
        let mut setup = Setup {
            arguments: Vec::new(),
            variables: vec![("PYTHONPATH", path), ("PYTHONUNBUFFERED", "1".into())],
            files: vec![(folder.0.join(PLUGIN).with_extension("py"), include_str!("gfxboard_pytest.py").to_owned())],
        };
        setup.add_pair("-p", PLUGIN);
        if let Request::List = request {
            setup.add("--collect-only");
            return setup;
        }
        setup.add_joined("--junitxml=", folder.results().join(REPORT));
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
        match line.strip_prefix("gfxboard: ")?.split_once(' ')? {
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
        if output.contains("Error importing plugin \"gfxboard_pytest\"") {
            Some("pytest cannot find the agent's plugin: let the command add to $PYTHONPATH, and not replace it")
        } else {
            output.contains("No module named pytest").then_some("pytest is missing")
        }
    }
}
