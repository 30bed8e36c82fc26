//! Two runs side by side, with no history to excuse anything.

use foldhash::HashMap;
use serde::Serialize;

use super::{Change, Namesakes};
use crate::model::{Counts, Fault, Report, Test, test_name};

#[derive(Debug, PartialEq)]
pub struct Comparison<'a> {
    /// In the order of their changes, and then of their names.
    pub differences: Vec<Difference<'a>>,
    /// Failures outside any test that the old run did not have.
    pub new_faults: Vec<&'a Fault>,
    /// Whether the new run is complete, executed something and met `must_run`.
    pub trustworthy: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference<'a> {
    pub change: Change,
    /// The name without an ordinal.
    #[serde(rename = "test")]
    pub name: &'a str,
    pub old: Counts,
    pub new: Counts,
    /// The message of the worst result of that name in the new run.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub message: &'a str,
}

/// One name in both runs.
struct Entry<'a> {
    sides: [Namesakes; 2],
    /// The worst of its results in the later run that has any.
    witness: Test<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Report, new: &'a Report) -> Self {
        let mut entries: HashMap<&str, Entry<'_>> = HashMap::default();
        let mut executed_in_group: HashMap<&str, [u32; 2]> = HashMap::default();
        for (side, report) in [old, new].into_iter().enumerate() {
            for test in report.results.iter() {
                let (name, outcome) = (test_name::without_ordinal(test.name), test.result.status.outcome());
                let entry = entries.entry(name).or_insert(Entry { sides: Default::default(), witness: test });
                if entry.sides[side] == Namesakes::default() || outcome < entry.witness.result.status.outcome() {
                    entry.witness = test;
                }
                entry.sides[side].add(test.result.status);
                executed_in_group.entry(test.group).or_default()[side] += u32::from(outcome.executed());
            }
        }

        let difference = |(name, Entry { sides: [old, new], witness }): (&'a str, Entry<'a>)| {
            let [before, after] = executed_in_group[witness.group];
            // In a DejaGnu script, some checks report only on some paths.
            let made_up_for = after >= before || (after > 0 && witness.group.strip_suffix(".exp").is_some());
            let withheld = |counts: Counts| counts.total() - counts.executed();
            let change = match Change::between(old, new)? {
                Change::LostCoverage if made_up_for && withheld(new.counts) <= withheld(old.counts) => Change::Gone,
                change => change,
            };
            let message = if new.counts.total() > 0 { witness.result.message() } else { "" };
            Some(Difference { change, name, old: old.counts, new: new.counts, message })
        };
        let mut differences: Vec<_> = entries.into_iter().filter_map(difference).collect();
        differences.sort_unstable_by_key(|difference| (difference.change, difference.name));

        let is_new = |fault: &&Fault| old.facts.faults.iter().all(|known| known.name != fault.name);
        let counts = new.results.counts();
        Self {
            differences,
            new_faults: new.facts.faults.iter().filter(is_new).collect(),
            trustworthy: new.facts.complete(counts) && counts.executed() > 0 && new.facts.unmet.is_empty(),
        }
    }

    /// Whether the new run fails to show that it is at least as good as the old one.
    pub fn regressed(&self) -> bool {
        !self.trustworthy
            || !self.new_faults.is_empty()
            || self.differences.iter().any(|difference| difference.change.is_regression())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Status::{Pass, Skip};
    use crate::model::{FailureKind, Status, TestResult};

    fn report(tests: &[(&str, &str, Status)]) -> Report {
        let mut report = Report::default();
        for &(name, group, status) in tests {
            report.results.add(name, group, TestResult::new(status));
        }
        report
    }

    fn changes(old: &[(&str, &str, Status)], new: &[(&str, &str, Status)]) -> (Vec<Change>, bool) {
        let (old, new) = (report(old), report(new));
        let comparison = Comparison::new(&old, &new);
        (comparison.differences.iter().map(|difference| difference.change).collect(), comparison.regressed())
    }

    #[test]
    fn a_rename_is_no_loss_but_a_deletion_is() {
        let old = [("a", "G", Pass), ("b", "G", Pass)];
        assert_eq!(changes(&old, &[("a", "G", Pass), ("c", "G", Pass)]), (vec![Change::Gone, Change::Added], false));
        assert_eq!(changes(&old, &[("a", "G", Pass)]), (vec![Change::LostCoverage], true));
    }

    #[test]
    fn a_new_test_does_not_make_up_for_a_skip() {
        let new = [("a", "G", Skip), ("b", "G", Pass)];
        assert_eq!(changes(&[("a", "G", Pass)], &new), (vec![Change::LostCoverage, Change::Added], true));
    }

    #[test]
    fn checks_may_come_and_go_only_in_a_script_that_still_ran() {
        let old = [("a", "x.exp", Pass), ("b", "x.exp", Pass), ("c", "y.exp", Pass)];
        assert_eq!(changes(&old, &old[1..]), (vec![Change::Gone], false));
        assert_eq!(changes(&old, &old[..2]), (vec![Change::LostCoverage], true));
    }

    #[test]
    fn a_run_of_nothing_proves_nothing() {
        let skipped = [("a", "G", Skip)];
        assert_eq!(changes(&skipped, &skipped), (vec![], true));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_order_of_namesakes_changes_nothing(
            (old, new) in prop::collection::vec(
                (prop::sample::select(&["a", "b"][..]), Just("G"), prop::sample::select(&[Pass, Skip, Status::Fail(FailureKind::Crash)][..])),
                0..12,
            ).prop_flat_map(|tests| (Just(tests.clone()), Just(tests).prop_shuffle())),
        ) {
            prop_assert!(changes(&old, &new).0.iter().all(|&change| change == Change::AlreadyFailing));
        }
    }
}
