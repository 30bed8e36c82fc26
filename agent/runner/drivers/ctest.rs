//! CTest.

use gfxboard::report::progress;

use super::{Context, Driver, Listing, Request, Schedule, Setup, Sign, Traits, Unit, any_of, whole_seconds};

pub struct Ctest;

impl Driver for Ctest {
    fn traits(&self) -> Traits {
        Traits {
            unit: Unit::Test,
            listing: Listing::First,
            schedule: Schedule::Parallel,
            times_cases: true,
            // CMake refuses a longer regular expression.
            batch_bytes: 12 << 10,
            unwanted: &["GTEST_FILTER", "GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS"],
        }
    }

    fn set_up(&self, context: &Context<'_>) -> Setup {
        let mut setup = Setup::default();
        if let Request::List = context.request {
            setup.add("--show-only");
            return setup;
        }
        setup.add("--output-on-failure");
        // The default of 1 KiB would lose the summary that says whether GoogleTest executed anything.
        setup.add_pair("--test-output-size-passed", (1 << 20).to_string());
        setup.add_pair("--output-junit", context.folder.results().join("ctest.xml"));
        if let Some(limit) = context.case_limit {
            setup.add_pair("--timeout", whole_seconds(limit));
        }
        if let Request::Only(tests) = context.request {
            setup.add_pair("--tests-regex", any_of(tests));
        }
        setup
    }

    fn read(&mut self, line: &str) -> Option<Sign> {
        progress::ctest(line).map(Sign::from)
    }

    fn read_listed(&mut self, line: &str) -> Option<String> {
        let (_number, name) = line.strip_prefix("  Test ")?.trim_start().strip_prefix('#')?.split_once(": ")?;
        Some(name.trim_suffix(" (Disabled)").to_owned())
    }
}
