//! The queue's timings.

use std::time::Duration;

use gfxboard::api::fleet::Timings;
use gfxboard::suite::Limit;
use jiff::SignedDuration;

const HEARTBEATS_PER_LEASE: u32 = 6;

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "The fleet")]
pub struct Options {
    /// How long a silent node keeps its jobs.
    #[arg(long, env = "GFXBOARD_LEASE", value_name = "TIME", default_value = "60s")]
    lease: Limit,
    /// How long an agent's request for work is held open. Keep it below any proxy's timeout.
    #[arg(long, env = "GFXBOARD_CLAIM_POLL", value_name = "TIME", default_value = "25s")]
    pub(super) claim_poll: Limit,
    /// How often watched repositories are asked for new commits.
    #[arg(long, env = "GFXBOARD_WATCH_INTERVAL", value_name = "TIME", default_value = "30s")]
    pub(super) watch_interval: Limit,
    /// How long a job waits when no node of its kind has been seen. Any job expires after 24 times this.
    #[arg(long, env = "GFXBOARD_QUEUE_DEADLINE", value_name = "TIME", default_value = "1h")]
    pub(super) queue_deadline: Limit,
    /// How long a job waits before a node keeps GPUs free for it, or before it returns to a node that failed at it.
    #[arg(long, env = "GFXBOARD_QUEUE_PATIENCE", value_name = "TIME", default_value = "10m")]
    queue_patience: Limit,
    /// How many tries at a job may give no result.
    #[arg(long, env = "GFXBOARD_MAX_TRIES", value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) max_tries: u32,
}

/// A limit is at most a week, so it always fits.
pub(super) fn signed(duration: Duration) -> SignedDuration {
    duration.try_into().unwrap_or(SignedDuration::MAX)
}

impl Options {
    pub(super) fn lease(&self) -> SignedDuration {
        signed(self.lease.duration())
    }

    pub(super) fn heartbeat(&self) -> Duration {
        self.lease.duration() / HEARTBEATS_PER_LEASE
    }

    pub(super) fn patience(&self) -> SignedDuration {
        signed(self.queue_patience.duration())
    }

    pub(super) fn timings(&self) -> Timings {
        let milliseconds = |duration: Duration| duration.as_millis().try_into().unwrap_or(u64::MAX);
        Timings {
            lease_ms: milliseconds(self.lease.duration()),
            heartbeat_ms: milliseconds(self.heartbeat()),
            poll_ms: milliseconds(self.claim_poll.duration()),
        }
    }
}
