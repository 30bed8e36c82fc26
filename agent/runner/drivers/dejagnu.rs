//! DejaGnu's `runtest`. Only a definition's `list` can say beforehand which scripts there are.

use std::path::PathBuf;

use gfxboard::report::progress::{self, Progress};

use super::{Context, Driver, LaunchDir, Listing, Request, Schedule, Setup, Sign, Traits, Unit};

pub struct Dejagnu;

impl Driver for Dejagnu {
    fn traits(&self) -> Traits {
        Traits {
            unit: Unit::Script,
            listing: Listing::Impossible,
            schedule: Schedule::OneAtATime,
            times_cases: false,
            batch_bytes: super::ONE_ARGUMENT,
            unwanted: &[],
        }
    }

    fn set_up(&self, context: &Context<'_>) -> Setup {
        let mut setup = Setup::default();
        setup.add_pair("--outdir", context.folder.results());
        match context.request {
            Request::Only(scripts) => scripts.iter().for_each(|script| setup.add(script)),
            Request::Except(scripts) => {
                let file_names: Vec<_> = scripts.iter().filter_map(|script| script.rsplit('/').next()).collect();
                setup.add_pair("--ignore", file_names.join(" "));
            }
            Request::All | Request::List => {}
        }
        setup
    }

    fn read(&mut self, line: &str) -> Option<Sign> {
        match progress::dejagnu(line) {
            Some(Progress::Started(script)) => Some(Sign::Script(Some(script))),
            Some(verdict) => Some(verdict.into()),
            None => match line.strip_circumfix("\t\t=== ", " ===")?.rsplit_once(' ')? {
                (_, "tests") => Some(Sign::Began),
                (_, "Summary") => Some(Sign::Script(None)),
                _ => None,
            },
        }
    }

    /// Folders below hold what the tests made, which can be anything.
    fn reports(&self, folder: &LaunchDir) -> Vec<PathBuf> {
        folder.results_ending_in(&["sum", "log"], 1)
    }
}
