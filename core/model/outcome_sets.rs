//! A run's outcomes as sets of test ids, in which form runs are stored and compared.

use std::collections::BTreeMap;

use roaring::{MultiOps, RoaringBitmap};

use super::{Outcome, Status};

/// Which tests a run holds, and which of them did anything but pass.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OutcomeSets {
    pub present: RoaringBitmap,
    /// Disjoint subsets of `present`, with none for [`Status::Pass`].
    pub exceptions: BTreeMap<Status, RoaringBitmap>,
}

impl OutcomeSets {
    pub fn status(&self, test: u32) -> Option<Status> {
        let exception = || self.exceptions.iter().find(|(_, tests)| tests.contains(test)).map(|(&status, _)| status);
        self.present.contains(test).then(|| exception().unwrap_or(Status::Pass))
    }

    pub fn with_outcome(&self, outcome: Outcome) -> RoaringBitmap {
        if outcome == Outcome::Pass {
            return &self.present - self.exceptions.values().union();
        }
        self.exceptions.iter().filter(|(status, _)| status.outcome() == outcome).map(|(_, tests)| tests).union()
    }
}

/// Ids must be distinct, and are taken fastest in ascending order.
impl FromIterator<(u32, Status)> for OutcomeSets {
    fn from_iter<I: IntoIterator<Item = (u32, Status)>>(tests: I) -> Self {
        let mut exceptions = BTreeMap::<Status, RoaringBitmap>::new();
        let ids = tests.into_iter().map(|(test, status)| {
            if status != Status::Pass {
                exceptions.entry(status).or_default().insert(test);
            }
            test
        });
        let mut present: RoaringBitmap = ids.collect();
        present.optimize();
        Self { present, exceptions }
    }
}
