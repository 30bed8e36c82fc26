//! Whether a test has become much slower.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many runs to look at.
pub const SLOWDOWN_RUNS: u32 = 15;
/// All of the newest this many must be slow, so that one busy node raises no alarm.
const RECENT_RUNS: usize = 3;
const LEAST_FACTOR: u32 = 2;
/// The least rise that counts.
pub const SLOWDOWN_LEAST_MS: u32 = 250;

/// Median durations, before and now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Slowdown {
    pub was_ms: u32,
    pub now_ms: u32,
}

/// Takes the durations of the test's passes, newest first.
pub fn slowdown(durations_ms: &[u32]) -> Option<Slowdown> {
    let (recent, rest) = durations_ms.split_at_checked(RECENT_RUNS)?;
    // The oldest half, so that a slowdown stays in sight for some runs after it began.
    let earlier = &rest[rest.len().saturating_sub(RECENT_RUNS.max(rest.len() / 2))..];
    let was_ms = (earlier.len() >= RECENT_RUNS).then(|| median(earlier))?;
    let is_slow = |&duration: &u32| duration / LEAST_FACTOR >= was_ms && duration - was_ms >= SLOWDOWN_LEAST_MS;
    recent.iter().all(is_slow).then(|| Slowdown { was_ms, now_ms: median(recent) })
}

fn median(durations: &[u32]) -> u32 {
    *durations.to_vec().select_nth_unstable(durations.len() / 2).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_and_lasting_rise_counts() {
        assert_eq!(slowdown(&[900, 950, 990, 300, 310, 290]), Some(Slowdown { was_ms: 300, now_ms: 950 }));
        for durations in [&[900, 310, 990, 300, 310, 290][..], &[9, 9, 9, 1, 1, 1], &[900, 950, 990, 300], &[]] {
            assert_eq!(slowdown(durations), None, "{durations:?}");
        }
    }
}
