//! How a test ended.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A test's outcome in a run, ordered from the one that most needs attention.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Fail,
    /// It should have run, and a crash, an interrupt or a failed set-up prevented it.
    NotRun,
    /// Attempts in this run both failed and passed.
    Flaky,
    /// It chose not to run, or is disabled.
    Skip,
    /// It failed as the suite expects.
    Xfail,
    Pass,
}

impl Outcome {
    /// Whether any attempt failed.
    pub fn has_failed(self) -> bool {
        matches!(self, Self::Fail | Self::Flaky)
    }

    /// Whether the test's body ran.
    pub fn executed(self) -> bool {
        !matches!(self, Self::Skip | Self::NotRun)
    }
}

/// How a test failed, ordered from mild to severe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    /// It passed where the suite expects a failure.
    UnexpectedPass,
    Assertion,
    /// The harness could not reach a verdict, or could not start the test.
    Error,
    Timeout,
    Crash,
}

impl FailureKind {
    /// Whether the test took its process with it.
    pub fn is_severe(self) -> bool {
        matches!(self, Self::Timeout | Self::Crash)
    }
}

/// An outcome together with, for a failure, its kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", content = "kind", rename_all = "snake_case")]
pub enum Status {
    Fail(FailureKind),
    NotRun,
    Flaky,
    Skip,
    Xfail,
    Pass,
}

impl Status {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Fail(_) => Outcome::Fail,
            Self::NotRun => Outcome::NotRun,
            Self::Flaky => Outcome::Flaky,
            Self::Skip => Outcome::Skip,
            Self::Xfail => Outcome::Xfail,
            Self::Pass => Outcome::Pass,
        }
    }

    pub fn failure_kind(self) -> Option<FailureKind> {
        match self {
            Self::Fail(kind) => Some(kind),
            _ => None,
        }
    }

    /// The status of a test that was attempted twice. No retry erases a failure.
    pub fn with_retry(self, retry: Self) -> Self {
        use Status::{Fail, Flaky, NotRun, Pass, Skip, Xfail};
        match (self, retry) {
            (Fail(first), Fail(second)) => Fail(first.max(second)),
            (Flaky, _) | (_, Flaky) | (Fail(_), Pass | Xfail) | (Pass | Xfail, Fail(_)) => Flaky,
            (Fail(kind), _) | (_, Fail(kind)) => Fail(kind),
            (Pass, _) | (_, Pass) => Pass,
            (Xfail, _) | (_, Xfail) => Xfail,
            (Skip, _) | (_, Skip) => Skip,
            (NotRun, NotRun) => NotRun,
        }
    }
}

/// How many tests had each outcome.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub pass: u32,
    pub fail: u32,
    pub flaky: u32,
    pub xfail: u32,
    pub skip: u32,
    pub not_run: u32,
}

impl Counts {
    pub fn get(mut self, outcome: Outcome) -> u32 {
        *self.get_mut(outcome)
    }

    /// Each outcome that occurred, with its count.
    pub fn occurring(self) -> impl Iterator<Item = (Outcome, u32)> {
        Outcome::VARIANTS.iter().map(move |&outcome| (outcome, self.get(outcome))).filter(|&(_, count)| count > 0)
    }

    pub fn total(self) -> u32 {
        self.occurring().map(|(_, count)| count).sum()
    }

    pub fn executed(self) -> u32 {
        self.occurring().filter(|(outcome, _)| outcome.executed()).map(|(_, count)| count).sum()
    }

    pub fn add(&mut self, outcome: Outcome) {
        *self.get_mut(outcome) += 1;
    }

    pub fn get_mut(&mut self, outcome: Outcome) -> &mut u32 {
        match outcome {
            Outcome::Pass => &mut self.pass,
            Outcome::Fail => &mut self.fail,
            Outcome::Flaky => &mut self.flaky,
            Outcome::Xfail => &mut self.xfail,
            Outcome::Skip => &mut self.skip,
            Outcome::NotRun => &mut self.not_run,
        }
    }
}

/// Reads like `2 fail, 9 pass`.
impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tallies: Vec<_> = self.occurring().map(|(outcome, count)| format!("{count} {outcome}")).collect();
        if tallies.is_empty() { formatter.pad("no results") } else { formatter.pad(&tallies.join(", ")) }
    }
}

impl FromIterator<Outcome> for Counts {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            counts.add(outcome);
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASSERTION: Status = Status::Fail(FailureKind::Assertion);
    const CRASH: Status = Status::Fail(FailureKind::Crash);
    const ALL: [Status; 7] =
        [ASSERTION, CRASH, Status::NotRun, Status::Flaky, Status::Skip, Status::Xfail, Status::Pass];

    #[test]
    fn no_order_of_retries_erases_a_failure() {
        let saw_failure = |status| matches!(status, Status::Fail(_) | Status::Flaky);
        for (first, second) in ALL.into_iter().flat_map(|first| ALL.map(|second| (first, second))) {
            let both = first.with_retry(second);
            assert_eq!(both, second.with_retry(first));
            assert_eq!(saw_failure(both), saw_failure(first) || saw_failure(second), "{first:?} {second:?}");
            for third in ALL {
                assert_eq!(both.with_retry(third), first.with_retry(second.with_retry(third)));
            }
        }
    }

    #[test]
    fn only_an_execution_makes_a_failure_flaky() {
        assert_eq!(
            [Status::Pass, Status::Skip, CRASH].map(|retry| ASSERTION.with_retry(retry)),
            [Status::Flaky, ASSERTION, CRASH]
        );
    }

    #[test]
    fn skipped_and_unrun_tests_did_not_execute() {
        let counts: Counts = ALL.into_iter().map(Status::outcome).collect();
        assert_eq!((counts.total(), counts.executed()), (7, 5));
        assert_eq!(counts.to_string(), "2 fail, 1 not_run, 1 flaky, 1 skip, 1 xfail, 1 pass");
    }
}
