//! LLVM's lit.

use gfxboard::report::progress;

use super::{Context, Driver, Listing, Request, Schedule, Setup, Sign, Traits, Unit, any_of, whole_seconds};

pub struct Lit;

impl Driver for Lit {
    fn traits(&self) -> Traits {
        Traits {
            unit: Unit::Test,
            listing: Listing::WhenNeeded,
            schedule: Schedule::Unannounced,
            times_cases: true,
            batch_bytes: super::ONE_ARGUMENT,
            unwanted: &[
                "LIT_FILTER",
                "LIT_FILTER_OUT",
                "LIT_NUM_SHARDS",
                "LIT_OPTS",
                "LIT_RUN_SHARD",
                "LIT_UNSUPPORTED",
                "LIT_XFAIL",
            ],
        }
    }

    fn set_up(&self, context: &Context<'_>) -> Setup {
        let mut setup = Setup { variables: vec![("PYTHONUNBUFFERED", "1".into())], ..Setup::default() };
        setup.add("--verbose");
        setup.add_joined("--output=", context.folder.results().join("lit.json"));
        match context.request {
            // The report of this is the list. `--show-tests` would ignore the definition's own filter.
            Request::List => setup.add("--no-execute"),
            // lit's filters ignore case unless told not to.
            Request::Only(tests) => setup.add_joined("--filter=", format!("(?-i:{})", any_of(tests))),
            Request::All | Request::Except(_) => {}
        }
        if let Some(limit) = context.case_limit {
            setup.add_joined("--timeout=", whole_seconds(limit));
        }
        setup
    }

    fn read(&mut self, line: &str) -> Option<Sign> {
        if line.starts_with("-- Testing: ") { Some(Sign::Began) } else { progress::lit(line).map(Sign::from) }
    }

    fn lack(&self, output: &str) -> Option<&'static str> {
        output
            .contains("Requires the Python psutil module")
            .then_some("lit needs Python's psutil to enforce case_timeout")
    }
}
