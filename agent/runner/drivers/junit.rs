//! Any command that leaves reports in `$GFXBOARD_RESULTS_DIR`. It is given no arguments, and runs whole.

use super::{Context, Driver, Listing, Schedule, Setup, Sign, Traits, Unit};

pub struct Junit;

impl Driver for Junit {
    fn traits(&self) -> Traits {
        Traits {
            unit: Unit::Command,
            listing: Listing::Impossible,
            schedule: Schedule::Unannounced,
            times_cases: false,
            batch_bytes: usize::MAX,
            unwanted: &[],
        }
    }

    fn set_up(&self, _context: &Context<'_>) -> Setup {
        Setup::default()
    }

    fn read(&mut self, _line: &str) -> Option<Sign> {
        None
    }
}
