//! What became of one test between two runs.

use serde::Serialize;

use crate::model::{Counts, FailureKind, Status};

/// The results that share a name in one run. Their order can vary from run to run, so they are only counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Namesakes {
    pub counts: Counts,
    /// How many of the failures are crashes or hangs.
    severe: u32,
}

impl Namesakes {
    pub fn add(&mut self, status: Status) {
        self.counts.add(status.outcome());
        self.severe += u32::from(status.failure_kind() >= Some(FailureKind::Timeout));
    }
}

/// A difference worth showing, ordered from the one that most needs attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It fails and did not, or crashes or hangs where it only failed.
    NewFailure,
    /// It executed, and now skips, did not run or is absent.
    LostCoverage,
    AlreadyFailing,
    BecameFlaky,
    BecameXfail,
    /// It is absent, and its group suggests a rename or a check that comes and goes.
    Gone,
    Fixed,
    /// It executes, and did not.
    Added,
}

impl Change {
    /// Never [`Gone`](Self::Gone), which takes a look at the test's group.
    pub fn between(old: Namesakes, new: Namesakes) -> Option<Self> {
        let (before, after) = (old.counts, new.counts);
        Some(if after.fail > before.fail || new.severe > old.severe {
            Self::NewFailure
        } else if after.executed() < before.executed() {
            Self::LostCoverage
        } else if after.fail > 0 {
            Self::AlreadyFailing
        } else if after.flaky > before.flaky {
            Self::BecameFlaky
        } else if after.executed() > before.executed() && before.fail == 0 {
            Self::Added
        } else if after.xfail > before.xfail {
            Self::BecameXfail
        } else if before.fail > 0 || (after.xfail < before.xfail && after.pass > before.pass) {
            Self::Fixed
        } else {
            return None;
        })
    }

    pub fn is_regression(self) -> bool {
        matches!(self, Self::NewFailure | Self::LostCoverage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Status::{Flaky, NotRun, Pass, Skip, Xfail};

    const FAIL: Status = Status::Fail(FailureKind::Assertion);
    const CRASH: Status = Status::Fail(FailureKind::Crash);

    fn namesakes(statuses: &[Status]) -> Namesakes {
        let mut namesakes = Namesakes::default();
        for &status in statuses {
            namesakes.add(status);
        }
        namesakes
    }

    #[test]
    fn each_transition_has_its_name() {
        let cases: [(&[Status], &[Status], Option<Change>); 16] = [
            (&[Pass], &[Pass], None),
            (&[Skip], &[], None),
            (&[Pass], &[FAIL], Some(Change::NewFailure)),
            (&[], &[FAIL], Some(Change::NewFailure)),
            (&[FAIL], &[CRASH], Some(Change::NewFailure)),
            (&[CRASH], &[FAIL], Some(Change::AlreadyFailing)),
            (&[FAIL], &[Pass], Some(Change::Fixed)),
            (&[Xfail], &[Pass], Some(Change::Fixed)),
            (&[FAIL], &[Xfail], Some(Change::BecameXfail)),
            (&[FAIL], &[Skip], Some(Change::LostCoverage)),
            (&[Pass], &[NotRun], Some(Change::LostCoverage)),
            (&[Pass], &[Flaky], Some(Change::BecameFlaky)),
            (&[Skip], &[Pass], Some(Change::Added)),
            (&[Pass, FAIL], &[FAIL, Pass], Some(Change::AlreadyFailing)),
            (&[Pass, FAIL], &[FAIL, FAIL], Some(Change::NewFailure)),
            (&[Pass, Pass], &[Pass], Some(Change::LostCoverage)),
        ];
        for (old, new, change) in cases {
            assert_eq!(Change::between(namesakes(old), namesakes(new)), change, "{old:?} to {new:?}");
        }
    }
}
