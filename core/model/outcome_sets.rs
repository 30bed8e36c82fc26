//! A run's outcomes as sets of test ids, in which form runs are stored and compared.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::{MultiOps, RoaringBitmap};
use serde::{Deserialize, Serialize};

use super::{FailureKind, Outcome, Status, TestResult};

/// Which tests a run holds, and which of them did anything but pass. Runs mostly agree, so they can share sets.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OutcomeSets {
    pub present: Arc<RoaringBitmap>,
    /// Disjoint subsets of `present`, with none for [`Status::Pass`].
    pub exceptions: BTreeMap<Status, Arc<RoaringBitmap>>,
    /// The tests that were attempted more than once, and failed at least once.
    pub retried: BTreeMap<u32, Tally>,
}

/// How one test's attempts went in one run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub attempts: u32,
    pub failed: u32,
    /// Whether one of them crashed or hung.
    pub severe: bool,
}

impl FromIterator<Status> for Tally {
    fn from_iter<I: IntoIterator<Item = Status>>(attempts: I) -> Self {
        attempts.into_iter().filter(|status| status.outcome().executed()).fold(Self::default(), |tally, status| Self {
            // A tool that says only "flaky" made two attempts at least.
            attempts: tally.attempts + 1 + u32::from(status == Status::Flaky),
            failed: tally.failed + u32::from(matches!(status, Status::Fail(_) | Status::Flaky)),
            severe: tally.severe || status.failure_kind().is_some_and(FailureKind::is_severe),
        })
    }
}

impl OutcomeSets {
    pub fn status(&self, test: u32) -> Option<Status> {
        let exception = || self.exceptions.iter().find(|(_, tests)| tests.contains(test)).map(|(&status, _)| status);
        self.present.contains(test).then(|| exception().unwrap_or(Status::Pass))
    }

    pub fn tally(&self, test: u32) -> Tally {
        self.retried.get(&test).copied().unwrap_or_else(|| self.status(test).into_iter().collect())
    }

    pub fn with_outcome(&self, outcome: Outcome) -> RoaringBitmap {
        if outcome == Outcome::Pass {
            return &*self.present - self.except(|_| true);
        }
        self.except(|status| status.outcome() == outcome)
    }

    pub fn failing(&self) -> RoaringBitmap {
        self.with_outcome(Outcome::Fail)
    }

    /// The failures that are crashes or hangs.
    pub fn severe(&self) -> RoaringBitmap {
        self.except(|status| status.failure_kind().is_some_and(FailureKind::is_severe))
    }

    /// The tests that are present and did not execute.
    pub fn withheld(&self) -> RoaringBitmap {
        self.except(|status| !status.outcome().executed())
    }

    pub fn executed(&self) -> RoaringBitmap {
        &*self.present - self.withheld()
    }

    /// Whether both runs executed the same tests, as far as shared sets show at a glance.
    pub fn executes_as(&self, other: &Self) -> bool {
        let shared =
            |status| self.exceptions.get(&status).map(Arc::as_ptr) == other.exceptions.get(&status).map(Arc::as_ptr);
        Arc::ptr_eq(&self.present, &other.present) && shared(Status::Skip) && shared(Status::NotRun)
    }

    /// The same outcomes under other ids, which must stay distinct.
    pub fn renumbered(&self, renumber: impl Fn(u32) -> u32) -> Self {
        let set = |tests: &RoaringBitmap| Arc::new(tests.iter().map(&renumber).collect());
        Self {
            present: set(&self.present),
            exceptions: self.exceptions.iter().map(|(&status, tests)| (status, set(tests))).collect(),
            retried: self.retried.iter().map(|(&test, &tally)| (renumber(test), tally)).collect(),
        }
    }

    fn except(&self, wanted: impl Fn(Status) -> bool) -> RoaringBitmap {
        self.exceptions.iter().filter(|&(&status, _)| wanted(status)).map(|(_, tests)| &**tests).union()
    }
}

/// Ids must be distinct, and are taken fastest in ascending order.
impl<'a> FromIterator<(u32, &'a TestResult)> for OutcomeSets {
    fn from_iter<I: IntoIterator<Item = (u32, &'a TestResult)>>(results: I) -> Self {
        let (mut exceptions, mut retried) = (BTreeMap::<Status, RoaringBitmap>::new(), BTreeMap::new());
        let ids = results.into_iter().map(|(test, result)| {
            if result.status != Status::Pass {
                exceptions.entry(result.status).or_default().insert(test);
                let attempts = result.detail.iter().flat_map(|detail| &detail.attempts);
                let tally: Tally = attempts.map(|attempt| attempt.status).collect();
                retried.extend((tally.failed > 0 && tally.attempts > 1).then_some((test, tally)));
            }
            test
        });
        let present = ids.collect();
        let exceptions = exceptions.into_iter().map(|(status, tests)| (status, Arc::new(tests))).collect();
        Self { present: Arc::new(present), exceptions, retried }
    }
}
