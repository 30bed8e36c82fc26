//! GoogleTest. Flags are used in place of `GTEST_*` variables, which a test's own children would inherit.

use gfxboard::report::progress;

use super::{Context, Driver, Listing, Request, Schedule, Setup, Sign, Traits, Unit};

#[derive(Default)]
pub struct Gtest {
    /// The heading, such as `Math.`, that the list is under.
    listed_fixture: Option<String>,
}

impl Driver for Gtest {
    fn traits(&self) -> Traits {
        Traits {
            unit: Unit::Test,
            listing: Listing::First,
            schedule: Schedule::OneAtATime,
            times_cases: false,
            batch_bytes: super::ONE_ARGUMENT,
            unwanted: &[
                "GTEST_BRIEF",
                "GTEST_FAIL_FAST",
                "GTEST_FILTER",
                "GTEST_OUTPUT",
                "GTEST_PRINT_TIME",
                "GTEST_SHARD_INDEX",
                "GTEST_TOTAL_SHARDS",
                "TESTBRIDGE_TEST_ONLY",
            ],
        }
    }

    fn set_up(&self, context: &Context<'_>) -> Setup {
        let mut setup = Setup::default();
        match context.request {
            Request::List => setup.add("--gtest_list_tests"),
            // Given a folder, each binary names its own report.
            _ => setup.add_joined("--gtest_output=xml:", context.folder.results().join("")),
        }
        // This replaces the definition's own filter, which the list has been through already.
        if let Request::Only(tests) = context.request {
            let patterns: Vec<_> = tests.iter().map(|name| name.replace([':', '-'], "?")).collect();
            setup.add_joined("--gtest_filter=", patterns.join(":"));
        }
        setup
    }

    fn read(&mut self, line: &str) -> Option<Sign> {
        let Some(heading) = line.strip_prefix("[----------] ") else { return progress::gtest(line).map(Sign::from) };
        let fixture = heading.split_once(" from ").filter(|_| !heading.ends_with(" total)"));
        Some(Sign::Fixture(fixture.and_then(|(_, name)| name.split(',').next()).map(str::to_owned)))
    }

    /// A binary's own `main` may print other lines before and after the list.
    fn read_listed(&mut self, line: &str) -> Option<String> {
        let entry = line.split_once("  # ").map_or(line, |(entry, _parameter)| entry);
        let is_name = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
        if let Some(test) = entry.strip_prefix("  ").filter(|test| is_name(test)) {
            return Some(format!("{}{test}", self.listed_fixture.as_ref()?));
        }
        self.listed_fixture =
            entry.strip_suffix('.').filter(|name| is_name(name) && !name.ends_with('.')).map(|_| entry.into());
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_told_from_what_main_prints() {
        let console = "Probing GPUs.\n  gfx942\nLoading...\n  plugins\nMath.\n  Adds\nTyped/0.  # TypeParam = int\n  Fits\n\
                       Sizes/Wave.\n  Full/32  # GetParam() = 32\n[ TIMING   ] 1 ms\n  done";
        let mut driver = Gtest::default();
        let listed: Vec<_> = console.lines().filter_map(|line| driver.read_listed(line)).collect();
        assert_eq!(listed, ["Math.Adds", "Typed/0.Fits", "Sizes/Wave.Full/32"]);
    }
}
