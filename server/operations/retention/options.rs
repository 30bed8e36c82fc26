//! How long, and how much, data is kept.

use std::num::NonZeroU16;
use std::str::FromStr;

use bytesize::ByteSize;
use gfxboard::suite::Limit;
use jiff::{SignedDuration, Timestamp};

use crate::store::expiry::Bounds;

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Retention (an AGE is days, as in 90d, or `forever`)")]
#[group(id = "retention")]
pub struct Options {
    /// How long raw reports and logs are kept.
    #[arg(long, env = "GFXBOARD_KEEP_FILES", value_name = "AGE", default_value = "90d")]
    keep_files: Age,
    /// How much they may take in all, before the oldest go.
    #[arg(long, env = "GFXBOARD_MAX_FILES_SIZE", value_name = "SIZE", default_value = "50GB")]
    max_files_size: Size,
    /// How long the runs of pull requests, merge queues and probes are kept.
    #[arg(long, env = "GFXBOARD_KEEP_PULL_REQUESTS", value_name = "AGE", default_value = "180d")]
    keep_pull_requests: Age,
    /// How much their results may take in all, before the oldest go.
    #[arg(long, env = "GFXBOARD_MAX_PULL_REQUESTS_SIZE", value_name = "SIZE", default_value = "10GB")]
    max_pull_requests_size: Size,
    /// How long branch runs are kept.
    #[arg(long, env = "GFXBOARD_KEEP_BRANCH_RUNS", value_name = "AGE", default_value = "forever")]
    pub(super) keep_branch_runs: Age,
    /// How often these limits are applied.
    #[arg(long, env = "GFXBOARD_EXPIRY_INTERVAL", value_name = "TIME", default_value = "1h")]
    pub(super) expiry_interval: Limit,
}

impl Options {
    pub(super) fn files(&self, now: Timestamp) -> Bounds {
        Bounds { since: self.keep_files.since(now), bytes: self.max_files_size.0 }
    }

    pub(super) fn pull_requests(&self, now: Timestamp) -> Bounds {
        Bounds { since: self.keep_pull_requests.since(now), bytes: self.max_pull_requests_size.0 }
    }
}

/// Only days will do, since `6m` meant as months and read as minutes would delete everything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Age {
    Days(NonZeroU16),
    Forever,
}

impl Age {
    pub fn since(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Days(days) => now - SignedDuration::from_hours(24 * i64::from(days.get())),
            Self::Forever => Timestamp::UNIX_EPOCH,
        }
    }
}

impl FromStr for Age {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let days = || text.strip_suffix('d')?.parse().ok().map(Self::Days);
        (text == "forever").then_some(Self::Forever).or_else(days).ok_or("write days, as in 90d, or `forever`")
    }
}

/// It needs a unit and cannot be zero, since `50` meant as gigabytes, or `0` as no limit, would delete everything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Size(i64);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let size = text.parse::<ByteSize>().ok().filter(|size| size.0 > 0 && text.ends_with(char::is_alphabetic));
        size.and_then(|size| size.0.try_into().ok()).map(Self).ok_or("write a size with its unit, as in 50GB or 2TB")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_that_could_be_misread_is_refused() {
        assert_eq!("90d".parse(), Ok(Age::Days(90.try_into().unwrap())));
        assert_eq!("1.5 GB".parse(), Ok(Size(1_500_000_000)));
        assert!(["6m", "90", "0d", "-1d", ""].iter().all(|text| text.parse::<Age>().is_err()));
        assert!(["50", "0GB", "1,5GB", "GB", ""].iter().all(|text| text.parse::<Size>().is_err()));
    }
}
