//! What follows from a job's failed tries.

use std::collections::BTreeSet;

use crate::model::TryEnd;

/// However many tries are allowed, one job costs the fleet no more GPUs than this.
const MAX_WEDGES: usize = 3;

/// A try that gave no result.
#[derive(Debug, Clone, Copy)]
pub struct Try<'a> {
    pub end: TryEnd,
    /// The tests that were in flight when it wedged a GPU.
    pub suspects: &'a [String],
}

/// The tests that were in flight at two wedges. One wedge is more likely the GPU's fault.
pub fn blamed<'a>(tries: &[Try<'a>]) -> BTreeSet<&'a str> {
    let (mut suspected, mut blamed) = (BTreeSet::new(), BTreeSet::new());
    for wedge in tries.iter().filter(|failed| failed.end == TryEnd::Wedged) {
        let suspects: BTreeSet<_> = wedge.suspects.iter().map(String::as_str).collect();
        blamed.extend(suspects.intersection(&suspected));
        suspected.extend(suspects);
    }
    blamed
}

/// Whether a job goes back into the queue after these tries, the latest last.
pub fn deserves_another(tries: &[Try<'_>], most: u32) -> bool {
    let count = |counts: fn(TryEnd) -> bool| tries.iter().filter(|failed| counts(failed.end)).count();
    // With the culprit left out, the next try is likely to tell about all the other tests.
    let has_just_blamed = tries.split_last().is_some_and(|(_, earlier)| blamed(earlier) != blamed(tries));
    count(|end| end == TryEnd::Wedged) < MAX_WEDGES
        && (has_just_blamed || count(|end| end != TryEnd::Returned) < most as usize)
}
